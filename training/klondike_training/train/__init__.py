"""The trainers. They need the `[train]` extra."""
