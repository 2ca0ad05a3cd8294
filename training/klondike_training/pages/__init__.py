"""What reports and replays share: the frame of a page, the replay player, and writing files."""
