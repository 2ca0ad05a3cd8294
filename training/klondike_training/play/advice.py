"""`hint`: what to play next, from what a player can see."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from klondike_agents.adapter import PlanningAdapter
from klondike_agents.interface import BatchedAgent, RankedMove
from klondike_env.expansion import table_moves
from klondike_env.game import Game
from klondike_env.keywords import UNSET, Unset
from klondike_env.notation import move_text, parse_move
from klondike_env.rules import Rules, allows_planning, given_rules, takes_rules
from klondike_training.evaluation.agent_specs import resolve_agents
from klondike_training.play.typed_positions import read_position

_MOST_ALTERNATIVES = 3


@dataclass(frozen=True)
class Advice:
    """What an agent would do. Printed, it reads as advice to a person.

    Attributes:
        agent: Whose advice it is.
        moves: Table moves to play now, up to the next card to be seen; empty if it gives up.
        win_chance: Its estimate after those moves, if it makes one.
        alternatives: The other moves that it weighed, best first.
        look_first: Whether `moves` are only the draws that show the rest of the stock.
    """

    agent: str
    moves: tuple[str, ...]
    win_chance: float | None = None
    alternatives: tuple[RankedMove, ...] = ()
    look_first: bool = False

    def __str__(self) -> str:
        if self.look_first:
            return (
                f"{self.agent} first looks through the stock, which costs nothing: "
                f"{moves_in_words(self.moves)}."
            )
        if not self.moves:
            return f"{self.agent} sees no way to win from here."
        lines = [f"{self.agent} plays {moves_in_words(self.moves)}."]
        if self.win_chance is not None:
            lines.append(f"It puts the chance of winning at {self.win_chance:.0%}.")
        if others := list(map(_rated, self.alternatives[:_MOST_ALTERNATIVES])):
            lines.append(f"Other starts: {', '.join(others)}.")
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
        agent: Any agent. The default is `lookahead`, or `tactics` under rules that it refuses.
        draw, passes, worry_back, split_runs: Rules that replace the position's own.
    """
    rules = given_rules(draw, passes, worry_back, split_runs)
    if isinstance(position, str):
        game = read_position(position, **rules)
    else:
        game = Game(position.piles, position.rules, **rules)
    return advice_from(adviser_for(game.rules, agent), game)


def adviser_for(rules: Rules, agent: Any = None) -> BatchedAgent:
    if agent is None:
        agent = "lookahead" if allows_planning(rules) and rules.worry_back else "tactics"
    return resolve_agents([agent], rules, planning=False)[0].agent


def advice_from(agent: BatchedAgent, game: Game) -> Advice:
    if game.won:
        raise ValueError("the game is already won")
    piles, plans = game.piles, isinstance(agent, PlanningAdapter)
    if plans and piles.never_drawn:
        draws = math.ceil(len(piles.stock) / game.rules.draw)
        return Advice(agent.name, ("draw",) * draws, look_first=True)
    if plans and (finish := finishing_moves(game)):
        return Advice(agent.name, tuple(finish), win_chance=1.0)
    agent.reset(0)
    seen = game.observation(), game.action_mask()
    best, *others = agent.ranked_moves(*seen) or [_as_ranked(agent.act(*seen))]
    if best.move == "concede":
        return Advice(agent.name, ())
    moves = _expanded(game, best) if plans and best.line else [*best.chores, best.move]
    return Advice(agent.name, tuple(moves), best.win_chance, tuple(others))


def finishing_moves(game: Game) -> list[str]:
    """The moves that are left of a game that is as good as won, and otherwise none."""
    piles = game.piles
    if piles.never_drawn or (game.rules.passes and (piles.stock or piles.waste)):
        return []
    return list(map(move_text, table_moves(game.state, [])))


def moves_in_words(moves: Sequence[str]) -> str:
    """Such as `draw 3 times, 7H-8S, AS-up`."""
    runs = ((move, len(list(repeats))) for move, repeats in groupby(moves))
    return ", ".join(move if times == 1 else f"{move} {times} times" for move, times in runs)


def _as_ranked(action: int) -> RankedMove:
    return RankedMove(action, move_text(action))


def _expanded(game: Game, ranked: RankedMove) -> list[str]:
    """A line of planning moves with its draws. It ends where a card turns, so any cards do."""
    world, moves = game.copy().resample_hidden(0), []
    face_down = world.piles.face_down
    for action in table_moves(world.state, map(parse_move, [ranked.move, *ranked.line])):
        world.play(action)
        moves.append(move_text(action))
        if world.piles.face_down != face_down:
            break
    return moves


def _rated(ranked: RankedMove) -> str:
    if ranked.win_chance is not None:
        return f"{ranked.move} ({ranked.win_chance:.0%})"
    if ranked.probability is not None:
        return f"{ranked.move} (probability {ranked.probability:.0%})"
    return ranked.move
