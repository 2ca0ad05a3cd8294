"""The `klondike` commands. Heavy imports stay inside the functions."""
