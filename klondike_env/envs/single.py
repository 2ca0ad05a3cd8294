"""One game as a Gymnasium environment."""

from typing import Any, SupportsIndex, Unpack

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import ArrayLike

from ..checks import with_keywords
from ..compiler.calls import Specialised
from ..compiler.records import Bools, Int8s
from ..engine.actions import CONCEDE, DRAW, Action
from ..engine.episode import PLAYING
from ..engine.expansion import play_table_moves
from ..engine.planning import needs_opening_look
from ..game import Game
from ..model.worlds import of_states
from ..notation import check_action
from ..rules import Rules
from .batch import Batch, Start
from .info import game_info
from .options import RENDER_MODES, EnvKeywords, Options
from .stepping import ILLEGAL, REFUSED, step_game


class _SingleGame(Batch):
    """A batch of one game, with a shorter path through Python, which is most of a step's cost."""

    def __init__(self, options: Options) -> None:
        super().__init__(1, options)
        self._step_game = Specialised(step_game)

    def step_alone(self, action: Action) -> tuple[Any, Int8s, float, int, bool]:
        """Step, and return the observation, mask, reward, ending and whether it was illegal."""
        self.check_started()
        observations, masks = self._new_observations(), self._new_masks()
        self._lock.acquire()  # this takes half the time of a `with` block
        try:
            legality, reward, ending = self._step_game.call(self.slots, action, self._states, masks)
            if legality == REFUSED:
                self._refuse(0, action)
            self._encode.call(self._states, masks, observations)
        finally:
            self._lock.release()
        illegal = legality == ILLEGAL
        self._watch.count_step(1, illegal)
        return observations[0], masks[0], reward, ending, illegal


METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": 4}


class KlondikeEnv(gymnasium.Env[Any, SupportsIndex]):
    """One game of Klondike, as `gymnasium.make("klondike_env:Klondike-Draw3-v0")` makes it.

    The default observation is 848 floats from 0 to 1, which `OBSERVATION_SLICES` names. They hold
    the position as a player with perfect memory knows it.

    An action is `3 * card + target`, 156 to draw, or 157 to concede. Target 0 is the foundation.
    Targets 1 and 2 are the two cards that the card can lie on; for a king, 1 is the leftmost gap.

    `info` always has `action_mask`, as int8, and `is_success`. After an illegal action it has
    `illegal`. Once the game has terminated it has `end_reason`, which is `won`, `locked`,
    `conceded`, `stalled` or `illegal`.

    Args:
        draw, passes, worry_back, split_runs: As in `Rules`. The id sets `draw`.
        planning: Set by the id. In the planning game, a step includes the draws that it needs, so
            any stock card that drawing can reach is playable.
        repeats: With `"mask"`, the mask leaves out moves that would return to an earlier position,
            though they stay legal. With `"allow"`, it has every legal move.
        patience: None, or the number of steps in a row without progress that loses the game.
        reward: `"progress"` pays 1/21 for each face-down card turned and 1 for the win. `"win"`
            pays only for the win. `"standard"` and `"vegas"` pay the move's points in that score.
        deals: None, or a pool from which every reset samples its deal: a text such as
            `"train:100"`, a range, or a list of numbers.
        illegal: What an illegal action is: a step that changes nothing (`"ignore"`), an error
            (`"raise"`) or a loss (`"terminate"`).
        render_mode: None, `"ansi"`, `"rgb_array"`, or `"human"`, which prints every position.
        observation: `"features"` is the default. `"cards"` is the same knowledge as small integers,
            which `CARD_SLICES` names. `"visible"` has only the cards that are in sight, and
            `"pixels"` is a picture of those; the planning game takes neither. `"text"` is a prompt.
            `"thoughtful"` is `"cards"` with the unseen cards too, so it is not for players.
        mask_key: If this is a name, the observation is a dict with the usual observation under
            `obs` and the mask, as bools, under that name.
        info: `"sparse"` is the `info` described above. `"numeric"` always has `action_mask`,
            `illegal`, `is_success` and `end_code`, which is an index into `END_REASONS`.
        privileged: Whether to add to `info` what no player may see, for a critic or a curriculum:
            the `"thoughtful"` observation as `privileged`, and the deal's number, if any, as
            `deal`.

    Example:
        >>> env = gymnasium.make("klondike_env:Klondike-Draw3-v0")
        >>> observation, info = env.reset(seed=7)
        >>> action = env.action_space.sample(mask=info["action_mask"])
        >>> observation, reward, terminated, truncated, info = env.step(action)
    """

    metadata = METADATA
    _spec: EnvSpec | None = None

    @with_keywords(Rules, Options)
    def __init__(self, **keywords: Unpack[EnvKeywords]) -> None:
        options = Options.of(keywords)
        self._batch = _SingleGame(options)
        self._start = Start()
        # The `game` property brings `_game` up to date only when it is read, by playing the
        # `_actions` that were taken since.
        self._game: Game | None = None
        self._actions: list[Action] = []
        self.rules, self.planning = options.rules, options.planning
        self.render_mode = options.render_mode
        self.observation_space = options.observation_space()
        self.action_space = options.action_space()

    def reset(
        self, *, seed: SupportsIndex | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start a new game.

        Args:
            seed: The number of the deal to start. If there is a pool of `deals`, the seed chooses
                one of those instead. Without a seed or a pool, the deal is a random one from 2**32
                up.
            options: At most one of `"deal"`, a number; `"deck"`, 52 cards; and `"position"`, a
                `Game` or its text. A position must have this environment's rules and no unknown
                card.

        Returns:
            The observation and the `info`.
        """
        start = Start.checked(seed, options, self.rules)
        super().reset(seed=start.seed)
        if self.np_random is not self._batch.generator:
            self._batch.reseed(self.np_random)
        observations, masks = self._batch.start([start])
        self._start, self._game, self._actions = start, None, []
        if self.render_mode == "human":
            self.render()
        own = self._batch.options
        info = game_info(own.info, masks[0])
        if own.privileged:
            info |= self._batch.secrets().of_game(0)
        return own.with_mask(observations[0], masks[0]), info

    def step(self, action: SupportsIndex | str) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take an action. After an error nothing has changed.

        Args:
            action: An integer from 0 to 157. With `observation="text"`, it may be a move's name.

        Returns:
            The observation, the reward, `terminated`, `truncated` and the `info`.
        """
        if isinstance(action, str):
            action = self._batch.action_of(0, action)
        action = check_action(action)
        observation, mask, reward, ending, illegal = self._batch.step_alone(action)
        if not illegal and action != CONCEDE:
            self._actions.append(action)
        if self.render_mode == "human":
            self.render()
        options = self._batch.options
        info = game_info(options.info, mask, illegal, ending)
        if options.privileged:
            info |= self._batch.secrets().of_game(0)
        return options.with_mask(observation, mask), reward, ending != PLAYING, False, info

    def render(self) -> Any:
        return self._batch.render(0)

    def action_masks(self) -> Bools:
        """Return the action mask as bools. MaskablePPO calls this method."""
        mask: Bools = self._batch.masks()[0]
        return mask

    def set_deals(self, pool: Any, weights: ArrayLike | None = None) -> None:
        """Replace the pool of deals that later resets sample.

        Args:
            pool: Anything that the `deals` keyword takes.
            weights: A weight for each deal, to which its probability is proportional. By default
                all deals are equally likely.
        """
        self._batch.set_deals(pool, weights)

    @property
    def deal(self) -> int | None:
        """The number of the current deal; None for a deck or a position. Not for agents."""
        self._batch.check_started()
        slots = self._batch.slots
        return int(slots["deal"].astype(np.uint64)[0]) if slots["has_deal"][0] else None

    @property
    def game(self) -> Game:
        """A copy of the game so far, in table moves. It knows the face-down cards."""
        self._batch.check_started()
        if self._game is None and self._start.position is not None:
            self._game = of_states(self._start.position)[0]
        game = self._game = self._game or Game.from_deck(self._batch.slots["deck"][0], self.rules)
        while self.planning and needs_opening_look(game.state):
            game.play(DRAW)
        for action in self._actions:
            for table_move in play_table_moves(game.state, action) if self.planning else [action]:
                game.play(table_move)
        self._actions = []
        return game.copy()

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """Keep the spec, with `deals` as text or a list, since Minari saves specs as JSON."""
        deals = spec and spec.kwargs.get("deals")
        if spec and isinstance(deals, range) and deals.step == 1:
            spec.kwargs["deals"] = f"{deals.start}:{deals.stop}"
        elif spec and not isinstance(deals, str | None):
            spec.kwargs["deals"] = self._batch.pool[0].view(np.uint64).tolist()
        self._spec = spec
