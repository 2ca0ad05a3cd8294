"""One player's game on one deal, with the moves that the player ranked along the way."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from klondike_agents.adapter import with_implied_moves
from klondike_agents.interface import BatchedAgent, Policy, RankedMove
from klondike_agents.loading import load
from klondike_agents.network.weights import ARCHITECTURES, Weights
from klondike_agents.specs import AGENTS, split_options, weights_file
from klondike_env import Game, Int64s
from klondike_env.checks import InputError
from klondike_env.envs.options import Options
from klondike_env.envs.recorded import RecordedBatch
from klondike_env.notation import format_dollars
from ..evaluation.conditions import Conditions
from ..evaluation.methods import SEES_EVERY_CARD
from ..evaluation.rankings import CHANCE, PAYOUT, Measure, chosen_from, measure_of, ranking_of
from ..evaluation.transcripts import Exchange, TranscribingReferee, transcript_of
from ..reviews.games import Played, opening_of
from ..runs.deal_lists import Deal, as_deal, start_game
from ..runs.folder import read_run
from ..runs.recorded_games import game_of_row


class RankedChoice(NamedTuple):
    """The moves that an agent considered in one position, and the one that it chose."""

    ranking: Sequence[RankedMove]
    chosen: RankedMove | None  # None if the agent then played a move outside its ranking


@dataclass(frozen=True)
class Playthrough:
    """A game to be replayed.

    Attributes:
        label: The player's name, as the page shows it.
        game: The game, with all its moves played.
        deal: Its deal, if that is known.
        end_reason: Why the game ended, or None if it has not ended.
        decisions: The agent's rankings, by the number of moves that had been played at each.
        why_unranked: The reason that the page gives if there are no `decisions`.
        transcript: A language model's prompts and answers, if they were kept.
    """

    label: str
    game: Game
    deal: Deal | None = None
    end_reason: str | None = None
    decisions: Mapping[int, RankedChoice] = field(default_factory=dict)
    why_unranked: str = "this agent does not rank its moves"
    transcript: Sequence[Exchange] = ()

    def positions(self) -> Iterator[Game]:
        """Yield the game as it was dealt, and then after each move."""
        game = self.opening()
        yield game.copy()
        for move in self.game.moves:
            game.play(move)
            yield game.copy()

    def opening(self) -> Game:
        """Return the game as it was before the first move."""
        return opening_of(self.game)

    def played(self) -> Played:
        """Return the game in the form that a review takes."""
        return Played.of(self.label, self.game, self.deal, self.end_reason)

    def outcome(self) -> str:
        """Return how the game ended, such as `lost after 46 moves (conceded)`."""
        moves = f"{len(self.game.moves):,} move{'s' * (len(self.game.moves) != 1)}"
        money = f", {format_dollars(self.game.vegas_score, 0)}" if self.game.rules.passes else ""
        if self.game.won:
            return f"won in {moves}{money}"
        if self.end_reason is None:
            return f"{moves} played{money}"
        ended = "ended" if money else "lost"  # a game that is not won may still have paid
        return f"{ended} after {moves} ({self.end_reason.replace('_', ' ')}){money}"

    def estimates(self) -> tuple[Measure, dict[int, float]]:
        """Return the agent's estimates of the result, and the measure that they are in.

        The estimates are win probabilities or dollars, keyed as `decisions` are.
        """
        choices = {index: chosen for index, (_, chosen) in self.decisions.items() if chosen}
        is_money = measure_of(list(choices.values())) is PAYOUT
        measure = PAYOUT if is_money else CHANCE
        ratings = {index: measure.of(chosen) for index, chosen in choices.items()}
        return measure, {index: rating for index, rating in ratings.items() if rating is not None}


def from_agent(
    label: str, agent: BatchedAgent, deal: Deal, options: Options, seed: int, step_limit: int
) -> Playthrough:
    """Let an agent play a deal as it would in an evaluation. `seed` is from `game_seed`."""
    referee = _RankingReferee(label, agent, options, seed, step_limit)
    (row,) = referee.play([deal])
    game = start_game(deal, row["moves"], rules=options.rules)
    decisions, transcript = _decisions(referee.rankings, game), transcript_of(row)
    return Playthrough(
        _marked(label, row), game, deal, row["end_reason"], decisions, transcript=transcript
    )


class _RankingReferee(TranscribingReferee):
    """Plays one game, and asks the agent for its ranked moves before each of its decisions.

    It plays the agent's `single_game`, so that `ranked_moves` knows what the agent remembers.
    """

    def start(self, seeds: Int64s) -> Policy:
        self.rankings: dict[int, list[RankedMove]] = {}
        self.agent.reset(self.seed)
        return self.agent.single_game or super().start(np.array([self.seed]))

    def step(self, batch: RecordedBatch, policy: Policy) -> Int64s:
        _, (observation,), (mask,) = batch.agent_inputs()
        ranking = ranking_of(self.agent, observation, mask.copy())
        if self.expands:
            ranking = [with_implied_moves(batch.states.copy()[0], ranked) for ranked in ranking]
        self.rankings[int(batch.move_counts()[0])] = ranking
        return super().step(batch, policy)


def _decisions(rankings: Mapping[int, list[RankedMove]], game: Game) -> dict[int, RankedChoice]:
    moves = [*game.moves, "concede"]
    return {
        index: RankedChoice(ranking, chosen_from(ranking, moves[index:]))
        for index, ranking in rankings.items()
        if not _tells_nothing(ranking)
    }


def _tells_nothing(ranking: Sequence[RankedMove]) -> bool:
    """Return whether a ranking holds only the next move, with no rating."""
    return len(ranking) < 2 and measure_of(ranking) is None


_HARMLESS_OPTIONS = {"effort", "planning", "search"}


def from_row(row: Mapping[str, Any]) -> Playthrough:
    """Return the game that a row of results records, with its rankings if possible.

    Rows do not store rankings, so the agent plays the deal again to give them. That is done only
    if loading the agent runs no code of a user's, and the rankings are kept only if the agent
    repeats the recorded moves.
    """
    recorded = as_recorded(row, "the row does not say how to load its agent")
    spec = row.get("spec")
    if not isinstance(spec, str) or "seed" not in row:
        return recorded
    source, rules, deal = split_options(spec)[0], recorded.game.rules, as_deal(row["deal"])
    conditions = Conditions.of_run(row)
    options, limit = conditions.options(rules), conditions.max_episode_steps
    why = f"the weights {source} are not where the evaluation found them"
    for text in (place + spec.removeprefix(source) for place in _places(source, row.get("run"))):
        if not _is_harmless(text):
            why = "a recorded game never runs your code. Replay the agent itself to see them"
            continue
        why = f"{source} no longer plays the moves that were recorded"
        with suppress(InputError, OSError):
            agent = load(text, **asdict(rules))
            repeated = from_agent(recorded.label, agent, deal, options, row["seed"], limit)
            if repeated.game.moves == recorded.game.moves:
                return replace(repeated, end_reason=recorded.end_reason)
    return replace(recorded, why_unranked=why)


def as_recorded(row: Mapping[str, Any], why_unranked: str) -> Playthrough:
    """Return the game that a row of results records, without rankings."""
    label, game, deal = game_of_row(row)
    return Playthrough(
        _marked(label, row),
        game,
        deal,
        row.get("end_reason"),
        why_unranked=why_unranked,
        transcript=transcript_of(row),
    )


def _marked(label: str, row: Mapping[str, Any]) -> str:
    return f"{label} {SEES_EVERY_CARD}" if row.get("sees_every_card") else label


def _places(source: str, run: str | None) -> list[str]:
    """Return the names or the files that an agent's `source` may stand for now.

    A relative path was relative to the folder where the evaluation was started. That folder may
    have moved, so the working folder and the run's parent folders are tried too.
    """
    if source in AGENTS:
        return [source]
    folders = [Path.cwd()]
    if run:
        with suppress(InputError, OSError):
            folders.insert(0, Path(run, str(read_run(run).get("started_in", ""))))
        folders += Path(run).parents
    places = dict.fromkeys(str((folder / source).resolve()) for folder in folders)
    found = [place for place in places if (file := weights_file(place)) and file.is_file()]
    is_code = not found and ":" in Path(source).name
    return [source] if is_code else found


def _is_harmless(spec: str) -> bool:
    """Return whether a spec names a shipped agent, or weights for one of our networks.

    People share results, so opening a row must never import code or unpickle a model.
    """
    source, options = split_options(spec)
    file = weights_file(source)
    is_ours = source in AGENTS
    if file and file.suffix == ".safetensors":
        with suppress(InputError, OSError):
            is_ours = Weights.read(file).architecture in ARCHITECTURES
    return is_ours and options.keys() <= _HARMLESS_OPTIONS
