"""Games in which each move is chosen by the value of its afterstate, and the TD(λ) targets.

An *afterstate* is the position after a move, before any card turns. The network is shown no other.
"""

import math
from collections.abc import Callable
from typing import Annotated, NamedTuple

import numpy as np
from scipy.special import expit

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
from klondike_agents.network.features import Features, write_features
from klondike_agents.network.weights import Network
from klondike_agents.search.best_first import MOST_MOVES, promising_moves
from klondike_agents.search.worth import (
    Objective,
    objective_at,
    sigmoid,
    worth_logit,
    worth_of_stopping,
)
from klondike_env.compiler.bits import count_bits, unsigned_modulo, widen
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Int8s, Int64s, Record, Records
from klondike_env.engine.cards import CARDS, Card, has
from klondike_env.engine.planning import apply_opening_look
from klondike_env.engine.shuffle import next_random, next_uniform, write_deck
from klondike_env.engine.state import UNLIMITED, State, lay_out
from klondike_env.rules import Rules, write_rules

_FRESH_DEALS = 1 << 32  # a deal number with this bit set is in no named set
_PATIENCE = 16  # moves without progress that end a game
_SETTLED = 0.003  # a game this close to its best or its worst end has little left to teach
_PLAYED_OUT = 0.2  # the share of games that go on regardless, which keeps those estimates honest


class PlaySettings(NamedTuple):
    for_dollars: bool
    temperature: float  # of the choice among afterstates, in logits
    td_lambda: float
    pool: Int64s  # the deals to play, or none for ever new ones
    teaches: bool = False  # whether the samples are all the afterstates, with their estimates


class Decision(Record):
    """Worths are counted from the start of the game."""

    best: float  # the worth of the best afterstate, or of stopping
    goes_on: bool  # and if so, of the afterstate that was chosen:
    chosen: float
    certain: float  # the worth of stopping there


class SelfPlay(Record):
    state: State  # holds the rules, and each new deal
    deck: Annotated[Int8s, CARDS]
    random: int
    plays_out: bool
    layout: Layout
    position: Annotated[Int64s, POSITION_FIELDS]
    most_cards_up: int
    met_count: int
    met: Annotated[Int64s, _PATIENCE + 1]  # the keys of the positions since the last progress
    can_win: bool
    choice_count: int
    choices: Annotated[Int64s, MOST_MOVES, POSITION_FIELDS]  # afterstates


class Shard(NamedTuple):
    """Some games, each with its latest decision, whose target waits for the next one."""

    games: Records
    decisions: Records
    features: Records  # of the afterstates chosen


class Samples(NamedTuple):
    shard: Shard  # to go on from
    features: Records
    targets: Floats
    results: Floats  # the worth of each game that ended; a settled one counts as its estimate


def new_shard(rules: Rules, seeds: Int64s, pool: Int64s) -> Shard:
    games = SelfPlay.array(len(seeds))
    games["random"] = seeds
    for game in games:
        write_rules(rules, game.state)
    _deal_all(games, pool)
    return Shard(games, Decision.array(len(seeds)), Features.array(len(seeds)))


def roll_out(
    build_network: Callable[[], Network], settings: PlaySettings, steps: int, shard: Shard
) -> Samples:
    """Make `steps` decisions in each game. The result depends on the arguments alone."""
    network, games, shape = build_network(), shard.games.copy(), (steps + 1, len(shard.games))
    decisions = Decision.array(math.prod(shape)).reshape(shape)
    chosen = Features.array(math.prod(shape)).reshape(shape)
    decisions[0], chosen[0] = shard.decisions, shard.features
    choices = Features.array(MOST_MOVES * len(games))
    lessons: list[tuple[Records, Floats]] = []
    for step in range(1, steps + 1):
        count = _list_afterstates(games, choices)
        values, _ = network(choices[: max(count, 1)])
        if settings.teaches:
            lessons.append((choices[:count].view(np.uint8).copy(), expit(values[:count])))
        _decide(games, settings, choices, values, decisions[step], chosen[step])
    targets = np.empty((steps, len(games)), np.float32)
    write_targets(decisions, settings.td_lambda, targets)
    goes_on = decisions["goes_on"]
    (samples,) = goes_on[:-1].ravel().nonzero()
    features, targets = chosen.ravel().take(samples), targets.take(samples)
    if settings.teaches:
        octets, targets = map(np.concatenate, zip(*lessons, strict=True))
        features = octets.view(choices.dtype)
    results = decisions["best"][1:][~goes_on[1:]]
    return Samples(Shard(games, decisions[-1], chosen[-1]), features, targets, results)


@kernel
def write_targets(decisions: Records, td_lambda: float, out: Floats) -> None:
    """For each chosen afterstate `[step, game]` but the last, the return of the next decision.

    A decision returns its best worth, corrected by the surprise at the afterstate that was
    chosen, so that exploring does not lower the targets.
    """
    for game in range(out.shape[1]):
        later = decisions[len(out), game].best
        for step in range(len(out) - 1, -1, -1):
            decision: Decision = decisions[step, game]
            if decision.goes_on:
                target = (later - decision.certain) / (1 - decision.certain)
                out[step, game] = min(max(target, 0.0), 1.0)
            later = decision.best + decision.goes_on * td_lambda * (later - decision.chosen)


@kernel
def _deal_all(games: Records, pool: Int64s) -> None:
    for game in games:
        _deal(game, pool)


@kernel
def _deal(game: SelfPlay, pool: Int64s) -> None:
    game.random, deal = next_random(game.random)
    write_deck(
        pool[unsigned_modulo(deal, len(pool))] if len(pool) else deal | _FRESH_DEALS, game.deck
    )
    lay_out(game.state, game.deck)
    if game.state.passes == UNLIMITED:
        apply_opening_look(game.state)
    game.random, chance = next_uniform(game.random)
    game.plays_out, game.most_cards_up = chance < _PLAYED_OUT, -1
    _enter(game, read_state(game.state, game.layout))


@kernel
def _enter(game: SelfPlay, position: Position) -> None:
    """Go on to an afterstate, and turn its cards."""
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
    """The stock's next, or the one that was dealt under the card which has just left."""
    if turning.turning < 0:
        return widen(deck[CARDS - turning.never_drawn])
    index = 1
    while not has(before.covering & ~turning.covering, widen(deck[index])):
        index += 1
    return widen(deck[index - 1])


@kernel
def _list_afterstates(games: Records, out: Records) -> int:
    """Write the features of every game's choices, and return their number."""
    count = 0
    for game in games:
        while _find_choices(game):
            _enter(game, load_position(game.choices[0]))
        for choice in range(game.choice_count):
            write_features(load_position(game.choices[choice]), game.layout, out[count])
            count += 1
    return count


@kernel
def _find_choices(game: SelfPlay) -> bool:
    """Returns whether there is only a move up, which the search too plays without an estimate."""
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


@kernel
def _decide(
    games: Records,
    settings: PlaySettings,
    choices: Records,
    values: Floats,
    decisions: Records,
    chosen: Records,
) -> None:
    first = 0
    for index in range(len(games)):
        game: SelfPlay = games[index]
        own, first = first, first + game.choice_count
        choice = _choose(game, settings, values[own:first], decisions[index])
        if decisions[index].goes_on:
            chosen[index] = choices[own + choice]
            _enter(game, load_position(game.choices[choice]))
        else:
            _deal(game, settings.pool)


@kernel
def _choose(game: SelfPlay, settings: PlaySettings, values: Floats, out: Decision) -> int:
    """Sample from the softmax of the choices' logits, by the Gumbel trick."""
    position, from_start = load_position(game.position), Objective(settings.for_dollars, 0)
    objective = objective_at(position, settings.for_dollars)
    choice, best, highest = 0, 1.0 if game.can_win else 0.0, -math.inf
    for index in range(len(values)):
        logit = worth_logit(load_position(game.choices[index]), values[index], objective)
        game.random, chance = next_uniform(game.random)
        score = logit - settings.temperature * math.log(-math.log(chance))
        best = max(best, sigmoid(logit))
        if score > highest:
            choice, highest = index, score
    banked = worth_of_stopping(position, from_start)
    out.best = banked + (1 - banked) * best
    out.goes_on = len(values) > 0 and min(best, 1 - best) > (1e-9 if game.plays_out else _SETTLED)
    if out.goes_on:
        after = load_position(game.choices[choice])
        out.certain = worth_of_stopping(after, from_start)
        out.chosen = sigmoid(worth_logit(after, values[choice], from_start))
    return choice
