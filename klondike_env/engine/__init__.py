"""The compiled game. Internal: it knows nothing of Gymnasium, and its kernels trust their input."""
