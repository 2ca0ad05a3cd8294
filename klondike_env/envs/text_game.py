"""A game as a plain class, whose public methods a tool-calling trainer turns into tools."""

from typing import Any, cast

import gymnasium

from ..checks import InputError
from ..text.typed_moves import read_move
from . import env_id
from .single import KlondikeEnv


class TextGame:
    """Klondike for a language model, as TRL's `environment_factory` wants it.

    It takes the keywords of `gymnasium.make`, and is draw-3 at the table unless they say otherwise.

    Attributes:
        reward: The sum of the rewards since `reset`.
        over: Whether the game has ended, or has been cut at the step limit.
    """

    def __init__(self, **keywords: Any) -> None:
        self._env = gymnasium.make(env_id(3), **{"observation": "text", **keywords})
        if not isinstance(self._env.observation_space, gymnasium.spaces.Text):
            raise InputError('a TextGame has observation="text", and no mask_key')
        self.reward, self.over = 0.0, False

    def reset(self, deal: int | None = None, **ignored: Any) -> str:
        """Start this deal, or else a random one, and return the prompt.

        A trainer passes every column of its dataset's row.
        """
        prompt, _ = self._env.reset(options={"deal": deal})
        self.reward, self.over = 0.0, False
        return str(prompt)

    def play(self, move: str) -> str:
        """Play one move of Klondike solitaire.

        Args:
            move: One of the moves on offer, such as 7H-8S, AS-up, KD-gap or draw.

        Returns:
            The new position and its moves, or why the move is not legal.
        """
        if self.over:
            return "The game is over."
        prompt, reward, terminated, truncated, info = self._env.step(str(move))
        self.reward, self.over = self.reward + float(reward), terminated or truncated
        text = self._refusal(str(move)) if info.get("illegal") else prompt
        return (
            f"{text}\n\nThe game is over: {info.get('end_reason', 'out of steps')}."
            if self.over
            else text
        )

    def _refusal(self, move: str) -> str:
        env = cast(KlondikeEnv, self._env.unwrapped)
        try:
            return f"Write that move as {read_move(move, env.game.state, env.planning)}."
        except ValueError as error:
            return str(error)
