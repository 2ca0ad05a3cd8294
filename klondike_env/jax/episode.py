"""One game as an environment plays it: the moves on offer, the rewards and the endings."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from ..engine.actions import ACTIONS, CONCEDE
from ..engine.cards import CARDS
from ..engine.episode import CONCEDED, FORFEITED, LOCKED, PLAYING, STALLED, WON
from ..engine.scoring import VEGAS_PER_CARD
from ..engine.state import DEALT_FACE_DOWN
from ..envs.options import Options
from .position import Position
from .rules import (
    Moves,
    apply_planning_move,
    apply_table_move,
    choose,
    finish,
    is_as_good_as_won,
    is_stock_empty,
    planning_moves,
    table_moves,
    take_opening_look,
)

MOST_STEPS = 2**31 - 1


class Episode(NamedTuple):
    """A game in progress: the position, and the counters that decide its rewards and its end."""

    position: Position
    moves: Moves  # the legal moves
    ending: Array  # an index into END_REASONS
    steps: Array
    idle_steps: Array  # since a card was turned, left the talon, or raised most_cards_up
    most_cards_up: Array
    only_drawing: Array  # draw has been the only legal move since the waste was last empty


def begin(position: Position, options: Options) -> Episode:
    """Return the episode that starts from a position. It is over at once if that is won."""
    position = take_opening_look(position, options.rules) if options.planning else position
    moves, zero = _legal_moves(position, options), jnp.int32(0)
    only_drawing = ~moves.moves_a_card & (position.waste_size == 0)
    cards_up = position.foundations.sum(dtype=jnp.int32)
    ending = jnp.where(cards_up == CARDS, jnp.int32(WON), PLAYING)
    return Episode(position, moves, ending, zero, zero, cards_up, only_drawing)


def action_mask(episode: Episode, options: Options) -> Array:
    """Return the mask of the legal actions.

    Conceding is in the mask when nothing else is, and with limited passes whenever drawing is not.
    """
    moves, is_playing = episode.moves, episode.ending == PLAYING
    can_stop = ~moves.draw & (~moves.moves_a_card | (options.rules.passes is not None))
    card_moves = jnp.stack(moves[:3], axis=1).ravel()
    others = jnp.stack([moves.draw & is_playing, can_stop | ~is_playing])
    return jnp.concatenate([card_moves & is_playing, others])


def apply_step(
    episode: Episode, mask: Array, action: Array, options: Options
) -> tuple[Episode, Array]:
    """Return the episode after any action, and the reward. `mask` is the episode's own mask."""
    is_legal = (action >= 0) & (action < CONCEDE) & mask[action % ACTIONS]
    waiting = episode._replace(steps=episode.steps + 1, idle_steps=episode.idle_steps + 1)
    refusal = FORFEITED if options.illegal == "terminate" else PLAYING
    refused = waiting._replace(ending=jnp.where(action == CONCEDE, jnp.int32(CONCEDED), refusal))
    played, reward = _play(waiting, action, options)
    after = choose(is_legal, played, refused)
    if options.patience:
        is_stalled = (after.ending == PLAYING) & (
            after.idle_steps >= min(options.patience, MOST_STEPS)
        )
        after = after._replace(ending=jnp.where(is_stalled, STALLED, after.ending))
    return after, jnp.where(is_legal, reward, 0).astype(jnp.float32)


def _legal_moves(position: Position, options: Options) -> Moves:
    return (planning_moves if options.planning else table_moves)(position, options.rules)


class _Change(NamedTuple):
    """What a move did, as far as rewards and progress depend on it."""

    turned: Array  # whether it turned a face-down card
    from_talon: Array
    cards_up: Array  # 1 for a card that went to a foundation, and -1 for one that came back
    won: Array


def _play(episode: Episode, action: Array, options: Options) -> tuple[Episode, Array]:
    before, rules = episode.position, options.rules
    after = (apply_planning_move if options.planning else apply_table_move)(before, action, rules)
    moves, cards_up = _legal_moves(after, options), after.foundations.sum(dtype=jnp.int32)
    change = _Change(
        turned=(after.face_down < before.face_down).any(),
        from_talon=after.talon_size < before.talon_size,
        cards_up=cards_up - before.foundations.sum(dtype=jnp.int32),
        won=is_as_good_as_won(after, rules) if options.planning else cards_up == CARDS,
    )
    progress = change.turned | change.from_talon | (cards_up > episode.most_cards_up)
    only_drawing = ~moves.moves_a_card & (episode.only_drawing | (after.waste_size == 0))
    is_locked = ~moves.moves_a_card & (~moves.draw | only_drawing & is_stock_empty(after))
    played = Episode(
        position=after,
        moves=moves,
        ending=jnp.where(change.won, jnp.int32(WON), jnp.where(is_locked, LOCKED, PLAYING)),
        steps=episode.steps,
        idle_steps=jnp.where(progress, 0, episode.idle_steps),
        most_cards_up=jnp.maximum(episode.most_cards_up, cards_up),
        only_drawing=only_drawing,
    )
    return played, _reward(change, before, after, options)


def _reward(change: _Change, before: Position, after: Position, options: Options) -> Array:
    """The reward of a move. A planning move that wins also earns the points of its finish."""
    if options.reward == "progress":
        return change.turned / DEALT_FACE_DOWN + change.won
    if options.reward == "win":
        return change.won
    finished = finish(after, change.won, options.rules) if options.planning else after
    sent_up = (finished.foundations & ~after.foundations).sum()
    if options.reward == "vegas":
        return VEGAS_PER_CARD * (change.cards_up + sent_up)
    moved = jnp.select([change.cards_up > 0, change.cards_up < 0, change.from_talon], [10, -15, 5])
    recycling = -100 if options.rules.draw == 1 else -20 * (before.recycles >= 2)
    recycles = finished.recycles - before.recycles
    return moved + 5 * change.turned + 10 * sent_up + recycling * recycles
