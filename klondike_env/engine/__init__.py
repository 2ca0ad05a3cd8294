"""The game as kernels: the API on which environments, agents and your own kernels are built.

Kernels trust their input: an illegal move or an index out of range corrupts memory. `is_*` and
`can_*` read, `apply_*` changes its first argument, and `write_*` fills `out`. The engine knows
nothing of observations or of Gymnasium. docs/internals.md says which names are stable.
"""
