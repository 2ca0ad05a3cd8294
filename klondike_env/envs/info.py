"""The `info` of one game and of many, in the styles that the `info` keyword names."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiler.records import Bools, Bytes, Int8s, Int64s
from ..engine.episode import END_REASONS, PLAYING, WON

Info: TypeAlias = dict[str, Any]

INFO_STYLES = ("sparse", "numeric")

# By ending. For a batch, NumPy looks these up in less time than it takes to set up a comparison.
_END_REASONS = np.array(END_REASONS, object)
_IS_WON = np.arange(len(END_REASONS)) == WON


def game_info(style: str, mask: Int8s, illegal: bool = False, ending: int = PLAYING) -> Info:
    """`is_success` is always there, since a wrapper may truncate the game at any step."""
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
    """The `game_info` of some `games`, merged as Gymnasium would: `_key` marks those with `key`."""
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
    has_deal: Bools  # which a deck or a position has not

    def of_game(self, index: int) -> Info:
        deal = {"deal": self.deals[index]} if self.has_deal[index] else {}
        return {"privileged": self.cards[index], **deal}

    def of_vector(self, games: Bools) -> Info:
        """As in `vector_info`."""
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
