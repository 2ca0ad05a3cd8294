"""From the agents that a user lists to labelled agents that are ready to play."""

import functools
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from glob import escape, glob
from itertools import chain, starmap
from pathlib import Path
from typing import Any

from klondike_agents.adapter import decider_of
from klondike_agents.fitting import as_planner, at_the_table, check_fit
from klondike_agents.interface import BatchedAgent, observation_of
from klondike_agents.loading import create
from klondike_agents.specs import split_options, weights_file
from klondike_agents.user_code import WithCode
from klondike_agents.wrappers import as_batched
from klondike_env.checks import InputError
from klondike_env.encoders.registry import encoder_for
from klondike_env.rules import Rules
from ..runs.groups import seed_folders
from .credentials import check_no_credentials
from .portable_specs import Digests, PortableSpec, digests_of

_LABELLED = re.compile(r"([^:=]+)=(.+)")  # NAME=SPEC; an option's = comes after a colon
_SEED = "{seed}"


@dataclass(frozen=True)
class AgentSpec:
    """An agent that is ready to play table moves under `rules`, and where it came from."""

    label: str
    agent: BatchedAgent
    rules: Rules
    text: str | None = None  # the spec that it was named by, or None for a Python object
    weights: str | None = None  # the digest of its weights, if it has any
    planning: bool = False  # whether it plays planning moves only because it was asked to
    files: Digests = ()  # the digests of its code and of the files that its options name

    @property
    def loaded_from(self) -> str:
        """The spec that made the agent, also if the user called `load`. It may be empty."""
        return self.text or decider_of(self.agent).loaded_from or ""

    def observation(self, default: str) -> str:
        """Return the name of the observation that the agent says it takes, or else `default`."""
        decider = decider_of(self.agent)
        name = observation_of(decider) or default
        encoder_for(name, planning=decider is not self.agent)
        return name

    def settings(self, observation: str) -> dict[str, Any]:
        """Return the fields that identify the agent in `run.json`."""
        return {
            "spec": self.text,
            "weights": self.weights,
            "planning": self.planning,
            "observation": self.observation(observation),
            "files": dict(self.files),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle for a worker. An agent with a spec goes as that spec, and is loaded there once."""
        if (definition := decider_of(self.agent).worker_code) is not None:
            return AgentSpec, (self.label, WithCode(self.agent, definition), self.rules, self.text)
        if self.text is None:
            return AgentSpec, (self.label, self.agent, self.rules)
        return PortableSpec, tuple(vars(self._portable).values())

    @functools.cached_property
    def _portable(self) -> PortableSpec:
        return PortableSpec.pack(self.label, str(self.text), self.rules, (self.weights, self.files))


def resolve_agents(agents: Any, rules: Rules, planning: bool) -> list[AgentSpec]:
    """Load one agent, a list of agents or a dict of them by label, and give each its own label.

    Outside a dict, the text `NAME=SPEC` gives a label too. A group's folder stands for all of its
    seeds. `planning` says that agents which do not state their kind of moves choose planning moves.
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
    """Do what `resolve_agents` does for exactly one agent. A group of seeds is refused."""
    first, *others = resolve_agents([agent], rules, planning)
    if others:
        raise InputError(f"{agent} is a group of seeds; name one of them, such as {first.text}")
    return first


def _split_label(given: Any) -> tuple[Any, Any]:
    """Split `NAME=SPEC` in two. A path such as `runs/lr=0.1` stays whole if it exists."""
    if isinstance(given, str) and (match := _LABELLED.fullmatch(given)):
        path = given.partition(":")[0]
        if not os.path.exists(path):  # noqa: PTH110 (it does not raise on odd text)
            return match[1], match[2]
    return None, given


def _seeds_of(label: Any, given: Any) -> list[tuple[Any, Any]]:
    """Expand a group's folder, or a spec with `{seed}` in a path, to agents called `NAME/SEED`."""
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
    if text is None:
        agent = as_batched(given)
        check_fit(agent, rules)
    else:
        agent = create(text, rules, {})  # which checks the fit itself
    check_no_credentials(decider_of(agent).loaded_from or "")
    if label is None:
        label = text or agent.name
    options = split_options(text or "")[1]
    adapted = planning and "planning" not in options and agent.plays == "either"
    if adapted:
        agent = as_planner(agent)
        text = text and f"{text}{',' if options else ':'}planning=true"
    weights, files = digests_of(text or "", agent)
    return AgentSpec(label, at_the_table(agent), rules, text, weights, adapted, files)
