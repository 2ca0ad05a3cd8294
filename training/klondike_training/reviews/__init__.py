"""Reviews of games: which moves were mistakes, and where an agent loses its points."""
