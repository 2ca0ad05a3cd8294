"""The agents of an evaluation: their labels, and how each gets to another process."""

import functools
import hashlib
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from klondike_agents.interface import BatchedAgent
from klondike_agents.loading import (
    absolute_spec,
    fit_to_table,
    load,
    split_options,
    weights_file,
    with_planning,
)
from klondike_agents.wrappers import as_batched
from klondike_env.rules import Rules


@dataclass(frozen=True)
class Entrant:
    """An agent that is ready for the table under `rules`."""

    label: str
    agent: BatchedAgent
    rules: Rules
    spec: str | None = None  # the text that loads it again, if there is one
    weights: str | None = None  # a digest of its file, if it has one
    planning: bool = False  # whether it plays planning moves only because it was asked to

    def settings(self) -> dict[str, Any]:
        """Its entry in `run.json`."""
        return {"spec": self.spec, "weights": self.weights, "planning": self.planning}

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker loads an agent that has a spec once, rather than receive it with each task."""
        if self.spec is None:
            return Entrant, (self.label, self.agent, self.rules)
        return _Remote, (self.label, self.spec, absolute_spec(self.spec), self.rules, self.weights)


@dataclass(frozen=True)
class _Remote:
    """An entrant in a worker. It loads on first use, so that a failure is the task's own."""

    label: str
    spec: str
    absolute_spec: str
    rules: Rules
    weights: str | None

    @property
    def agent(self) -> BatchedAgent:
        return _load_once(self.absolute_spec, self.rules, self.weights)


def enter(agents: Any, rules: Rules, planning: bool) -> list[Entrant]:
    """Entrants with different labels, from one agent, a list of them, or a dict by label."""
    if isinstance(agents, Mapping):
        labelled = list(agents.items())
    else:
        many = agents if isinstance(agents, list | tuple) else [agents]
        labelled = [(None, agent) for agent in many]
    if not labelled:
        raise ValueError("there are no agents to evaluate")
    entrants: dict[str, Entrant] = {}
    for label, given in labelled:
        entrant = _enter(label, given, rules, planning)
        if not (isinstance(entrant.label, str) and entrant.label and entrant.label.isprintable()):
            raise ValueError(f"an agent's label must be printable text, not {entrant.label!r}")
        if entrant.label in entrants:
            raise ValueError(
                f"two agents are called {entrant.label}; list each once, or in Python label "
                "them as in {'old': first, 'new': second}"
            )
        entrants[entrant.label] = entrant
    return list(entrants.values())


def _enter(label: str | None, given: Any, rules: Rules, planning: bool) -> Entrant:
    spec = os.fspath(given) if isinstance(given, str | os.PathLike) else None
    weights = _weights_digest(spec) if spec else None
    plain = as_batched(given) if spec is None else load(spec, **asdict(rules))
    agent = fit_to_table(plain, rules, planning)
    if label is None:
        label = spec or agent.name
    adapted = planning and plain.plays == "either"
    if spec and adapted:
        spec = with_planning(spec)
    return Entrant(label, agent, rules, spec, weights, adapted)


def _weights_digest(spec: str) -> str | None:
    file = weights_file(split_options(spec)[0])
    if file is None or not file.is_file():
        return None
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:16]


@functools.lru_cache(maxsize=8)
def _load_once(spec: str, rules: Rules, weights: str | None) -> BatchedAgent:
    try:
        agent = load(spec, **asdict(rules))
    except ValueError as error:
        raise ValueError(f"on a worker: {error}") from None
    if _weights_digest(spec) != weights:
        raise ValueError(f"on a worker: {spec} holds other weights than when the run began")
    return agent
