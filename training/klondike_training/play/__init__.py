"""The game in the terminal, and hints for it or for a game with real cards.

`klondike_training.play` is the function, so reach these modules with `from ... import`.
"""
