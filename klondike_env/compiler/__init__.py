"""What kernels are written with: `@kernel`, records, and bit and vector intrinsics. No game."""
