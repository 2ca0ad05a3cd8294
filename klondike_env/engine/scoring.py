"""What a legal move earns, asked before it is played. Scores follow classic Windows, untimed."""

from klondike_env.engine.actions import DRAW, UP, Action, card_of, target_of
from klondike_env.engine.cards import has
from klondike_env.engine.jit import kernel
from klondike_env.engine.rules import is_stock_empty
from klondike_env.engine.table import Table, covering_cards, is_in_talon

VEGAS_STAKE = 52
VEGAS_PER_CARD = 5


@kernel
def turns_card(table: Table, action: Action) -> bool:
    return action != DRAW and has(covering_cards(table), card_of(action))


@kernel
def plays_from_talon(table: Table, action: Action) -> bool:
    return action != DRAW and is_in_talon(table, card_of(action))


@kernel
def worries_back(table: Table, action: Action) -> bool:
    return action != DRAW and has(table.foundations, card_of(action))


@kernel
def standard_points(table: Table, action: Action) -> int:
    if action == DRAW:
        return _recycle_points(table) if is_stock_empty(table) else 0
    points = 5 if turns_card(table, action) else 0
    if target_of(action) == UP:
        return points + 10
    if plays_from_talon(table, action):
        return 5
    return -15 if worries_back(table, action) else points


@kernel
def _recycle_points(table: Table) -> int:
    if table.draw == 1:
        return -100
    return -20 if table.recycles >= 2 else 0


@kernel
def vegas_points(table: Table, action: Action) -> int:
    if worries_back(table, action):
        return -VEGAS_PER_CARD
    return VEGAS_PER_CARD if action != DRAW and target_of(action) == UP else 0
