"""Klondike as pure JAX functions, in the shape of Pgx. It needs the `[jax]` extra.

It is a second form of `klondike_env.engine`, and is tested against that step by step.
"""

from ..checks import needs_extra

with needs_extra("jax"):
    from .env import Env, State, auto_reset, make

__all__ = ["Env", "State", "auto_reset", "make"]
