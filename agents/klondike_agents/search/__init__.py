"""Search over the known cards, on a compact position that players and the solver share."""
