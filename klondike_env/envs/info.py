"""The `info` of one game and of many, in the styles that the `info` keyword names."""

from typing import Any, TypeAlias

import numpy as np

from klondike_env.compiler.records import Bools, Int8s, Int64s
from klondike_env.engine.episode import END_REASONS, PLAYING, WON

Info: TypeAlias = dict[str, Any]

INFO_STYLES = ("sparse", "numeric")

# By ending. For a batch, NumPy looks these up in less time than it takes to set up a comparison.
_END_REASONS = np.array(END_REASONS, object)
_IS_WON = np.arange(len(END_REASONS)) == WON


def game_info(style: str, mask: Int8s, illegal: bool = False, ending: int = PLAYING) -> Info:
    if style == "numeric":
        return _numeric(mask, bool(illegal), int(ending))
    info: Info = {"action_mask": mask}
    if illegal:
        info["illegal"] = True
    if ending != PLAYING:
        info["is_success"], info["end_reason"] = ending == WON, END_REASONS[ending]
    return info


def vector_info(style: str, games: Bools, masks: Int8s, illegal: Bools, endings: Int64s) -> Info:
    """The `game_info` of some `games`, merged as Gymnasium would: `_key` marks those with `key`."""
    if style == "numeric":
        info = _numeric(masks, illegal.copy(), endings.copy())
        return info | {f"_{key}": games.copy() for key in info}
    info = {"action_mask": masks, "_action_mask": games.copy()}
    if _any(illegal):
        info["illegal"], info["_illegal"] = illegal.copy(), illegal.copy()
    if _any(ended := endings.astype(np.bool_)):  # `PLAYING` is 0
        info["is_success"], info["_is_success"] = _IS_WON.take(endings), ended
        info["end_reason"], info["_end_reason"] = _END_REASONS.take(endings), ended.copy()
    return info


def _numeric(mask: Int8s, illegal: bool | Bools, ending: int | Int64s) -> Info:
    return {
        "action_mask": mask,
        "illegal": illegal,
        "is_success": ending == WON,
        "end_code": ending,
    }


def _any(flags: Bools) -> bool:
    return True in flags.tobytes()  # several times faster than `flags.any()`
