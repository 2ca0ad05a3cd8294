"""Writing deals for other programs, or for people."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ..checks import InputError, at_most, check_choice, quoted
from ..deals import MOST_DEALS, check_deck, deck_of
from . import klondike_solver, lists, positions, pysol, solvitaire
from .layouts import Deck
from .reading import StrPath

_WRITERS: dict[str, Callable[[Deck], str]] = {
    "deck": lists.write,
    "position": positions.write,
    "solvitaire": solvitaire.write,
    "pysol": pysol.write,
    "klondike-solver": klondike_solver.write,
}


def deals_to_text(deals: Iterable[Any], format: str = "deck") -> str:
    """Returns the contents of a file with these deals.

    Args:
        deals: Deal numbers, or decks of 52 cards.
        format: `deck`, `position`, `solvitaire`, `pysol` or `klondike-solver`.

    Example:
        >>> deals_to_text([0])[:11]
        'QC TH 3H JH'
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
    """Writes deals to a new file, as `deals_to_text` formats them.

    Raises:
        FileExistsError: The file exists. It is never replaced.
    """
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
