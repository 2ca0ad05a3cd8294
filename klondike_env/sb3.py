"""Many games as a Stable-Baselines3 `VecEnv`. No other module here needs the `[train]` extra."""

import time
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .checks import InputError, check_choice, needs_extra, with_keywords
from .compiler.records import Bools, Floats, Int8s, Int64s
from .engine.episode import PLAYING
from .envs import ID_KEYWORDS
from .envs.batch import Batch, Start, mixed_seeds
from .envs.info import Info, game_info
from .envs.options import STEP_LIMIT, EnvKeywords, Options
from .envs.single import METADATA
from .envs.stepping import SAME_STEP
from .rules import Rules

with needs_extra("train"):
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices


class KlondikeVecEnv(VecEnv):
    """A Stable-Baselines3 `VecEnv` that steps all its games in one compiled call.

    It behaves as a `DummyVecEnv` of monitored `KlondikeEnv`s, except that each game's seed is
    hashed from the one given. To start given deals, call `set_options([{"deal": n}, ...])` before a
    reset. `set_options({"position": p})` takes one position for all games, or one for each.

    Args:
        env_id: One of `ENV_IDS`. It sets `draw` and `planning`, unless they are given too.
        num_envs: The number of games.
        seed: The seed for the first reset.
        max_episode_steps: The step at which a game is truncated; None for no limit.
        threads: How many threads share each step.
        **keywords: The keywords of `KlondikeEnv`.

    Example:
        ```python
        envs = KlondikeVecEnv("KlondikePlanning-Draw3-v0", num_envs=64)
        model = MaskablePPO("MlpPolicy", envs).learn(100_000)
        ```
    """

    @with_keywords(Rules, Options)
    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        *,
        seed: int | None = None,
        max_episode_steps: int | None = STEP_LIMIT,
        threads: int = 1,
        **keywords: Unpack[EnvKeywords],
    ) -> None:
        self.env_id = str(env_id).removeprefix("klondike_env:")
        check_choice("env_id", self.env_id, ID_KEYWORDS)
        options = Options.of({**ID_KEYWORDS[self.env_id], **keywords})
        self._batch = Batch(num_envs, options, SAME_STEP, max_episode_steps, threads)
        self._actions: Any = None
        self._created = time.monotonic()
        self.rules, self.render_mode = options.rules, options.render_mode
        super().__init__(self._batch.size, options.observation_space(), options.action_space())
        self.metadata["render_fps"] = METADATA["render_fps"]
        if seed is not None:
            self.seed(seed)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset, and return each game's own seed, which is hashed from `seed`."""
        self._seeds = list(mixed_seeds(seed, self.num_envs))
        return self._seeds

    def reset(self) -> Any:
        if len(self._options) != self.num_envs:
            raise InputError(f"expected {self.num_envs} options, not {len(self._options)}")
        options, positions = self._options, None
        if all(
            each is options[0] for each in options
        ):  # `set_options` gives all games the same dict when it is passed just one.
            remaining, positions = self._batch.split_positions(options[0])
            options = [remaining] * self.num_envs
        pairs = zip(self._seeds, options, strict=True)
        starts = [Start.checked(*pair, self.rules) for pair in pairs]
        observations, masks = self._batch.start(starts, positions=positions)
        self._masks = masks.astype(np.bool_)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = [game_info(self._batch.options.info, mask) for mask in masks]
        self._add_secrets(self.reset_infos)
        if self.render_mode == "human":
            self.render()
        return self._batch.options.with_mask(observations, masks)

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Floats, Bools, list[dict[str, Any]]]:
        observations, masks = self._batch.step(self._actions)
        self._masks, outcomes = masks.astype(np.bool_), self._batch.outcomes
        dones = outcomes["terminated"] | outcomes["truncated"]
        infos = self._infos(masks, outcomes["illegal"] & ~dones)
        self._report_endings(dones, masks, infos)
        if self.render_mode == "human":
            self.render()
        observed = self._batch.options.with_mask(observations, masks)
        return observed, outcomes["reward"].astype(np.float32), dones, infos

    def action_masks(self) -> Bools:
        """Return every game's action mask, as bools."""
        self._batch.check_started()
        masks: Bools = self._masks.copy()
        return masks

    def set_deals(self, pool: Any, weights: ArrayLike | None = None) -> None:
        """Replace the pool of deals, as `KlondikeEnv.set_deals` does. Games in progress go on."""
        self._batch.set_deals(pool, weights)

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode in ("ansi", "human") and mode in (None, self.render_mode):
            frames = [self._batch.render(index) for index in range(self.num_envs)]
            return "\n\n".join(frames) if self.render_mode == "ansi" else None
        return super().render(mode)

    def get_images(self) -> Sequence[NDArray[Any] | None]:
        drawn = self.render_mode == "rgb_array"
        return [self._batch.render(index) if drawn else None for index in range(self.num_envs)]

    def close(self) -> None:
        self._batch.threads.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return an attribute of this object once for each game, since the games share them all."""
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: options are fixed when the games are made")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        """Call `action_masks`, `render` or `set_deals`, which are the only methods of the games.

        `action_masks` returns one array for all the games rather than a list.
        """
        check_choice("a method of the games", method_name, ("action_masks", "render", "set_deals"))
        if method_name == "set_deals":
            if indices is not None:
                raise InputError("the games share one pool, so set_deals takes no indices")
            self.set_deals(*args, **kwargs)
            return [None] * self.num_envs
        if method_name == "render":
            return [self._batch.render(index) for index in self._get_indices(indices)]
        masks = self.action_masks()
        return masks if indices is None else masks[list(self._get_indices(indices))]

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        """Return True for `Monitor` only, since the games report each `episode` as it does."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _infos(self, masks: Int8s, illegal: Bools) -> list[Info]:
        """Build each game's `info` as if none had ended. `_report_endings` corrects that."""
        usual = game_info(self._batch.options.info, masks[0])
        usual["TimeLimit.truncated"] = False
        infos = [dict(usual, action_mask=mask) for mask in masks]
        for index in illegal.nonzero()[0].tolist():
            infos[index]["illegal"] = True
        self._add_secrets(infos)
        return infos

    def _add_secrets(self, infos: list[Info], ended: Int64s | None = None) -> None:
        if self._batch.options.privileged:
            secrets = self._batch.secrets(ended)
            for index, info in enumerate(infos):
                info |= secrets.of_game(index)

    def _report_endings(self, dones: Bools, masks: Int8s, infos: list[dict[str, Any]]) -> None:
        (rows,) = dones.nonzero()
        if not len(rows):
            return
        last_observations, last_masks = self._batch.final_inputs(rows)
        options, seconds = self._batch.options, round(time.monotonic() - self._created, 6)
        outcomes = self._batch.outcomes[rows][["ending", "illegal", "total_reward", "steps"]]
        for index, observation, last_mask, (ending, illegal, total_reward, steps) in zip(
            rows.tolist(), last_observations, last_masks, outcomes.tolist(), strict=True
        ):
            secrets = {
                key: infos[index][key] for key in ("privileged", "deal") if options.privileged
            }
            self.reset_infos[index] = game_info(options.info, masks[index]) | secrets
            infos[index] = {
                **game_info(options.info, last_mask, illegal, ending),
                "TimeLimit.truncated": ending == PLAYING,
                "terminal_observation": options.with_mask(observation, last_mask),
                "episode": {"r": round(total_reward, 6), "l": steps, "t": seconds},
            }
        self._add_secrets([infos[index] for index in rows], rows)
