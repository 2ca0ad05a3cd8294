"""The verdicts that come with the package, for the first deals of each named set.

verdicts.json has a record for each set and rules. A record holds the command that solved it, and a
text with one letter for each deal's verdict. With limited passes, two more such texts give the
dollars of each deal's best line, and the bound on them. benchmarks/ship_verdicts.py writes the
file.
"""

import functools
import json
from pathlib import Path
from string import ascii_letters
from typing import SupportsIndex, Unpack

from klondike_env.checks import InputError, with_keywords
from klondike_env.deals import DEAL_SETS, check_deal, deal_set
from klondike_env.engine.cards import CARDS
from klondike_env.engine.scoring import dollars_for
from klondike_env.rules import RuleKeywords, Rules
from .solving import Verdict

FORMAT_VERSION = 2
VERDICTS_FILE = Path(__file__).with_name("verdicts.json")
LETTERS: dict[Verdict, str] = {"winnable": "w", "unwinnable": "u", "unknown": "?"}
DOLLAR_LETTERS = {dollars_for(n): f"0{ascii_letters}"[n] for n in range(CARDS + 1)}

_DEFAULT_RULES = Rules()
_VERDICTS = {letter: verdict for verdict, letter in LETTERS.items()}
_DOLLARS = {letter: dollars for dollars, letter in DOLLAR_LETTERS.items()}


@with_keywords(Rules)
def shipped_verdict(
    deal: SupportsIndex | str, rules: Rules | None = None, **keywords: Unpack[RuleKeywords]
) -> Verdict | None:
    """Look up the verdict on a deal, without solving it.

    Verdicts are shipped for the first 10,000 deals of each named set, for either draw with the
    other rules at their defaults. Those of `test` are also shipped for draw-1 with one pass, draw-3
    with three, and draw-3 with whole runs and no worrying back.

    Args:
        deal: A deal's number. A deck, given as text, is accepted but has no verdict.
        rules: The rules. The default is `Rules()`.
        **keywords: `draw`, `passes`, `worry_back` or `split_runs`, to replace single rules.

    Returns:
        `"winnable"`, `"unwinnable"` or `"unknown"`; or None if no verdict is shipped.

    Example:
        >>> shipped_verdict(deal_set("test")[0], draw=1)
        'winnable'
    """
    return _VERDICTS.get(_letter(deal, (rules or _DEFAULT_RULES).replace(**keywords), "verdicts"))


def shipped_dollars(deal: SupportsIndex | str, rules: Rules) -> tuple[int, int] | None:
    """Return a deal's `vegas_score` and `vegas_bound`, or None if they are not shipped."""
    if not (score := _letter(deal, rules, "vegas_score")):
        return None
    return _DOLLARS[score], _DOLLARS[_letter(deal, rules, "vegas_bound")]


def winnable_deals(name: str = "train", *, draw: int = 3) -> list[int]:
    """List the deals among a named set's first 10,000 that are known to be winnable.

    Args:
        name: `"train"`, `"validation"` or `"test"`.
        draw: 1 or 3. The other rules are at their defaults.

    Returns:
        The deals' numbers, which can be passed to an environment as `deals=`.

    Example:
        >>> len(winnable_deals("train", draw=1)) > 8000
        True
    """
    verdicts = zip(
        deal_set(name), _load().get((name, Rules(draw)), {}).get("verdicts", ""), strict=False
    )
    return [deal for deal, letter in verdicts if letter == LETTERS["winnable"]]


def _letter(deal: SupportsIndex | str, rules: Rules, field: str) -> str:
    """Return a deal's letter in one field of its record, or "" if it is not shipped."""
    if isinstance(deal, str):
        return ""
    number = check_deal(deal)
    for name, deals in DEAL_SETS.items():
        if number in deals:
            index = deals.index(number)
            return _load().get((name, rules), {}).get(field, "")[index : index + 1]
    return ""


@functools.cache
def _load() -> dict[tuple[str, Rules], dict[str, str]]:
    try:
        shipped = json.loads(VERDICTS_FILE.read_bytes())
        if shipped["format"] == FORMAT_VERSION:
            return {(run["set"], Rules(**run["rules"])): run for run in shipped["runs"]}
    except (ValueError, KeyError, TypeError):
        pass
    raise InputError(f"{VERDICTS_FILE} is damaged or from another version; reinstall klondike-env")
