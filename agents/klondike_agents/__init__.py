"""Klondike players and the solver."""
