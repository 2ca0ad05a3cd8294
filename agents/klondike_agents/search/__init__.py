"""The search of `value` and `lookahead`, which uses only the cards that the player knows.

`agent.py` is the entry point. For each decision, `searcher.py` runs a best-first search
(`best_first.py`) up to the next card that would turn, and `choosing.py` picks one of its leaves.
"""
