"""The players' search through the known cards."""
