"""The warning for a learner that never looks at the mask, and so barely plays."""

import warnings

# Checkers try about a dozen random actions, and TorchRL probes a batch with a few steps of them.
_FEWEST_ILLEGAL, _FEWEST_STEPS = 100, 10


class MaskWatch:
    """Warns once, when most of an environment's actions have been illegal."""

    def __init__(self) -> None:
        self._steps = self._actions = self._illegal = 0
        self._has_warned = False

    def count_step(self, actions: int, illegal: int) -> None:
        self._steps += 1
        self._actions += actions
        if not illegal:
            return
        self._illegal += illegal
        if not self._has_warned and self._is_mask_ignored():
            self._has_warned = True
            warnings.warn(
                f"{self._illegal} of {self._actions} actions were illegal, so the action mask is "
                'being ignored. It is in info["action_mask"]; mask_key="mask" puts it in the '
                "observation, as Tianshou and TorchRL want it, and with SB3 use MaskablePPO",
                stacklevel=4,  # the caller of the environment's `step`
            )

    def _is_mask_ignored(self) -> bool:
        is_enough = self._illegal >= _FEWEST_ILLEGAL and self._steps >= _FEWEST_STEPS
        return is_enough and 2 * self._illegal > self._actions
