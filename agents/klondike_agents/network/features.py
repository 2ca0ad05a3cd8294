"""The card features: what the card networks are told about a position.

There are 56 sets of cards, 60 facts about the whole position, and the order of the talon, which is
the waste and the stock as one pile. This module numbers them, for Numba and for JAX alike.

Some sets say how soon each seen card could move in a *relaxed* game. In each round of that game,
every card that can move does so in every way at once, and gives nothing up by it. No card is
turned. This shows the network at a glance what a search would take long to find.
"""

from typing import Annotated, Literal, NamedTuple, TypeAlias

from klondike_env.compiler.bits import count_bits, lowest_bit, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Int8s, Int64s, Record, Records
from klondike_env.encoders.decoding import read_views
from klondike_env.engine.cards import (
    ALL_CARDS,
    KINGS,
    SUITS,
    CardSet,
    foundation_tops,
    guests,
    has,
    next_up,
    only,
    safe_cards,
    with_twins,
)
from klondike_env.engine.rules import is_stock_empty
from klondike_env.engine.state import DEALT_TO_STOCK, State, talon_card, waste_top
from ..compact import (
    EITHER_TWIN,
    ENDLESS,
    Layout,
    Position,
    cards_under,
    count_gaps,
    count_talon,
    fitting_cards,
    heads,
    is_talon_free,
    reachable_cards,
    read_state,
    uncoverable_cards,
    unseen_cards,
)

NETWORK_VERSION = 3  # of the features and the layers; each weights file records its own

Kind: TypeAlias = Literal["policy", "value"]

# The sets of cards. A name that skips numbers heads a group, with one set for each listed value.
UNSEEN = 0
ON_FOUNDATION = 1
CAN_WORRY_BACK = 2  # on top of a foundation, and not safe there
FACE_UP = 3  # in a column
ON_FLOOR = 4  # face up, with nothing under it
FACE_DOWN_BELOW = 5  # it lies directly on 1 to 6 face-down cards
IN_TALON = 11  # and seen
UNCOVERABLE = 12  # on top of a column, or the cards on it can move to its twin
STEPS_FROM_UP = 13  # 0 to 2 cards of its suit must go up before it can
SAFE = 16  # not up yet, and no win would need it back from its foundation
UNSEEN_LOWER_IN_SUIT = 17  # 0 or 1 lower cards of its suit are unseen
FITS_IN_ROUND = 19  # a column has a place for it in round 0, 1, 2, 3 or 4, or later
RISES_IN_ROUND = 24  # it can go up in those rounds of the relaxed game
REACHED_IN_ROUND = 29  # it can come to the top of the waste in those rounds
MOVES_NOW = 34  # a talon card or the head of a run that can move
NEVER_MOVES = 35  # in the talon or on a face-down card, and stuck even in the relaxed game
PHASE = 36  # its index in the talon, mod 3
WASTE_PHASE = 39  # its distance past the top of the waste, mod 3, where that matters
FROM_TALON_END = 42  # 0 or 1 seen cards follow it in the talon
IN_FIRST_DRAWS = 44  # among the talon's first three cards, or its next three
PLAYABLE_BEFORE = 46  # 1, or more, of the talon cards before it can move now
# These two are only for a policy, or where passes are limited.
WASTE_TOP = 48
IN_WASTE = 49
# The rest are only used where passes are limited.
UNDER_WASTE_TOP = 50  # by 1 to 3 cards
REACHED_THIS_PASS = 53  # it can come to the top in this pass: now, or after other moves
MOVES_THIS_PASS = 55  # in a relaxed game that keeps to this pass
CARD_SETS = 56

# The facts about the whole position, grouped in the same way.
TURNING = 0  # a column with 1 to 6 face-down cards is about to turn one; 0 if none is
FACE_DOWN = 7  # 0 to 21 cards are face down, counted in pairs
GAPS = 18  # 0, 1, or more columns are empty
TALON_PHASE = 21  # the talon's size, mod 3
TALON_SIZE = 24  # 0 to 24, counted in fours and rounded up
TURNS_NOW = 31  # 0, 1, or more columns can turn a card now
TURNS_EVER = 34  # 0, 1, 2, or more columns can in the relaxed game
TALON_CLEARS = 38  # every seen talon card moves in the relaxed game
# These two are only for a policy, or where passes are limited.
STOCK_UNSEEN = 39
STOCK_EMPTY = 40
PASSES_LEFT = 41  # three facts that count the passes, if they are limited; see `PASS_CODES`
DRAWING = 44  # a draw is about to show unseen cards
# The rest are only used where passes are limited.
STOCK_SIZE = 45  # 1 to 24, counted in pairs
STOCK_ODD = 57
TURNS_THIS_PASS = 58  # 1, or more, columns can turn a card in this pass
FACTS = 60

# Which of the three `PASSES_LEFT` facts are true with 1 to 6 passes left, including this one, and
# with more. The lowest bit is the first fact.
PASS_CODES = (0b001, 0b010, 0b100, 0b011, 0b101, 0b110, 0b111)


class Features(Record):
    """The card features of one position, packed into bits. `arrays.py` unpacks them."""

    card_sets: Annotated[Int64s, CARD_SETS]  # each with a bit for each card
    facts: int  # with a bit for each fact
    ordered: int  # the number of cards in `order`, which is 0 where their order does not matter
    order: Annotated[Int8s, DEALT_TO_STOCK]  # the seen cards of the talon


@kernel
def write_features(position: Position, layout: Layout, out: Features) -> None:
    """Write the features that a value network gets. `describe_table` adds those of a policy."""
    out.card_sets[:] = 0
    out.facts = out.ordered = 0
    _describe_places(position, layout, out)
    _describe_suits(position, out)
    _describe_relaxation(position, layout, out)
    if not is_talon_free(position, layout):
        _describe_order(position, layout, out)
    if position.recycles_left != ENDLESS:
        _describe_waste(position, out)
        _describe_stock(position, out)
        _describe_this_pass(position, layout, out)
    talon_size = count_talon(position)
    _note(out, DRAWING if position.turning < 0 else TURNING + position.turning)
    _note(out, GAPS + min(count_gaps(position), 2))
    _note(out, TALON_PHASE + talon_size % 3)
    _note(out, TALON_SIZE + (talon_size + 3) // 4)


def features_of(observations: Floats, kind: Kind = "policy") -> Records:
    """Return the `Features` that a network of this kind gets, for observations or afterstates."""
    views, out = read_views(observations, allow_afterstates=True), Features.array(len(observations))
    _describe_views(views, kind == "policy", Layout.array(1), out)
    return out


@kernel
def _describe_views(views: Records, for_policy: bool, layouts: Records, out: Records) -> None:
    for row in range(len(out)):
        position = read_state(views[row], layouts[0])
        write_features(position, layouts[0], out[row])
        if for_policy:
            describe_table(views[row], position, out[row])


@kernel
def describe_table(state: State, position: Position, out: Features) -> None:
    """Add what a policy is told and a value network is not: where the waste ends."""
    seen = state.talon_size - state.never_drawn  # in an afterstate, the waste may end beyond these
    for index in range(min(state.waste_size, seen)):
        out.card_sets[IN_WASTE] |= only(talon_card(state, index))
    if 0 < state.waste_size <= seen:
        out.card_sets[WASTE_TOP] = only(waste_top(state))
    _describe_passes(position, is_stock_empty(state), out)


@kernel
def _note(out: Features, fact: int) -> None:
    """Mark a fact as true."""
    out.facts |= 1 << fact


@kernel
def _describe_places(position: Position, layout: Layout, out: Features) -> None:
    sets = out.card_sets
    sets[UNSEEN] = unseen_cards(position)
    sets[ON_FOUNDATION] = position.foundations
    sets[FACE_UP] = position.face_up
    sets[ON_FLOOR] = position.floor
    sets[IN_TALON] = position.talon
    face_down, covering = max(position.turning, 0), position.covering
    while covering:
        card = lowest_bit(covering)
        covering = without_lowest_bit(covering)
        face_down += int(layout.depth[card])
        sets[FACE_DOWN_BELOW + int(layout.depth[card]) - 1] |= only(card)
    _note(out, FACE_DOWN + face_down // 2)


@kernel
def _describe_suits(position: Position, out: Features) -> None:
    sets = out.card_sets
    down = ALL_CARDS & ~position.foundations
    safe = safe_cards(position.foundations)
    sets[SAFE] = safe & down
    sets[CAN_WORRY_BACK] = foundation_tops(position.foundations) & ~safe
    for steps in range(3):
        sets[STEPS_FROM_UP + steps] = next_up(position.foundations) << steps * SUITS & ALL_CARDS
    over_one = _higher_in_suit(sets[UNSEEN])
    over_two = _higher_in_suit(sets[UNSEEN] & over_one)
    sets[UNSEEN_LOWER_IN_SUIT] = down & ~over_one
    sets[UNSEEN_LOWER_IN_SUIT + 1] = over_one & ~over_two


@kernel
def _higher_in_suit(cards: CardSet) -> CardSet:
    """The cards that outrank one of `cards` in its own suit."""
    higher = cards << SUITS & ALL_CARDS
    for ranks in (1, 2, 4, 8):
        higher |= (higher & ALL_CARDS >> ranks * SUITS) << ranks * SUITS
    return higher


@kernel
def _describe_relaxation(position: Position, layout: Layout, out: Features) -> None:
    """Play the relaxed game, and write the round in which each card can first do each thing."""
    sets = out.card_sets
    recycle = position.recycles_left != 0
    relaxed = first_round(position, layout, recycle)
    sets[UNCOVERABLE] = relaxed.uncoverable
    sets[MOVES_NOW] = moving_cards(position, relaxed)
    before, risen, rounds = Relaxation(0, 0, 0, 0), position.foundations, 0
    while relaxed != before:
        group = rounds if rounds < 4 else min(rounds - 1, 4)
        sets[FITS_IN_ROUND + group] |= relaxed.fitting & ~before.fitting
        sets[REACHED_IN_ROUND + group] |= relaxed.reachable & ~before.reachable
        sets[RISES_IN_ROUND + group] |= rising_cards(relaxed) & ~risen
        before, risen, rounds = relaxed, rising_cards(relaxed), rounds + 1
        relaxed = next_round(position, layout, relaxed, recycle)
    moving = moving_cards(position, relaxed)
    sets[NEVER_MOVES] = (position.talon | position.covering) & ~moving
    _note(out, TURNS_NOW + min(count_bits(sets[MOVES_NOW] & position.covering), 2))
    _note(out, TURNS_EVER + min(count_bits(moving & position.covering), 3))
    if position.talon & ~moving == 0:
        _note(out, TALON_CLEARS)


@kernel
def _describe_order(position: Position, layout: Layout, out: Features) -> None:
    """Write the order of the talon, and the sets that depend on it."""
    sets = out.card_sets
    size = count_bits(position.talon)
    index = playable = 0
    for slot in range(layout.talon_size):
        card = int(layout.talon[slot])
        if not has(position.talon, card):
            continue
        out.order[index] = card
        if layout.draw == 3:
            sets[PHASE + index % 3] |= only(card)
            if 0 < position.waste_size <= index + 1:
                sets[WASTE_PHASE + (index + 1 - position.waste_size) % 3] |= only(card)
        if index >= size - 2:
            sets[FROM_TALON_END + size - 1 - index] |= only(card)
        if index < 6:
            sets[IN_FIRST_DRAWS + index // 3] |= only(card)
        if playable:
            sets[PLAYABLE_BEFORE + min(playable, 2) - 1] |= only(card)
        playable += int(has(sets[MOVES_NOW], card))
        index += 1
    out.ordered = size


@kernel
def _describe_waste(position: Position, out: Features) -> None:
    for index in range(min(position.waste_size, out.ordered)):
        card, depth = only(out.order[index]), position.waste_size - 1 - index
        out.card_sets[IN_WASTE] |= card
        if depth <= 3:
            out.card_sets[UNDER_WASTE_TOP + depth - 1 if depth else WASTE_TOP] = card


@kernel
def _describe_stock(position: Position, out: Features) -> None:
    size = count_talon(position) - position.waste_size
    _describe_passes(position, size == 0, out)
    if size:
        _note(out, STOCK_SIZE + (size - 1) // 2)
    if size % 2:
        _note(out, STOCK_ODD)


@kernel
def _describe_passes(position: Position, stock_is_empty: bool, out: Features) -> None:
    if position.never_drawn:
        _note(out, STOCK_UNSEEN)
    if stock_is_empty:
        _note(out, STOCK_EMPTY)
    if position.recycles_left != ENDLESS:
        out.facts |= PASS_CODES[min(position.recycles_left, len(PASS_CODES) - 1)] << PASSES_LEFT


@kernel
def _describe_this_pass(position: Position, layout: Layout, out: Features) -> None:
    """Write what the relaxed game can do without turning the waste over."""
    first = first_round(position, layout, False)
    before, relaxed = Relaxation(0, 0, 0, 0), first
    while relaxed != before:
        before, relaxed = relaxed, next_round(position, layout, relaxed, False)
    moving = moving_cards(position, relaxed)
    out.card_sets[REACHED_THIS_PASS] = first.reachable
    out.card_sets[REACHED_THIS_PASS + 1] = relaxed.reachable & ~first.reachable
    out.card_sets[MOVES_THIS_PASS] = moving
    turns = count_bits(moving & position.covering)
    if turns:
        _note(out, TURNS_THIS_PASS + min(turns, 2) - 1)


class Relaxation(NamedTuple):
    """What has become possible by some round. The sets only grow."""

    reachable: CardSet  # in the talon
    uncoverable: CardSet  # in columns, there from the start or played there
    fitting: CardSet
    foundations: CardSet


@kernel
def first_round(position: Position, layout: Layout, recycle: bool) -> Relaxation:
    """Return what is possible now. Without `recycle`, the relaxed game keeps to this pass."""
    return Relaxation(
        reachable_cards(position, layout, recycle),
        uncoverable_cards(position),
        fitting_cards(position),
        position.foundations,
    )


@kernel
def rising_cards(relaxed: Relaxation) -> CardSet:
    """The cards that can go up by this round."""
    free = relaxed.reachable | relaxed.uncoverable
    return relaxed.foundations | free & next_up(relaxed.foundations)


@kernel
def moving_cards(position: Position, relaxed: Relaxation) -> CardSet:
    """The talon cards and the heads of runs that can leave their place by this round."""
    return (relaxed.reachable | heads(position)) & (relaxed.fitting | rising_cards(relaxed))


@kernel
def next_round(
    position: Position, layout: Layout, relaxed: Relaxation, recycle: bool
) -> Relaxation:
    """Return what is possible after one more round of the relaxed game."""
    foundations = rising_cards(relaxed)
    moving = moving_cards(position, relaxed)
    worried = foundation_tops(position.foundations) if layout.worry_back else 0
    placed = (relaxed.reachable | worried) & relaxed.fitting
    uncoverable = relaxed.uncoverable | placed | cards_under(position, foundations)
    if position.on_second_host == EITHER_TWIN:
        uncoverable |= with_twins(placed) & position.face_up
    fitting = relaxed.fitting | guests(uncoverable)
    if moving & position.floor:
        fitting |= KINGS & ~position.floor
    reachable = relaxed.reachable
    if reachable != position.talon:
        reachable |= _reachable_after(position, layout, moving & position.talon, recycle)
    return Relaxation(reachable, uncoverable, fitting, foundations)


@kernel
def _reachable_after(
    position: Position, layout: Layout, playable: CardSet, recycle: bool
) -> CardSet:
    """The talon cards that playing some of `playable` can bring to the top."""
    cards = previous = 0
    # Bit k is set if the top of the waste can be k cards on, or that plus a multiple of three.
    ahead = 0b100
    for slot in range(layout.talon_size):
        card = 1 << int(layout.talon[slot])
        if position.talon & card:
            if ahead & 1 and recycle:
                cards |= card
            stepped = ahead >> 1 | (ahead & 1) << 2
            if playable & card:
                cards |= previous
                stepped |= ahead | 0b100
            ahead, previous = stepped, card
    return cards
