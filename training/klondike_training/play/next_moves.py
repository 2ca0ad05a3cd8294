"""What an agent would play from a position, up to a move that cannot be taken back.

An agent keeps out of circles by its memory and by the repeat mask, and a position holds neither.
So it plays on in an environment until it has achieved something, and hints that are followed one
after another cannot come back to a position.
"""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from typing import Any, NamedTuple

from klondike_agents.answers import IllegalActionError, illegal_choice
from klondike_agents.interface import BatchedAgent, RankedMove, observation_of
from klondike_env.engine.actions import CONCEDE
from klondike_env.engine.planning import is_as_good_as_won, next_finishing_move
from klondike_env.envs.options import STEP_LIMIT
from klondike_env.envs.single import KlondikeEnv
from klondike_env.game import Game
from klondike_env.piles import Piles
from klondike_training.evaluation.faults import AgentError, fault_in_words
from klondike_training.evaluation.rankings import ranking_of
from klondike_training.evaluation.rollout import game_seed


class NextMoves(NamedTuple):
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


def next_moves(agent: BatchedAgent, game: Game) -> NextMoves:
    """They end where a card would show, so they hold whichever the unseen cards are."""
    world = Game(game.piles, game.rules).resample_hidden(0)
    env = KlondikeEnv(**asdict(game.rules), observation=observation_of(agent) or "features")
    observation, _ = env.reset(options={"position": world})
    try:
        agent.reset(game_seed(0, game.to_text(reveal=False)))
        ranking = ranking_of(agent, observation, env.action_masks())
        moves = _up_to_progress(world, _play(agent, env, observation, world), ranking)
    except (Exception, SystemExit) as error:
        raise AgentError(f"{agent.name}: {fault_in_words(error)}") from error
    return NextMoves(moves, ranking)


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
