"""The options that make one game of Klondike differ from another."""

from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any, Self, TypedDict, Unpack

from .checks import InputError, check_choice, check_integer, with_keywords
from .engine.state import UNLIMITED, State

MOST_PASSES = 1_000_000  # the observation's floats hold counts up to this exactly
RULE_NAMES = ("draw", "passes", "worry_back", "split_runs")


class RuleKeywords(TypedDict, total=False):
    """The keywords that each replace one field of a `Rules`. One that is left out has no effect."""

    draw: int
    passes: int | None
    worry_back: bool
    split_runs: bool


@dataclass(frozen=True)
class Rules:
    """The four options that set the rules of a game. An invalid value raises an InputError.

    Attributes:
        draw: How many cards a draw turns, 1 or 3.
        passes: How often one may go through the stock; None is unlimited.
        worry_back: Whether a foundation's top card may return to a column.
        split_runs: Whether the tail of a face-up run may move to another column.

    Example:
        >>> print(Rules(draw=1).replace(passes=3))
        draw=1 passes=3
    """

    draw: int = 3
    passes: int | None = None
    worry_back: bool = True
    split_runs: bool = True

    def __post_init__(self) -> None:
        check_choice("draw", self.draw, (1, 3))
        plain: dict[str, int] = {"draw": check_integer("draw", self.draw, 1, 3)}
        if self.passes is not None:
            plain["passes"] = check_integer("passes, unless None,", self.passes, 1, MOST_PASSES)
        for name in ("worry_back", "split_runs"):
            check_choice(name, getattr(self, name), (True, False))
            plain[name] = bool(getattr(self, name))
        for name, value in plain.items():  # NumPy's scalars would not survive JSON
            object.__setattr__(self, name, value)

    def __str__(self) -> str:
        """Return the draw and whatever differs from the defaults, as in `draw=1 passes=1`."""
        return " ".join(
            f"{name}={value}"
            for name, value in asdict(self).items()
            if name == "draw" or value != getattr(Rules, name)
        )

    def replace(self, **rules: Unpack[RuleKeywords]) -> Self:
        """Return a copy of these rules with some options changed."""
        return replace(self, **rules) if rules else self


with_keywords(Rules)(Rules.replace)


def check_same_rules(own: Rules, asked: Rules, claim: str) -> None:
    """Raise an InputError if the rules differ. It starts with `claim`, and names the option."""
    for name in RULE_NAMES:
        if (ours := getattr(own, name)) != (theirs := getattr(asked, name)):
            raise InputError(f"{claim} {name}={ours}, not {name}={theirs}")


def rules_in_words(rules: Rules) -> str:
    """Describe the rules for a reader, as in `draw-3, 3 passes`."""
    words = [f"draw-{rules.draw}"]
    if rules.passes:
        words.append(f"{rules.passes} pass{'es' * (rules.passes > 1)}")
    if not rules.worry_back:
        words.append("no worrying back")
    if not rules.split_runs:
        words.append("whole runs only")
    return ", ".join(words)


def write_rules(rules: Rules, out: State) -> None:
    """Write the rules into an engine state."""
    out.draw, out.passes = rules.draw, rules.passes or UNLIMITED
    out.worry_back, out.split_runs = rules.worry_back, rules.split_runs


def read_rules(state: State) -> Rules:
    """Return the rules that an engine state is played by."""
    # NumPy finds a record's fields much faster by key than as attributes.
    record: Any = state
    return _rules_of(record["draw"], record["passes"], record["worry_back"], record["split_runs"])


@lru_cache(maxsize=64)
def _rules_of(draw: int, passes: int, worry_back: bool, split_runs: bool) -> Rules:
    return Rules(draw, None if passes == UNLIMITED else passes, worry_back, split_runs)
