"""The cards that may turn at a leaf of the search, and the mean over them.

The unseen cards always lie in a uniform shuffle. So the expected return of a leaf is the plain
mean, over those cards, of the position in which that card has turned.
"""

from klondike_env.compiler.bits import count_bits, lowest_bit, widen, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int8s, Records
from klondike_env.engine.shuffle import next_below
from ..compact import copy_layout, is_won, position_key, turn, unseen_cards
from .best_first import ROOT, Node, Search, begin, best_value, objective_of, position_at
from .returns import sigmoid


@kernel
def count_outcomes(search: Search, leaf: Node) -> int:
    """Count the cards that may turn at a leaf. At a win or a stop, which end the game, it is 0."""
    position = position_at(search.tree, leaf)
    if position.turning == 0 or is_won(position, search.layout):
        return 0
    return count_bits(unseen_cards(position))


@kernel
def begin_outcomes(search: Search, leaf: Node, cards: Int8s, out: Records) -> None:
    """Begin a search in `out` for each outcome of a leaf. `cards` is scratch space.

    Where a draw shows three cards, each unseen card comes up once in each of the three places.
    """
    position, root = position_at(search.tree, leaf), position_at(search.tree, ROOT)
    count = shuffle_cards(unseen_cards(position), position_key(root), cards)
    for outcome in range(len(out)):
        layout, turned = out[outcome].layout, position
        copy_layout(search.layout, layout)
        for place in range(max(-position.turning, 1)):
            turned = turn(turned, layout, widen(cards[(outcome + place) % count]))
        begin(out[outcome], turned, objective_of(search))


@kernel
def mean_return(outcomes: Records) -> float:
    """Return the mean expected return of the finished searches of a leaf's outcomes."""
    total = 0.0
    for search in outcomes:
        total += sigmoid(best_value(search))
    return total / len(outcomes)


@kernel
def shuffle_cards(cards: int, random: int, out: Int8s) -> int:
    """Write a set's cards in an order drawn from the generator state `random`, and count them."""
    count = 0
    while cards:
        random, place = next_below(random, count + 1)
        out[count] = out[place]
        out[place] = lowest_bit(cards)
        count, cards = count + 1, without_lowest_bit(cards)
    return count
