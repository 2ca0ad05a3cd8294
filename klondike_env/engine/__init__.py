"""The game as *kernels*, which are functions that Numba compiles.

The environments and the agents are built on these, and your own kernels can be too. Kernels trust
their input: an illegal move or an index out of range corrupts memory. A name says what a kernel
does: `is_*` and `can_*` only read, `apply_*` changes its first argument, and `write_*` fills `out`.

The engine knows nothing of observations or of Gymnasium. docs/internals.md says which names are
stable, and docs/glossary.md defines the card players' words.
"""
