"""Klondike as pure JAX functions, with the interface of Pgx. It needs the `[jax]` extra.

This is a second implementation of `klondike_env.engine`, and is tested against it step by step.
"""

from ..checks import needs_extra

with needs_extra("jax"):
    from .env import Afterstate, Env, State, auto_reset, make

__all__ = ["Afterstate", "Env", "State", "auto_reset", "make"]
