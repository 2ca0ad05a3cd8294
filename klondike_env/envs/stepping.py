"""The kernels that environments call, which deal, step and restart any number of games at once.

They write each game's mask, and a copy of its state from which an encoder then makes the
observation.
"""

from typing import Annotated, TypeAlias

import numpy as np

from ..compiler.bits import unsigned_shift
from ..compiler.jit import inlined_kernel, kernel
from ..compiler.records import Bools, Int8s, Int64s, Record, Records
from ..compiler.simd import prefetch
from ..engine.actions import Action
from ..engine.cards import CARDS
from ..engine.episode import (
    PLAYING,
    Episode,
    apply_step,
    begin_episode,
    begin_from_state,
    is_legal,
    is_refused,
    write_episode_mask,
)
from ..engine.history import prefetch_history
from ..engine.shuffle import next_below, next_random, write_deck

# The deal numbers, and their cumulative weights. The latter are empty if all deals are equally
# likely.
Pool: TypeAlias = tuple[Int64s, Int64s]
# What a step reports: the result of `first_refused`, the number of actions taken, and how many of
# those were illegal.
Tally: TypeAlias = tuple[int, int, int]

# How a slot gets its next game: from a sampled deal, a numbered deal, a given deck, or a position
# that has been placed in it.
SAMPLED, NUMBERED, GIVEN, PLACED = range(4)
NEXT_STEP, SAME_STEP, DISABLED = range(3)  # when a slot whose game is over starts another
LEGAL, ILLEGAL, REFUSED = range(3)
NONE_REFUSED = -1
_BUSY_BYTES = 832  # how much of a slot every step reads, and so how much to prefetch


class Slot(Record):
    """A place in a batch, where one game follows another."""

    autoreset: int
    step_limit: int
    is_over: bool  # terminated or truncated
    total_reward: float
    random_state: int
    next_deck: int  # where the next game comes from: SAMPLED, NUMBERED, GIVEN or PLACED
    deal: int
    has_deal: bool  # False for a game that started from a deck or a position
    deck: Annotated[Int8s, CARDS]
    episode: Episode


class Outcome(Record):
    """What a step did in one slot, which may have started another game since."""

    reward: float
    total_reward: float
    steps: int
    deal: int
    has_deal: bool
    ending: int
    terminated: bool
    truncated: bool
    illegal: bool


@kernel
def start_games(slots: Records, pool: Pool, chosen: Bools, states: Records, masks: Int8s) -> None:
    """Start a game in each chosen slot, and write the states and masks of all."""
    for index in range(len(slots)):
        if chosen[index]:
            _start_game(slots[index], pool)
        _write_row(slots[index].episode, index, states, masks)


@kernel
def step_game(
    slots: Records, action: Action, states: Records, masks: Int8s
) -> tuple[int, float, int]:
    """Step only the first slot, and return the action's legality, the reward and the ending."""
    episode = slots[0].episode
    if is_refused(episode, action):
        return REFUSED, 0.0, episode.ending
    legality = LEGAL if is_legal(episode, action) else ILLEGAL
    reward = apply_step(episode, action)
    _write_row(episode, 0, states, masks)
    return legality, float(reward), int(episode.ending)  # not NumPy's types, with the JIT off


@kernel
def first_refused(slots: Records, actions: Int64s) -> int:
    """Return the first slot that cannot take its action, or `NONE_REFUSED`."""
    for index in range(len(slots)):
        slot = slots[index]
        if slot.is_over:
            if slot.autoreset == DISABLED:  # otherwise the step starts its next game
                return index
        elif is_refused(slot.episode, actions[index]):
            return index
    return NONE_REFUSED


@kernel
def step_games(
    slots: Records,
    pool: Pool,
    actions: Int64s,
    outcomes: Records,
    out: tuple[Records, Int8s],
    final_out: tuple[Records, Int8s],
) -> Tally:
    """Step every slot. If any slot refuses its action, none moves.

    The states and masks are written to `out`. If a game is replaced in the step that ends it, its
    last state and mask are written to `final_out`.
    """
    refused = first_refused(slots, actions)
    if refused != NONE_REFUSED:
        return refused, 0, 0
    taken = illegal = 0
    for index in range(len(slots)):
        prefetch(slots, index + 2, _BUSY_BYTES)
        prefetch_history(slots[min(index + 1, len(slots) - 1)].episode.history)
        slot, outcome = slots[index], outcomes[index]
        if slot.is_over:
            _start_game(slot, pool)
            outcome.reward, outcome.illegal = 0.0, False
        else:
            outcome.illegal = not is_legal(slot.episode, actions[index])
            outcome.reward = apply_step(slot.episode, actions[index])
            taken, illegal = taken + 1, illegal + outcome.illegal
        _settle(slot, outcome)
        if slot.is_over and slot.autoreset == SAME_STEP:
            _write_row(slot.episode, index, final_out[0], final_out[1])
            _start_game(slot, pool)
        write_row(slot.episode, index, out[0], out[1])
    return NONE_REFUSED, taken, illegal


@kernel
def write_masks(slots: Records, out: Int8s) -> None:
    for index in range(len(slots)):
        write_episode_mask(slots[index].episode, out[index])


@inlined_kernel
def write_row(episode: Episode, row: int, states: Records, masks: Int8s) -> None:
    """Write a game's mask and a copy of its state, from which its observation is made."""
    write_episode_mask(episode, masks[row])
    states[row] = episode.state


@kernel
def _write_row(episode: Episode, row: int, states: Records, masks: Int8s) -> None:
    """Call `write_row` without inlining it, which saves compile time outside the hottest loop."""
    write_row(episode, row, states, masks)


@kernel
def _settle(slot: Slot, outcome: Outcome) -> None:
    """Fill in the rest of an outcome that has its reward, and note whether the game is over."""
    slot.total_reward += outcome.reward
    outcome.total_reward = slot.total_reward
    outcome.steps, outcome.ending = slot.episode.steps, slot.episode.ending
    outcome.deal, outcome.has_deal = slot.deal, slot.has_deal
    outcome.terminated = outcome.ending != PLAYING
    outcome.truncated = outcome.steps >= slot.step_limit
    slot.is_over = outcome.terminated or outcome.truncated


@kernel
def _start_game(slot: Slot, pool: Pool) -> None:
    if slot.next_deck == SAMPLED:
        _sample_deal(slot, pool)
    slot.has_deal = slot.next_deck in (SAMPLED, NUMBERED)
    if slot.has_deal:
        write_deck(slot.deal, slot.deck)
    if slot.next_deck == PLACED:
        begin_from_state(slot.episode)
    else:
        begin_episode(slot.episode, slot.deck)
    slot.next_deck, slot.is_over, slot.total_reward = SAMPLED, False, 0.0


@kernel
def _sample_deal(slot: Slot, pool: Pool) -> None:
    """Sample a deal from the pool or, without one, from 2**32 up, where no named set lies."""
    deals, totals = pool
    if len(deals):
        limit = totals[-1] if len(totals) else len(deals)
        slot.random_state, number = next_below(slot.random_state, limit)
        slot.deal = deals[np.searchsorted(totals, number, "right") if len(totals) else number]
        return
    slot.deal = 0
    while unsigned_shift(slot.deal, 32) == 0:
        slot.random_state, slot.deal = next_random(slot.random_state)
