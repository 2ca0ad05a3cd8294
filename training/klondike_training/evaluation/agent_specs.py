"""The agents of an evaluation: their labels, and how each gets to another process."""

import functools
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import chain, starmap
from pathlib import Path
from typing import Any

from klondike_agents.adapter import decider_of
from klondike_agents.interface import BatchedAgent, observation_of
from klondike_agents.loading import (
    absolute_spec,
    create,
    fit_to_table,
    load,
    split_options,
    weights_file,
    with_option,
)
from klondike_agents.wrappers import as_batched
from klondike_env.encoders.registry import encoder_for
from klondike_env.rules import Rules
from klondike_training.runs.folder import file_digest
from klondike_training.runs.groups import seed_folders

_LABELLED = re.compile(r"([^:=]+)=(.+)")  # an option's = comes after a colon

Digests = tuple[tuple[str, str], ...]  # each after the name of its option


@dataclass(frozen=True)
class AgentSpec:
    """An agent that is ready to play table moves under `rules`, and where it came from."""

    label: str
    agent: BatchedAgent
    rules: Rules
    text: str | None = None  # what `load` takes to make it again, if anything
    weights: str | None = None  # a digest of its file, if it has one
    planning: bool = False  # whether it plays planning moves only because it was asked to
    files: Digests = ()  # of those that its options name

    def observation(self, default: str) -> str:
        """The one that it says it takes, or else `default`."""
        decider = decider_of(self.agent)
        name = observation_of(decider) or default
        encoder_for(name, planning=decider is not self.agent)
        return name

    def settings(self, observation: str) -> dict[str, Any]:
        """Its entry in `run.json`."""
        return {
            "spec": self.text,
            "weights": self.weights,
            "planning": self.planning,
            "observation": self.observation(observation),
            "files": dict(self.files),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker loads an agent that has a text once, rather than receive it with each task."""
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
        raise ValueError("there are no agents to evaluate")
    specs: dict[str, AgentSpec] = {}
    for label, given in chain.from_iterable(starmap(_seeds_of, labelled)):
        spec = _resolve(label, given, rules, planning)
        if not (isinstance(spec.label, str) and spec.label and spec.label.isprintable()):
            raise ValueError(f"an agent's label must be printable text, not {spec.label!r}")
        if spec.label in specs:
            raise ValueError(
                f"two agents are called {spec.label}; list each once, or label them, "
                "as in old=AGENT new=AGENT or in Python {'old': first, 'new': second}"
            )
        specs[spec.label] = spec
    return list(specs.values())


def resolve_agent(agent: Any, rules: Rules, planning: bool) -> AgentSpec:
    """For what takes one agent, and so no group."""
    first, *others = resolve_agents([agent], rules, planning)
    if others:
        raise ValueError(f"{agent} is a group of seeds; name one of them, such as {first.text}")
    return first


def _split_label(given: Any) -> tuple[Any, Any]:
    """A path such as `runs/lr=0.1` is taken whole if it exists."""
    if isinstance(given, str) and (match := _LABELLED.fullmatch(given)):
        path = given.partition(":")[0]
        if not os.path.exists(path):  # noqa: PTH110 (it does not raise on odd text)
            return match[1], match[2]
    return None, given


def _seeds_of(label: Any, given: Any) -> list[tuple[Any, Any]]:
    """For a group, its seeds as `NAME/SEED`, each with the options. Anything else is itself."""
    text = os.fspath(given) if isinstance(given, str | os.PathLike) else ""
    source = split_options(text)[0]
    file, options = weights_file(source), text.removeprefix(source)
    if not (seeds := seed_folders(Path(source)) if file and not file.is_file() else []):
        return [(label, given)]
    name = f"{Path(source)}{options}" if label is None else label
    return [(f"{name}/{seed.name}", f"{seed}{options}") for seed in seeds]


def _resolve(label: str | None, given: Any, rules: Rules, planning: bool) -> AgentSpec:
    text = os.fspath(given) if isinstance(given, str | os.PathLike) else None
    weights, files = (_weights_digest(text), _option_digests(text)) if text else (None, ())
    plain, asked = (
        (as_batched(given), planning) if text is None else create(text, rules, planning, {})
    )
    agent = fit_to_table(plain, rules, asked)
    if label is None:
        label = text or agent.name
    is_own_option = text is not None and "planning" in split_options(text)[1]
    adapted = planning and not is_own_option and plain.plays == "either"
    if text and adapted:
        text = with_option(text, "planning=true")
    return AgentSpec(label, agent, rules, text, weights, adapted, files)


def _weights_digest(text: str) -> str | None:
    file = weights_file(split_options(text)[0])
    return file_digest(file) if file and file.is_file() else None


def _option_digests(text: str) -> Digests:
    digests = []
    for name, value in split_options(text)[1].items():
        with suppress(OSError, RuntimeError, ValueError):  # most options are not paths
            if isinstance(value, str) and (file := Path(value).expanduser()).is_file():
                digests.append((name, file_digest(file)))
    return tuple(digests)


@functools.lru_cache(maxsize=8)
def _load_once(text: str, rules: Rules, weights: str | None, files: Digests) -> BatchedAgent:
    try:
        agent = load(text, **asdict(rules))
    except ValueError as error:
        raise ValueError(f"on a worker: {error}") from None
    if (_weights_digest(text), _option_digests(text)) != (weights, files):
        raise ValueError(f"on a worker: {text} holds other weights than when the run began")
    return agent
