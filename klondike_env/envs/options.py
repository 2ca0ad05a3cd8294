"""The keywords that all our environments take, and the spaces that follow from them."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self, SupportsIndex, cast

import numpy as np
from gymnasium import spaces

from ..checks import InputError, check_choice, check_integer
from ..compiler.records import Int8s, Records
from ..encoders.encoder import Encoder
from ..encoders.registry import encoder_for
from ..engine.actions import ACTIONS
from ..engine.episode import ILLEGAL_POLICIES, NO_LIMIT, REWARDS
from ..rules import RULE_NAMES, RuleKeywords, Rules, write_rules
from .info import INFO_STYLES

STEP_LIMIT = 1000
OBSERVATION_KEY = "obs"  # the observation's key in the dict that `mask_key` asks for
RENDER_MODES = ("ansi", "rgb_array", "human")


class EnvKeywords(RuleKeywords, total=False):
    """The keywords of `KlondikeEnv`, for type checkers."""

    planning: bool
    repeats: str
    patience: int | None
    reward: str
    deals: str | Iterable[SupportsIndex] | None
    illegal: str
    render_mode: str | None
    observation: str
    mask_key: str | None
    info: str
    privileged: bool


@dataclass(frozen=True)
class Options:
    """An environment's keywords, checked. `KlondikeEnv` documents each of them.

    Only `deals` is not checked here: `deal_pool` does that.
    """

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
    privileged: bool = False

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """Make the options from keywords, among which the rules are given one by one."""
        rules = Rules(**{name: keywords[name] for name in RULE_NAMES if name in keywords})
        return cls(rules, **{name: keywords[name] for name in keywords.keys() - RULE_NAMES})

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
        check_choice("privileged", self.privileged, (False, True))
        _check_mask_key(self.mask_key)

    @property
    def encoder(self) -> Encoder:
        return encoder_for(self.observation, planning=self.planning, patience=self.patience)

    def write(self, episodes: Records) -> None:
        """Write the options into an array of `Episode` records."""
        episodes["planning"] = self.planning
        episodes["mask_repeats"] = self.repeats == "mask"
        episodes["patience"] = self.patience or NO_LIMIT
        episodes["reward"] = REWARDS.index(self.reward)
        episodes["illegal"] = ILLEGAL_POLICIES.index(self.illegal)
        states: Any = episodes["state"].view(np.recarray)  # its fields are set like one state's
        write_rules(self.rules, states)

    def action_space(self) -> spaces.Space[Any]:
        space = spaces.Discrete(ACTIONS)
        # A saved SB3 model keeps its action space, so these attributes tell later which game it
        # learned.
        game = {"planning": bool(self.planning), "rules": asdict(self.rules)}
        vars(space).update(game, repeats=self.repeats)
        return space

    def observation_space(self) -> spaces.Space[Any]:
        space = self.encoder.space()
        if self.mask_key is None:
            return space
        # Not MultiBinary, which is int8: torch takes only bools as a mask.
        mask = spaces.Box(0, 1, (ACTIONS,), cast(Any, np.bool_))
        return spaces.Dict({OBSERVATION_KEY: space, self.mask_key: mask})

    def with_mask(self, observation: Any, mask: Int8s) -> Any:
        """Return an observation, or a batch, in a dict with its mask if there is a `mask_key`."""
        if self.mask_key is None:
            return observation
        return {OBSERVATION_KEY: observation, self.mask_key: mask != 0}


def check_step_limit(limit: int | None) -> int:
    """Return `max_episode_steps` as kernels take it, where no limit is `NO_LIMIT`."""
    if limit is None or limit == -1:  # which is how `gymnasium.make` is asked for no limit
        return NO_LIMIT
    return check_integer("max_episode_steps", limit, 1, NO_LIMIT)


def _check_mask_key(key: object) -> None:
    if key is not None and (not isinstance(key, str) or key in ("", OBSERVATION_KEY)):
        raise InputError(
            f"mask_key must be None or a name other than {OBSERVATION_KEY!r}, "
            f"such as 'mask', not {key!r}"
        )
