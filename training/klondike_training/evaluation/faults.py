"""An agent's failure in one line, which points to the user's own code."""

import sys
import traceback
from pathlib import Path
from types import FrameType

from klondike_agents.answers import IllegalActionError
from klondike_agents.user_code import is_our_module

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_CALLS = "the calls are act(observation, mask) and reset(seed), or start(seeds) and its policy"


class AgentError(ValueError):
    """An agent raised, returned something other than a legal action, or did not answer."""


def fault_in_words(error: BaseException) -> str:
    """It names the last line that the user wrote, or failing that a library's, or else ours."""
    if isinstance(error, IllegalActionError):
        return str(error)
    reason = f"raised {type(error).__name__}: {error}".removesuffix(": ")
    lines = list(traceback.walk_tb(error.__traceback__))
    theirs = [line for line in lines if not is_our_module(_module(line[0]))]
    written = [line for line in theirs if not _is_in_library(line[0])]
    if isinstance(error, TypeError) and not theirs:  # the call never got into their code
        return f"{reason}; {_CALLS}"
    frame, number = (written or theirs or lines)[-1]
    return f"{reason} ({Path(frame.f_code.co_filename).name}, line {number})"


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _is_in_library(frame: FrameType) -> bool:
    is_installed = _LIBRARY_FOLDERS & set(Path(frame.f_globals.get("__file__") or "").parts)
    return bool(is_installed) or _module(frame).partition(".")[0] in sys.stdlib_module_names
