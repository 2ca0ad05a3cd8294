"""The environment: `init` and `step` over a state that holds the observation and the mask."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from ..checks import InputError, check_choice
from ..deals import check_deck
from ..engine.actions import ACTIONS
from ..engine.cards import CARDS
from ..engine.episode import PLAYING, WON
from ..envs import ID_KEYWORDS
from ..envs.options import STEP_LIMIT, Options, check_step_limit
from ..rules import RULE_NAMES
from .episode import MOST_STEPS, Episode, action_mask, apply_step, begin
from .observations import OBSERVATIONS
from .position import lay_out, resample, shuffle
from .rules import choose, finish

_KEYWORDS = (*RULE_NAMES, "planning", "observation", "reward", "patience", "illegal", "repeats")


class State(NamedTuple):
    """One game after a step. A player may read all of it but `episode`."""

    observation: Array
    legal_action_mask: Array  # bool[158]
    rewards: Array  # float32[1]
    terminated: Array
    truncated: Array
    end_code: Array  # an index into END_REASONS
    episode: Episode  # which holds the face-down cards

    @property
    def won(self) -> Array:
        return self.end_code == WON

    @property
    def current_player(self) -> Array:
        """Always 0, since there is one player."""
        return jnp.zeros_like(self.end_code)

    @property
    def _step_count(self) -> Array:
        """The steps taken in this game, under the name that Pgx gives them."""
        return self.episode.steps

    def replace(self, **fields: Any) -> "State":
        """Return a copy with some fields changed, as Pgx's wrappers do."""
        return self._replace(**fields)


@dataclass(frozen=True)
class Env:
    """What `make` returns. Its methods are pure, and for one game: `jax.vmap` makes a batch."""

    id: str
    options: Options
    max_episode_steps: int
    num_actions = ACTIONS
    num_players = 1

    @property
    def version(self) -> str:
        """The version at the end of the id, such as `"v0"`. It changes only with the game."""
        return self.id.rpartition("-")[2]

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return self.options.encoder.shape

    def init(self, key: Array) -> State:
        """A game from a uniform shuffle."""
        return self._state(begin(lay_out(shuffle(key)), self.options))

    def init_from_deck(self, deck: Any) -> State:
        """A game from 52 cards, as `deck_of` gives them. A deck that is traced goes unchecked."""
        is_traced = any(isinstance(each, jax.core.Tracer) for each in jax.tree.leaves(deck))
        cards = jnp.asarray(deck if is_traced else check_deck(np.asarray(deck).tolist()))
        if cards.shape != (CARDS,):
            raise InputError(f"a deck has shape ({CARDS},), not {cards.shape}")
        return self._state(begin(lay_out(cards.argsort().astype(jnp.int8)), self.options))

    def step(self, state: State, action: ArrayLike, key: Array | None = None) -> State:
        """After the end it changes nothing and pays nothing. `key` is there for Pgx's shape.

        An action outside the space is illegal, like any that the mask leaves out.
        """
        episode, reward = self._advance(state, action)
        if self.options.planning:
            position = finish(episode.position, episode.ending == WON, self.options.rules)
            episode = episode._replace(position=position)
        after = self._state(episode)
        was_over = jnp.logical_or(*self._flags(state.episode))
        return after.replace(rewards=reward[None], terminated=after.terminated | was_over)

    def observe(self, state: State, player_id: ArrayLike | None = None) -> Array:
        """Return `state.observation`. `player_id` is ignored, since there is one player."""
        return state.observation

    def resample(self, state: State, key: Array) -> State:
        """The same view, with the unseen cards dealt again, for a search that must not see them."""
        position = resample(state.episode.position, key)
        return state._replace(episode=state.episode._replace(position=position))

    def _advance(self, state: State, action: ArrayLike) -> tuple[Episode, Array]:
        if state.end_code.shape:
            raise InputError(
                f"expected one game, not games in shape {state.end_code.shape}; "
                "for a batch, use jax.vmap"
            )
        before, mask = state.episode, state.legal_action_mask
        after, reward = apply_step(before, mask, _as_index("action", action), self.options)
        is_over = jnp.logical_or(*self._flags(before))
        return choose(is_over, before, after), jnp.where(is_over, 0, reward)

    def _flags(self, episode: Episode) -> tuple[Array, Array]:
        """Whether it is terminated, and whether truncated."""
        return episode.ending != PLAYING, episode.steps >= self.max_episode_steps

    def _state(self, episode: Episode) -> State:
        return State(
            OBSERVATIONS[self.options.observation](episode.position, self.options.rules),
            action_mask(episode, self.options),
            jnp.zeros(1, jnp.float32),
            *self._flags(episode),
            episode.ending,
            episode,
        )


def _as_index(name: str, value: ArrayLike) -> Array:
    """Return an integer as an int32, or -1 if it is too large for one, so that it cannot wrap."""
    given = value if isinstance(value, Array) else np.asarray(value)
    if given.shape or not jnp.issubdtype(given.dtype, jnp.integer):
        raise InputError(
            f"the {name} must be one integer, not {given.dtype} in shape {given.shape}; "
            "for a batch, use jax.vmap"
        )
    narrowed = given.astype(np.int32)
    return jnp.where(narrowed == given, narrowed, -1)


def make(env_id: str, *, max_episode_steps: int | None = STEP_LIMIT, **keywords: Any) -> Env:
    """The game that `gymnasium.make(env_id, repeats="allow", **keywords)` plays.

    It takes the rule options, `reward`, `patience`, `illegal` and `observation`, which is
    `"features"`, `"cards"` or `"visible"`. For numbered deals there is `Env.init_from_deck`.
    """
    name = str(env_id).removeprefix("klondike_env:")
    check_choice("env_id", name, ID_KEYWORDS)
    if foreign := keywords.keys() - set(_KEYWORDS):
        raise TypeError(f"the JAX form takes no {min(foreign)}=, only {', '.join(_KEYWORDS)}")
    options = Options.of({**ID_KEYWORDS[name], "repeats": "allow", **keywords})
    check_choice("in JAX, observation", options.observation, OBSERVATIONS)
    if options.repeats == "mask":
        raise InputError(
            "repeats='mask' needs a history of positions with no bound on its size, which a JAX "
            "state cannot hold; end loops with patience instead"
        )
    if options.illegal == "raise":
        raise InputError(
            "illegal='raise' needs an exception, which compiled JAX code cannot raise; "
            "use 'ignore' or 'terminate'"
        )
    return Env(name, options, min(check_step_limit(max_episode_steps), MOST_STEPS))


def auto_reset(env: Env) -> Callable[[State, ArrayLike, Array], State]:
    """A `step(state, action, key)` that deals a new game in the step that ends the old one.

    The new game's state has the old one's `rewards`, `terminated`, `truncated`, `won` and
    `end_code`. To bootstrap from a truncated game's last observation, take that from `env.step`.
    """

    def step(state: State, action: ArrayLike, key: Array) -> State:
        episode, reward = env._advance(state, action)
        terminated, truncated = env._flags(episode)
        new = begin(lay_out(shuffle(key)), env.options)
        return env._state(choose(terminated | truncated, new, episode))._replace(
            rewards=reward[None],
            terminated=terminated,
            truncated=truncated,
            end_code=episode.ending,
        )

    return step
