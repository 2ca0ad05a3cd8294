"""A model of the game for search and learning, made from what a player has seen."""
