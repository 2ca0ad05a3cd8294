"""Converts the `run.json` and the rows that earlier releases stored, as they are read."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

UNSTATED_VERDICT_RULES = {"passes": None, "split_runs": True}  # the only ones that could be solved

_RENAMED_SETTINGS = {"rounds": "layers", "lesson_share": "distillation_share"}
# Releases 0.1.0 and 0.2.0 had a trainer that searched, in which these meant something else.
_SEARCH_TRAINER_SETTINGS = ("temperature", "td_lambda")

# Every setting of each trainer, with the value that it takes in a run which did not record it.
# These values describe old runs, so they must not follow a change of the trainers' defaults.
_SHARED_SETTINGS = {
    "draw": 3,
    "passes": None,
    "worry_back": True,
    "split_runs": True,
    "pass_mix": None,
    "seed": 0,
    "deals": None,
    "validation_deals": 1000,
    "validations": None,
    "start_from": None,
    "network": None,
    "layers": None,
    "width": None,
    "teacher": None,
    "games": 256,
    "batch_size": 512,
    "shards": 4,
    "overlap": False,
    "compile": False,
}
UNSTATED_SETTINGS: dict[str, dict[str, Any]] = {
    "ppo": {
        **_SHARED_SETTINGS,
        "reward": "progress",
        "algorithm": "sb3",
        "table": False,
        "patience": 60,
        "learning_rate": 0.004,
        "distillation_share": 0.8,
        "rollout_steps": 32,
        "epochs": 2,
        "gamma": 1.0,
        "gae_lambda": 0.9,
        "clip_range": 0.2,
        "value_weight": 0.5,
        "entropy_weight": 0.003,
    },
    "value": {
        **_SHARED_SETTINGS,
        "reward": None,
        "learning_rate": 0.01,
        "distillation_share": 1.0,
        "rollout_steps": 16,
        "temperature": None,
        "td_lambda": 0.7,
        "decay_share": 0.8,
        "weight_decay": 0.01,
    },
}


def upgrade_run(info: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Return the contents of a `run.json` in today's terms.

    Damaged fields are left as they are, so that the code which needs them can name the damage.
    """
    with suppress(AttributeError, KeyError, TypeError):
        settings = info.get("settings", {})
        is_our_trainer = info["command"] == "train" and info["method"] in UNSTATED_SETTINGS
        is_evaluation = "agents" in info
        is_0_1 = "rounds" in settings if is_our_trainer else is_evaluation and "repeats" not in info
        if is_evaluation or is_0_1:  # 0.1.0 did not offer to concede once the stock was spent
            info.setdefault("mask_version", 1 if is_0_1 and info["rules"]["passes"] else 2)
        if is_evaluation:
            game = {"repeats": "mask", "illegal": "raise", "max_episode_steps": 1000}
            return {"observation": "features", **game, **info}
        if is_our_trainer and (is_0_1 or "network_version" in settings):
            info.setdefault("checkpointed", (folder / "progress.csv").exists())
            info |= {"settings": _settings(info["method"], settings), "former_settings": settings}
        elif is_our_trainer:
            settings.setdefault("pass_mix", None)
    return info


def uncounted_answers(info: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields for a game's row that was stored before agents' answers were counted."""
    illegal = 0 if info["illegal"] == "raise" else None
    return {"answers": None, "illegal_answers": illegal, "illegal_texts": []}


def without_former(given: Mapping[str, Any], info: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings of a resuming command, less those that repeat an old run's own.

    The command that began a run can then resume it, even if it names settings that no longer exist.
    """
    former = info.get("former_settings", {}).items()
    return {name: value for name, value in given.items() if (name, value) not in former}


def _settings(method: str, stored: dict[str, Any]) -> dict[str, Any]:
    stored = {_RENAMED_SETTINGS.get(name, name): value for name, value in stored.items()}
    for name in _SEARCH_TRAINER_SETTINGS if "expansions" in stored else ():
        stored.pop(name, None)
    return {name: stored.get(name, value) for name, value in UNSTATED_SETTINGS[method].items()}
