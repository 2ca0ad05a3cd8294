"""The networks in PyTorch. The rest of the package imports this folder only when it needs to."""
