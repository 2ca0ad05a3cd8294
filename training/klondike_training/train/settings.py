"""The settings that decide what a training run learns. docs/training.md explains each of them.

`klondike --help` shows some defaults, so this module imports the rest of the package only inside
functions, which keeps Numba and PyTorch from loading.
"""

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from statistics import median_low
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

if TYPE_CHECKING:
    from klondike_env import Rules

# The settings that have an option of their own, with a value or as a switch. The rest need --set.
_OPTIONS = {"draw", "passes", "reward", "seed", "steps", "validation_deals"}
_OPTIONS |= {"start_from", "network", "teacher", "deals", "pass_mix"}
_SWITCHES = {"worry_back", "split_runs", "table"}
# If these are left open, `defaults.py` chooses them by the device and the number of cores.
MACHINE_DEPENDENT = {"games", "batch_size", "shards", "overlap", "compile", "learning_rate"}
MACHINE_DEPENDENT |= {"algorithm", "rollout_steps", "epochs"}

_LONGEST_MIX = 32
_MOST_VALIDATIONS = 10  # in a run, unless `validations` asks for more
_STEPS_PER_VALIDATION_DEAL = 500  # playing a deal takes as long as about 100 steps of `train value`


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
    """The settings that both trainers have."""

    method: ClassVar[str]
    kind: ClassVar[Literal["policy", "value"]]
    usual_sizes: ClassVar[dict[str, dict[str, int]]] = {}  # by network; they override its defaults

    draw: int = 3
    passes: int | None = None
    worry_back: bool = True
    split_runs: bool = True
    pass_mix: Any = field(default=None, metadata={"limits": True})  # such as "1,2,3,5"
    reward: str | None = None
    seed: int = _integer(0, 0, 2**32 - 1)
    steps: int = _integer(1_000_000, 1)
    deals: Any = field(default=None, metadata={"deals": True})  # the pool; None is all deals
    validation_deals: int = _integer(1000, 1, 100_000)
    validations: int | None = _integer(None, 1, 10_000)  # how many in a run, evenly spaced
    start_from: str | None = _file()  # a policy or a value network, trained for any rules
    network: Any = None  # a name, `file.py:Class`, a class or an instance
    layers: int | None = _integer(None, 1, 64)
    width: int | None = _integer(None, 1, 4096)
    learning_rate: float = _real(4e-3, 0, 1)
    teacher: str | None = _file()  # the weights to distil before the network plays for itself
    distillation_share: float = _real(0.8, 0, 1)  # the share of the steps that a teacher plays

    # These defaults are for a CPU. `defaults.py` has those for a GPU.
    games: int = _integer(256, 1, 2**16)  # how many are played at once
    batch_size: int = _integer(512, 2, 2**20)
    shards: int = _integer(4, 1, 1024)  # how many parts the games and each batch are cut into
    overlap: bool = _choice(False, True)  # play the next rollout while this one is learned from
    compile: bool = _choice(False, True)  # compile the networks with `torch.compile`

    def __post_init__(self) -> None:
        """Give a mix of pass limits its middle one to be validated with, unless one is named."""
        if self.pass_mix and not self.passes:
            object.__setattr__(self, "passes", median_low(map(int, self.pass_mix.split(","))))

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        """Return the settings with these values, or raise an `InputError` that names a bad one."""
        from klondike_env.checks import InputError

        known = {each.name: each for each in fields(cls)}
        if unknown := given.keys() - known:
            raise InputError(f"unknown setting {min(unknown)!r}; choose from {', '.join(known)}")
        settings = cls(**{name: _checked(known[name], value) for name, value in given.items()})
        settings.rules()
        if settings.games < len(settings.training_rules()):
            raise InputError("there must be at least as many games as limits in pass_mix")
        return settings

    def rules(self) -> "Rules":
        from klondike_env import Rules

        return Rules(self.draw, self.passes, self.worry_back, self.split_runs)

    def training_rules(self) -> "list[Rules]":
        """Return the rules of the training games, which take these in turn."""
        limits = map(int, self.pass_mix.split(",")) if self.pass_mix else [self.passes]
        return [self.rules().replace(passes=each) for each in limits]

    def plans(self) -> bool:
        """Return whether the run learns planning moves rather than table moves."""
        return not getattr(self, "table", False)

    def is_taught(self, steps: int) -> bool:
        """Return whether a teacher still plays after this many steps."""
        return self.teacher is not None and steps < self.distillation_share * self.steps

    def pool(self) -> "Sequence[int] | None":
        """Return the deal numbers that `deals` names, or None if every game gets a new deal."""
        from ..runs.deal_lists import parse_numbers

        return None if self.deals is None else parse_numbers(self.deals)

    @property
    def objective(self) -> Literal["win", "standard", "vegas"]:
        """What the run plays for, and so what validation chooses the best weights by.

        Wins are rare when passes are limited, so such a run plays for dollars unless its reward
        asks for something else.
        """
        if self.reward in (None, "progress"):
            return "vegas" if self.passes else "win"
        return self.reward  # type: ignore[return-value]

    def count_validations(self) -> int:
        return self.validations or _MOST_VALIDATIONS

    def stored(self) -> dict[str, Any]:
        """Return the settings for `run.json`, without `steps`, which a resume may raise."""
        stored = {name: value for name, value in vars(self).items() if name != "steps"}
        if not isinstance(self.network, str | None):
            from klondike_agents.network.weights import architecture_of

            stored["network"] = architecture_of(self.network)
        return stored

    def command(self, device: str) -> str:
        """Return the command line that repeats this run, and leaves no choice to the machine."""
        words, values = ["klondike", "train", self.method], self.stored() | {"steps": self.steps}
        for each in fields(self):
            name, value = each.name, values[each.name]
            option = name.replace("_", "-")
            if value == each.default and name not in {"draw", "seed", "steps", *MACHINE_DEPENDENT}:
                continue
            if name in _SWITCHES:
                words.append(f"--{option}" if value else f"--no-{option}")
            elif name in _OPTIONS:
                words += [f"--{option}", f"{value}"]
            else:
                words += ["--set", f"{name}={value}"]
        return shlex.join([*words, "--device", device])


@dataclass(frozen=True)
class PPOSettings(Settings):
    """The settings of `train ppo`. A step is one move."""

    method, kind = "ppo", "policy"
    usual_sizes: ClassVar = {"small": {"layers": 1}}

    reward: str = _choice(None, "progress", "win", "standard", "vegas")  # see `__post_init__`
    algorithm: str = _choice("sb3", "threaded")  # sb3-contrib's MaskablePPO, or our own loop
    table: bool = _choice(False, True)  # learn table moves, not planning moves
    patience: int = _integer(60, 1, 1000)  # a game is lost after this many steps without progress

    rollout_steps: int = _integer(32, 2, 2**12)
    epochs: int = _integer(2, 1, 100)
    gamma: float = _real(1.0, 0, 1)
    gae_lambda: float = _real(0.9, 0, 1)
    clip_range: float = _real(0.2, 0, 100)
    value_weight: float = _real(0.5, 0, 100)
    entropy_weight: float = _real(0.003, 0, 1)

    def __post_init__(self) -> None:
        """Fill in the default reward, so that the run records the one that it used."""
        super().__post_init__()
        object.__setattr__(self, "reward", self.reward or ("vegas" if self.passes else "progress"))


@dataclass(frozen=True)
class ValueSettings(Settings):
    """The settings of `train value`. A step is one move, whose afterstate is learned from once."""

    method = kind = "value"

    reward: str | None = _choice(None, "win", "vegas")  # None is vegas where passes are limited
    learning_rate: float = _real(0.01, 0, 1)
    distillation_share: float = _real(1.0, 0, 1)
    rollout_steps: int = _integer(16, 1, 2**12)  # the moves of each game between updates
    temperature: float | None = _real(None, 0, 100)  # of the softmax over the afterstates' logits
    td_lambda: float = _real(0.7, 0, 1)  # 0 is one-step TD, and 1 is Monte Carlo
    decay_share: float = _real(0.8, 1e-9, 1)  # the learning rate falls over this last share
    weight_decay: float = _real(0.01, 0, 1)

    def count_validations(self) -> int:
        """Return fewer for a short run, whose validations would take longer than its training."""
        affordable = self.steps // (_STEPS_PER_VALIDATION_DEAL * self.validation_deals)
        return self.validations or min(max(affordable, 2), _MOST_VALIDATIONS)

    def choose_temperature(self) -> float:
        """Return the temperature, which is lower for dollars, where the moves differ less."""
        usual = 0.04 if self.objective == "vegas" else 0.08
        return usual if self.temperature is None else self.temperature


SETTINGS: dict[str, type[Settings]] = {"ppo": PPOSettings, "value": ValueSettings}


def _checked(setting: Field[Any], value: Any) -> Any:
    """Check one setting, and return it in a form that JSON can hold. `Rules` checks the rules."""
    from klondike_env.checks import InputError

    name, metadata = setting.name, setting.metadata
    if value is None and setting.default is None:
        return None
    if "number" in metadata:
        return _in_range(name, value, *metadata["number"])
    if "deals" in metadata:
        from ..runs.deal_lists import spec_of_numbers

        return spec_of_numbers(value)
    if "limits" in metadata:
        return _list_of_limits(value)
    if "file" in metadata:
        if not isinstance(value, str | os.PathLike):
            raise InputError(f"{name} must be a path, not {value!r}")
        return os.fspath(value)
    value = value.item() if hasattr(value, "item") else value
    if "choices" in metadata and value not in metadata["choices"]:
        choices = ", ".join(repr(each) for each in metadata["choices"] if each is not None)
        raise InputError(f"{name} must be one of {choices}, not {value!r}")
    return value


def _list_of_limits(value: Any) -> str:
    """Check some pass limits, given as text or as numbers, and return them as text."""
    from klondike_env.checks import InputError
    from klondike_env.rules import MOST_PASSES

    is_listed = isinstance(value, Iterable) and not isinstance(value, str)
    parts = [str(each).strip() for each in (value if is_listed else str(value).split(","))]
    limits = [int(each) if re.fullmatch("[0-9]{1,9}", each) else 0 for each in parts]
    if not (0 < len(limits) <= _LONGEST_MIX and all(1 <= n <= MOST_PASSES for n in limits)):
        raise InputError(
            f"pass_mix must list up to {_LONGEST_MIX} pass limits from 1 to {MOST_PASSES:,}, as in "
            f"1,2,3,5, not {value!r:.60}"
        )
    return ",".join(map(str, limits))


def _in_range(name: str, value: Any, kind: Any, lowest: float, highest: float) -> float:
    from klondike_env.checks import InputError

    if isinstance(value, bool) or not (isinstance(value, kind) and lowest <= value <= highest):
        wanted = "an integer" if kind is Integral else "a number"
        raise InputError(f"{name} must be {wanted} from {lowest} to {highest}, not {value!r}")
    return int(value) if kind is Integral else float(value)
