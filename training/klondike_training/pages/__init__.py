"""What reports and replays share: the page template, the replay's scripts, and writing files."""
