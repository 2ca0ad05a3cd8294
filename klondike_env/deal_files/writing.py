"""Writing deals for other programs, or for people."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ..checks import InputError, at_most, check_choice, quoted
from ..deals import MOST_DEALS, check_deck, deck_of
from . import json_values, klondike_solver, positions, pysol, sequences
from .reading import StrPath
from .written import Deck

_WRITERS: dict[str, Callable[[Deck], str]] = {
    "deck": sequences.write,
    "position": positions.write,
    "solvitaire": json_values.write_solvitaire,
    "pysol": pysol.write,
    "klondike-solver": klondike_solver.write_digits,
}


def deals_to_text(deals: Iterable[Any], format: str = "deck") -> str:
    """The contents of a file with these deals, each a number or a deck.

    `format` is `deck`, `position`, `solvitaire`, `pysol` or `klondike-solver`.
    """
    check_choice("format", format, _WRITERS)
    if isinstance(deals, str) or not isinstance(deals, Iterable):
        raise InputError(f"deals must be a list of deal numbers or decks, not {quoted(deals)}")
    deals = at_most(MOST_DEALS, deals, f"at most {MOST_DEALS:,} deals can be written at once")
    texts = [_WRITERS[format](_deck(deal)) + "\n" for deal in deals]
    if not texts:
        raise InputError("there are no deals to write")
    return ("\n" if texts[0].count("\n") > 1 else "").join(texts)


def write_deals(path: StrPath, deals: Iterable[Any], format: str = "deck") -> None:
    """Write `deals_to_text` to a new file. One that exists is never replaced."""
    text = deals_to_text(deals, format)
    file = Path(path).open("x", encoding="utf-8")  # noqa: SIM115 (only its own file is removed)
    try:
        with file:
            file.write(text)
    except BaseException:
        Path(path).unlink()
        raise


def _deck(deal: Any) -> Deck:
    return list(check_deck(deal).tolist()) if isinstance(deal, Iterable) else deck_of(deal)
