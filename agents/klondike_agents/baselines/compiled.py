"""What the baselines share: a record for each game, and the masked moves as sets of cards."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from klondike_agents.inputs import InputCheck
from klondike_agents.interface import BatchedAgent, Policy
from klondike_env.compiler.bits import lowest_bit, widen, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Bools, Floats, Int64s, Record, Records
from klondike_env.engine.actions import (
    DRAW,
    FIRST_HOST,
    SECOND_HOST,
    UP,
    Action,
    Moves,
    action_of,
)
from klondike_env.engine.cards import CARDS, Card, CardSet, has, next_up, only
from klondike_env.engine.state import State, card_on, waste_top
from klondike_env.observation import read_views

NO_POSITION = -1  # in place of an action, where the observation cannot be read

# (agent states, games, observations, masks, out)
ActKernel: TypeAlias = Callable[[Records, Int64s, Floats, Bools, Int64s], None]


class AgentState(Record):
    """What a baseline keeps during one game."""

    state: State  # as the player sees it
    random_state: int
    has_begun: bool
    moved_this_pass: bool


class Baseline(BatchedAgent):
    """An agent that is one kernel."""

    observation = "features"

    @abstractmethod
    def kernel(self) -> ActKernel: ...

    def start(self, seeds: Int64s) -> Policy:
        agents = AgentState.array(len(seeds))
        agents["random_state"] = seeds
        act, check = self.kernel(), InputCheck(self, len(seeds))

        def policy(games: Int64s, observations: Floats, masks: Bools) -> Int64s:
            with check.lock:
                games, observations, masks = check(games, observations, masks)
                actions = np.empty_like(games)
                act(agents, games, observations, masks, actions)
            if actions.min(initial=0) == NO_POSITION:
                read_views(observations)  # which raises, and names the row
            return actions

        return policy


@kernel
def read_mask(mask: Bools) -> Moves:
    up = first = second = 0
    for card in range(CARDS):
        up |= only(card) if mask[action_of(card, UP)] else 0
        first |= only(card) if mask[action_of(card, FIRST_HOST)] else 0
        second |= only(card) if mask[action_of(card, SECOND_HOST)] else 0
    return Moves(up, first, second, bool(mask[DRAW]))


@kernel
def to_columns(moves: Moves) -> CardSet:
    """The cards that can move to a column."""
    return moves.to_first_host | moves.to_second_host


@kernel
def build(moves: Moves, card: Card) -> Action:
    """The move that takes `card` to a column."""
    return action_of(card, FIRST_HOST if has(moves.to_first_host, card) else SECOND_HOST)


@kernel
def deepest(view: State, cards: CardSet) -> Card:
    """Of some column cards, the one over most face-down cards. Ties go to the right."""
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
    """The top of the waste, as a set that may be empty."""
    return only(waste_top(view)) if view.waste_size else 0


@kernel
def freeing_splits(view: State, moves: Moves) -> CardSet:
    """The cards that can move off a face-up card which its foundation takes next."""
    covered = view.face_up & ~view.tops & next_up(view.foundations)
    loads = 0
    while covered:
        loads |= only(card_on(view, lowest_bit(covered)))
        covered = without_lowest_bit(covered)
    return loads & to_columns(moves)
