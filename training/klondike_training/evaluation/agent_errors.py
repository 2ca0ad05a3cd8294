"""What to say when an agent fails."""

import re
import traceback
from pathlib import Path

from klondike_agents.answers import IllegalActionError
from klondike_agents.user_code import CrashError
from klondike_env.checks import InputError

_LIBRARY = re.compile(r"[/\\]([Ll]ib|klondike_(env|agents|training))[/\\]")  # in a path


class AgentError(InputError):
    """An agent returned something other than a legal action, or did not answer in time."""


def failure_at(place: str, error: BaseException) -> AgentError | CrashError:
    """The error to raise from `error`, which came out of an agent's code.

    Args:
        place: The agent, and what it was playing.
        error: A bad answer gets a message of one line. Any other exception is a crash, whose
            message names the user's own line, and whose traceback the command shows.
    """
    if isinstance(error, IllegalActionError):
        return AgentError(f"{place}: {error}")
    frames = traceback.extract_tb(error.__traceback__)
    last = next((each for each in frames[::-1] if not _LIBRARY.search(each.filename)), frames[-1])
    reason = f"raised {type(error).__name__}: {error}".removesuffix(": ")
    return CrashError(f"{place}: {reason} ({Path(last.filename).name}, line {last.lineno})")
