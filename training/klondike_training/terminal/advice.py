"""`hint`: what to play next, from what a player can see.

An agent avoids going in circles through its memory and the repeat mask, and a position holds
neither. So the agent plays on in an environment until it has made progress, and the hint is all of
those moves. Hints that are followed one after another therefore never return to a position.

Where the player has forgotten cards, the agent is asked about several samples of them, and the hint
is its most frequent choice.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import groupby, islice
from statistics import fmean
from typing import Any, NamedTuple, Unpack

import numpy as np

from klondike_agents.adapter import PlanningAdapter
from klondike_agents.answers import IllegalActionError, illegal_choice
from klondike_agents.interface import BatchedAgent, RankedMove, observation_of
from klondike_env import CONCEDE, Game, KlondikeEnv, Piles, Rules
from klondike_env.checks import InputError, with_keywords
from klondike_env.encoders.registry import sees_every_card
from klondike_env.engine.planning import is_as_good_as_won, next_finishing_move
from klondike_env.envs.options import STEP_LIMIT
from klondike_env.notation import format_dollars
from klondike_env.rules import RuleKeywords
from ..evaluation.agent_errors import failure_at
from ..evaluation.agent_specs import resolve_agent
from ..evaluation.rankings import CHANCE, PAYOUT, PROBABILITY, chosen_from, measure_of, ranking_of
from ..evaluation.scorer import game_seed
from .real_table import RealTable, read_real_table

_MOST_ALTERNATIVES = 3
_MEMORY_SAMPLES = 32


@dataclass(frozen=True)
class Advice:
    """What an agent would play in a position. Printed, it reads as advice to a person.

    Attributes:
        agent: The name of the agent that gives the advice.
        moves: The table moves to play now. They end with a move that cannot be taken back, and
            never go past the next card to be seen. There are none if the agent gives up.
        win_chance: The agent's estimate of the win probability after those moves, if it has one.
        alternatives: The other moves that the agent weighed, best first.
        look_first: Whether `moves` are only the draws that show the rest of the stock.
        dollars: With limited passes, the Vegas score that the agent expects the game to end with.
        assumptions: Sentences that say what was assumed where the position's text was silent.
    """

    agent: str
    moves: tuple[str, ...]
    win_chance: float | None = None
    alternatives: tuple[RankedMove, ...] = ()
    look_first: bool = False
    dollars: float | None = None
    assumptions: tuple[str, ...] = field(default=(), compare=False)

    def __str__(self) -> str:
        return "\n".join([self._in_words(), *self.assumptions])

    def _in_words(self) -> str:
        if self.look_first:
            return (
                f"{self.agent} first looks through the stock, which costs nothing: "
                f"{moves_in_words(self.moves)}."
            )
        if not self.moves and self.dollars is not None:
            made = format_dollars(self.dollars, 0)
            return f"{self.agent} stops at {made}: it sees no more to gain."
        if not self.moves:
            return f"{self.agent} sees no way to win from here."
        lines = [f"{self.agent} plays {moves_in_words(self.moves)}."]
        if self.dollars is not None:
            lines.append(f"It expects the game to make {format_dollars(self.dollars, 0)}.")
        elif self.win_chance is not None:
            lines.append(f"It puts the chance of winning at {self.win_chance:.0%}.")
        if others := self.alternatives[:_MOST_ALTERNATIVES]:
            starts = "; ".join(_with_preparation(ranked) + _rating(ranked) for ranked in others)
            lines.append(f"Other starts: {starts}.")
        return "\n".join(lines)


@with_keywords(Rules)
def hint(position: Game | str, *, agent: Any = None, **keywords: Unpack[RuleKeywords]) -> Advice:
    """Returns an agent's advice for a position.

    The agent never sees the face-down cards, even if the position names them.

    Args:
        position: A `Game`, or a position as text. In text, unseen cards and the buried cards of
            the waste may be unknown, as in `Waste: ??*5 9D`.
        agent: Any agent. The default is `lookahead`.
        draw, passes, worry_back, split_runs: Rules that replace the position's own.

    Raises:
        InputError: The text is ambiguous, or describes a position that play cannot lead to.

    Example:
        >>> hint(Game.deal(7), agent="expert").moves
        ('9S-TH',)
    """
    if isinstance(position, str):
        game: Game = read_real_table(position, **keywords)
    else:
        game = Game(position.piles, position.rules, **keywords)
    return advice_from(adviser_for(game.rules, agent), game)


def adviser_for(rules: Rules, agent: Any = None) -> BatchedAgent:
    return resolve_agent("lookahead" if agent is None else agent, rules, planning=False).agent


def advice_from(agent: BatchedAgent, game: Game) -> Advice:
    """Returns an agent's advice for a game, which may be a `RealTable` with forgotten cards."""
    if not isinstance(game, RealTable):
        return _advice(agent, game)
    advice = _advice_over_samples(agent, game) if game.stand_ins else _advice(agent, game)
    return replace(advice, assumptions=game.assumptions)


def _advice_over_samples(agent: BatchedAgent, table: RealTable) -> Advice:
    """Returns the most frequent choice over samples of the forgotten cards, with mean estimates.

    In each sample the agent knows the forgotten cards, so its estimates are a little optimistic.
    The other moves that it weighed differ between samples, and are left out.
    """
    rng = np.random.default_rng(0)
    samples = [_advice(agent, table.sample_memory(rng)) for _ in range(_MEMORY_SAMPLES)]
    lines = [_until_a_forgotten_card(table, each.moves) for each in samples if each.moves]
    if samples[0].look_first or not lines:
        return samples[0]
    ((first, _),) = Counter(line[0] for line in lines).most_common(1)
    ((moves, _),) = Counter(line for line in lines if line[0] == first).most_common(1)
    chance = _mean(each.win_chance for each in samples)
    return Advice(
        agent.name,
        moves,
        win_chance=chance and chance * len(lines) / len(samples),  # giving up wins nothing
        dollars=_mean(each.dollars for each in samples) if _has_dollars(samples) else None,
    )


def _has_dollars(samples: Sequence[Advice]) -> bool:
    """Any agent's score is known where it stops, but only some estimate it where they play on."""
    return any(each.moves and each.dollars is not None for each in samples)


def _mean(estimates: Iterable[float | None]) -> float | None:
    known = [estimate for estimate in estimates if estimate is not None]
    return fmean(known) if known else None


def _until_a_forgotten_card(table: RealTable, moves: Sequence[str]) -> tuple[str, ...]:
    """Returns the moves up to the first that shows a forgotten card. Later ones depend on it."""
    game = Game(table.piles, table.rules).resample_hidden(0)
    for move in moves:
        game.play(move)
        in_sight = game.piles.waste[-game.rules.draw if move == "draw" else -1 :]
        if table.stand_ins.intersection(in_sight):
            break
    return tuple(game.moves)


def _advice(agent: BatchedAgent, game: Game) -> Advice:
    if game.won:
        raise InputError("the game is already won")
    piles, for_money = game.piles, game.rules.passes is not None
    plans = isinstance(agent, PlanningAdapter)
    if plans and piles.never_drawn and not for_money:
        draws = math.ceil(len(piles.stock) / game.rules.draw)
        return Advice(agent.name, ("draw",) * draws, look_first=True)
    if plans and (finish := finishing_moves(game)):
        dollars = float(PAYOUT.best) if for_money else None
        return Advice(agent.name, tuple(finish), win_chance=1.0, dollars=dollars)
    moves, ranking = next_moves(agent, game)
    if not moves:
        return Advice(agent.name, (), dollars=float(game.vegas_score) if for_money else None)
    chosen = chosen_from(ranking, moves)
    return Advice(
        agent.name,
        tuple(moves),
        win_chance=CHANCE.of(chosen) if chosen else None,
        alternatives=tuple(ranked for ranked in ranking if ranked is not chosen),
        dollars=PAYOUT.of(chosen) if chosen else None,
    )


def moves_in_words(moves: Sequence[str]) -> str:
    """Returns moves as a phrase, such as `draw 3 times, 7H-8S, AS-up`."""
    runs = ((move, len(list(repeats))) for move, repeats in groupby(moves))
    return ", ".join(move if times == 1 else f"{move} {times} times" for move, times in runs)


def _with_preparation(ranked: RankedMove) -> str:
    """Returns a move with the table moves before it, as in `AS-up after 7 draws`."""
    if not (chores := ranked.chores):
        return ranked.move
    if set(chores) == {"draw"}:
        return f"{ranked.move} after {len(chores)} draw{'s' * (len(chores) > 1)}"
    return f"first {moves_in_words(chores)}, then {ranked.move}"


def _rating(ranked: RankedMove) -> str:
    measure = measure_of([ranked])
    if measure is None or (rating := measure.of(ranked)) is None:
        return ""
    return f" ({'probability ' * (measure is PROBABILITY)}{measure.text(rating, 0)})"


class _NextMoves(NamedTuple):
    moves: list[str]  # none if the agent would achieve nothing more
    ranking: list[RankedMove]  # of the moves in the first position


class _Progress(NamedTuple):
    """How far a game has come. Compared as a tuple, it grows with every hint that is followed."""

    cards_seen: int
    cards_off_talon: int
    cards_up: int

    @classmethod
    def of(cls, piles: Piles) -> "_Progress":
        talon = len(piles.waste) + len(piles.stock)
        return cls(len(piles.seen_cards), -talon, sum(piles.foundations))


def next_moves(agent: BatchedAgent, game: Game) -> _NextMoves:
    """Returns the agent's moves up to its next progress, and its ranking of the first move.

    The moves end where an unseen card would show, so they do not depend on the unseen cards.
    """
    world = Game(game.piles, game.rules).resample_hidden(0)
    if sees_every_card(observation_of(agent)):
        raise InputError(f"{agent.name} sees every card, so it is no player and gives no hints")
    env = KlondikeEnv(**asdict(game.rules), observation=observation_of(agent) or "features")
    observation, _ = env.reset(options={"position": world})
    try:
        agent.reset(game_seed(0, game.to_text(reveal=False)))
        ranking = ranking_of(agent, observation, env.action_masks())
        moves = _up_to_progress(world, _play(agent, env, observation, world), ranking)
    except (Exception, SystemExit) as error:
        raise failure_at(agent.name, error) from error
    return _NextMoves(moves, ranking)


def finishing_moves(game: Game) -> list[str]:
    """Returns the moves that finish a game which can no longer be lost, and otherwise none."""
    if game.piles.never_drawn:
        return []
    rest = Game(game.piles, game.rules)
    while is_as_good_as_won(rest.state) and not rest.won:
        rest.play(next_finishing_move(rest.state))
    return rest.moves


def _play(agent: BatchedAgent, env: KlondikeEnv, observation: Any, world: Game) -> Iterator[str]:
    """Plays the agent's moves in `env` and in `world`, until the game ends."""
    ended = False
    while not ended and (action := agent.act(observation, env.action_masks())) != CONCEDE:
        if not world.action_mask()[action]:
            raise IllegalActionError(illegal_choice(action, env.action_masks(), planning=False))
        observation, _, ended, _, _ = env.step(action)
        world.play(action)
        yield world.moves[-1]


def _up_to_progress(world: Game, moves: Iterator[str], ranking: list[RankedMove]) -> list[str]:
    """Returns the agent's moves until a new card shows or a card leaves the waste.

    A card from the waste does not end the moves while the agent's planned line goes on. If the
    game ends first, the moves after its greatest progress are left out.
    """
    start = best = _Progress.of(world.piles)
    line = [ranking[0].move, *ranking[0].line] if ranking and ranking[0].line else []
    worth_playing = 0
    for count, move in enumerate(islice(moves, STEP_LIMIT), start=1):
        if line[:1] == [move]:
            del line[0]
        now = _Progress.of(world.piles)
        if now > best:
            best, worth_playing = now, count
        if now.cards_seen > start.cards_seen:
            break
        if now.cards_off_talon > start.cards_off_talon and not line:
            break
    return world.moves[:worth_playing]
