"""A game in a file: its position, under comments that say how it came about.

    # Saved game, version 1
    # Deal: 7
    # Moves: AH-up draw
    Rules: draw=3
    ...

Whatever reads a position reads such a file. The comments bring back the score and the undo.
"""

import re

from klondike_env.deal_files.reading import text_of
from klondike_env.game import Game
from klondike_training.play.typed_positions import read_position
from klondike_training.runs.folder import StrPath
from klondike_training.runs.specs import Deal, as_deal, start_game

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


def read_saved(path: StrPath) -> tuple[Game, Deal | None]:
    """The game with its moves played, and its deal; or a bare position."""
    with text_of(path) as text:
        history = _HISTORY.search("\n".join(" ".join(line.split()) for line in text.splitlines()))
        if history and int(history[1]) > _VERSION:
            raise ValueError("a newer release saved it; upgrade klondike-env")
        position = read_position(text)
        if position.has_unknown_cards:
            raise ValueError("some of its cards are unknown, so go on with klondike hint --follow")
        if not history:
            return position, None
        try:
            return _played_to(position, history[2] or "", history[3] or "")
        except ValueError as error:
            raise ValueError(
                f"its deal and moves do not lead to its position ({error}); "
                "delete the lines that start with # to play on from the position"
            ) from None


def _played_to(position: Game, deal_text: str, moves: str) -> tuple[Game, Deal]:
    deal = as_deal(int(deal_text) if deal_text.strip().isdecimal() else deal_text)
    game = start_game(deal, rules=position.rules)
    for move in moves.split():
        game.play(move)
    if game != position:
        raise ValueError("the cards lie elsewhere")
    return game, deal
