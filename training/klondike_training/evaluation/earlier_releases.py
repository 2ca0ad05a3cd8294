"""Resuming an evaluation that an earlier release began."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from klondike_agents.loading import in_earlier_releases
from klondike_training.evaluation.agent_specs import AgentSpec, resolve_agents
from klondike_training.evaluation.conditions import Conditions
from klondike_training.runs.folder import RUN_FILE, StrPath, read_run


def as_begun(specs: list[AgentSpec], folder: StrPath) -> list[AgentSpec]:
    """With the shipped players of the release that began the run, so that no row blends two."""
    stored = _agents_in(folder)
    return [_as_begun(spec, stored.get(spec.label, {}).get("spec")) for spec in specs]


def began_without(label: str, folder: StrPath) -> bool:
    """Whether `folder` holds an evaluation of other agents only."""
    stored = _agents_in(folder)
    return bool(stored) and label not in stored


def upgraded(settings: dict[str, Any], stored: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1.0 played under the defaults. Its agents' files are taken to be the same."""
    for label, entry in _stored_agents(stored).items():
        stored["agents"][label] = settings["agents"].get(label, {}) | entry
    return {"observation": "features", **asdict(Conditions()), **stored}


def _as_begun(spec: AgentSpec, stored_text: str | None) -> AgentSpec:
    if spec.text and stored_text in in_earlier_releases(spec.text):
        (spec,) = resolve_agents({spec.label: stored_text}, spec.rules, planning=False)
    return spec


def _agents_in(folder: StrPath) -> dict[str, dict[str, Any]]:
    has_begun = Path(folder, RUN_FILE).is_file()
    return _stored_agents(read_run(folder, "evaluate")) if has_begun else {}


def _stored_agents(info: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By label. Those of release 0.1.0, which stored no observation, get that release named."""
    agents = info["agents"] if isinstance(info.get("agents"), dict) else {}
    entries = {label: entry for label, entry in agents.items() if isinstance(entry, dict)}
    for label, entry in entries.items():
        if "observation" not in entry and (texts := in_earlier_releases(str(entry.get("spec")))):
            entries[label] = entry | {"spec": texts[0]}
    return entries
