"""A batch of one, whose step takes less time in its kernels than in the Python around them."""

from typing import Any

from klondike_env.compiler.records import Int8s
from klondike_env.compiler.specialised import Specialised
from klondike_env.engine.actions import Action
from klondike_env.envs.batch import Batch
from klondike_env.envs.options import Options
from klondike_env.envs.stepping import ILLEGAL, REFUSED, step_game


class Solo(Batch):
    """One game, which never restarts by itself."""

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
