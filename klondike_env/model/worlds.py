"""Sampled worlds, and the checks of positions that games start from.

A *view* is a position as the player knows it. A *world* is a view with its unseen cards filled in.
"""

import reprlib
from collections.abc import Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..checks import InputError, check_integer
from ..compiler.bits import lowest_bit, without_lowest_bit
from ..compiler.jit import kernel
from ..compiler.records import Int8s, Records
from ..encoders.decoding import read_views
from ..engine.cards import ALL_CARDS, CARDS, CardSet
from ..engine.shuffle import next_below
from ..engine.state import COLUMNS, State, index_cards, seen_indices, talon_cards
from ..game import Game, game_at, states_of
from ..rules import RULE_NAMES, Rules, read_rules, write_rules
from ..text.positions import has_line


class Positions(Sequence[Game]):
    """A sequence of positions, from which a vector environment starts all its games in one call.

    `sample_worlds` returns one. An integer index gives a new `Game`. A slice, an array of indices
    or an array of bools gives `Positions`, so `worlds[np.arange(n) % len(worlds)]` repeats them for
    `n` games.

    Example:
        >>> positions = Positions([Game.deal(0), Game.deal(1)])
        >>> positions[1] == Game.deal(1)
        True
    """

    _states: Records  # kernels trust these, so only `__init__` and `of_states` set them

    def __init__(self, games: Sequence[Game] = ()) -> None:
        """Take the positions that `games` are in now. No game may have unknown cards."""
        self._states = State.array(len(games))
        for index, game in enumerate(games):
            self._states[index] = states_of(_check_known(game))[0]

    def __len__(self) -> int:
        return len(self._states)

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Game: ...

    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[Any]) -> "Positions": ...

    def __getitem__(self, index: Any) -> "Game | Positions":
        chosen: Any = self._states[index]
        if chosen.dtype != self._states.dtype:  # NumPy took the index for the name of a field
            raise TypeError(f"positions are indexed by number, not by {reprlib.repr(index)}")
        if chosen.ndim:
            return of_states(chosen.ravel())
        return game_at(self._states[[index]])

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Positions) else NotImplemented

    def __repr__(self) -> str:
        return f"<{len(self)} positions>"


def of_states(states: Records) -> Positions:
    """Wrap states without checking them. They must be possible, and have no unknown card."""
    positions = Positions()
    positions._states = states
    return positions


def check_positions(given: object, rules: Rules, count: int) -> Records:
    """Return the states of `count` games, given one position for all of them or one for each."""
    if isinstance(given, Game | str):
        game = _as_game(given, rules)
        if game.rules != rules or game.won:
            _checked(Positions([game]), rules)  # which raises, and says why
        return states_of(game).repeat(count)
    if not isinstance(given, Sequence | np.ndarray) or getattr(given, "ndim", 1) != 1:
        raise _not_a_position(given)
    if len(given) != count:
        expected = f"one position, or {count}, one for each game" if count > 1 else "one position"
        raise InputError(f"expected {expected}, not {len(given)}")
    if not isinstance(given, Positions):
        given = Positions([_nth_game(index, each, rules) for index, each in enumerate(given)])
    return _checked(given, rules)


def _nth_game(index: int, given: object, rules: Rules) -> Game:
    try:
        return _as_game(given, rules)
    except ValueError as error:
        raise InputError(f"position {index}: {error}") from None


def _as_game(given: object, rules: Rules) -> Game:
    """Convert a position to a `Game`. Text that names no rules is played under `rules`."""
    if isinstance(given, str):
        given = Game.from_text(given, None if has_line(given, "rules") else rules)
    return _check_known(given)


def _check_known(game: object) -> Game:
    if not isinstance(game, Game):
        raise _not_a_position(game)
    if game.has_unknown_cards:
        raise InputError(
            "the position has unknown cards: fill them in with resample_hidden or sample_worlds"
        )
    return game


def _not_a_position(given: object) -> InputError:
    return InputError(
        f"a position is a Game, its text, or what sample_worlds returns, not {reprlib.repr(given)}"
    )


def _checked(positions: Positions, rules: Rules) -> Records:
    states, wanted = positions._states, State.new()
    write_rules(rules, wanted)
    for name in RULE_NAMES:
        if (differs := states[name] != getattr(wanted, name)).any():
            found = getattr(read_rules(states[differs.argmax()]), name)
            raise InputError(
                f"{_named(differs)} has {name}={found}, "
                f"but the environment has {name}={getattr(rules, name)}"
            )
    if (won := states["foundations"] == ALL_CARDS).any():
        raise InputError(f"{_named(won)} is won already, so no game can start from it")
    return states


def _named(at_fault: NDArray[np.bool_]) -> str:
    return f"position {at_fault.argmax()}" if len(at_fault) > 1 else "the position"


MOST_WORLDS = 1 << 22  # 1.5 GB


def sample_worlds(
    observation: ArrayLike, count: int, seed: np.random.Generator | int | None = None
) -> Positions:
    """Sample positions that agree with an observation, each with its own shuffle of unseen cards.

    Every order of the unseen cards is equally likely.

    Args:
        observation: One `"features"` or `"cards"` observation, or a batch of them.
        count: How many worlds to sample for each observation.
        seed: A NumPy generator or a seed.

    Returns:
        `count` worlds for the first observation, then `count` for the second, and so on.

    Example:
        >>> sample_worlds(Game.deal(0).observation(), 32, seed=0)
        <32 positions>
    """
    views = read_views(observation)
    count = check_integer("count", count, 1, MOST_WORLDS // max(len(views), 1))
    if not (seed is None or isinstance(seed, np.random.Generator)):
        seed = check_integer("seed, unless a Generator or None,", seed, 0, 2**64 - 1)
    worlds, random_state = views.repeat(count), int(np.random.default_rng(seed).integers(2**63))
    _deal_unseen(worlds, random_state, np.empty(CARDS, np.int8))
    return of_states(worlds)


@kernel
def _deal_unseen(views: Records, random_state: int, cards: Int8s) -> None:
    for index in range(len(views)):
        for last in range(write_unseen(views[index], cards) - 1, 0, -1):
            random_state, other = next_below(random_state, last + 1)
            cards[last], cards[other] = cards[other], cards[last]
        fill_unseen(views[index], cards)


@kernel
def unseen_cards(view: State) -> CardSet:
    return ALL_CARDS & ~(view.foundations | view.face_up | talon_cards(view, seen_indices(view)))


@kernel
def write_unseen(view: State, out: Int8s) -> int:
    """Write the cards that have not been seen to `out`, and return how many there are."""
    unseen, count = unseen_cards(view), 0
    while unseen:
        out[count] = lowest_bit(unseen)
        unseen = without_lowest_bit(unseen)
        count += 1
    return count


@kernel
def fill_unseen(view: State, cards: Int8s) -> None:
    """Turn a view into a world, by putting `cards` in the places of its unseen cards."""
    dealt = 0
    for column in range(COLUMNS):
        for row in range(int(view.face_down[column])):
            view.columns[column, row] = cards[dealt]
            dealt += 1
    for index in range(view.talon_size - view.never_drawn, view.talon_size):
        view.talon[index] = cards[dealt]
        dealt += 1
    index_cards(view)
