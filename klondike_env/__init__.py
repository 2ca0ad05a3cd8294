"""Klondike solitaire as a game and as Gymnasium environments."""
