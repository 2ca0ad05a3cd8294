"""One player's game on one deal, with what the player thought along the way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

import numpy as np

from klondike_agents.adapter import with_chores
from klondike_agents.interface import BatchedAgent, Policy, RankedMove
from klondike_env.compiler.records import Int64s
from klondike_env.envs.options import Options
from klondike_env.envs.recorded import RecordedBatch
from klondike_env.game import Game
from klondike_env.rules import Rules
from klondike_env.scores import format_dollars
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
    label: str, agent: BatchedAgent, deal: Deal, options: Options, seed: int, step_limit: int
) -> Playthrough:
    """The game that an evaluation would record, given the game's own seed."""
    rollout = _RankingRollout(label, agent, options, seed, step_limit)
    (row,) = rollout.play([deal])
    game = played_game(deal, options.rules, row["moves"])
    return Playthrough(label, game, deal, row["end_reason"], _decisions(rollout.rankings, game))


def played_game(deal: Deal, rules: Rules, moves: str) -> Game:
    game = start_game(deal, **asdict(rules))
    for move in moves.split():
        game.play(move)
    return game


class _RankingRollout(Rollout):
    """Plays the agent's single game, and keeps its ranking by the number of moves before each."""

    def _start(self, seeds: Int64s) -> Policy:
        self.rankings: dict[int, list[RankedMove]] = {}
        self._agent.reset(self._seed)
        return self._agent._own_game or self._agent.start(np.array([self._seed]))

    def _step(self, batch: RecordedBatch, policy: Policy) -> Int64s:
        _, (observation,), (mask,) = batch.agent_inputs()
        with self._agent._one_thread():
            ranking = ranking_of(self._agent, observation, mask.copy())
            if self._chores:
                ranking = [with_chores(batch.states.copy()[0], ranked) for ranked in ranking]
            self.rankings[int(batch.move_counts()[0])] = ranking
            return super()._step(batch, policy)


def _decisions(rankings: Mapping[int, list[RankedMove]], game: Game) -> dict[int, Decision]:
    moves = [*game.moves, "concede"]
    return {
        index: Decision(ranking, chosen_from(ranking, moves[index:]))
        for index, ranking in rankings.items()
        if not _tells_nothing(ranking)
    }


def _tells_nothing(ranking: Sequence[RankedMove]) -> bool:
    """Whether a ranking tells no more than the next move."""
    return len(ranking) < 2 and measure_of(ranking) is None
