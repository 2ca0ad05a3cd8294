"""Players that follow fixed rules, as baselines to compare learned players with."""

import numpy as np

from klondike_env import CONCEDE, DRAW, Bools, Floats, Int64s, move_text
from klondike_env.compiler.bits import lowest_bit, widen, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Record, Records
from klondike_env.encoders.decoding import read_views
from klondike_env.encoders.features import read_observation
from klondike_env.engine.actions import (
    UP,
    Action,
    Moves,
    action_of,
    read_mask,
    target_of,
    to_column,
)
from klondike_env.engine.cards import (
    ACES,
    ALL_CARDS,
    KINGS,
    SUITS,
    Card,
    CardSet,
    has,
    hosts,
    next_up,
    only,
)
from klondike_env.engine.planning import is_split, reachable_cards
from klondike_env.engine.rules import can_recycle, fits_first_host, fits_second_host, is_stock_empty
from klondike_env.engine.scoring import plays_from_talon, turns_card, worries_back
from klondike_env.engine.shuffle import next_below
from klondike_env.engine.state import State, card_on, covering_cards, has_gap, waste_top
from .inputs import InputCheck
from .interface import BatchedAgent, Policy, RankedMove, check_mask

NO_POSITION = -1  # in place of an action, where the observation cannot be read

_RANDOM, _GREEDY, _TACTICS, _EXPERT = range(4)


class AgentState(Record):
    """What a baseline keeps during one game."""

    state: State  # as the player sees it
    random_state: int
    has_begun: bool
    moved_this_pass: bool


class Baseline(BatchedAgent):
    """An agent that follows fixed rules. It can play under any rule options."""

    observation = "features"
    _kind: int

    def start(self, seeds: Int64s) -> Policy:
        agents = AgentState.array(len(seeds))
        agents["random_state"] = seeds
        check = InputCheck(self, len(seeds))

        def policy(games: Int64s, observations: Floats, masks: Bools) -> Int64s:
            with check.lock:
                games, observations, masks = check(games, observations, masks)
                actions = np.empty_like(games)
                _act(self._kind, agents, games, observations, masks, actions)
            if actions.min(initial=0) == NO_POSITION:
                read_views(observations)  # which raises, and names the row
            return actions

        return policy


class Uniform(Baseline):
    """Chooses uniformly among the moves of the mask, and concedes only if there is none."""

    name, _kind = "random", _RANDOM

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        actions = np.flatnonzero(check_mask(mask)[:CONCEDE]).tolist() or [CONCEDE]
        return [RankedMove(action, move_text(action), 1 / len(actions)) for action in actions]


class Greedy(Baseline):
    """The fixed order of planning moves of Bjarnason, Fern and Tadepalli (2009).

    Their game has no limit on passes. Where there is one, this agent draws when it can play no
    card from the waste.
    """

    name, plays, _kind = "greedy", "planning", _GREEDY


class Tactics(Baseline):
    """The advice that players give each other.

    Turn cards first, and in the longest column first. Keep a low card down while another may need
    to lie on it. Empty a column only for a king that is waiting. When drawing can bring up no card
    that the advice would play, and on the last pass, any card goes up.
    """

    name, plays, _kind = "tactics", "table", _TACTICS


class Expert(Baseline):
    """The strategy of D. R. Collins, which plays by the first of its rules that applies."""

    name, plays, _kind = "expert", "table", _EXPERT


@kernel
def _act(
    kind: int, agents: Records, games: Int64s, observations: Floats, masks: Bools, out: Int64s
) -> None:
    for row in range(len(games)):
        agent, mask = agents[games[row]], masks[row]
        if kind == _RANDOM:
            out[row] = _random_move(agent, mask)
        elif not read_observation(observations[row], agent.state):
            out[row] = NO_POSITION
        elif kind == _GREEDY:
            out[row] = _greedy_move(agent, mask)
        elif kind == _TACTICS:
            out[row] = _tactics_move(agent.state, read_mask(mask))
        else:
            out[row] = _expert_move(agent, read_mask(mask))


@kernel
def building_cards(moves: Moves) -> CardSet:
    """Return the cards that can move to a column."""
    return moves.to_first_host | moves.to_second_host


@kernel
def deepest(view: State, cards: CardSet) -> Card:
    """Return the one of `cards` whose column has most face-down cards. Ties go to the right."""
    best, best_depth = 0, (-1, -1)
    while cards:
        card = lowest_bit(cards)
        cards = without_lowest_bit(cards)
        column = widen(view.column_of[card])
        depth = (widen(view.face_down[column]), column)
        if depth > best_depth:
            best, best_depth = card, depth
    return best


@kernel
def waste_card(view: State) -> CardSet:
    """Return the top card of the waste as a set, which is empty if the waste is."""
    return only(waste_top(view)) if view.waste_size else 0


@kernel
def freeing_splits(view: State, moves: Moves) -> CardSet:
    """Return the cards that can move off a face-up card which its foundation takes next."""
    covered = view.face_up & ~view.tops & next_up(view.foundations)
    loads = 0
    while covered:
        loads |= only(card_on(view, lowest_bit(covered)))
        covered = without_lowest_bit(covered)
    return loads & building_cards(moves)


@kernel
def _random_move(agent: AgentState, mask: Bools) -> Action:
    count = 0
    for action in range(CONCEDE):
        count += int(mask[action])
    agent.random_state, left = next_below(agent.random_state, max(count, 1))
    for action in range(CONCEDE):
        left -= int(mask[action])
        if left < 0:
            return action
    return CONCEDE


_UP_AND_TURN, _UP, _TURN, _STOCK_TO_COLUMN, _DRAW, _WORRY_BACK, _OTHER = range(7)


@kernel
def _greedy_move(agent: AgentState, mask: Bools) -> Action:
    """Choose at random among the moves of the best kind that the mask has."""
    best, best_kind, ties = CONCEDE, _OTHER, 0
    for action in range(CONCEDE):
        if not mask[action]:
            continue
        kind = _kind_of_move(agent.state, action)
        if kind < best_kind:
            best_kind, ties = kind, 0
        if kind == best_kind:
            ties += 1
            agent.random_state, pick = next_below(agent.random_state, ties)
            if pick == 0:
                best = action
    return best


@kernel
def _kind_of_move(view: State, action: Action) -> int:
    """Return the place of a move in the greedy order, where lower is better."""
    if action == DRAW:
        return _DRAW
    if is_split(view, action):  # at the table it starts with a column move that turns nothing
        return _OTHER
    if target_of(action) == UP:
        return _UP_AND_TURN if turns_card(view, action) else _UP
    if turns_card(view, action):
        return _TURN
    if plays_from_talon(view, action):
        return _STOCK_TO_COLUMN
    return _WORRY_BACK if worries_back(view, action) else _OTHER


_ACES_AND_TWOS = ACES | ACES << SUITS


@kernel
def _tactics_move(view: State, moves: Moves) -> Action:
    """Follow the advice. If drawing cannot help, fall back on any progress, or else concede."""
    action = _advised_move(view, moves)
    if action != DRAW:
        return action
    reachable = reachable_cards(view)
    draws_may_help = view.never_drawn > 0 or reachable & _wanted_from_waste(view, moves) != 0
    if not (draws_may_help and can_recycle(view)):
        action = _fallback_move(view, moves)
    should_draw = draws_may_help or reachable & next_up(view.foundations) != 0
    return CONCEDE if action == DRAW and not (moves.draw and should_draw) else action


@kernel
def _advised_move(view: State, moves: Moves) -> Action:
    """Return the first move that the advice calls for, or else `DRAW`."""
    building, waste = building_cards(moves), waste_card(view)
    spare = moves.up & ~_useful_cards(view)
    turning = (building | moves.up) & covering_cards(view)
    if turning:
        card = deepest(view, turning)
        return to_column(moves, card) if has(building & ~spare, card) else action_of(card, UP)
    if spare:
        return action_of(lowest_bit(spare), UP)
    if building & waste:
        return to_column(moves, lowest_bit(waste))
    king_waits = (covering_cards(view) | waste) & KINGS != 0 and not has_gap(view)
    if king_waits and building & view.floor != 0:
        return to_column(moves, deepest(view, building & view.floor))
    return DRAW


@kernel
def _wanted_from_waste(view: State, moves: Moves) -> CardSet:
    """Return the cards that the advice would play if they were on top of the waste."""
    spare = next_up(view.foundations) & ~_useful_cards(view)
    kings = KINGS if building_cards(moves) & view.floor else 0
    return spare | fits_first_host(view) | fits_second_host(view) | kings


@kernel
def _useful_cards(view: State) -> CardSet:
    """Return the cards, twos and aces apart, that another card may still need to lie on."""
    placed = view.foundations | view.face_up & ~view.heads
    return hosts(ALL_CARDS & ~placed) & ~_ACES_AND_TWOS


@kernel
def _fallback_move(view: State, moves: Moves) -> Action:
    """Return a move that sends any card up, or a split that lets one go up, or else `DRAW`."""
    if moves.up:
        return action_of(lowest_bit(moves.up), UP)
    loads = freeing_splits(view, moves)
    if loads:
        return to_column(moves, deepest(view, loads))
    return DRAW


@kernel
def _expert_move(agent: AgentState, moves: Moves) -> Action:
    # If the agent joins a game in the middle of a pass, that pass is no reason to give up.
    if not agent.has_begun:
        agent.has_begun, agent.moved_this_pass = True, agent.state.waste_size > 0
    action = _card_move(agent.state, moves)
    if action != DRAW:
        agent.moved_this_pass = True
        return action
    if is_stock_empty(agent.state):
        if not agent.moved_this_pass:
            return CONCEDE
        agent.moved_this_pass = False
    return DRAW if moves.draw else CONCEDE


@kernel
def _card_move(view: State, moves: Moves) -> Action:
    """Return the move of the first of the expert's rules that applies, or else `DRAW`."""
    building, waste = building_cards(moves), waste_card(view)
    runs = building & view.heads
    if runs:
        return to_column(moves, deepest(view, runs))
    if building & waste:
        return to_column(moves, lowest_bit(waste))
    tops = moves.up & view.tops
    if tops:
        return action_of(deepest(view, tops), UP)
    if moves.up & waste:
        return action_of(lowest_bit(waste), UP)
    wanted = building & view.foundations & hosts(view.heads | waste)
    if wanted:
        return to_column(moves, lowest_bit(wanted))
    loads = freeing_splits(view, moves)
    if loads:
        return to_column(moves, deepest(view, loads))
    return DRAW
