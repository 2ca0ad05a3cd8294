"""The networks' definitions in PyTorch. Nothing else in this package imports them at its start."""
