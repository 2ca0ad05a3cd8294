"""A position that a person describes from real cards, of which they may have forgotten some.

Nobody remembers the whole waste, so its buried cards may be unknown here, although a `Game` needs
every card that has been seen. A description is also checked against what play can lead to, because
a miscounted pile would otherwise give confident advice about another position.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from klondike_env import CARDS, Game, Piles, Rules
from klondike_env.checks import InputError
from klondike_env.engine.cards import NO_CARD, Card
from klondike_env.engine.state import DEALT_TO_STOCK
from klondike_env.rendering import ansi
from klondike_env.text.positions import (
    format_position,
    has_line,
    is_pass_in_doubt,
    parse_position,
    plain_lines,
    split_line,
)

_ADD_RECYCLES = "add the line 'Recycles: N', with the times that the waste has been turned over"
PASS_IN_DOUBT = (
    f"the stock has been seen, so say which pass this is: {_ADD_RECYCLES} (0 on the first pass)"
)
_FAN = 3  # the most cards of the waste that a player sees at once


class RealTable(Game):
    """A game in which cards that the player has seen and forgotten may be unknown.

    Arbitrary unnamed cards stand in for the forgotten ones, so that moves can be checked and
    played. They are never shown.

    Attributes:
        stand_ins: The cards that hold the places of the forgotten ones.
        assumptions: Sentences that say what was filled in where the description was silent.
    """

    def __init__(self, piles: Piles, rules: Rules, assumptions: tuple[str, ...] = ()) -> None:
        if piles.waste[-1:] == (NO_CARD,):
            raise InputError("the top card of the waste is in sight, so name it: 'Waste: ??*5 9D'")
        named = {*piles.seen_cards, *piles.unseen_cards}
        filled = _with_forgotten(piles, (card for card in range(CARDS) if card not in named))
        super().__init__(filled, rules)
        self.stand_ins = frozenset(filled.seen_cards) - named
        self.assumptions = assumptions

    @property
    def known_piles(self) -> Piles:
        """The piles, in which each forgotten card is -1."""
        piles = self.piles
        waste, stock = (
            tuple(NO_CARD if card in self.stand_ins else card for card in pile)
            for pile in (piles.waste, piles.stock)
        )
        return replace(piles, waste=waste, stock=stock)

    def sample_memory(self, rng: np.random.Generator) -> Game:
        """Returns the game that the player would know, had the forgotten cards been random ones.

        Face-down cards are unknown in it, and have no effect on it even if they were named.
        """
        piles = self.known_piles
        columns = zip(piles.columns, piles.face_down, strict=True)
        seen_stock = piles.stock[: len(piles.stock) - piles.never_drawn]
        view = replace(
            piles,
            columns=tuple((NO_CARD,) * down + cards[down:] for cards, down in columns),
            stock=seen_stock + (NO_CARD,) * piles.never_drawn,
        )
        candidates = sorted(set(range(CARDS)) - set(view.seen_cards))
        return Game(_with_forgotten(view, iter(rng.permutation(candidates).tolist())), self.rules)

    def to_text(self, *, reveal: bool = True) -> str:
        return format_position(self.known_piles, self.rules, reveal=reveal)

    def to_ansi(self, **keywords: Any) -> str:
        """Returns the position in colour. The waste shows only the named cards at its top."""
        piles = self.piles
        named = tuple(takewhile(lambda card: card not in self.stand_ins, piles.waste[::-1]))[::-1]
        if len(named) >= min(len(piles.waste), self.rules.draw):
            return super().to_ansi(**keywords)
        return ansi(replace(piles, waste=named), self.rules.draw)


def _with_forgotten(piles: Piles, supply: Iterator[Card]) -> Piles:
    """Returns `piles` with cards from `supply` in place of the unknown ones that were seen."""
    seen = len(piles.stock) - piles.never_drawn
    waste, stock = (
        tuple(next(supply, NO_CARD) if card == NO_CARD else card for card in pile)
        for pile in (piles.waste, piles.stock[:seen])
    )
    return replace(piles, waste=waste, stock=stock + piles.stock[seen:])


def read_real_table(text: str, **keywords: Any) -> RealTable:
    """Returns the position in `text`, or raises an InputError if play cannot lead to it.

    Args:
        text: A position, as `parse_position` reads it.
        **keywords: Rules that replace those of the text.
    """
    piles, rules = parse_position(text)
    rules = rules.replace(**keywords)
    piles, assumptions = _with_unplaced_cards(piles, rules, has_line(text, "stock"))
    table = RealTable(piles, rules, assumptions)
    if rules.passes and rules.passes > 1 and not has_line(text, "recycles"):
        table.assumptions += _assume_first_pass(text, piles, rules)
    _check_face_down_counts(piles)
    _check_stock(piles, rules, is_first_pass=bool(rules.passes) and not piles.recycles)
    return table


def _with_unplaced_cards(
    piles: Piles, rules: Rules, has_stock: bool
) -> tuple[Piles, tuple[str, ...]]:
    """Puts the cards that a description leaves out into the stock, or under the waste.

    Returns:
        The complete piles, and a sentence about what was assumed, if anything was.
    """
    if not any(piles.columns) and not piles.foundation_cards:
        raise InputError("the position has no columns; write each as in '3: 2 8D 7C'")
    count = CARDS - len(piles.seen_cards) - len(piles.unseen_cards)
    may_be_only_the_top = 0 < len(piles.waste) <= _FAN
    if count <= 0 or (has_stock and not may_be_only_the_top):
        return piles, ()
    if count > (room := max(DEALT_TO_STOCK - len(piles.waste) - len(piles.stock), 0)):
        raise InputError(
            f"{count} cards are not in the position, but the stock and the waste have room for "
            f"{room}: check the number of face-down cards at the start of each column"
        )
    unknown, assumed = (NO_CARD,) * count, f"This assumes that the {count} cards not listed are"
    if has_stock:
        return replace(piles, waste=unknown + piles.waste), (f"{assumed} buried in the waste.",)
    if may_be_only_the_top and rules.passes:
        raise InputError(
            f"{count} cards are not listed, and could be in the stock or buried in the waste: "
            "add the line 'Stock: N', with the number of cards left in the stock"
        )
    advice = f"{assumed} all in the stock. If some are in the waste, add the line 'Stock: N'."
    return replace(piles, stock=unknown, never_drawn=count), (advice,) * bool(piles.waste)


def _assume_first_pass(text: str, piles: Piles, rules: Rules) -> tuple[str, ...]:
    """Returns a sentence that says so, or raises unless the text calls the stock unseen."""
    if is_pass_in_doubt(piles, rules):
        raise InputError(PASS_IN_DOUBT)
    has_drawn = 0 < len(piles.stock) < DEALT_TO_STOCK
    stock_line = dict(map(split_line, plain_lines(text))).get("stock", "")
    if has_drawn and stock_line.lstrip("(")[:1].isdecimal():
        raise InputError(
            f"the size of the stock does not say which pass this is: {_ADD_RECYCLES} "
            "(0 on the first pass)"
        )
    return (f"This assumes the first pass. Otherwise, {_ADD_RECYCLES}.",) * has_drawn


def _check_face_down_counts(piles: Piles) -> None:
    for dealt, count in enumerate(piles.face_down):
        if count > dealt:
            raise InputError(
                f"column {dealt + 1} is dealt with {dealt} cards face down, so it cannot have "
                f"{count}; number the columns from the one that was dealt a single card"
            )


def _check_stock(piles: Piles, rules: Rules, is_first_pass: bool) -> None:
    """A pass starts with at least today's stock and waste, and each draw takes `rules.draw`."""
    size = len(piles.stock)
    if is_first_pass and size > piles.never_drawn:
        raise InputError(
            "on the first pass no card of the stock has been seen: give only their number, as in "
            f"'Stock: {size}', or say on a 'Recycles:' line how often the waste was turned over"
        )
    fewest = DEALT_TO_STOCK if is_first_pass else size + len(piles.waste)
    starts = range(fewest, DEALT_TO_STOCK + 1)
    if size and all((start - size) % rules.draw for start in starts):
        raise InputError(
            f"drawing {rules.draw} cards at a time cannot leave {size} in the stock and "
            f"{len(piles.waste)} in the waste{' on the first pass' * is_first_pass}: "
            "check both counts, the draw and the number of recycles"
        )
