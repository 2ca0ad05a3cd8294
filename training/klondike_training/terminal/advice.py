"""`hint`: what to play next, from what a player can see.

An agent keeps out of circles by its memory and by the repeat mask, and a position holds neither.
So it plays on in an environment until it has achieved something, and hints that are followed one
after another cannot come back to a position.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby, islice
from typing import Any, NamedTuple, Unpack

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
from ..evaluation.agent_specs import resolve_agent
from ..evaluation.rankings import CHANCE, PAYOUT, PROBABILITY, chosen_from, measure_of, ranking_of
from ..evaluation.referee import fault_in_words, game_seed
from ..evaluation.watchdog import AgentError
from .position_files import read_position

_MOST_ALTERNATIVES = 3


@dataclass(frozen=True)
class Advice:
    """What an agent would do. Printed, it reads as advice to a person.

    Attributes:
        agent: Whose advice it is.
        moves: Table moves to play now, up to one that cannot be taken back, and never past the
            next card to be seen. Empty if it gives up.
        win_chance: Its estimate after those moves, if it makes one.
        alternatives: The other moves that it weighed, best first.
        look_first: Whether `moves` are only the draws that show the rest of the stock.
        dollars: What it expects the whole game to make at Vegas, if it plays for that.
    """

    agent: str
    moves: tuple[str, ...]
    win_chance: float | None = None
    alternatives: tuple[RankedMove, ...] = ()
    look_first: bool = False
    dollars: float | None = None

    def __str__(self) -> str:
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
            starts = "; ".join(_with_chores(ranked) + _rating(ranked) for ranked in others)
            lines.append(f"Other starts: {starts}.")
        return "\n".join(lines)


@with_keywords(Rules)
def hint(position: Game | str, *, agent: Any = None, **keywords: Unpack[RuleKeywords]) -> Advice:
    """Advice for a position. The agent never sees the face-down cards, even if they are given.

    Args:
        position: A `Game`, or a position as text, in which unseen cards may be unknown.
        agent: Any agent. The default is `lookahead`.
        draw, passes, worry_back, split_runs: Rules that replace the position's own.
    """
    if isinstance(position, str):
        game = read_position(position, **keywords)
    else:
        game = Game(position.piles, position.rules, **keywords)
    return advice_from(adviser_for(game.rules, agent), game)


def adviser_for(rules: Rules, agent: Any = None) -> BatchedAgent:
    return resolve_agent("lookahead" if agent is None else agent, rules, planning=False).agent


def advice_from(agent: BatchedAgent, game: Game) -> Advice:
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
    """Such as `draw 3 times, 7H-8S, AS-up`."""
    runs = ((move, len(list(repeats))) for move, repeats in groupby(moves))
    return ", ".join(move if times == 1 else f"{move} {times} times" for move, times in runs)


def _with_chores(ranked: RankedMove) -> str:
    """Such as `AS-up after 7 draws`, or `first 6D-7C, then 7S-up`."""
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
    ranking: list[RankedMove]  # in the first position


class _Progress(NamedTuple):
    """It only ever grows from one hint to the next, compared as a tuple."""

    cards_seen: int
    cards_off_talon: int
    cards_up: int

    @classmethod
    def of(cls, piles: Piles) -> "_Progress":
        talon = len(piles.waste) + len(piles.stock)
        return cls(len(piles.seen_cards), -talon, sum(piles.foundations))


def next_moves(agent: BatchedAgent, game: Game) -> _NextMoves:
    """They end where a card would show, so they hold whichever the unseen cards are."""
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
        raise AgentError(f"{agent.name}: {fault_in_words(error)}") from error
    return _NextMoves(moves, ranking)


def finishing_moves(game: Game) -> list[str]:
    """The moves that are left of a game that is as good as won, and otherwise none."""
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
    """Up to a new card, or else to one from the talon unless the agent's line goes further.

    If the game ends first, only the moves up to its high point are worth playing.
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
