"""The `info` dicts of one game and of many, in both styles of the `info` keyword."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiler.records import Bools, Bytes, Int8s, Int64s
from ..engine.episode import END_REASONS, PLAYING, WON

Info: TypeAlias = dict[str, Any]

INFO_STYLES = ("sparse", "numeric")

# Both tables are indexed by ending. For a batch, looking a value up takes NumPy less time than
# setting up a comparison.
_END_REASONS = np.array(END_REASONS, object)
_IS_WON = np.arange(len(END_REASONS)) == WON


def game_info(style: str, mask: Int8s, illegal: bool = False, ending: int = PLAYING) -> Info:
    """Return the `info` of one game.

    It always has `is_success`, since a wrapper may truncate the game at any step.
    """
    won, code = bool(ending == WON), int(ending)
    if style == "numeric":
        return {"action_mask": mask, "illegal": bool(illegal), "is_success": won, "end_code": code}
    info: Info = {"action_mask": mask, "is_success": won}
    if illegal:
        info["illegal"] = True
    if ending != PLAYING:
        info["end_reason"] = END_REASONS[ending]
    return info


def vector_info(style: str, games: Bools, masks: Int8s, illegal: Bools, endings: Int64s) -> Info:
    """Return the `info` of the chosen `games`, merged as Gymnasium's vector environments do.

    Beside each `key` there is a `_key`, whose bools mark the games that have that key.
    """
    info = {"action_mask": masks, "is_success": _IS_WON.take(endings)}
    if style == "numeric":
        info |= {"illegal": illegal.copy(), "end_code": endings.copy()}
        return info | {f"_{key}": games.copy() for key in info}
    info["_action_mask"], info["_is_success"] = games.copy(), games.copy()
    if _any(illegal):
        info["illegal"], info["_illegal"] = illegal.copy(), illegal.copy()
    if _any(ended := endings.astype(np.bool_)):  # `PLAYING` is 0
        info["end_reason"], info["_end_reason"] = _END_REASONS.take(endings), ended
    return info


class Secrets(NamedTuple):
    """What `privileged=True` adds to the `info` of some games."""

    cards: Bytes  # their `"thoughtful"` observations
    deals: NDArray[np.uint64]
    has_deal: Bools  # False for a game that started from a deck or a position

    def of_game(self, index: int) -> Info:
        """Return the entries for the `info` of one game."""
        deal = {"deal": self.deals[index]} if self.has_deal[index] else {}
        return {"privileged": self.cards[index], **deal}

    def of_vector(self, games: Bools) -> Info:
        """Return the entries for a vector environment's `info`, laid out as by `vector_info`."""
        has_deal = self.has_deal & games
        deals = self.deals * has_deal if False in has_deal.tobytes() else self.deals
        return {
            "privileged": self.cards,
            "_privileged": games.copy(),
            "deal": deals,
            "_deal": has_deal,
        }


def _any(flags: Bools) -> bool:
    return True in flags.tobytes()  # several times faster than `flags.any()`
