"""Run folders as earlier releases stored them, put in today's terms on reading."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..train.settings import SETTINGS

_SETTING_NAMES = {"rounds": "layers", "lesson_share": "distillation_share"}
_OF_THE_SEARCH_TRAINER = ("temperature", "td_lambda")  # which meant something else there

UNSTATED_VERDICT_RULES = {"passes": None, "split_runs": True}  # the only ones that could be solved


def upgrade_run(info: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A `run.json`. What is damaged in it stays so, for its reader to name."""
    with suppress(AttributeError, KeyError, TypeError):
        settings = info.get("settings", {})
        is_ours = info["command"] == "train" and info["method"] in SETTINGS
        is_0_1 = "rounds" in settings if is_ours else "agents" in info and "repeats" not in info
        if "agents" in info or is_0_1:  # 0.1.0 did not offer to concede once the stock was spent
            info.setdefault("mask_version", 1 if is_0_1 and info["rules"]["passes"] else 2)
        if "agents" in info:
            game = {"repeats": "mask", "illegal": "raise", "max_episode_steps": 1000}
            return {"observation": "features", **game, **info}
        if is_ours and (is_0_1 or "network_version" in settings):
            info.setdefault("checkpointed", (folder / "progress.csv").exists())
            info |= {"settings": _settings(info["method"], settings), "former_settings": settings}
    return info


def uncounted_answers(info: Mapping[str, Any]) -> dict[str, Any]:
    """What stands in a row from before answers were counted."""
    illegal = 0 if info["illegal"] == "raise" else None
    return {"answers": None, "illegal_answers": illegal, "illegal_texts": []}


def _settings(method: str, stored: dict[str, Any]) -> dict[str, Any]:
    stored = {_SETTING_NAMES.get(name, name): value for name, value in stored.items()}
    for name in _OF_THE_SEARCH_TRAINER if "expansions" in stored else ():
        stored.pop(name, None)
    defaults = asdict(SETTINGS[method]())
    return {name: stored.get(name, value) for name, value in defaults.items() if name != "steps"}


def without_former(given: Mapping[str, Any], info: Mapping[str, Any]) -> dict[str, Any]:
    """The command that began a run resumes it, though it names settings that have gone since."""
    former = info.get("former_settings", {}).items()
    return {name: value for name, value in given.items() if (name, value) not in former}
