"""What decides a training run. Light to import, since `klondike --help` shows the defaults."""

import inspect
import os
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar, Self, TypeVar

_FLAGS = ("draw", "passes", "reward", "seed", "steps", "validation_deals", "start_from", "teacher")

# Other names that settings go by, in commands and in stored runs.
ALIASES = {
    "rounds": "layers",
    "trace": "td_lambda",
    "reuse": "replay_ratio",
    "lesson_share": "distillation_share",
}

Trainer = TypeVar("Trainer", bound=Callable[..., Any])


def _number(default: Any, lowest: float, highest: float = 10**15) -> Any:
    return field(default=default, metadata={"range": (lowest, highest)})


@dataclass(frozen=True)
class Settings:
    """What both trainers take."""

    method: ClassVar[str]

    draw: int = 3
    worry_back: bool = True
    seed: int = _number(0, 0, 2**32 - 1)
    steps: int = _number(1_000_000, 1)
    validation_deals: int = _number(1000, 1, 100_000)
    start_from: str | None = None  # a weights file of either kind, for any rules
    layers: int = _number(2, 1, 4)  # of message passing, in the network
    learning_rate: float = _number(4e-3, 0, 1)
    batch_size: int = _number(512, 2, 2**20)

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        """Settings from a user's keywords. The rules are checked where they are used."""
        known = {each.name: each for each in fields(cls)}
        plain = without_aliases(given)
        for name, value in plain.items():
            if name not in known:
                raise ValueError(f"unknown setting {name!r}; choose from {', '.join(known)}")
            if "range" in known[name].metadata:
                whole = isinstance(known[name].default, int)
                plain[name] = _in_range(name, value, whole, *known[name].metadata["range"])
            elif isinstance(value, os.PathLike):
                plain[name] = os.fspath(value)
            elif hasattr(value, "item"):  # NumPy's scalars would not survive JSON
                plain[name] = value.item()
        return cls(**plain)

    @classmethod
    def as_keywords(cls, train: Trainer) -> Trainer:
        """Decorate a function of `**settings`, so that its signature lists them one by one."""
        signature, keyword = inspect.signature(train), inspect.Parameter.KEYWORD_ONLY
        *own, _ = signature.parameters.values()
        listed = [each.replace(kind=keyword) for each in inspect.signature(cls).parameters.values()]
        train.__signature__ = signature.replace(parameters=own + listed)  # type: ignore[attr-defined]
        return train

    def command(self) -> str:
        """The command line that gives these settings."""
        words = ["klondike", "train", self.method]
        for each in fields(self):
            name, value = each.name, getattr(self, each.name)
            flag = name.replace("_", "-")
            if value == each.default and name not in ("draw", "seed", "steps"):
                continue
            if isinstance(value, bool):
                words.append(f"--{flag}" if value else f"--no-{flag}")
            else:
                words += (
                    [f"--{flag}", str(value)] if name in _FLAGS else ["--set", f"{name}={value}"]
                )
        return shlex.join(words)


@dataclass(frozen=True)
class PPOSettings(Settings):
    """MaskablePPO with the card policy. A step is one move."""

    method = "ppo"

    passes: int | None = None
    split_runs: bool = True
    table: bool = False  # learn table moves, not planning moves
    reward: str = "progress"
    patience: int = _number(60, 1, 1000)  # at the table: steps without progress that lose a game
    teacher: str | None = None  # a weights file whose moves it learns before PPO begins
    distillation_share: float = _number(0.8, 0, 1)  # of the steps, if there is a teacher

    layers: int = _number(1, 1, 4)
    games: int = _number(256, 1, 2**16)  # played at once
    rollout_steps: int = _number(32, 2, 2**12)
    epochs: int = _number(2, 1, 100)
    gae_lambda: float = _number(0.9, 0, 1)
    entropy_weight: float = _number(0.003, 0, 1)


@dataclass(frozen=True)
class ValueSettings(Settings):
    """Self-play of `value`. A step is one position added to the replay buffer."""

    method = "value"

    expansions: int = _number(8, 1, 4096)  # of each search, once it knows a leaf
    margin: float = _number(0.7, 0, 100)  # in logits below the best leaf: not expanded
    temperature: float = _number(0.1, 0, 100)  # in logits, of the choice among leaves
    td_lambda: float = _number(0.5, 0, 1)  # λ: what happened later, against the next estimate
    tasks: int = _number(16, 1, 2**16)  # of self-play with the same weights: the most at once
    task_steps: int = _number(512, 64, 2**14)
    buffer_size: int = _number(400_000, 1, 10**8)
    replay_ratio: float = _number(2.0, 0, 100)  # how often a position is learned from, on average


def without_aliases(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The same settings under their own names. Of two that are one, the later counts."""
    return {ALIASES.get(name, name): value for name, value in settings.items()}


def _in_range(name: str, value: Any, whole: bool, lowest: float, highest: float) -> float:
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and lowest <= value <= highest):
        kind = "an integer" if whole else "a number"
        raise ValueError(f"{name} must be {kind} from {lowest} to {highest}, not {value!r}")
    return int(value) if whole else float(value)
