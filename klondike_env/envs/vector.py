"""Many games as one Gymnasium `VectorEnv`."""

from collections.abc import Iterable, Mapping
from typing import Any, SupportsIndex

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from klondike_env.checks import check_choice
from klondike_env.compiler.records import Bools, Int8s, Records
from klondike_env.engine.episode import END_REASONS
from klondike_env.envs.batch import Batch, Start, action_space, check_seed, observation_space
from klondike_env.envs.options import STEP_LIMIT, Options
from klondike_env.envs.single import METADATA
from klondike_env.envs.stepping import DISABLED, NEXT_STEP, SAME_STEP
from klondike_env.keywords import checks_keywords
from klondike_env.rules import Rules

_MODES = {
    AutoresetMode.NEXT_STEP: NEXT_STEP,
    AutoresetMode.SAME_STEP: SAME_STEP,
    AutoresetMode.DISABLED: DISABLED,
}
_END_REASONS = np.array(END_REASONS, object)


class KlondikeVectorEnv(VectorEnv[Any, ArrayLike, NDArray[Any]]):
    """What `gymnasium.make_vec` makes: `num_envs` games that one kernel call steps.

    It gives the same results as a `SyncVectorEnv` of `KlondikeEnv`, and takes the same keywords.

    Args:
        autoreset_mode: An `AutoresetMode`, or its value.
        max_episode_steps: The step at which a game is truncated; None for no limit.
        threads: How many threads share each step. More than one pays from a few thousand games.
    """

    @checks_keywords("keyword")
    def __init__(
        self,
        num_envs: int = 1,
        *,
        draw: int = 3,
        passes: int | None = None,
        worry_back: bool = True,
        split_runs: bool = True,
        planning: bool = False,
        repeats: str = "mask",
        patience: int | None = None,
        reward: str = "progress",
        deals: str | Iterable[SupportsIndex] | None = None,
        illegal: str = "ignore",
        render_mode: str | None = None,
        observation: str = "features",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = STEP_LIMIT,
        threads: int = 1,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            check_choice("autoreset_mode", autoreset_mode, [mode.value for mode in _MODES])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        rules = Rules(draw, passes, worry_back, split_runs)
        options = Options(
            rules, planning, repeats, patience, reward, deals, illegal, render_mode, observation
        )
        mode = _MODES[self.autoreset_mode]
        self._batch = Batch(num_envs, options, mode, max_episode_steps, threads)
        self.num_envs, self.render_mode = self._batch.size, options.render_mode
        self.metadata = {**METADATA, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space = observation_space(options)
        self.single_action_space = action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start games as `KlondikeEnv.reset` does.

        One seed means `seed + i` for game i; a sequence has a seed or None for each game.
        `options["deal"]` and `options["position"]` are one for all or one for each, and
        `options["reset_mask"]` picks the games to start.
        """
        chosen = None
        if isinstance(options, Mapping) and "reset_mask" in options:
            options = dict(options)
            chosen = self._checked_reset_mask(options.pop("reset_mask"))
        options, positions = self._batch.split_positions(options)
        starts = self._starts(seed, options)
        observations, masks = self._batch.start(starts, chosen, positions)
        super().reset(seed=starts[0].seed if starts else None)
        if self.render_mode == "human":
            self.render()
        if chosen is None:
            chosen = self._batch.every_slot.copy()
        return _as_in_space(observations), {"action_mask": masks, "_action_mask": chosen}

    def step(
        self, actions: ArrayLike
    ) -> tuple[Any, NDArray[np.float64], Bools, Bools, dict[str, Any]]:
        """Step every game. After an error none has changed."""
        observations, masks = self._batch.step(actions)
        outcomes = self._batch.outcomes
        terminated, truncated = outcomes["terminated"].copy(), outcomes["truncated"].copy()
        info = {"action_mask": masks, "_action_mask": self._batch.every_slot.copy()}
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            self._add_same_step_info(info, terminated | truncated)
        else:
            _add_outcomes(info, outcomes, outcomes["illegal"], terminated)
        if self.render_mode == "human":
            self.render()
        return _as_in_space(observations), outcomes["reward"].copy(), terminated, truncated, info

    def render(self) -> tuple[Any, ...]:
        return tuple(map(self._batch.render, range(self.num_envs)))

    def action_masks(self) -> Bools:
        """Every game's mask, as bools."""
        return self._batch.masks()

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_batch"):  # Gymnasium 1.1 also closes what failed to be made
            self._batch.threads.close()

    def _add_same_step_info(self, info: dict[str, Any], ended: Bools) -> None:
        outcomes = self._batch.outcomes
        _add_flag(info, "illegal", outcomes["illegal"] & ~ended)
        (rows,) = ended.nonzero()
        if not len(rows):
            return
        last_observations, last_masks = self._batch.final_inputs(rows)
        observations = np.empty(self.num_envs, object)
        observations[rows] = np.fromiter(last_observations, object, len(rows))
        masks: Int8s = np.zeros_like(info["action_mask"])
        masks[rows] = last_masks
        final = {"action_mask": masks, "_action_mask": ended.copy()}
        _add_outcomes(final, outcomes, outcomes["illegal"] & ended, outcomes["terminated"])
        info.update(final_obs=observations, _final_obs=ended.copy())
        info.update(final_info=final, _final_info=ended)

    def _starts(self, seed: Any, options: Any) -> list[Start]:
        if seed is None and options is None:
            return []
        pairs = zip(self._seeds(seed), self._options(options), strict=True)
        return [Start.checked(*pair, self._batch.options.rules) for pair in pairs]

    def _seeds(self, seed: Any) -> list[Any]:
        if _is_sequence(seed):
            return self._one_each("seeds", seed)
        first = check_seed(seed)
        return [None if first is None else first + index for index in range(self.num_envs)]

    def _options(self, options: Any) -> list[Any]:
        if isinstance(options, Mapping) and _is_sequence(options.get("deal")):
            return [{**options, "deal": deal} for deal in self._one_each("deals", options["deal"])]
        return [options] * self.num_envs

    def _one_each(self, name: str, values: Any) -> list[Any]:
        if len(values) != self.num_envs:
            raise ValueError(f"expected {self.num_envs} {name}, one a game, not {len(values)}")
        return list(values)

    def _checked_reset_mask(self, given: ArrayLike) -> Bools:
        mask = np.array(given)
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise ValueError(
                f"reset_mask must be bools in shape ({self.num_envs},), "
                f"not {mask.dtype} in shape {mask.shape}"
            )
        return mask


def _as_in_space(observations: NDArray[Any]) -> Any:
    """Gymnasium batches texts as a tuple."""
    return tuple(observations) if observations.dtype.hasobject else observations


def _is_sequence(value: Any) -> bool:
    sized = hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    return sized and not isinstance(value, str)


def _add_outcomes(
    info: dict[str, Any], outcomes: Records, illegal: Bools, terminated: Bools
) -> None:
    _add_flag(info, "illegal", illegal)
    if _any(terminated):
        endings = outcomes["ending"]
        info["is_success"], info["_is_success"] = outcomes["won"].copy(), terminated.copy()
        info["end_reason"], info["_end_reason"] = _END_REASONS.take(endings), terminated.copy()


def _add_flag(info: dict[str, Any], key: str, flags: Bools) -> None:
    if _any(flags):
        info[key], info[f"_{key}"] = flags.copy(), flags.copy()


def _any(flags: Bools) -> bool:
    return bool(flags[flags.argmax()])  # several times faster than `flags.any()`
