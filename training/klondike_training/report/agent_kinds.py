"""What sort of thing an agent is, from its entry in an evaluation's `run.json`."""

from collections.abc import Mapping
from typing import Any

from klondike_agents.loading import split_options
from klondike_agents.registry import AGENTS, LEARNED

KINDS = {
    "chance": "picks its moves at random",
    "heuristic": "follows rules written for klondike-env, and has learned nothing",
    "shipped": "plays with weights that come with klondike-env",
    "trained": "plays with weights from your own training run or file",
    "your own": "was given as code or as a Python object",
}


def kind_of(settings: Mapping[str, Any]) -> str:
    """One of `KINDS`."""
    if not isinstance(spec := settings.get("spec"), str):
        return "your own"
    source = split_options(spec)[0]
    if source not in AGENTS:
        return "trained" if settings.get("weights") else "your own"
    if source == "random":
        return "chance"
    return "shipped" if source in LEARNED else "heuristic"
