"""Games to step through, as a page or a GIF.

`klondike_training.replay` is the function, so reach these modules with `from ... import`.
"""
