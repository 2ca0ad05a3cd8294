"""Dealing new games in a batch, without a shuffle for each game that goes on.

Under `vmap` a conditional runs both of its branches, so every step of every game would pay for a
shuffle. A GPU hardly notices that, but a CPU is faster if it deals only the games that have ended.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_batching import custom_vmap

from .episode import Episode
from .rules import choose

_GAMES_FOR_EACH_DEAL = 32  # about one game in so many ends in a step

_Deal = Callable[[Array], Episode]


def restart_if(is_over: Array, episode: Episode, key: Array, deal: _Deal) -> Episode:
    """Return `deal(key)` if the game is over, and otherwise `episode`."""

    def plainly(is_over: Array, episode: Episode, key: Array) -> Episode:
        return choose(is_over, deal(key), episode)

    def in_batch(size: int, is_batched: list[Any], *arguments: Any) -> tuple[Episode, Any]:
        batches = jax.tree.map(
            lambda array, has_axis: array if has_axis else jax.lax.broadcast(array, (size,)),
            list(arguments),
            is_batched,
        )
        episodes = jax.lax.platform_dependent(
            *batches, cpu=lambda *each: _restart_few(deal, *each), default=jax.vmap(plainly)
        )
        return episodes, jax.tree.map(lambda _: True, episodes)

    restart = custom_vmap(plainly)
    restart.def_vmap(in_batch)
    restarted: Episode = restart(is_over, episode, key)
    return restarted


def _restart_few(deal: _Deal, is_over: Array, episodes: Episode, keys: Array) -> Episode:
    """Deal the games that are over, a fixed number at a time, until none is left."""
    games = len(is_over)
    at_once = games // _GAMES_FOR_EACH_DEAL + 1
    (waiting,) = jnp.nonzero(is_over, size=games + at_once, fill_value=games)

    def deal_some(turn: Array, episodes: Episode) -> Episode:
        rows = jax.lax.dynamic_slice_in_dim(waiting, turn * at_once, at_once)
        dealt: Episode = jax.tree.map(
            lambda old, new: old.at[rows].set(new, mode="drop"),
            episodes,
            jax.vmap(deal)(keys[rows]),
        )
        return dealt

    turns = (is_over.sum() + at_once - 1) // at_once
    restarted: Episode = jax.lax.fori_loop(0, turns, deal_some, episodes)
    return restarted
