"""The reviewer's estimates: what a position is worth, and how lucky a card was.

An *estimate* is the win probability or, where passes are limited, the dollars that the whole game
will make. It is what the search of the `value` agent expects, and reads only the cards that the
state marks as seen.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from klondike_env import CARDS, DRAW, Bools, Int8s, Int64s, Rules
from klondike_env.compiler.bits import count_bits, widen
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Records
from klondike_env.encoders.features import OBSERVATION_SIZE, write_observation
from klondike_env.engine.actions import Action, card_of
from klondike_env.engine.expansion import NO_MOVE
from klondike_env.engine.planning import apply_opening_look, apply_planning_move
from klondike_env.engine.rules import waste_size_after_draw
from klondike_env.engine.scoring import VEGAS_PER_CARD, dollars_for, turns_card
from klondike_env.engine.state import UNLIMITED, State, card_at, locate, talon_card
from ..compact import Layout, planning_action, play, position_key, read_state, turn, unseen_cards
from ..learned.shipped import second_opinion_weights, value_weights
from ..learned.spare_passes import LAST_PASSES, has_many_passes
from ..learned.value_player import ValuePlayer
from ..network.features import Features, write_features
from ..search.best_first import Budget
from ..search.chance import shuffle_cards
from ..search.searcher import ANY_MOVE
from .lines import Line, padded

Estimates: TypeAlias = NDArray[np.float64]
Style: TypeAlias = Literal["value", "quick", "thorough"]

_THOROUGH = Budget(200, margin=1.2, negligible=1e-4)
_SEARCHES_AT_ONCE = 32

_ROWS_AT_ONCE = 256


class Plans(NamedTuple):
    """For each of some positions, the reviewer's line and its estimate at the end of that line."""

    estimates: Estimates
    lines: list[Line]


def planners_for(rules: Rules, style: Style = "value") -> list[ValuePlayer]:
    """Return the search of `value` for these rules and, if passes abound, that for no limit."""
    variants = [rules]
    if has_many_passes(rules):
        variants.append(rules.replace(passes=None))
    planners = []
    for each in variants:
        second = None if style == "quick" else second_opinion_weights(each)
        planners.append(planner := ValuePlayer(value_weights(each), 0, second=second))
        if style == "thorough":
            planner.effort = planner.effort._replace(search=_THOROUGH)
    return planners


class Estimator:
    """Estimates positions under one set of rules. Only one thread may use it.

    The `style` of its search is that of `value`; or `quick`, without the second network of the
    ensemble; or `thorough`, which goes through many more lines before the next card shows.
    """

    def __init__(self, rules: Rules, style: Style = "value") -> None:
        planners = planners_for(rules, style)
        self.for_dollars = rules.passes is not None
        self._searcher, *self._spare = (each.searcher(_SEARCHES_AT_ONCE) for each in planners)
        self._network = planners[0].weights.network()
        self._layouts, self._cards = Layout.array(1), np.empty(CARDS, np.int8)
        self._features = Features.array(_ROWS_AT_ONCE * CARDS)

    def must_look(self, states: Records) -> Bools:
        """Return where the reviewer would first draw through the stock, since that is free."""
        is_free = (states["passes"] == UNLIMITED) | self._has_spare_passes(states)
        return np.asarray(is_free & (states["never_drawn"] > 0))

    def after_look(self, states: Records) -> Records:
        """Return a copy of `states` with that look taken. This reads the stock's real cards."""
        looked = states.copy()
        _look(looked, self.must_look(states))
        return looked

    def results(self, states: Records) -> Estimates:
        """Return what games that end in these positions have made."""
        up = cards_up(states)
        return np.array(
            [dollars_for(each) if self.for_dollars else each == CARDS for each in up], float
        )

    def search(self, states: Records, first: Int64s | None = None) -> Plans:
        """Return the reviewer's plan in each position, or its best that starts with `first`.

        `first` holds table moves that show a card. No position may be one that needs a look.
        """
        first = np.full(len(states), ANY_MOVE) if first is None else first.copy()
        observations = np.empty((len(states), OBSERVATION_SIZE), np.float32)
        _observe(states, first, observations)
        plans = self._searcher.best_plans(observations, first)
        estimates = np.array([plan.estimate for plan in plans], float)
        lines = [np.array(plan.actions, np.int64) for plan in plans]
        if len(rows := np.flatnonzero(self._has_spare_passes(states))):
            endless = states[rows]
            endless["passes"] = UNLIMITED
            _observe(endless, first[rows], observations)
            to_win = self._spare[0].best_plans(observations[: len(rows)], first[rows])
            for row, up, plan in zip(rows, cards_up(endless), to_win, strict=True):
                estimates[row] = max(estimates[row], dollars_for(up + plan.estimate * (CARDS - up)))
                if len(line := np.array(plan.actions, np.int64)):
                    lines[row] = line[: _count_spare_moves(states[row : row + 1].copy(), line)]
        return Plans(estimates, lines)

    def without_search(self, states: Records, turning: Int64s) -> Estimates:
        """Return the network's own estimates, after the moves `turning` that are not `NO_MOVE`.

        Those moves uncover a card, and the estimate is taken before that card shows.
        """
        features, up = Features.array(len(states)), np.empty(len(states))
        _describe(states, turning, self._layouts, features, up)
        shares = expit(self._network(features)[0].astype(float))
        return np.asarray(dollars_for(up + shares * (CARDS - up)) if self.for_dollars else shares)

    def play(self, states: Records, lines: Sequence[Line]) -> Estimates:
        """Play a line on each of `states`, and return the luck of the cards that this shows.

        Luck is the network's estimate with the real cards, less its mean over the cards that could
        have shown. So its mean is zero, however good the network is.
        """
        luck, moves = np.zeros(len(states)), padded(lines)
        for start in range(0, len(states), _ROWS_AT_ONCE):
            some = slice(start, start + _ROWS_AT_ONCE)
            counts = np.zeros(len(luck[some]), np.int64)
            _play(states[some], moves[some], self._layouts, self._cards, self._features, counts)
            if len(rows := np.flatnonzero(counts)):
                shares = expit(self._network(self._features[: counts.sum()])[0].astype(float))
                starts = (counts.cumsum() - counts)[rows]
                others = (np.add.reduceat(shares, starts) - shares[starts]) / (counts[rows] - 1)
                luck[start + rows] = shares[starts] - others
        return luck * VEGAS_PER_CARD * (CARDS - cards_up(states)) if self.for_dollars else luck

    def _has_spare_passes(self, states: Records) -> Bools:
        return np.asarray((states["passes"] - states["recycles"] > LAST_PASSES) & bool(self._spare))


def cards_up(states: Records) -> Estimates:
    """Return the number of cards on the foundations in each position."""
    return np.array([cards.bit_count() for cards in states["foundations"].tolist()], float)


@kernel
def shows_card(state: State, action: Action) -> bool:
    """Whether a table move uncovers or draws a card that has not been seen."""
    if action == DRAW:
        return waste_size_after_draw(state) > state.talon_size - state.never_drawn
    return turns_card(state, action)


@kernel
def _count_spare_moves(states: Records, line: Line) -> int:
    """How much of a line that ignores the limit on passes is played before they must be counted."""
    state: State = states[0]
    for place in range(len(line)):
        if state.passes - state.recycles <= LAST_PASSES:
            return place
        apply_planning_move(state, widen(line[place]))
    return len(line)


@kernel
def _look(states: Records, chosen: Bools) -> None:
    for row in range(len(states)):
        if chosen[row]:
            apply_opening_look(states[row])


@kernel
def _observe(states: Records, first: Int64s, out: Floats) -> None:
    """Write the observations, and rename each of the table moves `first` as a planning move."""
    for row in range(len(states)):
        write_observation(states[row], out[row])
        if first[row] != ANY_MOVE:
            first[row] = planning_action(states[row], first[row])


@kernel
def _describe(
    states: Records, turning: Int64s, layouts: Records, out: Records, up: Estimates
) -> None:
    for row in range(len(states)):
        position = read_state(states[row], layouts[0])
        if turning[row] != NO_MOVE:
            position = play(position, layouts[0], turning[row])
        write_features(position, layouts[0], out[row])
        up[row] = count_bits(position.foundations)


@kernel
def _play(
    states: Records, lines: Int64s, layouts: Records, cards: Int8s, out: Records, counts: Int64s
) -> None:
    """Play the lines. Where one shows a card, describe its outcomes in `out` and count them."""
    written = 0
    for row in range(len(states)):
        state: State = states[row]
        for planned in lines[row]:
            if planned == NO_MOVE:
                break
            move = planning_action(state, widen(planned))
            if shows_card(state, move):
                counts[row] = _describe_outcomes(state, move, layouts[0], cards, out[written:])
                written += counts[row]
            apply_planning_move(state, move)


@kernel
def _describe_outcomes(
    state: State, move: Action, layout: Layout, cards: Int8s, out: Records
) -> int:
    """Describe the position with the cards that a move really shows, and then with each other.

    Where a draw shows three cards, each unseen card comes up once in each of the three places.
    """
    waiting = play(read_state(state, layout), layout, move)
    count = shuffle_cards(unseen_cards(waiting), position_key(waiting), cards)
    seen = layout.talon_size
    for outcome in range(count + 1):
        position, layout.talon_size = waiting, seen
        for place in range(max(-waiting.turning, 1)):
            if outcome:
                card = widen(cards[(outcome + place) % count])
            elif move == DRAW:
                card = talon_card(state, seen + place)
            else:
                column, row = locate(state, card_of(move))
                card = card_at(state, column, row - 1)
            position = turn(position, layout, card)
        write_features(position, layout, out[outcome])
    return count + 1
