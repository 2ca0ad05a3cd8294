"""Positions, moves and rules as text, for people and for language models."""
