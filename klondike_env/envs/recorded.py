"""`RecordedBatch`, which plays each of a list of deals once and records the moves.

Evaluations, replays and demonstrations all play their games through it.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..checks import InputError, check_integer
from ..compiler.bits import count_bits, signed
from ..compiler.jit import kernel
from ..compiler.records import Bools, Bytes, Int8s, Int64s, Record, Records
from ..deals import check_deck
from ..encoders.registry import encoder_for
from ..engine.actions import ACTIONS, CONCEDE, NEVER_LEGAL, Action
from ..engine.cards import CARDS
from ..engine.episode import (
    END_REASONS,
    PLAYING,
    WON,
    Episode,
    apply_step,
    begin_episode,
    is_legal,
    is_refused,
    write_episode_mask,
)
from ..engine.expansion import (
    NO_MOVE,
    Expansion,
    begin_move,
    can_begin_move,
    next_implied_move,
    restart_expansion,
    write_planning_mask,
)
from ..engine.scoring import standard_score_after, vegas_score
from ..engine.shuffle import write_deck
from ..engine.state import State, count_face_down
from ..notation import MOVE_TEXTS
from .options import STEP_LIMIT, Options

MOST_STEPS = 100_000  # the highest step limit, since every game gets a buffer of that length
_NONE_REFUSED = -1
_MOVE_TEXTS = np.array(MOVE_TEXTS, object)


class RecordedSlot(Record):
    """A place in the batch, where one game follows another."""

    expands: bool  # whether the player's planning moves are expanded to table moves
    step_limit: int
    is_taken: bool
    game: int  # an index into the deals
    episode: Episode
    expansion: Expansion


class Scoresheet(Record):
    """The record of one deal's game."""

    is_over: bool
    ending: int
    steps: int
    answers: int  # the steps that the player chose
    illegal_answers: int
    last_reward: float
    length: int  # the number of moves played, without conceding and illegal actions
    score: int
    vegas_score: int
    on_foundations: int
    face_down: int


class RecordedBatch:
    """Plays up to `size` of the deals at once. When a game ends, its slot goes to the next deal.

    With `expand`, the actions are planning moves, and the batch plays each as its table moves. So
    every game in play is always waiting for a decision. If `options` are those of a planning id
    instead, the implied moves are not recorded, and the standard score leaves them out.

    Attributes:
        playing: How many games are in play. They are the rows of `agent_inputs` and of `step`.
    """

    def __init__(
        self,
        deals: Sequence[int | str],
        options: Options,
        *,
        size: int = 2**31,
        step_limit: int = STEP_LIMIT,
        expand: bool = False,
    ) -> None:
        size = min(check_integer("size", size, 1, 2**31), len(deals))
        step_limit = check_integer("max_episode_steps", step_limit, 1, MOST_STEPS)
        self._encoder = encoder_for(
            options.observation, planning=expand or options.planning, patience=options.patience
        )
        self._slots = RecordedSlot.array(size)
        self._slots["expands"], self._slots["step_limit"] = expand, step_limit
        options.write(self._slots["episode"])
        self._decks, self._sheets = _decks(deals), Scoresheet.array(len(deals))
        self._moves = np.zeros((len(deals), step_limit), np.uint8)
        self._reported = np.zeros(len(deals), np.bool_)
        self._live, self._games = np.zeros((2, size), np.int64)  # each row's slot, and its game
        self._states, self._observations = State.array(size), self._encoder.empty(size)
        self._masks = np.empty((size, ACTIONS), np.int8)
        self.playing = self._dealt = 0
        self._gather()

    @property
    def games(self) -> Int64s:
        """The indices of the deals in play, in ascending order."""
        games: Int64s = self._games[: self.playing].copy()
        return games

    @property
    def states(self) -> Records:
        """The states of the games in play. They hold the face-down cards: not for players."""
        return self._states[: self.playing]

    @property
    def masks(self) -> Bools:
        return self._masks[: self.playing].view(np.bool_)

    def agent_inputs(self) -> tuple[Int64s, NDArray[Any], Bools]:
        """Return the games in play, and observations and masks that agents may overwrite."""
        observations, masks = self._observations[: self.playing], self._masks[: self.playing]
        self._encoder.write(self.states, masks, observations)
        return self.games, observations, self.masks

    def step(self, actions: Int64s) -> int | None:
        """Play one action in each game in play, and return None.

        If an action is refused, no game moves, and the row of that action is returned.
        """
        if actions.shape != (self.playing,) or actions.dtype != np.int64:
            raise InputError(f"expected {self.playing} actions as int64, not {actions!r}")
        refused = _step(self._slots, self._live, actions, self._sheets, self._moves)
        self._gather()
        return None if refused == _NONE_REFUSED else refused

    def step_counts(self) -> Int64s:
        """Return a live view of how many table steps each deal has taken."""
        return self._sheets["steps"]

    def move_counts(self) -> Int64s:
        """Return a live view of how many table moves have been played in each deal."""
        return self._sheets["length"]

    def illegal_counts(self) -> Int64s:
        """Return a live view of how many illegal actions each deal has had."""
        return self._sheets["illegal_answers"]

    def last_rewards(self) -> NDArray[np.float64]:
        """Return a live view of the reward of each deal's latest step."""
        return self._sheets["last_reward"]

    def new_outcomes(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield the index and the outcome of each game that has ended since the last call."""
        (games,) = (self._sheets["is_over"] & ~self._reported).nonzero()
        self._reported[games] = True
        for game, sheet in zip(games.tolist(), self._sheets[games].tolist(), strict=True):
            _, ending, _, answers, illegal, _, length, score, vegas, cards_up, face_down = sheet
            outcome = {
                "won": ending == WON,
                "end_reason": END_REASONS[ending] or "step_limit",
                "move_count": length,
                "face_down": face_down,
                "on_foundations": cards_up,
                "score": score,
                "vegas_score": vegas,
                "answers": answers,
                "illegal_answers": illegal,
                "moves": " ".join(_MOVE_TEXTS[self._moves[game, :length]].tolist()),
            }
            yield game, outcome

    def _gather(self) -> None:
        """Fill the rows with the games that go on, and then with new ones."""
        slots, live = self._slots, self._live
        self.playing = _drop_finished(slots, live, self.playing)
        if self.playing < len(slots) and self._dealt < len(self._decks):
            self.playing, self._dealt = _fill_slots(
                slots, live, self.playing, self._decks, self._dealt, self._sheets, self._moves
            )
        _write_rows(slots, live[: self.playing], self._games, self._states, self._masks)


def _decks(deals: Sequence[int | str]) -> Int8s:
    decks = np.empty((len(deals), CARDS), np.int8)
    for deck, deal in zip(decks, deals, strict=True):
        if isinstance(deal, str):
            deck[:] = check_deck(deal)
        else:
            write_deck(signed(deal), deck)
    return decks


@kernel
def _drop_finished(slots: Records, live: Int64s, playing: int) -> int:
    """Remove the slots of finished games from `live`, and return how many remain."""
    kept = 0
    for row in range(playing):
        if slots[live[row]].is_taken:
            live[kept] = live[row]
            kept += 1
    return kept


@kernel
def _fill_slots(
    slots: Records,
    live: Int64s,
    playing: int,
    decks: Int8s,
    dealt: int,
    sheets: Records,
    moves: Bytes,
) -> tuple[int, int]:
    """Deal to the free slots. Return how many games are then in play, and how many were dealt."""
    for index in range(len(slots)):
        slot = slots[index]
        # This is a loop because a deal with no planning move ends at once, and frees the slot.
        while not slot.is_taken and dealt < len(decks):
            slot.is_taken, slot.game = True, dealt
            begin_episode(slot.episode, decks[dealt])
            restart_expansion(slot.expansion)
            _play_implied_moves(slot, sheets[dealt], moves[dealt])
            dealt += 1
            if slot.is_taken:
                live[playing] = index
                playing += 1
    return playing, dealt


@kernel
def _write_rows(slots: Records, live: Int64s, games: Int64s, states: Records, masks: Int8s) -> None:
    for row in range(len(live)):
        slot = slots[live[row]]
        games[row], states[row] = slot.game, slot.episode.state
        if slot.expands:
            write_planning_mask(slot.expansion, states[row], slot.episode.mask_repeats, masks[row])
        else:
            write_episode_mask(slot.episode, masks[row])


@kernel
def _step(slots: Records, live: Int64s, actions: Int64s, sheets: Records, moves: Bytes) -> int:
    for row in range(len(actions)):
        slot, action = slots[live[row]], actions[row]
        illegal_raises = is_refused(slot.episode, NEVER_LEGAL)
        if not 0 <= action < ACTIONS or (illegal_raises and not _is_legal(slot, action)):
            return row
    for row in range(len(actions)):
        slot, action = slots[live[row]], actions[row]
        sheets[slot.game].answers += 1
        if not _is_legal(slot, action):
            sheets[slot.game].illegal_answers += 1
            action = NEVER_LEGAL  # a table move that is no planning move is illegal too
        elif slot.expands:
            action = begin_move(slot.expansion, slot.episode.state, action)
        _play(slot, action, sheets[slot.game], moves[slot.game])
        _play_implied_moves(slot, sheets[slot.game], moves[slot.game])
    return _NONE_REFUSED


@kernel
def _is_legal(slot: RecordedSlot, action: Action) -> bool:
    if slot.expands:
        return can_begin_move(slot.episode.state, action)
    return is_legal(slot.episode, action)


@kernel
def _play_implied_moves(slot: RecordedSlot, sheet: Scoresheet, moves: Bytes) -> None:
    while slot.expands and slot.is_taken:
        action = next_implied_move(slot.expansion, slot.episode.state)
        if action == NO_MOVE:
            return
        _play(slot, action, sheet, moves)


@kernel
def _play(slot: RecordedSlot, action: Action, sheet: Scoresheet, moves: Bytes) -> None:
    episode, state = slot.episode, slot.episode.state
    if action != CONCEDE and action != NEVER_LEGAL:
        sheet.score = standard_score_after(sheet.score, state, action)
        moves[sheet.length] = action
        sheet.length += 1
    sheet.last_reward = apply_step(episode, action)
    sheet.steps = episode.steps
    if episode.ending != PLAYING or episode.steps >= slot.step_limit:
        slot.is_taken, sheet.is_over, sheet.ending = False, True, episode.ending
        sheet.vegas_score, sheet.face_down = vegas_score(state), count_face_down(state)
        sheet.on_foundations = count_bits(state.foundations)
