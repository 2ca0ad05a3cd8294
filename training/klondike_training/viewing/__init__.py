"""Things to look at: replays, plots, the report, and the game in the terminal."""
