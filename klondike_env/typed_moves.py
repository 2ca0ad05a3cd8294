"""Moves as people type them: what moves, and where to if that is not obvious."""

from collections.abc import Sequence
from typing import NamedTuple

from klondike_env.checks import quoted
from klondike_env.engine.actions import CONCEDE, DRAW, Action
from klondike_env.game import Game
from klondike_env.notation import CARD_TEXTS, parse_card, parse_move
from klondike_env.piles import Piles
from klondike_env.refusals import why_no_draw, why_refused

_WORDS = {"draw": DRAW, "d": DRAW, "concede": CONCEDE}
_OTHER_NAMES = {"w": "waste", "f": "up"}
_NO_PILES = Piles((), ())


class _Names(NamedTuple):
    """Everything that may be typed for the two ends of a move."""

    sources: set[str]
    targets: set[str]


def read_move(text: str, game: Game) -> str:
    """The legal move that `text` means: `7H-8S`, `7h 8s`, `7h`, `7h 4`, `2 4`, `w up` and so on.

    Without a target, a card goes up if it can, and otherwise to the first column that takes it.
    The error for a move that is not legal says why.
    """
    text, legal = text.strip(), game.legal_moves()
    if _WORDS.get(text.lower()) == DRAW:
        if not (reason := why_no_draw(game.piles, game.rules)):
            return "draw"
    elif move := _meant(text, legal, game.piles):
        return move
    else:
        reason = why_refused(game.piles, game.rules, *_words(text))
    raise ValueError(f"{quoted(text)} is not a legal move: {reason}.\n{legal_in_words(legal)}")


def legal_in_words(legal: Sequence[str]) -> str:
    return f"Legal moves: {', '.join(legal) or 'none'}"


def read_action(text: str, legal: Sequence[str], piles: Piles | None) -> Action:
    """As `read_move`, or `draw` or `concede`. Without `piles`, places have no names."""
    if (word := text.strip().lower()) in _WORDS:
        return _WORDS[word]
    if move := _meant(text, legal, piles or _NO_PILES):
        return parse_move(move)
    choices = ", ".join(legal) or "none"
    raise ValueError(f"{quoted(text.strip())} is not a legal move; those are: {choices}")


def _meant(text: str, legal: Sequence[str], piles: Piles) -> str | None:
    source, *target = _words(text)
    moves = [move for move in legal if move not in _WORDS]
    names = {move: _names(move, piles) for move in moves}
    meant = [m for m in moves if source in names[m].sources and names[m].targets >= set(target)]
    if len({move[:2] for move in meant}) > 1:
        raise ValueError(f"{quoted(text.strip())} could mean {' or '.join(meant)}")
    return meant[0] if meant else None


def _words(text: str) -> list[str]:
    words = [_plain(word) for word in text.replace("-", " ").split()]
    if not 1 <= len(words) <= 2:
        raise ValueError("type what moves and where to, as in '7H 8S' or '2 4'")
    return words


def _plain(word: str) -> str:
    try:
        return CARD_TEXTS[parse_card(word)]
    except ValueError:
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
