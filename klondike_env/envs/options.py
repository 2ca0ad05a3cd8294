"""The keywords that every form of the environment takes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from klondike_env.checks import check_choice, check_integer
from klondike_env.compiler.records import Records
from klondike_env.encoders.registry import encoder_for
from klondike_env.engine.episode import ILLEGAL_POLICIES, NO_LIMIT, REWARDS
from klondike_env.envs.info import INFO_STYLES
from klondike_env.rules import PLANNING_RULES, Rules, write_rules

STEP_LIMIT = 1000
OBSERVATION_KEY = "obs"  # beside the `mask_key`
RENDER_MODES = ("ansi", "rgb_array", "human")


@dataclass(frozen=True)
class Options:
    """A valid set of keywords. `KlondikeEnv` says what each means; `deal_pool` checks `deals`."""

    rules: Rules = field(default_factory=Rules)
    planning: bool = False
    repeats: str = "mask"
    patience: int | None = None
    reward: str = "progress"
    deals: Any = None
    illegal: str = "ignore"
    render_mode: str | None = None
    observation: str = "features"
    mask_key: str | None = None
    info: str = "sparse"

    def __post_init__(self) -> None:
        check_choice("planning", self.planning, (False, True))
        check_choice("repeats", self.repeats, ("mask", "allow"))
        if self.patience is not None:
            check_integer("patience, unless None,", self.patience, 1, NO_LIMIT)
        check_choice("reward", self.reward, REWARDS)
        check_choice("illegal", self.illegal, ILLEGAL_POLICIES)
        check_choice("render_mode", self.render_mode, (None, *RENDER_MODES))
        encoder_for(self.observation, planning=self.planning)
        check_choice("info", self.info, INFO_STYLES)
        _check_mask_key(self.mask_key)
        if self.planning:
            for name, needed in PLANNING_RULES.items():
                check_choice(f"in the planning game, {name}", getattr(self.rules, name), (needed,))
            check_choice("in the planning game, reward", self.reward, ("progress", "win"))

    def write(self, episodes: Records) -> None:
        episodes["planning"] = self.planning
        episodes["mask_repeats"] = self.repeats == "mask"
        episodes["patience"] = self.patience or NO_LIMIT
        episodes["reward"] = REWARDS.index(self.reward)
        episodes["illegal"] = ILLEGAL_POLICIES.index(self.illegal)
        states: Any = episodes["state"].view(np.recarray)  # its fields are set like one state's
        write_rules(self.rules, states)


def _check_mask_key(key: object) -> None:
    if key is not None and (not isinstance(key, str) or key in ("", OBSERVATION_KEY)):
        raise ValueError(
            f"mask_key must be None or a name other than {OBSERVATION_KEY!r}, "
            f"such as 'mask', not {key!r}"
        )
