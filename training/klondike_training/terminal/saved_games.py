"""The files of `klondike play`: saved games, and positions to play on from.

A saved game is a position, under comments that say how it came about:

    # Saved game, version 1
    # Deal: 7
    # Moves: AH-up draw
    Rules: draw=3
    ...

Anything that reads a position can read such a file. `read_saved` also replays the moves in the
comments, which restores the score and lets the player undo them.
"""

import re
from typing import Any

from klondike_env import CARDS, Game
from klondike_env.checks import InputError
from klondike_env.deal_files.reading import text_of
from klondike_env.engine.cards import NO_CARD
from klondike_env.text.positions import has_line, is_pass_in_doubt, parse_position
from ..runs.deal_lists import Deal, as_deal, start_game
from ..runs.folder import StrPath
from .real_table import PASS_IN_DOUBT

_VERSION = 1
_HISTORY = re.compile(r"# Saved game, version (\d+)\s*(?:# Deal:(.*)\s*# Moves:(.*))?")


def saved_text(game: Game, deal: Deal | None) -> str:
    """Returns the contents of a saved game's file. Without a deal, that is only the position."""
    lines = [
        f"# Saved game, version {_VERSION}",
        f"# Deal: {deal}",
        " ".join(["# Moves:", *game.moves]),
    ]
    return "\n".join([*(() if deal is None else lines), game.to_text(), ""])


def read_saved(path: StrPath, **rules: Any) -> tuple[Game, Deal | None]:
    """Returns the game in a file, and its deal.

    A file that holds only a position has no deal. `rules` apply to a file that names none.
    """
    with text_of(path) as text:
        history = _HISTORY.search("\n".join(" ".join(line.split()) for line in text.splitlines()))
        if history and int(history[1]) > _VERSION:
            raise InputError("a newer release saved it; upgrade klondike-env")
        piles, written_rules = parse_position(text)
        named = [card for card in piles.seen_cards + piles.unseen_cards if card != NO_CARD]
        if any(piles.columns) and len(named) < CARDS:
            raise InputError(
                f"it names only {len(named)} of the {CARDS} cards; "
                "for a game with unknown cards, use klondike hint --follow"
            )
        position = Game(piles, written_rules, **({} if has_line(text, "rules") else rules))
        if not history:
            if is_pass_in_doubt(piles, position.rules) and not has_line(text, "recycles"):
                raise InputError(PASS_IN_DOUBT)
            return position, None
        try:
            return _played_to(position, history[2] or "", history[3] or "")
        except InputError as error:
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
