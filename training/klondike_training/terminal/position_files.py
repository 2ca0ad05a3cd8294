"""Positions as people type them from real cards, and saved games.

If no stock is given, it is taken to hold all the cards that are left, in an unknown order.

A saved game is a position, under comments that say how it came about:

    # Saved game, version 1
    # Deal: 7
    # Moves: AH-up draw
    Rules: draw=3
    ...

Whatever reads a position reads such a file. The comments bring back the score and the undo.
"""

import re
from dataclasses import replace
from typing import Any

from klondike_env import CARDS, Game, Piles
from klondike_env.checks import InputError
from klondike_env.deal_files.reading import text_of
from klondike_env.engine.cards import NO_CARD
from klondike_env.engine.state import DEALT_TO_STOCK
from klondike_env.text.positions import has_line, is_pass_in_doubt, parse_position
from ..runs.deal_lists import Deal, as_deal, start_game
from ..runs.folder import StrPath


def read_position(text: str, **rules: Any) -> Game:
    piles, written_rules = parse_position(text)
    if not any(piles.columns) and not piles.foundation_cards:
        raise InputError("the position has no columns; write each as in '3: 2 8D 7C'")
    game = Game(_with_stock(piles), written_rules, **rules)
    if is_pass_in_doubt(game.piles, game.rules) and not has_line(text, "recycles"):
        raise InputError(
            "the stock has been seen, so say which pass this is: add the line 'Recycles: N', with "
            "the times that the waste has been turned over (0 on the first pass)"
        )
    return game


def _with_stock(piles: Piles) -> Piles:
    left = CARDS - len(piles.seen_cards) - len(piles.unseen_cards)
    if piles.stock or left <= 0:
        return piles
    if left > (room := max(DEALT_TO_STOCK - len(piles.waste), 0)):
        raise InputError(
            f"{left} cards are not in the position, but the stock has room for {room}: "
            "check the number of face-down cards at the start of each column"
        )
    return replace(piles, stock=(NO_CARD,) * left, never_drawn=left)


_VERSION = 1
_HISTORY = re.compile(r"# Saved game, version (\d+)\s*(?:# Deal:(.*)\s*# Moves:(.*))?")


def saved_text(game: Game, deal: Deal | None) -> str:
    """Without a deal, there is only the position."""
    lines = [
        f"# Saved game, version {_VERSION}",
        f"# Deal: {deal}",
        " ".join(["# Moves:", *game.moves]),
    ]
    return "\n".join([*(() if deal is None else lines), game.to_text(), ""])


def read_saved(path: StrPath, **rules: Any) -> tuple[Game, Deal | None]:
    """The game with its moves played, and its deal; or a position, under `rules` if it has none."""
    with text_of(path) as text:
        history = _HISTORY.search("\n".join(" ".join(line.split()) for line in text.splitlines()))
        if history and int(history[1]) > _VERSION:
            raise InputError("a newer release saved it; upgrade klondike-env")
        rules = {} if has_line(text, "rules") else rules
        position = Game(*parse_position(text)) if history else read_position(text, **rules)
        if position.has_unknown_cards:
            raise InputError("some of its cards are unknown, so go on with klondike hint --follow")
        if not history:
            return position, None
        try:
            return _played_to(position, history[2] or "", history[3] or "")
        except ValueError as error:
            raise InputError(
                f"its deal and moves do not lead to its position ({error}); "
                "delete the lines that start with # to play on from the position"
            ) from None


def _played_to(position: Game, deal_text: str, moves: str) -> tuple[Game, Deal]:
    deal = as_deal(int(deal_text) if deal_text.strip().isdecimal() else deal_text)
    game = start_game(deal, moves, rules=position.rules)
    if game != position:
        raise InputError("the cards lie elsewhere")
    return game, deal
