"""The options besides the rules that decide an evaluation's games.

Runs that differ in these conditions are never paired.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from klondike_env.checks import check_integer
from klondike_env.envs.options import STEP_LIMIT, Options
from klondike_env.envs.recorded import MOST_STEPS
from klondike_env.rules import Rules


@dataclass(frozen=True)
class Conditions:
    """The environments' keywords of the same names, with the defaults of `evaluate`."""

    repeats: str = "mask"
    illegal: str = "raise"
    max_episode_steps: int = STEP_LIMIT
    patience: int | None = None
    mask_version: int = 2  # not a keyword: it goes up when a release changes what the mask offers

    def __post_init__(self) -> None:
        self.options(Rules())  # which checks them
        limit = check_integer("max_episode_steps", self.max_episode_steps, 1, MOST_STEPS)
        object.__setattr__(self, "max_episode_steps", limit)  # JSON cannot hold NumPy's integers
        object.__setattr__(self, "patience", self.patience and int(self.patience))

    @classmethod
    def of_run(cls, info: Mapping[str, Any]) -> Self:
        """Return the conditions in a `run.json` or a row, with the defaults for any it lacks."""
        return cls(**{field.name: info[field.name] for field in fields(cls) if field.name in info})

    def options(self, rules: Rules, observation: str = "features") -> Options:
        """Return the options of an environment that plays under these conditions."""
        return Options(
            rules,
            repeats=self.repeats,
            patience=self.patience,
            illegal=self.illegal,
            observation=observation,
        )

    def keywords(self) -> dict[str, Any]:
        """Return the conditions as keywords for `evaluate`."""
        return {name: value for name, value in asdict(self).items() if name != "mask_version"}

    def changes(self) -> dict[str, Any]:
        """Return the conditions that differ from the defaults."""
        settings = asdict(self).items()
        return {name: value for name, value in settings if value != getattr(Conditions, name)}

    def in_words(self) -> list[str]:
        """Return the `changes` as texts, such as `repeats=allow`."""
        return [f"{name}={value}" for name, value in self.changes().items()]
