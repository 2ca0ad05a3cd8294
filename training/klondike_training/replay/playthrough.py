"""One player's game on one deal, with what the player thought along the way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from klondike_agents.interface import BatchedAgent, Policy, RankedMove
from klondike_agents.loading import load, split_options, weights_file
from klondike_agents.registry import AGENTS
from klondike_env.compiler.records import Bools, Floats, Int64s
from klondike_env.game import Game
from klondike_env.rules import RULE_NAMES, Rules
from klondike_training.evaluation.rollout import Rollout
from klondike_training.runs.specs import Deal, as_deal, start_game

_ROW_FIELDS = ("deal", "draw", "moves")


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
        if self.game.won:
            return f"won in {moves}"
        if self.end_reason is None:
            return f"{moves} played"
        return f"lost after {moves} ({self.end_reason.replace('_', ' ')})"

    def win_chances(self) -> dict[int, float]:
        """The agent's own estimate at each decision that has one."""
        return {
            index: chosen.win_chance
            for index, (_, chosen) in self.decisions.items()
            if chosen and chosen.win_chance is not None
        }


def from_agent(label: str, agent: BatchedAgent, deal: Deal, rules: Rules, seed: int) -> Playthrough:
    """The game that an evaluation would record, given the game's own seed."""
    recorder = _RankingRecorder(agent, seed)
    (row,) = Rollout(label, recorder, rules, seed=0).play([deal])
    game = _played(deal, rules, row["moves"])
    return Playthrough(label, game, deal, row["end_reason"], _decisions(recorder.rankings, game))


def from_row(row: Mapping[str, Any]) -> Playthrough:
    """A recorded game. It has decisions if its agent is safe to load and still plays it so."""
    if missing := [name for name in _ROW_FIELDS if name not in row]:
        raise ValueError(f"the row has no {missing[0]!r}; take it from results.row(agent, deal)")
    rules = Rules(**{name: row[name] for name in RULE_NAMES if name in row})
    label, deal = str(row.get("agent", "game")), as_deal(row["deal"])
    try:
        game = _played(deal, rules, row["moves"])
    except ValueError as error:
        raise ValueError(f"the moves of {label} do not fit deal {deal}: {error}") from None
    recorded = Playthrough(label, game, deal, row.get("end_reason"))
    agent = _load_harmless(row.get("spec"), rules)
    if agent is None or "seed" not in row:
        return recorded
    repeated = from_agent(label, agent, deal, rules, row["seed"])
    is_same = repeated.game.moves == game.moves
    return replace(recorded, decisions=repeated.decisions) if is_same else recorded


def _played(deal: Deal, rules: Rules, moves: str) -> Game:
    game = start_game(deal, **asdict(rules))
    for move in moves.split():
        game.play(move)
    return game


def _load_harmless(spec: object, rules: Rules) -> BatchedAgent | None:
    """Results get passed around, so a row may load our agents and plain weights, never code."""
    if not isinstance(spec, str):
        return None
    source = split_options(spec)[0]
    try:
        file = weights_file(source)
        if source in AGENTS or (file and file.suffix == ".safetensors"):
            return load(spec, **asdict(rules))
    except (ValueError, OSError):
        pass  # the weights have moved, and the game can be shown without them
    return None


class _RankingRecorder(BatchedAgent):
    """Plays as `agent` does, and keeps its ranking before each move."""

    def __init__(self, agent: BatchedAgent, seed: int) -> None:
        self._agent, self._seed = agent, seed
        self.rankings: list[list[RankedMove]] = []

    def start(self, seeds: Int64s) -> Policy:
        self._agent.reset(self._seed)
        return self._act

    def _act(self, games: Int64s, observations: Floats, masks: Bools) -> Int64s:
        self.rankings.append(self._agent.ranked_moves(observations[0], masks[0]))
        return np.array([self._agent.act(observations[0], masks[0])])


def _decisions(rankings: list[list[RankedMove]], game: Game) -> dict[int, Decision]:
    moves = [*game.moves, "concede"]
    return {
        index: Decision(ranking, _chosen(ranking, moves[index:]))
        for index, ranking in enumerate(rankings)
        if not _is_chore(ranking)
    }


def _is_chore(ranking: Sequence[RankedMove]) -> bool:
    """Whether a ranking tells no more than the next move."""
    rated = any(move.probability is not None or move.win_chance is not None for move in ranking)
    return len(ranking) < 2 and not rated


def _chosen(ranking: list[RankedMove], played: list[str]) -> RankedMove | None:
    for ranked in ranking:
        steps = [*ranked.chores, ranked.move]
        if played[: len(steps)] == steps:
            return ranked
    return None
