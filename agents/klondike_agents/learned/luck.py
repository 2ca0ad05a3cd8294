"""The luck in a finished game, after AIVAT (Burch et al., 2018). This code sees the whole deal.

A value network serves as the baseline. The luck of a card that turns face up is the baseline's
estimate with that card, less its mean estimate over every card that could have turned. The baseline
knows the stock from the start, but no face-down card. So the luck of a shuffled deal has a mean of
zero, however good the baseline is and however an honest agent plays.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from klondike_env import CARDS, Int8s, Int64s, Rules, move_text
from klondike_env.checks import InputError
from klondike_env.compiler.bits import count_bits, lowest_bit, signed, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Records
from klondike_env.engine.actions import card_of, is_among, target_of
from klondike_env.engine.cards import only
from klondike_env.engine.rules import apply_move, legal_moves
from klondike_env.engine.scoring import turns_card
from klondike_env.engine.shuffle import next_random, write_deck
from klondike_env.engine.state import State, card_at, lay_out, locate
from klondike_env.rules import write_rules
from ..compact import Layout, move_card, read_state, turn, unseen_cards
from ..network.features import Features, write_features
from ..network.weights import Weights
from .shipped import value_weights

_ILLEGAL = -1
_VERSION = 1  # of this calculation. It is part of the digest, which names the files that cache luck
# A deal's opening position is compared with this many random others. The deal's number picks them,
# so their sampling error is part of each game's result, and cancels between two agents.
_OPENINGS = 32


class LuckEstimator:
    """Computes luck with a value network, by default the shipped one. Use one for each thread."""

    def __init__(self, rules: Rules, weights: Weights | None = None) -> None:
        weights = weights or value_weights(rules)
        self.digest = f"{_VERSION}-{weights.digest()}"
        self._network, self._for_dollars = weights.network(), weights.objective == "vegas"
        self._states, self._layouts = State.array(1), Layout.array(1)
        self._features = Features.array(_OPENINGS + 1)
        write_rules(rules, self._states[0])

    def luck(self, deal: int, actions: Sequence[int]) -> float:
        """Return the luck of a numbered deal in which these table moves were played."""
        deck = np.empty(CARDS, np.int8)
        _describe_openings(self._states, self._layouts, signed(deal), deck, self._features)
        *others, own = self._estimates(_OPENINGS + 1)
        return float(own - np.mean(others)) + self.luck_of_cards(self._states[0], actions)

    def luck_of_cards(self, start: State, actions: Sequence[int]) -> float:
        """Return the luck of the cards that these moves turn face up, from the position `start`."""
        self._states[0], luck = start, 0.0
        self._states["never_drawn"] = 0
        left = np.array(actions, np.int64)
        while True:
            played, count, own = _play_to_turn(self._states, self._layouts, left, self._features)
            if count == _ILLEGAL:
                raise InputError(f"a game has {move_text(left[played])} where that is not legal")
            if not count:
                return luck
            left, estimates = left[played:], self._estimates(count)
            luck += float(estimates[own] - estimates.mean())

    def _estimates(self, count: int) -> NDArray[np.float64]:
        """Return the win probabilities or, for dollars, the share of the deck still to gain."""
        values, _ = self._network(self._features[:count])
        down = CARDS - int(self._states["foundations"][0]).bit_count() * self._for_dollars
        return np.array(down / CARDS * expit(values), np.float64)


@kernel
def _describe_openings(
    states: Records, layouts: Records, deal: int, deck: Int8s, out: Records
) -> None:
    """Write the features of random openings, and last of the deal's own, left in `states`."""
    random = ~deal
    for index in range(len(out)):
        random, other = next_random(random)
        write_deck(deal if index == len(out) - 1 else other, deck)
        lay_out(states[0], deck)
        states[0].never_drawn = 0
        write_features(read_state(states[0], layouts[0]), layouts[0], out[index])


@kernel
def _play_to_turn(
    states: Records, layouts: Records, actions: Int64s, out: Records
) -> tuple[int, int, int]:
    """Play until a card turns, and write the features for each card that it could have been.

    Returns the number of moves played, the number of those cards, and which is the true one.
    """
    state, layout = states[0], layouts[0]
    for index, action in enumerate(actions):
        if not is_among(legal_moves(state), action):
            return index, _ILLEGAL, 0
        if not turns_card(state, action):
            apply_move(state, action)
            continue
        column, row = locate(state, card_of(action))
        after = move_card(read_state(state, layout), layout, card_of(action), target_of(action))
        cards, count = unseen_cards(after), 0
        own = count_bits(cards & only(card_at(state, column, row - 1)) - 1)
        while cards:
            write_features(turn(after, layout, lowest_bit(cards)), layout, out[count])
            cards, count = without_lowest_bit(cards), count + 1
        apply_move(state, action)
        return index + 1, count, own
    return len(actions), 0, 0
