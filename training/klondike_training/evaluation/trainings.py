"""What is on record about how an agent was trained, as an evaluation stores it in `run.json`.

Tables take their marks from these records, so they still show them after `load_results`, when the
training run may be gone.
"""

import json
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from klondike_agents.network.weights import read_tensors
from klondike_agents.specs import paths_of, split_options, training_of, weights_file
from klondike_env.checks import InputError
from ..runs.curve_file import read_curve
from ..runs.deal_lists import Deal, parse_numbers
from ..runs.groups import recipe_of
from ..runs.migrations import upgrade_run
from ..runs.pools import training_pool


class Pool(NamedTuple):
    """The deals that a training was told to train on."""

    spec: str
    deals: Sequence[int] | None  # None if `spec` names a file that has changed or is gone

    def count_among(self, deals: Sequence[Deal]) -> int:
        """Return how many of `deals` are in the pool."""
        return len(_shared(self.deals or (), deals))


def training_entry(spec: str, deals: Sequence[Deal]) -> dict[str, Any]:
    """Return the fields about training for the `run.json` entry of an agent that plays `deals`.

    `training` describes the run folder that holds the agent's weights. `trained_on` counts those of
    `deals` that the agent trained on, and `unknown_pool` names a file of training deals that can no
    longer be read as it was. A field that does not apply is left out.
    """
    pools = pools_of(spec)
    known = set[Deal]().union(*(_shared(pool.deals or (), deals) for pool in pools))
    fields = {
        "training": _describe_run(spec),
        "trained_on": len(known),
        "unknown_pool": next((pool.spec for pool in pools if pool.deals is None), None),
    }
    return {name: value for name, value in fields.items() if value}


def pools_of(spec: str) -> list[Pool]:
    """Return the pools that an agent trained on. An agent that trained on fresh deals has none.

    They include the pools of any teacher, starting weights or second network, as far as the files
    can still be found.
    """
    return list(_pools(spec, set()))


def _describe_run(spec: str) -> dict[str, Any] | None:
    if not (found := training_of(spec)):
        return None
    folder, info = found[0], upgrade_run(found[1], found[0])
    settings, best_steps = info.get("settings", {}), (info.get("best") or {}).get("steps", 0)
    return {
        "finished": bool(info.get("finished")),
        "steps": max([best_steps, *(point["steps"] for point in read_curve(folder))]),
        "seed": settings.get("seed"),
        "planned": info.get("steps"),
        "from_scratch": not (settings.get("start_from") or settings.get("teacher")),
        "recipe": recipe_of(info),
    }


def _pools(spec: str, seen: set[Path]) -> Iterator[Pool]:
    options = [path for name, path in paths_of(spec).items() if name != "its code"]
    for path in filter(None, [weights_file(split_options(spec)[0]), *options]):
        if path.resolve() in seen:  # a training may start from a file that it later replaces
            continue
        seen.add(path.resolve())
        pool, sources = _read_training(path)
        if pool:
            yield pool
        for source in sources:
            yield from _pools(source, seen)


def _read_training(path: Path) -> tuple[Pool | None, list[str]]:
    """Return the pool of the training that made a file, and its teacher and starting weights.

    The record is the file's run folder, or else the command that a weights file has in it.
    """
    origin, found = _origin_of(path), training_of(str(path.parent if path.is_file() else path))
    if found and origin.get("run") in (None, found[1].get("id")):  # or else it was copied there
        folder, info = found
        settings, deals = info.get("settings", {}), training_pool(folder)
        pool = None if deals == () else Pool(settings["deals"], deals)
        sources = settings.get("teacher"), settings.get("start_from")
        started_in = folder / info["started_in"] if "started_in" in info else Path()
        return pool, [str(started_in / each) for each in sources if isinstance(each, str)]
    flags = dict(pairwise(shlex.split(origin.get("command", ""))))
    pool = _named_pool(flags["--deals"]) if "--deals" in flags else None
    return pool, [flags[flag] for flag in ("--teacher", "--start-from") if flag in flags]


def _origin_of(path: Path) -> dict[str, Any]:
    if path.suffix == ".safetensors" and path.is_file():
        with suppress(ValueError, KeyError, TypeError):  # a user's own file has no such metadata
            return dict(json.loads(read_tensors(path)[1]["origin"]))
    return {}


def _named_pool(spec: str) -> Pool:
    try:
        return Pool(spec, parse_numbers(spec))
    except (InputError, OSError):
        return Pool(spec, None)


def _shared(first: Sequence[Deal], second: Sequence[Deal]) -> Sequence[Deal]:
    """Return the deals that are in both, without listing a range of millions."""
    if isinstance(first, range) and isinstance(second, range):
        return range(max(first.start, second.start), min(first.stop, second.stop))
    if isinstance(first, range):
        return [deal for deal in second if isinstance(deal, int) and deal in first]
    return _shared(second, first) if isinstance(second, range) else list(set(first) & set(second))
