"""Validation, curves and logs for any training loop. `Run` needs no torch."""
