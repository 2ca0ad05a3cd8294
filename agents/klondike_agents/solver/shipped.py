"""The verdicts that come with the package, for the start of each named set of deals.

verdicts.json has a record for each set and draw, with the command that solved it and one letter
for each deal. benchmarks/ship_verdicts.py writes it.
"""

import functools
import json
from pathlib import Path
from typing import SupportsIndex, Unpack

from klondike_env.checks import with_keywords
from klondike_env.deals import DEAL_SETS, check_deal, deal_set
from klondike_env.rules import RuleKeywords, Rules
from .solving import Verdict

FORMAT_VERSION = 1
VERDICTS_FILE = Path(__file__).with_name("verdicts.json")
LETTERS: dict[Verdict, str] = {"winnable": "w", "unwinnable": "u", "unknown": "?"}

_DEFAULT_RULES = Rules()
_VERDICTS = {letter: verdict for verdict, letter in LETTERS.items()}


@with_keywords(Rules)
def shipped_verdict(
    deal: SupportsIndex | str, rules: Rules | None = None, **keywords: Unpack[RuleKeywords]
) -> Verdict | None:
    """The verdict on a deal, without solving it. None unless it is shipped for these rules.

    Verdicts are shipped for the first 10,000 deals of each named set, for either draw with the
    other rules at their defaults. A deck, as text, has none.
    """
    rules = (rules or _DEFAULT_RULES).replace(**keywords)
    if isinstance(deal, str):
        return None
    number = check_deal(deal)
    for name, deals in DEAL_SETS.items():
        if number in deals:
            index = deals.index(number)
            return _VERDICTS.get(_letters(name, rules)[index : index + 1])
    return None


def winnable_deals(name: str = "train", *, draw: int = 3) -> list[int]:
    """The deals known to be winnable among a set's first 10,000: a pool for `deals=`."""
    verdicts = zip(deal_set(name), _letters(name, Rules(draw)), strict=False)
    return [deal for deal, letter in verdicts if letter == LETTERS["winnable"]]


def _letters(name: str, rules: Rules) -> str:
    return _load().get((name, rules), "")


@functools.cache
def _load() -> dict[tuple[str, Rules], str]:
    try:
        shipped = json.loads(VERDICTS_FILE.read_bytes())
        if shipped["format"] == FORMAT_VERSION:
            return {(run["set"], Rules(**run["rules"])): run["verdicts"] for run in shipped["runs"]}
    except (ValueError, KeyError, TypeError):
        pass
    raise ValueError(f"{VERDICTS_FILE} is damaged or from another version; reinstall klondike-env")
