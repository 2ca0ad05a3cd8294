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
    """A batch of one, whose step takes less time in its kernels than in the Python around them."""

    def __init__(self, options: Options) -> None:
        super().__init__(1, options)
        self._step_game = Specialised(step_game)

    def step_alone(self, action: Action) -> tuple[Any, Int8s, float, int, bool]:
        """Returns the observation, mask, reward and ending, and whether `action` is illegal."""
        self.check_started()
        observations, masks = self._new_observations(), self._new_masks()
        self._lock.acquire()  # in half the time of `with`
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
    """Klondike, as `gymnasium.make("klondike_env:Klondike-Draw3-v0")` makes it.

    Observation: By default 848 floats from 0 to 1, named by `OBSERVATION_SLICES`. They hold the
    position as a player with perfect memory knows it.

    Action: `3 * card + target`, 156 to draw, or 157 to concede. Target 0 is the foundation,
    and 1 and 2 are the cards that it can lie on or, for a king, 1 is the leftmost gap.

    Info: `action_mask` (int8) and `is_success`; `illegal` after an illegal action; and, once
    terminated, `end_reason`, which is `won`, `locked`, `conceded`, `stalled` or `illegal`.

    Args:
        draw, passes, worry_back, split_runs: As in `Rules`. The id sets `draw`.
        planning: Set by the id. In the planning game, a step includes the draws that it needs,
            and any stock card that drawing can reach is playable.
        repeats: `"mask"` leaves moves into a position already met out of the mask, though they
            stay legal. With `"allow"` the mask has every legal move.
        patience: None, or the number of steps without progress after which the game is lost.
        reward: `"progress"` pays 1/21 for each face-down card turned and 1 for the win, `"win"`
            the latter only, and `"standard"` and `"vegas"` the move's points.
        deals: None, or a pool that every reset samples: `"train:100"`, a range, or numbers.
        illegal: An illegal action is a step that changes nothing (`"ignore"`), an error
            (`"raise"`) or a loss (`"terminate"`).
        render_mode: None, `"ansi"`, `"rgb_array"`, or `"human"`, which prints every position.
        observation: `"features"`; `"cards"`, the same view as small integers, named by
            `CARD_SLICES`; `"visible"`, those of them that lie in sight; `"pixels"`, a picture of
            that; `"text"`, a prompt; or `"thoughtful"`, which is `"cards"` with the face-down and
            undrawn cards too, and so not for players.
            The planning game takes neither `"visible"` nor `"pixels"`.
        mask_key: With a name, the observation is a dict of `obs` and, under that name, the mask
            as bools.
        info: `"sparse"`, as above, or `"numeric"`: always `action_mask`, `illegal`, `is_success`
            and `end_code`, which is an index into `END_REASONS`.
        privileged: Add to `info` what no player may see, for a critic or a curriculum:
            `privileged`, the `"thoughtful"` observation, and `deal`, if the game has a number.
    """

    metadata = METADATA
    _spec: EnvSpec | None = None

    @with_keywords(Rules, Options)
    def __init__(self, **keywords: Unpack[EnvKeywords]) -> None:
        options = Options.of(keywords)
        self._batch = _SingleGame(options)
        self._start = Start()
        self._game: Game | None = None  # as far as it was asked for
        self._actions: list[Action] = []  # those since
        self.rules, self.planning = options.rules, options.planning
        self.render_mode = options.render_mode
        self.observation_space = options.observation_space()
        self.action_space = options.action_space()

    def reset(
        self, *, seed: SupportsIndex | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start `options["deal"]`, `options["deck"]` or `options["position"]`, or a pool's deal.

        Without a pool it starts deal `seed`, or without a seed a random one from 2**32 up.
        A position is a `Game` or its text, under this environment's rules and with no unknown card.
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

        With `observation="text"` it may be a move's name.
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
        """The mask as bools, which is how MaskablePPO asks for it."""
        mask: Bools = self._batch.masks()[0]
        return mask

    def set_deals(self, pool: Any, weights: ArrayLike | None = None) -> None:
        """Replace `deals` for resets from now on. Each deal's chance goes by its weight."""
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
        """Its keywords are stored as JSON, by Minari for one, which has no ranges or arrays."""
        deals = spec and spec.kwargs.get("deals")
        if spec and isinstance(deals, range) and deals.step == 1:
            spec.kwargs["deals"] = f"{deals.start}:{deals.stop}"
        elif spec and not isinstance(deals, str | None):
            spec.kwargs["deals"] = self._batch.pool[0].view(np.uint64).tolist()
        self._spec = spec
