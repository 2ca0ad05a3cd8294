"""Many games as one Gymnasium `VectorEnv`."""

from collections.abc import Mapping
from itertools import repeat
from typing import Any, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from ..checks import InputError, check_choice, with_keywords
from ..compiler.records import Bools, Int8s, Int64s
from ..deals import LAST_DEAL
from ..engine.episode import PLAYING
from ..rules import Rules
from .batch import Batch, Start, check_seed, mixed_seeds
from .info import Info, Secrets, vector_info
from .options import STEP_LIMIT, EnvKeywords, Options
from .single import METADATA
from .stepping import DISABLED, NEXT_STEP, SAME_STEP

_MODES = {
    AutoresetMode.NEXT_STEP: NEXT_STEP,
    AutoresetMode.SAME_STEP: SAME_STEP,
    AutoresetMode.DISABLED: DISABLED,
}


class KlondikeVectorEnv(VectorEnv[Any, ArrayLike, NDArray[Any]]):
    """Many games that one compiled call steps, as `gymnasium.make_vec` makes them.

    From a list of seeds it gives the same results as a `SyncVectorEnv` of `KlondikeEnv`s.

    Args:
        num_envs: The number of games.
        autoreset_mode: An `AutoresetMode`, or its value: `"NextStep"`, `"SameStep"` or
            `"Disabled"`.
        max_episode_steps: The step at which a game is truncated; None for no limit.
        threads: How many threads share each step. More than one is faster from a few thousand
            games.
        independent_seeds: Whether the first deals are hashed from the seed of `reset`, as later
            ones are, rather than being `seed + i`.
        **keywords: The keywords of `KlondikeEnv`.

    Example:
        >>> import gymnasium
        >>> from klondike_env import sample_actions
        >>> envs = gymnasium.make_vec("KlondikePlanning-Draw3-v0", num_envs=8)
        >>> observations, info = envs.reset(seed=0)
        >>> observations, rewards, *_ = envs.step(sample_actions(info["action_mask"]))
        >>> observations.shape
        (8, 848)
    """

    @with_keywords(Rules, Options)
    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = STEP_LIMIT,
        threads: int = 1,
        independent_seeds: bool = False,
        **keywords: Unpack[EnvKeywords],
    ) -> None:
        check_choice("independent_seeds", independent_seeds, (False, True))
        self._independent_seeds = independent_seeds
        if not isinstance(autoreset_mode, AutoresetMode):
            check_choice("autoreset_mode", autoreset_mode, [mode.value for mode in _MODES])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        options = Options.of(keywords)
        mode = _MODES[self.autoreset_mode]
        self._batch = Batch(num_envs, options, mode, max_episode_steps, threads)
        self._playing = np.full(self._batch.size, PLAYING)
        self.num_envs, self.render_mode = self._batch.size, options.render_mode
        self.metadata = {**METADATA, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space = options.observation_space()
        self.single_action_space = options.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start new games, as `KlondikeEnv.reset` does.

        Args:
            seed: One seed, or a sequence with a seed or None for each game. One seed means `seed +
                i` for the first deal of game i. Later deals are hashed from it, so runs with the
                seeds 1 and 2 share none of those.
            options: As for `KlondikeEnv`. `"deal"` and `"position"` may be one for all games or one
                for each. `"reset_mask"` holds a bool for each game, and starts only those marked.

        Returns:
            The observations and the `info`.
        """
        chosen = None
        if isinstance(options, Mapping) and "reset_mask" in options:
            options = dict(options)
            chosen = self._checked_reset_mask(options.pop("reset_mask"))
        options, positions = self._batch.split_positions(options)
        if self._independent_seeds and not (seed is None or _is_sequence(seed)):
            seed = mixed_seeds(seed, self.num_envs)
        starts = self._starts(seed, options)
        one_seed = None if _is_sequence(seed) else check_seed(seed)
        super().reset(seed=one_seed)
        if self.np_random is not self._batch.generator:
            self._batch.reseed(self.np_random, chosen)
        observations, masks = self._batch.start(starts, chosen, positions)
        if one_seed is not None and one_seed <= LAST_DEAL:
            self._batch.reseed(self.np_random, chosen)
        if self.render_mode == "human":
            self.render()
        games = self._batch.every_slot if chosen is None else chosen
        no_games = np.zeros(self.num_envs, np.bool_)
        info = self._info(games, masks, no_games, self._playing)
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            info |= self._final_info(no_games)
        return self._observed(observations, masks), info

    def step(
        self, actions: ArrayLike
    ) -> tuple[Any, NDArray[np.float64], Bools, Bools, dict[str, Any]]:
        """Take one action in each game. After an error no game has changed."""
        observations, masks = self._batch.step(actions)
        outcomes = self._batch.outcomes
        terminated, truncated = outcomes["terminated"].copy(), outcomes["truncated"].copy()
        illegal, endings, final = outcomes["illegal"], outcomes["ending"], {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP:  # a game that ended has been replaced
            ended = terminated | truncated
            illegal, endings, final = illegal & ~ended, self._playing, self._final_info(ended)
        info = self._info(self._batch.every_slot, masks, illegal, endings) | final
        if self.render_mode == "human":
            self.render()
        observed = self._observed(observations, masks)
        return observed, outcomes["reward"].copy(), terminated, truncated, info

    def render(self) -> tuple[Any, ...]:
        return tuple(map(self._batch.render, range(self.num_envs)))

    def action_masks(self) -> Bools:
        """Return every game's action mask, as bools."""
        return self._batch.masks()

    def set_deals(self, pool: Any, weights: ArrayLike | None = None) -> None:
        """Replace the pool of deals, as `KlondikeEnv.set_deals` does. Games in progress go on."""
        self._batch.set_deals(pool, weights)

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_batch"):  # Gymnasium 1.1 also closes what failed to be made
            self._batch.threads.close()

    def _observed(self, observations: NDArray[Any], masks: Int8s) -> Any:
        batch = tuple(observations) if observations.dtype.hasobject else observations  # for texts
        return self._batch.options.with_mask(batch, masks)

    def _info(self, games: Bools, masks: Int8s, illegal: Bools, endings: Int64s) -> Info:
        options = self._batch.options
        info = vector_info(options.info, games, masks, illegal, endings)
        return info | self._batch.secrets().of_vector(games) if options.privileged else info

    def _final_info(self, ended: Bools) -> Info:
        """Return what `SameStep` adds to `info` about the games that it has just replaced."""
        options, outcomes, (rows,) = self._batch.options, self._batch.outcomes, ended.nonzero()
        if not len(rows) and options.info != "numeric":
            return {}
        observations, masks = self._batch.final_inputs(rows)
        all_masks = self._spread(masks, rows)
        if options.info == "numeric":
            final = options.with_mask(self._spread(observations, rows), all_masks)
        else:
            each = map(options.with_mask, observations, masks)
            final = self._spread(np.fromiter(each, object, len(rows)), rows)
        illegal, endings = outcomes["illegal"] & ended, outcomes["ending"] * ended
        info = vector_info(options.info, ended, all_masks, illegal, endings)
        if options.privileged:
            secrets = Secrets(*(self._spread(each, rows) for each in self._batch.secrets(rows)))
            info |= secrets.of_vector(ended)
        return {
            "final_obs": final,
            "_final_obs": ended.copy(),
            "final_info": info,
            "_final_info": ended,
        }

    def _spread(self, values: NDArray[Any], rows: Int64s) -> NDArray[Any]:
        """Put `values` in `rows` of an array with a row for every game. The rest is 0 or None."""
        new = np.empty if values.dtype.hasobject else np.zeros
        spread = new((self.num_envs, *values.shape[1:]), values.dtype)
        spread[rows] = values
        return spread

    def _starts(self, seed: Any, options: Any) -> list[Start]:
        if seed is None and options is None:
            return []
        rules = repeat(self._batch.options.rules)
        return list(map(Start.checked, self._seeds(seed), self._options(options), rules))

    def _seeds(self, seed: Any) -> list[Any]:
        if _is_sequence(seed):
            return self._one_each("seeds", seed)
        if (first := check_seed(seed)) is None or first > LAST_DEAL:
            return [None] * self.num_envs
        return list(range(first, first + self.num_envs))

    def _options(self, options: Any) -> list[Any]:
        if isinstance(options, Mapping) and _is_sequence(options.get("deal")):
            return [{**options, "deal": deal} for deal in self._one_each("deals", options["deal"])]
        return [options] * self.num_envs

    def _one_each(self, name: str, values: Any) -> list[Any]:
        if len(values) != self.num_envs:
            raise InputError(
                f"expected {self.num_envs} {name}, one for each game, not {len(values)}"
            )
        return list(values)

    def _checked_reset_mask(self, given: ArrayLike) -> Bools:
        mask = np.array(given)
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise InputError(
                f"reset_mask must be bools in shape ({self.num_envs},), "
                f"not {mask.dtype} in shape {mask.shape}"
            )
        return mask


def _is_sequence(value: Any) -> bool:
    sized = hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    return sized and not isinstance(value, str)
