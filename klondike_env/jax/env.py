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
from ..encoders.decoding import decode_observation
from ..encoders.features import OBSERVATION_SIZE
from ..engine.actions import ACTIONS
from ..engine.cards import CARDS
from ..engine.episode import PLAYING, WON
from ..envs import ID_KEYWORDS
from ..envs.options import STEP_LIMIT, Options, check_step_limit
from ..rules import RULE_NAMES
from .chance import hide_shown, resample, resample_around, slot_shown, sort_unseen
from .decoding import read_position
from .episode import MOST_STEPS, Episode, action_mask, apply_step, begin
from .observations import OBSERVATIONS, features
from .position import lay_out, shuffle
from .restarting import restart_if
from .rules import choose, finish

_KEYWORDS = (*RULE_NAMES, "planning", "observation", "reward", "patience", "illegal", "repeats")


class State(NamedTuple):
    """One game after a step. A player may read every field except `episode`.

    Attributes:
        observation: What the player sees, as in the Gymnasium environment.
        legal_action_mask: A bool for each of the 158 actions.
        rewards: The reward of the last step, as float32 in shape (1,).
        terminated: Whether the game has ended. A truncated game is terminated one step later, so
            that a loop which waits for this flag ends.
        truncated: Whether the game has reached the step limit.
        end_code: Why the game ended, as an index into `klondike_env.END_REASONS`.
        episode: The game itself, with its face-down cards.
    """

    observation: Array
    legal_action_mask: Array
    rewards: Array
    terminated: Array
    truncated: Array
    end_code: Array
    episode: Episode

    @property
    def won(self) -> Array:
        """Whether the game ended in a win."""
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


class Afterstate(NamedTuple):
    """A game after a move, and before any card that the move uncovers or draws is shown.

    No field depends on where the unseen cards really lie. `Env.reveal` makes the next `State`.

    Attributes:
        observation: The position as `"features"`, whatever the environment's observation is. It
            equals the move's row of `klondike_env.afterstates`.
        before: The game before the move, with its unseen cards in a fixed order.
        action: The move.
        slot: Which of the unseen cards' places the move shows, or -1 if it shows none.
    """

    observation: Array
    before: Episode
    action: Array
    slot: Array


@dataclass(frozen=True)
class Env:
    """Klondike with the interface of a Pgx environment. `make` builds one.

    Its methods are pure functions of one game. Use `jax.vmap` for a batch, and `jax.jit` for speed.

    Example:
        >>> env = make("Klondike-Draw3-v0")
        >>> state = env.init(jax.random.key(0))
        >>> state = env.step(state, state.legal_action_mask.argmax())
        >>> state.observation.shape
        (848,)
    """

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
        """The shape of one game's observation."""
        return self.options.encoder.shape

    def init(self, key: Array) -> State:
        """Return the first state of a game whose deck is shuffled uniformly by `key`."""
        return self._state(self._deal(key))

    def init_from_deck(self, deck: Any) -> State:
        """Return the first state of the game that is dealt from a given deck.

        Args:
            deck: The 52 cards, as `klondike_env.deck_of` gives them. Inside `jit` or `vmap` only
                its shape can be checked.
        """
        cards = jnp.asarray(deck if _is_traced(deck) else check_deck(np.asarray(deck).tolist()))
        if cards.shape != (CARDS,):
            raise InputError(f"a deck has shape ({CARDS},), not {cards.shape}")
        return self._state(begin(lay_out(cards.argsort().astype(jnp.int8)), self.options))

    def init_from_observation(self, observation: ArrayLike, key: Array) -> State:
        """Return a state that shows a given position, with the unseen cards dealt at random.

        The step limit and the patience count from this state. A planning game with unlimited
        passes first looks through any part of the stock that is unseen, as it does at its start.

        Args:
            observation: One `"features"` observation of a game with this environment's rules,
                from JAX or from Gymnasium. Inside `jit` or `vmap` only its shape can be checked.
            key: The random key that deals the unseen cards.
        """
        if np.shape(observation) != (OBSERVATION_SIZE,):
            raise InputError(
                f'expected one "features" observation in shape ({OBSERVATION_SIZE},), not shape '
                f"{np.shape(observation)}; for a batch, use jax.vmap"
            )
        if not _is_traced(observation):
            _, rules = decode_observation(np.asarray(observation))
            if rules != self.options.rules:
                raise InputError(
                    f"the observation has {rules}, but the environment has {self.options.rules}"
                )
        position = resample(read_position(jnp.asarray(observation)), key)
        return self._state(begin(position, self.options))

    def step(self, state: State, action: ArrayLike, key: Array | None = None) -> State:
        """Return the state after an action.

        Once a game is over, a step leaves the position as it is and pays nothing.

        Args:
            state: The game to play in.
            action: An integer. One outside the action space counts as an illegal action.
            key: Ignored, since the deck decides everything. Pgx's wrappers pass one.
        """
        return self._step(state.episode, state.legal_action_mask, action)

    def observe(self, state: State, player_id: ArrayLike | None = None) -> Array:
        """Return `state.observation`. `player_id` is ignored, since there is one player."""
        return state.observation

    def resample(self, state: State, key: Array) -> State:
        """Return a state that looks the same, with the unseen cards dealt again by `key`."""
        position = resample(state.episode.position, key)
        return state.replace(episode=state.episode._replace(position=position))

    def afterstate(self, state: State, action: ArrayLike) -> Afterstate:
        """Return the position after an action, before any card shows.

        Together with `chance_logits` and `reveal`, this splits `step` into the player's part and
        the part of chance. None of the three depends on where the unseen cards really lie.

        Args:
            state: The game to play in.
            action: An integer, as for `step`. Conceding or an illegal action shows nothing.

        Example:
            >>> env, key = make("Klondike-Draw3-v0"), jax.random.key(0)
            >>> after = env.afterstate(env.init(key), 156)  # draw three cards
            >>> card = jax.random.categorical(key, env.chance_logits(after))
            >>> state = env.reveal(after, card, key)
        """
        _check_one_game(state.episode)
        position, action = sort_unseen(state.episode.position), _as_index("action", action)
        before = state.episode._replace(position=position)
        moved = self._advance(before, state.legal_action_mask, action)[0].position
        observation = features(hide_shown(position, moved), self.options.rules)
        return Afterstate(observation, before, action, slot_shown(position, moved))

    def chance_logits(self, afterstate: Afterstate) -> Array:
        """Return the log-probability of each outcome of an afterstate.

        Returns:
            A float32 array in shape (53,). Outcomes 0 to 51 are the card that shows, which for a
            draw of several cards is the top one. Outcome 52 is that no card shows. An impossible
            outcome has minus infinity.
        """
        _check_one_game(afterstate.before)
        shows = afterstate.slot >= 0
        is_possible = jnp.append(afterstate.before.position.unseen & shows, ~shows)
        return jnp.where(is_possible, -jnp.log(is_possible.sum(dtype=jnp.float32)), -jnp.inf)

    def reveal(self, afterstate: Afterstate, outcome: ArrayLike, key: Array) -> State:
        """Return the state that follows an afterstate, with the move's reward and ending.

        Args:
            afterstate: The result of `afterstate`.
            outcome: An index into `chance_logits`. For an impossible one, `key` chooses the card.
            key: The random key that deals all the other unseen cards, including those that a
                draw of three leaves under the top one.
        """
        _, before, action, slot = afterstate
        _check_one_game(before)
        position = resample_around(before.position, _as_index("outcome", outcome), slot, key)
        episode = before._replace(position=position)
        return self._step(episode, action_mask(episode, self.options), action)

    def _deal(self, key: Array) -> Episode:
        return begin(lay_out(shuffle(key)), self.options)

    def _step(self, before: Episode, mask: Array, action: ArrayLike) -> State:
        episode, reward = self._advance(before, mask, action)
        if self.options.planning:
            position = finish(episode.position, episode.ending == WON, self.options.rules)
            episode = episode._replace(position=position)
        state, was_over = self._state(episode), jnp.logical_or(*self._flags(before))
        return state.replace(rewards=reward[None], terminated=state.terminated | was_over)

    def _advance(self, before: Episode, mask: Array, action: ArrayLike) -> tuple[Episode, Array]:
        """Return the episode after an action and the reward, without a planning game's finish."""
        _check_one_game(before)
        after, reward = apply_step(before, mask, _as_index("action", action), self.options)
        is_over = jnp.logical_or(*self._flags(before))
        return choose(is_over, before, after), jnp.where(is_over, 0, reward)

    def _flags(self, episode: Episode) -> tuple[Array, Array]:
        """Return whether the episode has ended, and whether it has reached the step limit."""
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


def _is_traced(value: Any) -> bool:
    return any(isinstance(each, jax.core.Tracer) for each in jax.tree.leaves(value))


def _check_one_game(episode: Episode) -> None:
    if shape := np.shape(episode.ending):
        raise InputError(
            f"expected one game, not games in shape {shape}; for a batch, use jax.vmap"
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
    """Return the JAX version of `gymnasium.make(env_id, repeats="allow", **keywords)`.

    Args:
        env_id: One of the four ids, such as `"Klondike-Draw3-v0"`.
        max_episode_steps: The step at which a game is truncated, or None for no limit.
        **keywords: The rule options, `reward`, `patience`, `illegal` and `observation`, which is
            `"features"`, `"cards"` or `"visible"`. Numbered deals start from `Env.init_from_deck`.

    Example:
        >>> make("KlondikePlanning-Draw1-v0", observation="cards", patience=16).num_actions
        158
    """
    name = str(env_id).removeprefix("klondike_env:")
    check_choice("env_id", name, ID_KEYWORDS)
    if foreign := keywords.keys() - set(_KEYWORDS):
        raise TypeError(
            f"the JAX environment takes no {min(foreign)}=, only {', '.join(_KEYWORDS)}"
        )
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
    """Return a `step(state, action, key)` that deals a new game in the step that ends the old one.

    The new game's first state has the old game's `rewards`, `terminated`, `truncated`, `won` and
    `end_code`. To bootstrap from a truncated game's last observation, take that from `env.step`.

    Example:
        >>> env, key = make("Klondike-Draw3-v0"), jax.random.key(0)
        >>> state = auto_reset(env)(env.init(key), 157, key)  # concede
        >>> bool(state.terminated), int(state.episode.steps)
        (True, 0)
    """

    def step(state: State, action: ArrayLike, key: Array) -> State:
        episode, reward = env._advance(state.episode, state.legal_action_mask, action)
        terminated, truncated = env._flags(episode)
        return env._state(restart_if(terminated | truncated, episode, key, env._deal)).replace(
            rewards=reward[None],
            terminated=terminated,
            truncated=truncated,
            end_code=episode.ending,
        )

    return step
