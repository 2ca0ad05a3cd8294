"""The agents of an evaluation: their labels, and how each gets to another process."""

import functools
import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from glob import escape, glob
from itertools import chain, starmap
from pathlib import Path
from typing import Any

from klondike_agents.adapter import decider_of
from klondike_agents.fitting import as_planner, at_the_table, check_fit
from klondike_agents.interface import BatchedAgent, observation_of
from klondike_agents.loading import create, load
from klondike_agents.specs import absolute_spec, paths_of, split_options, training_of, weights_file
from klondike_agents.user_code import WithCode
from klondike_agents.wrappers import as_batched
from klondike_env.checks import InputError
from klondike_env.encoders.registry import encoder_for
from klondike_env.rules import Rules
from ..runs.curve_file import read_curve
from ..runs.folder import file_digest
from ..runs.groups import seed_folders

_LABELLED = re.compile(r"([^:=]+)=(.+)")  # an option's = comes after a colon

_SEED = "{seed}"
Digests = tuple[tuple[str, str], ...]  # each after the name of its option


@dataclass(frozen=True)
class AgentSpec:
    """An agent that is ready to play table moves under `rules`, and where it came from."""

    label: str
    agent: BatchedAgent
    rules: Rules
    text: str | None = None  # what `load` takes to make it again, if anything
    weights: str | None = None  # a digest of them, if it has any
    planning: bool = False  # whether it plays planning moves only because it was asked to
    files: Digests = ()  # of its code, and of those that its options name

    def observation(self, default: str) -> str:
        """The one that it says it takes, or else `default`."""
        decider = decider_of(self.agent)
        name = observation_of(decider) or default
        encoder_for(name, planning=decider is not self.agent)
        return name

    def settings(self, observation: str) -> dict[str, Any]:
        """Its entry in `run.json`."""
        return _training(self.text or "") | {
            "spec": self.text,
            "weights": self.weights,
            "planning": self.planning,
            "observation": self.observation(observation),
            "files": dict(self.files),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker loads an agent that has a text once, rather than receive it with each task."""
        if (definition := decider_of(self.agent).worker_code) is not None:
            return AgentSpec, (self.label, WithCode(self.agent, definition), self.rules, self.text)
        if self.text is None:
            return AgentSpec, (self.label, self.agent, self.rules)
        source = absolute_spec(self.text), self.rules, self.weights, self.files
        return _Remote, (self.label, self.text, *source)


@dataclass(frozen=True)
class _Remote:
    """An `AgentSpec` in a worker. It loads on first use, so that a failure is the task's own."""

    label: str
    text: str
    absolute_text: str
    rules: Rules
    weights: str | None
    files: Digests

    @property
    def agent(self) -> BatchedAgent:
        return _load_once(self.absolute_text, self.rules, self.weights, self.files)


def resolve_agents(agents: Any, rules: Rules, planning: bool) -> list[AgentSpec]:
    """Specs with different labels, from one agent, a list of them, or a dict by label.

    Outside a dict, the text `NAME=SPEC` gives a label too. A group's folder gives all its seeds.
    """
    if isinstance(agents, Mapping):
        labelled = list(agents.items())
    else:
        many = agents if isinstance(agents, list | tuple) else [agents]
        labelled = list(map(_split_label, many))
    if not labelled:
        raise InputError("there are no agents to evaluate")
    specs: dict[str, AgentSpec] = {}
    for label, given in chain.from_iterable(starmap(_seeds_of, labelled)):
        spec = _resolve(label, given, rules, planning)
        if not (isinstance(spec.label, str) and spec.label and spec.label.isprintable()):
            raise InputError(f"an agent's label must be printable text, not {spec.label!r}")
        if spec.label in specs:
            raise InputError(
                f"two agents are called {spec.label}; list each once, or label them, "
                "as in old=AGENT new=AGENT or in Python {'old': first, 'new': second}"
            )
        specs[spec.label] = spec
    return list(specs.values())


def resolve_agent(agent: Any, rules: Rules, planning: bool) -> AgentSpec:
    """For what takes one agent, and so no group."""
    first, *others = resolve_agents([agent], rules, planning)
    if others:
        raise InputError(f"{agent} is a group of seeds; name one of them, such as {first.text}")
    return first


def _split_label(given: Any) -> tuple[Any, Any]:
    """A path such as `runs/lr=0.1` is taken whole if it exists."""
    if isinstance(given, str) and (match := _LABELLED.fullmatch(given)):
        path = given.partition(":")[0]
        if not os.path.exists(path):  # noqa: PTH110 (it does not raise on odd text)
            return match[1], match[2]
    return None, given


def _seeds_of(label: Any, given: Any) -> list[tuple[Any, Any]]:
    """For a group's folder, or a text with `{seed}` in a path, its seeds as `NAME/SEED`."""
    text = os.fspath(given) if isinstance(given, str | os.PathLike) else ""
    source, options = split_options(text)
    file, rest = weights_file(source), text.removeprefix(source)
    if file and not file.is_file() and seed_folders(Path(source)):
        label = f"{Path(source)}{rest}" if label is None else label
        source = str(Path(source, _SEED))
    path = next((each for each in map(str, (source, *options.values())) if _SEED in each), None)
    if path is None:
        return [(label, given)]
    numbered = re.compile(re.escape(str(Path(path))).replace(re.escape(_SEED), "([0-9]+)"))
    found = glob(escape(path).replace(_SEED, "*"))  # noqa: PTH207 (it takes an absolute pattern)
    seeds = {match[1] for each in found if (match := numbered.fullmatch(str(Path(each))))}
    if not seeds:
        raise InputError(f"there is no {path} with a number for {_SEED}")
    name = re.sub(rf"[-_/]?{_SEED}", "", text) if label is None else label
    return [(f"{name}/{n}", f"{source}{rest}".replace(_SEED, n)) for n in sorted(seeds, key=int)]


def _resolve(label: str | None, given: Any, rules: Rules, planning: bool) -> AgentSpec:
    text = os.fspath(given) if isinstance(given, str | os.PathLike) else None
    agent = as_batched(given) if text is None else create(text, rules, {})
    check_fit(agent, rules)
    if label is None:
        label = text or agent.name
    options = split_options(text or "")[1]
    adapted = planning and "planning" not in options and agent.plays == "either"
    if adapted:
        agent = as_planner(agent)
        text = text and f"{text}{',' if options else ':'}planning=true"
    weights, files = _digests(text or "", agent)
    return AgentSpec(label, at_the_table(agent), rules, text, weights, adapted, files)


def _digests(text: str, agent: BatchedAgent) -> tuple[str | None, Digests]:
    paths = paths_of(text)
    files = tuple((name, file_digest(path)) for name, path in paths.items() if path.is_file())
    file = weights_file(split_options(text)[0])
    return file_digest(file) if file else decider_of(agent).weights_digest(), files


def _training(text: str) -> dict[str, Any]:
    """What is on record of the run that its weights lie in, if there is one."""
    if not (found := training_of(text)):
        return {}
    folder, info = found
    settings, steps = info.get("settings", {}), (info.get("best") or {}).get("steps", 0)
    for point in read_curve(folder):
        steps = max(steps, point["steps"])
    training = {
        "finished": bool(info.get("finished")),
        "steps": steps,
        "seed": settings.get("seed"),
    }
    helped = settings.get("start_from") or settings.get("teacher")
    return {"training": training | {"planned": info.get("steps"), "from_scratch": not helped}}


@functools.lru_cache(maxsize=8)
def _load_once(text: str, rules: Rules, weights: str | None, files: Digests) -> BatchedAgent:
    try:
        agent = load(text, **asdict(rules))
    except ValueError as error:
        raise InputError(f"on a worker: {error}") from None
    if _digests(text, agent) != (weights, files):
        raise InputError(f"on a worker: {text} holds other weights or code than when the run began")
    return agent
