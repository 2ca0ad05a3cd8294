"""The games that `train value` plays: dealing them, listing afterstates, and turning cards.

The games use the search's compact positions and its list of promising moves, so the network is
trained on the afterstates that the search will later ask it about.
"""

from collections.abc import Sequence
from itertools import cycle
from typing import Annotated

from klondike_agents.compact import (
    POSITION_FIELDS,
    Layout,
    Position,
    count_moves,
    is_won,
    load_position,
    play,
    position_key,
    read_state,
    store_position,
    take_move,
    turn,
)
from klondike_agents.network.features import write_features
from klondike_agents.search.best_first import MOST_MOVES, promising_moves
from klondike_env.compiler.bits import count_bits, unsigned_modulo, widen
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int8s, Int64s, Record, Records
from klondike_env.engine.cards import CARDS, Card, has
from klondike_env.engine.planning import apply_opening_look
from klondike_env.engine.shuffle import next_random, next_uniform, write_deck
from klondike_env.engine.state import UNLIMITED, State, lay_out
from klondike_env.rules import Rules, write_rules

_FRESH_DEALS = 1 << 32  # a deal number with this bit set is in no named set
_PATIENCE = 16  # a game ends after this many moves without progress
# The share of games that are played to their end even when the network is sure of the result, so
# that it can learn when it is sure by mistake.
_PLAYED_OUT = 0.2


class SelfPlay(Record):
    """One game in progress, and the afterstates that it can move to."""

    state: State  # holds the rules, and is where each new deal is laid out
    deck: Annotated[Int8s, CARDS]  # used only to turn cards; the network never sees it
    random: int  # the state of the game's own random generator
    plays_out: bool
    layout: Layout
    position: Annotated[Int64s, POSITION_FIELDS]
    most_cards_up: int  # on the foundations, at any time in this game
    met_count: int
    met: Annotated[Int64s, _PATIENCE + 1]  # the keys of the positions since the last progress
    can_win: bool  # whether one move wins, in which case no choices are listed
    choice_count: int
    choices: Annotated[Int64s, MOST_MOVES, POSITION_FIELDS]  # the afterstates


def new_games(rules: Sequence[Rules], seeds: Int64s, pool: Int64s) -> Records:
    """Return a freshly dealt `SelfPlay` for each seed. The games take the `rules` in turn."""
    games = SelfPlay.array(len(seeds))
    games["random"] = seeds
    for game, own_rules in zip(games, cycle(rules)):
        write_rules(own_rules, game.state)
    _deal_all(games, pool)
    return games


@kernel
def _deal_all(games: Records, pool: Int64s) -> None:
    for game in games:
        deal_again(game, pool)


@kernel
def deal_again(game: SelfPlay, pool: Int64s) -> None:
    """Start a new game, with a deal from `pool`, or with a new deal if the pool is empty."""
    game.random, deal = next_random(game.random)
    write_deck(
        pool[unsigned_modulo(deal, len(pool))] if len(pool) else deal | _FRESH_DEALS, game.deck
    )
    lay_out(game.state, game.deck)
    if game.state.passes == UNLIMITED:
        apply_opening_look(game.state)
    game.random, chance = next_uniform(game.random)
    game.plays_out, game.most_cards_up = chance < _PLAYED_OUT, -1
    enter(game, read_state(game.state, game.layout))


@kernel
def enter(game: SelfPlay, position: Position) -> None:
    """Move the game to an afterstate, and turn the cards that the move reveals."""
    before, cards_up = load_position(game.position), count_bits(position.foundations)
    if position.turning or position.talon != before.talon or cards_up > game.most_cards_up:
        game.met_count, game.most_cards_up = 0, max(cards_up, game.most_cards_up)
    while position.turning:
        position = turn(position, game.layout, _next_card(game.deck, before, position))
    store_position(position, game.position)
    game.met[game.met_count] = position_key(position)
    game.met_count += 1


@kernel
def _next_card(deck: Int8s, before: Position, turning: Position) -> Card:
    """Return the card that shows: the stock's next, or the one under the card that just left."""
    if turning.turning < 0:
        return widen(deck[CARDS - turning.never_drawn])
    index = 1
    while not has(before.covering & ~turning.covering, widen(deck[index])):
        index += 1
    return widen(deck[index - 1])


@kernel
def list_afterstates(games: Records, out: Records) -> int:
    """Play any forced moves, write the features of every game's choices, and return their count."""
    count = 0
    for game in games:
        while _find_choices(game):
            enter(game, load_position(game.choices[0]))
        for choice in range(game.choice_count):
            write_features(load_position(game.choices[choice]), game.layout, out[count])
            count += 1
    return count


@kernel
def _find_choices(game: SelfPlay) -> bool:
    """List a game's afterstates, leaving out those that would repeat a position.

    Returns whether the only choice is a move to a foundation that reveals no card. The search too
    plays such a move without asking the network.
    """
    position = load_position(game.position)
    moves = promising_moves(position, game.layout)
    is_forced = moves.up != 0 and count_moves(moves) == 1
    game.choice_count, game.can_win = 0, False
    for _ in range(count_moves(moves) if game.met_count <= _PATIENCE else 0):
        move, moves = take_move(moves)
        after = play(position, game.layout, move)
        if is_won(after, game.layout):
            game.choice_count, game.can_win = 0, True
            break
        if not _has_met(game, position_key(after)):
            store_position(after, game.choices[game.choice_count])
            game.choice_count += 1
    return is_forced and game.choice_count == 1 and load_position(game.choices[0]).turning == 0


@kernel
def _has_met(game: SelfPlay, key: int) -> bool:
    has_met = False
    for earlier in game.met[: game.met_count]:
        has_met |= earlier == key
    return has_met
