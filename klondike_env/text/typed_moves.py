"""Reading the moves that people type and that agents answer, and saying why one is not legal.

No reason depends on an unseen card, so a refusal gives nothing away.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..checks import InputError, quoted
from ..engine.actions import ACTIONS, CONCEDE, Action, write_mask
from ..engine.cards import SUITS, Card, has
from ..engine.planning import planning_moves, reachable_cards
from ..engine.rules import legal_moves
from ..engine.state import State
from ..notation import CARD_TEXTS, MOVE_TEXTS, host_cards, names_in, parse_card, parse_move
from ..piles import Piles, read_piles
from ..rules import Rules, read_rules
from .answers import stated_move

_DRAW_WORDS = ("draw", "d")
_OTHER_NAMES = {"w": "waste", "f": "up"}
_NO_PILES = Piles((), ())


class _Names(NamedTuple):
    """Everything that may be typed for the two ends of a move."""

    sources: set[str]
    targets: set[str]


def read_action(text: str, legal: Sequence[str], piles: Piles | None) -> Action:
    """Returns the action that a move's name, or shorthand for it, means.

    A whole name, as `parse_move` reads it, may be that of an illegal move. Shorthand must pick out
    one of the `legal` moves: `7h`, `7h 4`, `2 4`, `w up` and so on. Without a target, a card goes
    up if it can, and otherwise to the first column that takes it. Shorthand that names a column or
    the waste is understood only if `piles` is given.
    """
    with suppress(InputError):
        return parse_move(text)
    if move := _meant(text, legal, piles or _NO_PILES):
        return parse_move(move)
    choices = ", ".join(legal) or "none"
    raise InputError(f"{quoted(text.strip())} is not a legal move; those are: {choices}")


def action_in(state: State, answer: str, planning: bool) -> Action:
    """Returns the action that an agent's answer states in a position. It may be illegal."""
    return read_action(stated_move(answer), legal_names(state, planning), read_piles(state))


def why_rejected(state: State, answer: str, planning: bool) -> str:
    """Returns the reason why an agent's answer states no legal move, for the agent to read."""
    try:
        return _why_illegal(state, stated_move(answer), planning)
    except InputError as error:
        return str(error)


def legal_names(state: State, planning: bool) -> list[str]:
    """Returns the legal moves, including those that repeat a position, but not `concede`."""
    mask = np.empty(ACTIONS, np.int8)
    write_mask(planning_moves(state) if planning else legal_moves(state), mask)
    return names_in(mask[:CONCEDE])


def read_move(text: str, state: State) -> str:
    """Returns the legal table move that a person typed, or raises an error that says why not."""
    text, legal = text.strip(), legal_names(state, planning=False)
    if text.lower() in _DRAW_WORDS and "draw" in legal:
        return "draw"
    if move := _meant(text, legal, read_piles(state)):
        return move
    reason = _why_illegal(state, text, planning=False)
    raise InputError(f"{quoted(text)} is not a legal move: {reason}.\n{legal_in_words(legal)}")


def legal_in_words(legal: Sequence[str]) -> str:
    return f"Legal moves: {', '.join(legal) or 'none'}"


def _why_illegal(state: State, text: str, planning: bool) -> str:
    piles, rules = read_piles(state), read_rules(state)
    if text.lower() in _DRAW_WORDS:
        return why_no_draw(piles, rules) or "drawing is done for you"
    _meant(text, legal_names(state, planning), piles)  # raises if the shorthand is ambiguous
    if planning:
        return _why_not_planned(state, *_words(text))
    return why_refused(piles, rules, *_words(text))


def _meant(text: str, legal: Sequence[str], piles: Piles) -> str | None:
    """Returns the legal move of a card that shorthand picks out, or None if there is none."""
    source, *target = _words(text)
    moves = [move for move in legal if "-" in move]
    names = {move: _names(move, piles) for move in moves}
    meant = [m for m in moves if source in names[m].sources and names[m].targets >= set(target)]
    if len({move[:2] for move in meant}) > 1:
        raise InputError(f"{quoted(text.strip())} could mean {' or '.join(meant)}")
    return meant[0] if meant else None


def _words(text: str) -> list[str]:
    words = [_plain(word) for word in text.replace("-", " ").split()]
    if not 1 <= len(words) <= 2:
        raise InputError("type what moves and where to, as in '7H 8S' or '2 4'")
    return words


def _plain(word: str) -> str:
    try:
        return CARD_TEXTS[parse_card(word)]
    except InputError:
        return _OTHER_NAMES.get(word.lower(), word.lower())


def _names(move: str, piles: Piles) -> _Names:
    card, target = move.split("-")
    sources = {card} | _columns_with(card, piles)
    if parse_card(card) in piles.waste:
        sources |= {"waste"}
    if target == "up":
        return _Names(sources, {"up"})
    if target == "gap":
        gaps = {str(number) for number, column in enumerate(piles.columns, 1) if not column}
        return _Names(sources, {"gap"} | gaps)
    return _Names(sources, {target} | _columns_with(target, piles))


def _columns_with(card: str, piles: Piles) -> set[str]:
    columns = enumerate(piles.columns, start=1)
    return {str(number) for number, column in columns if parse_card(card) in column}


def why_no_draw(piles: Piles, rules: Rules) -> str | None:
    """Returns why drawing is not legal at the table, or None if it is."""
    if piles.stock:
        return None
    if not piles.waste:
        return "the stock and the waste are empty"
    return "the last pass through the stock is over" if piles.recycles + 1 == rules.passes else None


def why_refused(piles: Piles, rules: Rules, source: str, target: str | None = None) -> str:
    """Returns the reason why a table move is not legal.

    Each end of the move may be a card or a column's number. The source may also be `waste`, and
    the target may be `up`, `gap`, or None for any place.
    """
    runs = {str(number): run for number, run in enumerate(_runs(piles), start=1)}
    named = {name: (card,) for card, name in enumerate(CARD_TEXTS)}
    sources = {**named, **runs, "waste": piles.waste[-1:]}
    if source not in sources:
        return "a move starts with a card such as 7H, a column from 1 to 7, or w for the waste"
    if target not in (None, "up", "gap", *CARD_TEXTS, *runs):
        return "a move ends with a card such as 8S, a column from 1 to 7, up or gap"
    if not (cards := sources[source]):
        return "the waste is empty" if source == "waste" else f"column {source} is empty"
    if target is None:
        return _why_nowhere(piles, rules, cards)
    if target in runs:
        if source == target:
            return "the move ends where it starts"
        target = CARD_TEXTS[runs[target][-1]] if runs[target] else "gap"
    fitting = cards[-1:] if target == "up" else [card for card in cards if _fits(card, target)]
    if fitting or len(cards) == 1:
        return why_not(piles, rules, (fitting or cards)[0], target) or "that move is not on offer"
    place = "to an empty column" if target == "gap" else f"on {target}"
    return f"no face-up card of column {source} goes {place}"


def _why_not_planned(state: State, source: str, target: str | None = None) -> str:
    """Returns the reason at the table, after drawing has brought the card to the waste's top."""
    piles, rules = read_piles(state), read_rules(state).replace(split_runs=False)
    seen_stock = piles.stock[: len(piles.stock) - piles.never_drawn]
    for card in piles.waste + seen_stock:
        if CARD_TEXTS[card] == source:
            if not has(reachable_cards(state), card):
                return f"drawing cannot bring {source} to the top of the waste"
            if piles.never_drawn and card in piles.waste[:-1]:
                return f"{source} is out of reach until the unseen cards have been drawn"
            piles = replace(piles, waste=(card,), stock=(), never_drawn=0)
    return why_refused(piles, rules, source, target)


def why_not(piles: Piles, rules: Rules, card: Card, target: str) -> str | None:
    """Returns why `card` cannot move to `target` (`up`, `gap` or a card), or None if it can."""
    if reason := _why_not_free(piles, rules, card, going_up=target == "up"):
        return reason
    if target == "up":
        wanted = SUITS * piles.foundations[card % SUITS] + card % SUITS
        return None if card == wanted else f"{CARD_TEXTS[wanted]} must go up first"
    if target == "gap":
        return _why_not_to_gap(piles, card)
    return _why_not_onto(piles, card, parse_card(target))


def _why_not_free(piles: Piles, rules: Rules, card: Card, *, going_up: bool) -> str | None:
    """Returns why `card` cannot be picked up, or None if it can."""
    name = CARD_TEXTS[card]
    if card not in piles.seen_cards:
        return f"{name} has not been seen yet"
    if card in piles.stock:
        return f"{name} is in the stock"
    if card in piles.waste:
        return None if card == piles.waste[-1] else f"{name} is not on top of the waste"
    if card in piles.foundation_cards:
        if going_up:
            return f"{name} is up already"
        if not rules.worry_back:
            return "under these rules, cards stay on their foundations"
        return None if card in piles.foundation_tops else f"{name} is not on top of its foundation"
    run = next(run for run in _runs(piles) if card in run)
    if going_up:
        return None if card == run[-1] else f"{CARD_TEXTS[run[run.index(card) + 1]]} lies on {name}"
    return None if rules.split_runs or card == run[0] else "under these rules, only whole runs move"


def _runs(piles: Piles) -> list[tuple[Card, ...]]:
    """Returns the face-up cards of each column."""
    return [column[down:] for column, down in zip(piles.columns, piles.face_down, strict=True)]


def _places_for(card: Card) -> str:
    """Returns where a card can go among the columns, such as `on 8C or 8S`."""
    hosts = " or ".join(CARD_TEXTS[host] for host in host_cards(card))
    return f"on {hosts}" if hosts else "to an empty column"


def _fits(card: Card, target: str) -> bool:
    return f"{CARD_TEXTS[card]}-{target}" in MOVE_TEXTS


def _why_nowhere(piles: Piles, rules: Rules, cards: tuple[Card, ...]) -> str:
    if len(cards) > 1:
        return "no card of that column has a place to go"
    (card,) = cards
    if reason := _why_not_free(piles, rules, card, going_up=False):
        return reason
    not_up = why_not(piles, rules, card, "up")
    return f"{CARD_TEXTS[card]} cannot go {_places_for(card)} now, and {not_up}"


def _why_not_to_gap(piles: Piles, card: Card) -> str | None:
    if host_cards(card):
        return "only a king goes to an empty column"
    if any(column[:1] == (card,) for column in piles.columns):
        return f"{CARD_TEXTS[card]} is at the base of a column already"
    return "no column is empty" if all(piles.columns) else None


def _why_not_onto(piles: Piles, card: Card, host: Card) -> str | None:
    if host not in host_cards(card):
        return f"{CARD_TEXTS[card]} goes only {_places_for(card)}"
    if not any(column[-1:] == (host,) for column in piles.columns):
        return f"{CARD_TEXTS[host]} is not the last card of a column"
    return None
