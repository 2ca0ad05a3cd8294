"""Keeping keys and passwords out of results, which record every agent's spec and get shared."""

import re

from klondike_agents.specs import split_options
from klondike_env.checks import InputError

_SECRET_NAME = re.compile(
    r"key|token|auth(orization)?"
    r"|\w*((api|access|secret|openai)_?key|(access|api|auth|bearer|hf)_?token|secret|password)",
    re.IGNORECASE,
)
_LOGIN_IN_ADDRESS = re.compile(r"://[^/]*@")
_QUERY_NAME = re.compile(r"[?&]([\w-]+)=")
_SHORTEST_SECRET = 8  # so that an option such as key=rank or api_key=EMPTY passes


def check_no_credentials(spec: str) -> None:
    """Refuse a spec with an option that seems to hold a secret. The error does not repeat it."""
    source, options = split_options(spec)
    for name, value in options.items():
        if isinstance(value, str) and _holds_secret(name, value):
            raise InputError(
                f"the option {name} of {source} seems to hold a key or a password, and results "
                "record every option; let the agent read it from an environment variable"
            )


def _holds_secret(name: str, value: str) -> bool:
    names = [name, *(each.replace("-", "_") for each in _QUERY_NAME.findall(value))]
    is_named_so = len(value) >= _SHORTEST_SECRET and any(map(_SECRET_NAME.fullmatch, names))
    return is_named_so or bool(_LOGIN_IN_ADDRESS.search(value))
