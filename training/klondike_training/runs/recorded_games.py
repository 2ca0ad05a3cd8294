"""The game that one row of results records."""

from collections.abc import Mapping
from typing import Any

from klondike_env import Game, Rules
from klondike_env.checks import InputError
from klondike_env.rules import RULE_NAMES
from .deal_lists import Deal, as_deal, start_game

_NEEDED_FIELDS = ("deal", "draw", "moves")


def game_of_row(row: Mapping[str, Any]) -> tuple[str, Game, Deal]:
    """Return a row's label, its game with all the moves played, and its deal."""
    if missing := [name for name in _NEEDED_FIELDS if name not in row]:
        raise InputError(f"the row has no {missing[0]!r}; take it from results.row(agent, deal)")
    rules = Rules(**{name: row[name] for name in RULE_NAMES if name in row})
    label, deal = str(row.get("agent", "game")), as_deal(row["deal"])
    try:
        return label, start_game(deal, row["moves"], rules=rules), deal
    except InputError as error:
        raise InputError(f"the moves of {label} do not fit deal {deal}: {error}") from None
