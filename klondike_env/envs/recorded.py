"""Listed deals played once each in table moves, which are recorded. Finished games drop out."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from klondike_env.compiler.bits import count_bits, signed
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Bools, Bytes, Int8s, Int64s, Record, Records
from klondike_env.deals import check_deck
from klondike_env.encoders.registry import encoder_for
from klondike_env.engine.actions import ACTIONS, CONCEDE, Action
from klondike_env.engine.cards import CARDS
from klondike_env.engine.episode import (
    END_REASONS,
    PLAYING,
    WON,
    Episode,
    apply_step,
    begin_episode,
    is_legal,
)
from klondike_env.engine.shuffle import write_deck
from klondike_env.engine.state import State
from klondike_env.envs.options import STEP_LIMIT, Options
from klondike_env.envs.stepping import write_row
from klondike_env.notation import MOVE_TEXTS
from klondike_env.rules import Rules
from klondike_env.scores import standard_score_after, vegas_score

_MOVE_TEXTS = np.array(MOVE_TEXTS, object)


class Scoresheet(Record):
    score: int
    vegas_score: int
    on_foundations: int
    length: int
    moves: Annotated[Bytes, STEP_LIMIT]


class RecordedBatch:
    """Games under the defaults of the table ids, which all take their steps together."""

    def __init__(
        self, deals: Sequence[int | str], rules: Rules, observation: str = "features"
    ) -> None:
        count = len(deals)
        self.steps = 0
        self._episodes = Options(rules).new_episodes(count)
        self._sheets = Scoresheet.array(count)
        self._live = np.arange(count)
        self._encoder = encoder_for(observation)
        self._states, self._observations = State.array(count), self._encoder.empty(count)
        self._masks = np.empty((count, ACTIONS), np.int8)
        _begin(self._episodes, _decks(deals), self._states, self._masks)

    @property
    def playing(self) -> int:
        return len(self._live)

    def agent_inputs(self) -> tuple[Int64s, NDArray[Any], Bools]:
        """The games in play, with their observations and masks. Writing to them does no harm."""
        count = len(self._live)
        observations, masks = self._observations[:count], self._masks[:count]
        self._encoder.write(self._states[:count], masks, observations)
        return self._live.copy(), observations, masks.view(np.bool_)

    def step(self, actions: Int64s) -> str | None:
        """Play an action of the space in each game. If one is illegal, only say so, in words."""
        playing = _step(
            self._episodes, self._sheets, self._live, actions, self._states, self._masks
        )
        if playing < 0:
            offered = ", ".join(_MOVE_TEXTS[self._masks[~playing] != 0])
            return f"{MOVE_TEXTS[actions[~playing]]}, which is not legal; the mask has {offered}"
        self._live = self._live[:playing]
        self.steps += 1
        return None

    def step_counts(self) -> Int64s:
        return np.array(self._episodes["steps"])

    def outcomes(self) -> Iterator[dict[str, Any]]:
        """How each game ended, with its scores and its moves."""
        sheets = self._sheets
        for ending, face_down, (score, vegas, cards_up, length), moves in zip(
            self._episodes["ending"].tolist(),
            self._episodes["state"]["face_down"].sum(axis=1).tolist(),
            sheets[["score", "vegas_score", "on_foundations", "length"]].tolist(),
            sheets["moves"],
            strict=True,
        ):
            yield {
                "won": ending == WON,
                "end_reason": END_REASONS[ending] or "step_limit",
                "move_count": length,
                "face_down": face_down,
                "on_foundations": cards_up,
                "score": score,
                "vegas_score": vegas,
                "moves": " ".join(_MOVE_TEXTS[moves[:length]].tolist()),
            }


def _decks(deals: Sequence[int | str]) -> Int8s:
    decks = np.empty((len(deals), CARDS), np.int8)
    for deck, deal in zip(decks, deals, strict=True):
        if isinstance(deal, str):
            deck[:] = check_deck(deal)
        else:
            write_deck(signed(deal), deck)
    return decks


@kernel
def _begin(episodes: Records, decks: Int8s, states: Records, masks: Int8s) -> None:
    for game in range(len(episodes)):
        begin_episode(episodes[game], decks[game])
        write_row(episodes[game], game, states, masks)


@kernel
def _step(
    episodes: Records,
    sheets: Records,
    live: Int64s,
    actions: Int64s,
    states: Records,
    masks: Int8s,
) -> int:
    """Move the games that go on to the first rows and count them; `~row` if a row is illegal."""
    for row in range(len(live)):
        if not is_legal(episodes[live[row]], actions[row]):
            return ~row
    playing = 0
    for row in range(len(live)):
        game = live[row]
        episode = episodes[game]
        _play(episode, sheets[game], actions[row])
        if episode.ending == PLAYING and episode.steps < STEP_LIMIT:
            live[playing] = game
            write_row(episode, playing, states, masks)
            playing += 1
    return playing


@kernel
def _play(episode: Episode, sheet: Scoresheet, action: Action) -> None:
    if action != CONCEDE:
        sheet.score = standard_score_after(sheet.score, episode.state, action)
        sheet.moves[sheet.length] = action
        sheet.length += 1
    apply_step(episode, action)
    sheet.vegas_score = vegas_score(episode.state)
    sheet.on_foundations = count_bits(episode.state.foundations)
