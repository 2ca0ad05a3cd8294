"""The game in the terminal, and hints for it or for a game with real cards."""
