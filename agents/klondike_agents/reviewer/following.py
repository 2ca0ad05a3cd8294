"""Follows recorded games with the reviewer's plan in hand, to find where each player left it."""

from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np

from klondike_env import Bools, Int64s, move_text
from klondike_env.checks import InputError
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Records
from klondike_env.engine.actions import DRAW, is_among
from klondike_env.engine.rules import apply_move, legal_moves
from klondike_env.engine.state import State
from ..compact import Layout, count_moves
from .estimator import Estimates, Estimator, shows_card
from .kinds import kind_of, stage_of
from .lines import Line, line_holds, place_in_line


class Recording(NamedTuple):
    """A game to review.

    Attributes:
        start: Its first position, as an array of one state.
        actions: Its table moves.
        end_reason: Why it ended, as the environments say it, or None if it has not ended.
        sees_every_card: Whether its player knew the face-down cards, so that they were no luck.
        name: What an error message calls it.
    """

    start: Records
    actions: Int64s
    end_reason: str | None
    sees_every_card: bool = False
    name: str = "the game"


class Followed:
    """A game with the reviewer's plan in each of its positions.

    Where the reviewer would first look through the stock, its plan is that after the look. Those
    plans know cards that the player had not seen, so no move may be judged by them.

    Attributes:
        states, looked: Each position, as it was and after any such look. There is one more
            position than there are moves.
        stages, estimates, lines: The stage, the reviewer's estimate and its line in each position.
        kinds, is_forced: The kind of each move, and whether no other move was legal.
        shows: Whether each move showed a card that a look would not have shown.
        luck: The luck of that card.
        departs: Whether each move put the end of the reviewer's line out of reach.
    """

    def __init__(self, recording: Recording, estimator: Estimator) -> None:
        self.actions, self.end_reason = recording.actions, recording.end_reason
        count = len(self.actions)
        self.states = recording.start.repeat(count + 1)
        self.kinds, self.stages = np.empty(count, np.int64), np.empty(count + 1, np.int64)
        self.is_forced, self.shows, self.departs = np.zeros((3, count), np.bool_)
        played = _replay(self.states, self.actions, self.kinds, self.stages, self.is_forced)
        if played < count:
            move = move_text(self.actions[played])
            raise InputError(f"{recording.name}: move {played + 1}, {move}, is not legal")
        self.looked = estimator.after_look(self.states)
        _find_shown_cards(self.looked, self.actions, self.shows)
        self.luck: Estimates = np.zeros(count)
        self.luck[self.shows] = estimator.play(
            self.looked[:-1][self.shows], list(self.actions[self.shows, None])
        )
        self.estimates: Estimates = np.empty(count + 1)
        self.lines: list[Line] = []

    @property
    def can_go_on(self) -> bool:
        """Whether any move is legal in the last position."""
        return bool(count_moves(legal_moves(self.states[-1])))

    def steps(self) -> Generator[int, tuple[float, Line], None]:
        """Go through the game. Yields the index of each position that needs a search."""
        layouts = Layout.array(1)
        estimate, line = yield 0
        for index, action in enumerate(self.actions.tolist()):
            self.estimates[index] = estimate
            self.lines.append(line)
            shows = bool(self.shows[index])
            place = len(line) if action == DRAW and not shows else place_in_line(line, action)
            holds = line_holds(self.looked, index, action, shows, line, place, layouts)
            self.departs[index] = not holds
            if shows or not holds:
                estimate, line = yield index + 1
            elif place < len(line):
                line = np.concatenate([line[:place], line[place + 1 :]])
        self.estimates[-1] = estimate
        self.lines.append(line)


def follow(recordings: Sequence[Recording], estimator: Estimator) -> list[Followed]:
    """Follow several games side by side, so that their searches share calls of the network."""
    games = [Followed(recording, estimator) for recording in recordings]
    waiting = [(game, steps, next(steps)) for game in games for steps in [game.steps()]]
    while waiting:
        states = gather([(game.looked, index) for game, _, index in waiting])
        plans = zip(*estimator.search(states), strict=True)
        asked, waiting = waiting, []
        for (game, steps, _), plan in zip(asked, plans, strict=True):
            try:
                waiting.append((game, steps, steps.send(plan)))
            except StopIteration:
                continue
    return games


def gather(places: Sequence[tuple[Records, int]]) -> Records:
    """Return an array of states, each given as an array and an index into it."""
    content = b"".join(states[index : index + 1].tobytes() for states, index in places)
    return np.frombuffer(bytearray(content), State.array(0).dtype)


@kernel
def _replay(
    states: Records, actions: Int64s, kinds: Int64s, stages: Int64s, is_forced: Bools
) -> int:
    """Fill in the positions after the first, and return how many of the moves were legal."""
    stages[0] = stage_of(states[0])
    for index in range(len(actions)):
        moves = legal_moves(states[index])
        if not is_among(moves, actions[index]):
            return index
        kinds[index] = kind_of(states[index], actions[index])
        is_forced[index] = count_moves(moves) == 1
        states[index + 1] = states[index]
        apply_move(states[index + 1], actions[index])
        stages[index + 1] = stage_of(states[index + 1])
    return len(actions)


@kernel
def _find_shown_cards(states: Records, actions: Int64s, out: Bools) -> None:
    for index in range(len(actions)):
        out[index] = shows_card(states[index], actions[index])
