"""One module for each `klondike` command. Heavy imports stay inside the functions."""
