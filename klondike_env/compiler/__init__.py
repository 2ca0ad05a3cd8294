"""The tools that kernels are written with. Nothing here knows about the game.

A *kernel* is a function that Numba compiles. This folder has the `@kernel` decorator, the cache of
compiled code, records that hold a kernel's state, and fast operations on bits and vectors.
"""
