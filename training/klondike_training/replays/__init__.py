"""Replays, which show games move by move as an HTML page or a GIF."""
