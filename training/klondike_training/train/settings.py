"""What decides a training run. Light to import, since `klondike --help` shows the defaults."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

if TYPE_CHECKING:
    from klondike_env import Rules

_FLAGS = {"draw", "passes", "reward", "seed", "steps", "validation_deals"}  # the rest need --set
_FLAGS |= {"start_from", "network", "teacher", "deals"}
# To a card, so a command must name them even at their usual values.
_SUITED = {"games", "batch_size", "compile", "rollout_steps", "epochs", "learning_rate"}

_MOST_VALIDATIONS = 10  # unless more are asked for
_STEPS_PER_VALIDATION_DEAL = 500  # a deal costs about 100 steps on afterstates


def _integer(default: int | None, lowest: int, highest: int = 10**15) -> Any:
    return field(default=default, metadata={"number": (Integral, lowest, highest)})


def _real(default: float | None, lowest: float, highest: float) -> Any:
    return field(default=default, metadata={"number": (Real, lowest, highest)})


def _choice(default: Any, *others: Any) -> Any:
    return field(default=default, metadata={"choices": (default, *others)})


def _file() -> Any:
    return field(default=None, metadata={"file": True})


@dataclass(frozen=True)
class Settings:
    """What every trainer takes."""

    method: ClassVar[str]
    kind: ClassVar[Literal["policy", "value"]]
    usual_sizes: ClassVar[dict[str, dict[str, int]]] = {}  # where they are not the network's own

    draw: int = 3
    passes: int | None = None
    worry_back: bool = True
    split_runs: bool = True
    reward: str | None = None
    seed: int = _integer(0, 0, 2**32 - 1)
    steps: int = _integer(1_000_000, 1)
    deals: Any = field(default=None, metadata={"deals": True})  # to train on; by default ever new
    validation_deals: int = _integer(1000, 1, 100_000)
    validations: int | None = _integer(None, 1, 10_000)  # in a run, evenly spaced
    start_from: str | None = _file()  # weights of either kind, for any rules
    network: Any = None  # a name, `file.py:Class`, a class or an instance
    layers: int | None = _integer(None, 1, 64)
    width: int | None = _integer(None, 1, 4096)
    learning_rate: float = _real(4e-3, 0, 1)
    teacher: str | None = _file()  # weights that it learns from before it plays for itself
    distillation_share: float = _real(0.8, 0, 1)  # of the steps, if there is a teacher

    # Where a run leaves these open, `defaults.py` suits them to the device.
    games: int = _integer(256, 1, 2**16)  # played at once
    batch_size: int = _integer(512, 2, 2**20)
    shards: int = _integer(4, 1, 1024)  # into how many tasks the games, and each batch, are cut
    overlap: bool = _choice(False, True)  # play the next rollout while this one is learned from
    compile: bool = _choice(False, True)  # the networks, with torch.compile

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        from klondike_env.checks import InputError

        known = {each.name: each for each in fields(cls)}
        if unknown := given.keys() - known:
            raise InputError(f"unknown setting {min(unknown)!r}; choose from {', '.join(known)}")
        settings = cls(**{name: _checked(known[name], value) for name, value in given.items()})
        settings.rules()
        return settings

    def rules(self) -> "Rules":
        from klondike_env import Rules

        return Rules(self.draw, self.passes, self.worry_back, self.split_runs)

    def plans(self) -> bool:
        """Whether its moves are those of the planning ids."""
        from klondike_env.rules import allows_planning

        return allows_planning(self.rules()) and not getattr(self, "table", False)

    def is_taught(self, steps: int) -> bool:
        return self.teacher is not None and steps < self.distillation_share * self.steps

    def pool(self) -> "Sequence[int] | None":
        """The numbers of `deals`."""
        from ..runs.deal_lists import parse_numbers

        return None if self.deals is None else parse_numbers(self.deals)

    @property
    def objective(self) -> Literal["win", "standard", "vegas"]:
        """What is trained for, and so what validation ranks by."""
        if self.reward is None:
            return "vegas" if self.passes else "win"
        return self.reward if self.reward in ("standard", "vegas") else "win"  # type: ignore[return-value]

    def count_validations(self) -> int:
        return self.validations or _MOST_VALIDATIONS

    def stored(self) -> dict[str, Any]:
        """As `run.json` has them. `steps` is left out, since a run can be resumed with more."""
        stored = {name: value for name, value in vars(self).items() if name != "steps"}
        if not isinstance(self.network, str | None):
            from klondike_agents.network.weights import architecture_of

            stored["network"] = architecture_of(self.network)
        return stored

    def command(self) -> str:
        """The command line that gives these settings."""
        words, values = ["klondike", "train", self.method], self.stored() | {"steps": self.steps}
        always = {"draw", "seed", "steps", "shards"} | (_SUITED if self.overlap else set())
        for each in fields(self):
            name, value = each.name, values[each.name]
            flag = name.replace("_", "-")
            if value == each.default and name not in always:
                continue
            if isinstance(value, bool) and name not in ("overlap", "compile"):
                words.append(f"--{flag}" if value else f"--no-{flag}")
            else:
                words += (
                    [f"--{flag}", f"{value}"] if name in _FLAGS else ["--set", f"{name}={value}"]
                )
        return shlex.join(words)


@dataclass(frozen=True)
class PPOSettings(Settings):
    """PPO with the card policy. A step is one move."""

    method, kind = "ppo", "policy"
    usual_sizes: ClassVar = {"small": {"layers": 1}}

    reward: str = _choice("progress", "win", "standard", "vegas")
    algorithm: str = _choice("sb3", "threaded")  # MaskablePPO, or our own loop
    table: bool = _choice(False, True)  # learn table moves, not planning moves
    patience: int = _integer(60, 1, 1000)  # at the table: steps without progress that lose a game

    rollout_steps: int = _integer(32, 2, 2**12)
    epochs: int = _integer(2, 1, 100)
    gamma: float = _real(1.0, 0, 1)
    gae_lambda: float = _real(0.9, 0, 1)
    clip_range: float = _real(0.2, 0, 100)
    value_weight: float = _real(0.5, 0, 100)
    entropy_weight: float = _real(0.003, 0, 1)


@dataclass(frozen=True)
class ValueSettings(Settings):
    """TD(λ) on afterstates. A step is one move, whose afterstate is learned from once."""

    method = kind = "value"

    reward: str | None = _choice(None, "win", "vegas")  # None is vegas where passes are limited
    learning_rate: float = _real(0.01, 0, 1)
    distillation_share: float = _real(1.0, 0, 1)
    rollout_steps: int = _integer(16, 1, 2**12)  # of each game, between updates
    temperature: float | None = _real(None, 0, 100)  # in logits, of the choice among afterstates
    td_lambda: float = _real(0.7, 0, 1)  # λ: what happened later, against the next estimate
    decay_share: float = _real(0.8, 1e-9, 1)  # of the steps, in which the learning rate falls to 0
    weight_decay: float = _real(0.01, 0, 1)

    def count_validations(self) -> int:
        """Fewer in a short run, which they would otherwise outlast."""
        affordable = self.steps // (_STEPS_PER_VALIDATION_DEAL * self.validation_deals)
        return self.validations or min(max(affordable, 2), _MOST_VALIDATIONS)

    def choose_temperature(self) -> float:
        """Moves differ less in their share of the cards than in their chance of winning."""
        usual = 0.04 if self.objective == "vegas" else 0.08
        return usual if self.temperature is None else self.temperature


SETTINGS: dict[str, type[Settings]] = {"ppo": PPOSettings, "value": ValueSettings}


def _checked(setting: Field[Any], value: Any) -> Any:
    """The value in a form that survives JSON. `Rules` checks the rules."""
    from klondike_env.checks import InputError

    name, metadata = setting.name, setting.metadata
    if value is None and setting.default is None:
        return None
    if "number" in metadata:
        return _in_range(name, value, *metadata["number"])
    if "deals" in metadata:
        from ..runs.deal_lists import spec_of_numbers

        return spec_of_numbers(value)
    if "file" in metadata:
        if not isinstance(value, str | os.PathLike):
            raise InputError(f"{name} must be a path, not {value!r}")
        return os.fspath(value)
    value = value.item() if hasattr(value, "item") else value
    if "choices" in metadata and value not in metadata["choices"]:
        choices = ", ".join(repr(each) for each in metadata["choices"] if each is not None)
        raise InputError(f"{name} must be one of {choices}, not {value!r}")
    return value


def _in_range(name: str, value: Any, kind: Any, lowest: float, highest: float) -> float:
    from klondike_env.checks import InputError

    if isinstance(value, bool) or not (isinstance(value, kind) and lowest <= value <= highest):
        wanted = "an integer" if kind is Integral else "a number"
        raise InputError(f"{name} must be {wanted} from {lowest} to {highest}, not {value!r}")
    return int(value) if kind is Integral else float(value)
