"""The list of deals that a run plays.

Users name the deals with a SPEC: a named set (`test`), its first deals (`test:10000`), a range
without its end (`5000:6000`), a list (`3,7,12`) or a file.
"""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

from klondike_env import CARDS, Game
from klondike_env.checks import InputError, at_most, quoted
from klondike_env.deal_files import read_deals
from klondike_env.deals import DEAL_SETS, MOST_DEALS, check_deal, check_deck, parse_range
from klondike_env.notation import CARD_TEXTS

# A deal's number, or an explicit deck as its 52 cards in text. Rows hold either as it is.
Deal: TypeAlias = int | str
DealsLike: TypeAlias = str | os.PathLike[str] | Iterable[Any]

_TOO_MANY = f"is more than the {MOST_DEALS:,} deals of one run"
_LIST = re.compile(r"-?\d+(\s*,\s*-?\d+)*,?")
_THOUSANDS = re.compile(r"(?=.*,0)[1-9]\d{0,2}(,\d{3})+")


@dataclass(frozen=True)
class Deals:
    """A list of distinct deals, with the SPEC or the description that names them in results."""

    spec: str
    items: Sequence[Deal]

    def __post_init__(self) -> None:
        if not self.items:
            raise InputError(f"there are no deals in {self.spec}")
        if self.items[MOST_DEALS:]:
            raise InputError(f"{self.spec} {_TOO_MANY}")
        if not isinstance(self.items, range):
            ((deal, times),) = Counter(self.items).most_common(1)
            if times > 1:
                raise InputError(f"deal {deal} is listed {times} times; each is played once")

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Deal]:
        return iter(self.items)

    def settings(self) -> dict[str, Any]:
        """Returns the fields of `run.json`. The digest shows if a file of deals was edited."""
        return {"deals": self.spec, "deal_count": len(self), "deal_digest": digest_deals(self)}


def digest_deals(deals: Iterable[Deal]) -> str:
    digest = hashlib.sha256()
    for deal in deals:
        digest.update(f"{deal}\n".encode())
    return digest.hexdigest()[:16]


def parse_deals(spec: DealsLike | Deals) -> Deals:
    """Returns the deals of a SPEC, or of a sequence of deal numbers and decks."""
    if isinstance(spec, Deals):
        return spec
    if isinstance(spec, os.PathLike):
        return _from_file(os.fspath(spec))
    if isinstance(spec, str):
        return _from_text(spec.strip())
    if isinstance(spec, range) and spec.step == 1:
        return _from_text(f"{spec.start}:{spec.stop}")
    if hasattr(spec, "columns"):
        raise InputError("deals must be one column of a table, as in games['deal']")
    if not isinstance(spec, Iterable) or isinstance(spec, bytes):
        raise InputError(f"deals must be a SPEC such as 'test:1000' or a list, not {quoted(spec)}")
    items = [as_deal(deal) for deal in at_most(MOST_DEALS, spec, f"{quoted(spec)} {_TOO_MANY}")]
    if len(items) == CARDS and set(items) == set(range(CARDS)) and items != sorted(items):
        raise InputError("these could be one deck or 52 deals: pass [deck], or sorted(deals)")
    is_short = 0 < len(items) <= 20 and not any(isinstance(deal, str) for deal in items)
    return Deals(",".join(map(str, items)) if is_short else f"a list of {len(items):,}", items)


def parse_numbers(spec: DealsLike) -> Sequence[int]:
    """Returns the deal numbers of a pool to train on, which cannot hold decks."""
    deals = parse_deals(spec)
    if not isinstance(deals.items, range) and any(isinstance(deal, str) for deal in deals):
        raise InputError(f"a pool holds deal numbers, and {deals.spec} has decks")
    return cast(Sequence[int], deals.items)


def spec_of_numbers(spec: DealsLike) -> str:
    """Returns a SPEC, as text, from which `parse_numbers` gets the same deals again."""
    numbers = parse_numbers(spec)
    if isinstance(spec, str | os.PathLike):
        return os.fspath(spec)
    return parse_deals(numbers).spec if isinstance(numbers, range) else ",".join(map(str, numbers))


def only_deal(spec: str) -> Deal:
    """Returns the deal of a SPEC that must name exactly one."""
    deals = parse_deals(spec)
    if len(deals) > 1:
        raise InputError(
            f"{quoted(spec)} names {len(deals):,} deals; one is needed, as in --deal 7"
        )
    return deals.items[0]


def as_deal(deal: Any) -> Deal:
    """Returns a checked deal, from a number or from a deck's cards."""
    if isinstance(deal, Iterable):
        return " ".join(CARD_TEXTS[card] for card in check_deck(deal))
    return check_deal(deal)


def start_game(deal: Deal, moves: str = "", **rules: Any) -> Game:
    """Returns the game of a deal after `moves`, which are table moves separated by spaces."""
    game = Game.from_deck(deal, **rules) if isinstance(deal, str) else Game.deal(deal, **rules)
    for move in moves.split():
        game.play(move)
    return game


def _from_text(spec: str) -> Deals:
    if deals := parse_range(spec):
        return Deals(spec, deals)
    if _THOUSANDS.fullmatch(spec):
        raise InputError(
            f"{quoted(spec)} could be one number or a list; write a number without commas, "
            "and no zeros in front"
        )
    if _LIST.fullmatch(spec):
        return Deals(spec, [check_deal(int(number)) for number in spec.rstrip(",").split(",")])
    if os.path.exists(spec):  # noqa: PTH110 (it does not raise on odd text)
        return _from_file(spec)
    raise InputError(
        f"{quoted(spec)} names no deals; expected {', '.join(DEAL_SETS)}, the start of one as "
        "in test:1000, a range 5000:6000, a list 3,7,12, or a file that exists"
    )


def _from_file(path: str) -> Deals:
    return Deals(path, [as_deal(deal) for deal in read_deals(path)])
