"""Validation, learning curves and logs for any training loop. `Run` needs no PyTorch."""
