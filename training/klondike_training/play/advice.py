"""`hint`: what to play next, from what a player can see."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from klondike_agents.adapter import PlanningAdapter
from klondike_agents.interface import BatchedAgent, RankedMove
from klondike_env.game import Game
from klondike_env.keywords import UNSET, Unset
from klondike_env.rules import Rules, given_rules, takes_rules
from klondike_env.scores import format_dollars
from klondike_training.evaluation.agent_specs import resolve_agent
from klondike_training.evaluation.rankings import (
    EXPECTED_DOLLARS,
    PROBABILITY,
    WIN_CHANCE,
    chosen_from,
    measure_of,
)
from klondike_training.play.next_moves import finishing_moves, next_moves
from klondike_training.play.typed_positions import read_position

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


@takes_rules
def hint(
    position: Game | str,
    *,
    agent: Any = None,
    draw: int | Unset = UNSET,
    passes: int | Unset | None = UNSET,
    worry_back: bool | Unset = UNSET,
    split_runs: bool | Unset = UNSET,
) -> Advice:
    """Advice for a position. The agent never sees the face-down cards, even if they are given.

    Args:
        position: A `Game`, or a position as text, in which unseen cards may be unknown.
        agent: Any agent. The default is `lookahead`.
        draw, passes, worry_back, split_runs: Rules that replace the position's own.
    """
    rules = given_rules(draw, passes, worry_back, split_runs)
    if isinstance(position, str):
        game = read_position(position, **rules)
    else:
        game = Game(position.piles, position.rules, **rules)
    return advice_from(adviser_for(game.rules, agent), game)


def adviser_for(rules: Rules, agent: Any = None) -> BatchedAgent:
    return resolve_agent("lookahead" if agent is None else agent, rules, planning=False).agent


def advice_from(agent: BatchedAgent, game: Game) -> Advice:
    if game.won:
        raise ValueError("the game is already won")
    piles, for_money = game.piles, game.rules.passes is not None
    plans = isinstance(agent, PlanningAdapter)
    if plans and piles.never_drawn and not for_money:
        draws = math.ceil(len(piles.stock) / game.rules.draw)
        return Advice(agent.name, ("draw",) * draws, look_first=True)
    if plans and (finish := finishing_moves(game)):
        dollars = float(EXPECTED_DOLLARS.best) if for_money else None
        return Advice(agent.name, tuple(finish), win_chance=1.0, dollars=dollars)
    moves, ranking = next_moves(agent, game)
    if not moves:
        return Advice(agent.name, (), dollars=float(game.vegas_score) if for_money else None)
    chosen = chosen_from(ranking, moves)
    return Advice(
        agent.name,
        tuple(moves),
        win_chance=WIN_CHANCE.of(chosen) if chosen else None,
        alternatives=tuple(ranked for ranked in ranking if ranked is not chosen),
        dollars=EXPECTED_DOLLARS.of(chosen) if chosen else None,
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
