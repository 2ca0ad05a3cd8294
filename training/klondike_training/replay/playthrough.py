"""One player's game on one deal, with what the player thought along the way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

import numpy as np

from klondike_agents.interface import BatchedAgent, Policy, RankedMove, observation_of
from klondike_env.compiler.records import Bools, Floats, Int64s
from klondike_env.game import Game
from klondike_env.rules import Rules
from klondike_env.scores import format_dollars
from klondike_training.evaluation.conditions import Conditions
from klondike_training.evaluation.rankings import (
    EXPECTED_DOLLARS,
    WIN_CHANCE,
    Measure,
    chosen_from,
    measure_of,
    ranking_of,
)
from klondike_training.evaluation.rollout import Rollout
from klondike_training.runs.specs import Deal, start_game


class Decision(NamedTuple):
    """The moves that an agent weighed in one position."""

    ranking: Sequence[RankedMove]
    chosen: RankedMove | None  # None if it went on to play none of them


@dataclass(frozen=True)
class Playthrough:
    """`decisions` are keyed by the number of moves played before each."""

    label: str
    game: Game  # with all its moves played
    deal: Deal | None = None
    end_reason: str | None = None
    decisions: Mapping[int, Decision] = field(default_factory=dict)
    why_unranked: str = "this agent does not rank its moves"  # if there are no decisions

    def positions(self) -> Iterator[Game]:
        """The game before the first move and after each."""
        game = self.opening()
        yield game.copy()
        for move in self.game.moves:
            game.play(move)
            yield game.copy()

    def opening(self) -> Game:
        game = self.game.copy()
        while game.moves:
            game.undo()
        return game

    def outcome(self) -> str:
        moves = f"{len(self.game.moves):,} move{'s' * (len(self.game.moves) != 1)}"
        money = f", {format_dollars(self.game.vegas_score, 0)}" if self.game.rules.passes else ""
        if self.game.won:
            return f"won in {moves}{money}"
        if self.end_reason is None:
            return f"{moves} played{money}"
        ended = "ended" if money else "lost"  # a game that is not won may still have paid
        return f"{ended} after {moves} ({self.end_reason.replace('_', ' ')}){money}"

    def estimates(self) -> tuple[Measure, dict[int, float]]:
        """How the agent thought that the game would end, at each decision where it said so."""
        choices = {index: chosen for index, (_, chosen) in self.decisions.items() if chosen}
        is_money = measure_of(list(choices.values())) is EXPECTED_DOLLARS
        measure = EXPECTED_DOLLARS if is_money else WIN_CHANCE
        ratings = {index: measure.of(chosen) for index, chosen in choices.items()}
        return measure, {index: rating for index, rating in ratings.items() if rating is not None}


def from_agent(
    label: str, agent: BatchedAgent, deal: Deal, rules: Rules, seed: int, conditions: Conditions
) -> Playthrough:
    """The game that an evaluation would record, given the game's own seed."""
    recorder = _RankingRecorder(agent, seed)
    rollout = Rollout(label, recorder, conditions.options(rules), 0, conditions.max_episode_steps)
    (row,) = rollout.play([deal])
    game = played_game(deal, rules, row["moves"])
    return Playthrough(label, game, deal, row["end_reason"], _decisions(recorder.rankings, game))


def played_game(deal: Deal, rules: Rules, moves: str) -> Game:
    game = start_game(deal, **asdict(rules))
    for move in moves.split():
        game.play(move)
    return game


class _RankingRecorder(BatchedAgent):
    """Plays as `agent` does, and keeps its ranking before each move."""

    def __init__(self, agent: BatchedAgent, seed: int) -> None:
        self._agent, self._seed, self.observation = agent, seed, observation_of(agent)
        self.rankings: list[list[RankedMove]] = []

    def start(self, seeds: Int64s) -> Policy:
        self._agent.reset(self._seed)
        return self._act

    def _act(self, games: Int64s, observations: Floats, masks: Bools) -> Int64s:
        self.rankings.append(ranking_of(self._agent, observations[0], masks[0]))
        return np.array([self._agent.act(observations[0], masks[0])])


def _decisions(rankings: list[list[RankedMove]], game: Game) -> dict[int, Decision]:
    moves = [*game.moves, "concede"]
    return {
        index: Decision(ranking, chosen_from(ranking, moves[index:]))
        for index, ranking in enumerate(rankings)
        if not _is_chore(ranking)
    }


def _is_chore(ranking: Sequence[RankedMove]) -> bool:
    """Whether a ranking tells no more than the next move."""
    return len(ranking) < 2 and measure_of(ranking) is None
