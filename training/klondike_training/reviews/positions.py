"""A table of moves that a notebook shows with the position before each."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any, Self

import pandas as pd

from klondike_env.notation import CARD_TEXTS
from ..pages.files import data_url, render
from .games import Judged, Reviewed, line_in_words

_MOST_PICTURES = 50
_SCALE = 0.6


class MovesWithPositions(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame of moves. Any table that is made from it is a plain DataFrame."""

    _metadata = ["_moves", "_titles"]  # noqa: RUF012 (pandas keeps the attributes that this names)

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        moves: Sequence[tuple[Reviewed, Judged]],
        titles: Mapping[str, str],
    ) -> Self:
        """Return `frame`, whose rows are `moves`. `titles` has the agents' marked labels."""
        table = cls(frame)
        table._moves, table._titles = moves, titles
        return table

    def _repr_html_(self) -> str:
        shown = [self._describe(game, judged) for game, judged in self._moves[:_MOST_PICTURES]]
        return render("reviews", "positions.html", moves=shown, more=len(self._moves) - len(shown))

    def _describe(self, game: Reviewed, judged: Judged) -> dict[str, Any]:
        position = game.played.before(judged.move_index)
        card = judged.move.partition("-")[0] if "-" in judged.move else None
        picture = BytesIO()
        position.picture(highlight=card, scale=_SCALE).quantize().save(picture, "PNG")
        piles = position.piles
        seen = piles.stock[: len(piles.stock) - piles.never_drawn]
        unseen = [f"{piles.never_drawn} unseen"] if piles.never_drawn else []
        return {
            "title": self._titles[game.played.agent],
            "deal": game.played.deal if isinstance(game.played.deal, int) else None,
            "judged": judged,
            "cost": game.move_amount(judged.cost),
            "best": line_in_words(judged.best),
            "picture": data_url(picture.getvalue(), "image/png"),
            "waste": [CARD_TEXTS[card] for card in piles.waste],
            "stock": [*(CARD_TEXTS[card] for card in seen), *unseen],
        }
