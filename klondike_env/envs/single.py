"""One game as a Gymnasium environment."""

from collections.abc import Iterable
from typing import Any, SupportsIndex

import gymnasium
import numpy as np

from klondike_env.compiler.records import Bools
from klondike_env.engine.actions import CONCEDE, Action
from klondike_env.engine.episode import PLAYING
from klondike_env.envs.batch import Start
from klondike_env.envs.info import game_info
from klondike_env.envs.options import RENDER_MODES, Options
from klondike_env.envs.solo import Solo
from klondike_env.envs.spaces import action_space, observation_space, with_mask
from klondike_env.expansion import table_moves
from klondike_env.game import Game
from klondike_env.keywords import checks_keywords
from klondike_env.model.positions import of_states
from klondike_env.notation import check_action
from klondike_env.rules import Rules

METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": 4}


class KlondikeEnv(gymnasium.Env[Any, SupportsIndex]):
    """Klondike, as `gymnasium.make("klondike_env:Klondike-Draw3-v0")` makes it.

    Observation: By default 848 floats from 0 to 1, named by `OBSERVATION_SLICES`. They hold the
    position as a player with perfect memory knows it.

    Action: `3 * card + target`, 156 to draw, or 157 to concede. Target 0 is the foundation,
    and 1 and 2 are the cards that it can lie on or, for a king, 1 is the leftmost gap.

    Info: `action_mask` (int8); `illegal` after an illegal action; and, once terminated,
    `is_success` and `end_reason`, which is `won`, `locked`, `conceded`, `stalled` or `illegal`.

    Args:
        draw, passes, worry_back, split_runs: As in `Rules`. The id sets `draw`.
        planning: Set by the id. In the planning game, a step includes the draws that it needs,
            and any stock card that drawing can reach is playable.
        repeats: `"mask"` leaves moves into a position already met out of the mask, though they
            stay legal. With `"allow"` the mask has every legal move.
        patience: None, or the number of steps without progress after which the game is lost.
        reward: `"progress"` pays 1/21 for each face-down card turned and 1 for the win, `"win"`
            the latter only, and `"standard"` and `"vegas"` the move's points.
        deals: None, or a pool that every reset samples: a named set or some deal numbers.
        illegal: An illegal action is a step that changes nothing (`"ignore"`), an error
            (`"raise"`) or a loss (`"terminate"`).
        render_mode: None, `"ansi"`, `"rgb_array"`, or `"human"`, which prints every position.
        observation: `"features"`; `"cards"`, the same view as small integers, named by
            `CARD_SLICES`; `"visible"`, those of them that lie in sight; `"pixels"`, a picture of
            that; or `"text"`, a prompt. The planning game takes neither `"visible"` nor `"pixels"`.
        mask_key: With a name, the observation is a dict of `obs` and, under that name, the mask
            as bools.
        info: `"sparse"`, as above, or `"numeric"`: always `action_mask`, `illegal`, `is_success`
            and `end_code`, which is an index into `END_REASONS`.
    """

    metadata = METADATA

    @checks_keywords("keyword")
    def __init__(
        self,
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
        mask_key: str | None = None,
        info: str = "sparse",
    ) -> None:
        rules = Rules(draw, passes, worry_back, split_runs)
        options = Options(
            rules,
            planning,
            repeats,
            patience,
            reward,
            deals,
            illegal,
            render_mode,
            observation,
            mask_key,
            info,
        )
        self._batch = Solo(options)
        self._actions: list[Action] = []
        self._start = Start()
        self.rules, self.planning, self.render_mode = rules, planning, render_mode
        self.observation_space = observation_space(options)
        self.action_space = action_space(options)

    def reset(
        self, *, seed: SupportsIndex | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start `options["deal"]`, `options["deck"]` or `options["position"]`, or a pool's deal.

        Without a pool it starts deal `seed`, or without a seed a random one from 2**32 up.
        A position is a `Game` or its text, under this environment's rules and with no unknown card.
        """
        start = Start.checked(seed, options, self.rules)
        super().reset(seed=start.seed)
        observations, masks = self._batch.start([start])
        self._actions, self._start = [], start
        if self.render_mode == "human":
            self.render()
        own = self._batch.options
        return with_mask(own, observations[0], masks[0]), game_info(own.info, masks[0])

    def step(self, action: SupportsIndex) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take an action. After an error nothing has changed."""
        action = check_action(action)
        observation, mask, reward, ending, illegal = self._batch.step_alone(action)
        if not illegal and action != CONCEDE:
            self._actions.append(action)
        if self.render_mode == "human":
            self.render()
        options = self._batch.options
        info = game_info(options.info, mask, illegal, ending)
        return with_mask(options, observation, mask), reward, ending != PLAYING, False, info

    def render(self) -> Any:
        return self._batch.render(0)

    def action_masks(self) -> Bools:
        """The mask as bools, which is how MaskablePPO asks for it."""
        mask: Bools = self._batch.masks()[0]
        return mask

    @property
    def deal(self) -> int | None:
        """The number of the current deal; None for a deck or a position. Not for agents."""
        self._batch.check_started()
        if self._start.deck is not None or self._start.position is not None:
            return None
        return int(self._batch.slots["deal"].astype(np.uint64)[0])

    @property
    def game(self) -> Game:
        """A copy of the game so far, in table moves. It knows the face-down cards."""
        self._batch.check_started()
        if self._start.position is None:
            game = Game.from_deck(self._batch.slots["deck"][0], self.rules)
        else:
            game = of_states(self._start.position)[0]
        for action in table_moves(game.state, self._actions) if self.planning else self._actions:
            game.play(action)
        return game
