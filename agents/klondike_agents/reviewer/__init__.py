"""The reviewer, which judges the moves of a finished game. Start with `reviewer.py`."""
