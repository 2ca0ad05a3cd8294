"""Games to step through, as a page or a GIF."""
