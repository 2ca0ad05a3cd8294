"""`TextGame`: Klondike as a plain class, for trainers of language models that call tools."""

from typing import Any, cast

import gymnasium

from ..checks import InputError
from ..text.typed_moves import why_rejected
from . import env_id
from .single import KlondikeEnv

_HOW_TO_PLAY = "Make each move with the play tool. It replies with the lines below that change."


class TextGame:
    """A game of Klondike for a language model, in the form of TRL's `environment_factory`.

    The trainer calls `reset` with a row of its data set, offers `play` to the model as a tool, and
    calls `get_reward` when the rollout ends. Every reply stays in the model's context, so the rules
    and the whole position are stated once, by `reset`. Each reply after that has only the piles
    that changed, each in full, and the moves on offer.

    Args:
        **keywords: Those of `gymnasium.make`, such as `draw=1`, `planning=True` or `patience=60`.
            The default is draw-3 with table moves.

    Attributes:
        observation: The latest `"text"` observation, which has the rules and the whole position.
        reward: The sum of the rewards since `reset`.
        over: Whether the game has ended, or has reached the step limit.

    Example:
        >>> game = TextGame()
        >>> prompt = game.reset(deal=0)
        >>> game.play("AH-up").splitlines()[0]
        'Foundations: AH'
    """

    def __init__(self, **keywords: Any) -> None:
        keywords = {"observation": "text", **keywords, "info": "sparse"}  # which names the ending
        self._env = gymnasium.make(env_id(3), **keywords)
        if not isinstance(self._env.observation_space, gymnasium.spaces.Text):
            raise InputError('a TextGame has observation="text", and no mask_key')
        self.observation, self.reward, self.over = "", 0.0, False

    def reset(self, deal: int | None = None, seed: int | None = None, **other_columns: Any) -> str:
        """Start a game.

        Give each row of a data set a `deal` or a `seed`, so that the rollouts of that row all play
        the same deal. With neither, every reset starts a new random deal.

        Args:
            deal: The number of the deal to play. It takes precedence over `seed`.
            seed: The environment's seed, which picks the deal as in `env.reset(seed=seed)`.
            **other_columns: The rest of the row, which is ignored.

        Returns:
            The rules, the position and the moves on offer. The text starts with a blank line,
            because TRL appends it directly to the user's message.
        """
        self.observation, _ = self._env.reset(seed=seed, options={"deal": deal})
        rules, position, moves = self.observation.split("\n\n")
        self.reward, self.over = 0.0, False
        return f"\n\n{rules}\n{_HOW_TO_PLAY}\n\n{position}\n\n{moves}"

    def play(self, move: str) -> str:
        """Play one move of Klondike solitaire.

        Args:
            move: One of the moves on offer, such as 7H-8S, AS-up, KD-gap or draw.

        Returns:
            The piles that changed and the next moves on offer, or why the move is not legal.
        """
        if self.over:
            return "The game is over."
        before = self.observation.splitlines()
        self.observation, reward, terminated, truncated, info = self._env.step(str(move))
        self.reward, self.over = self.reward + float(reward), terminated or truncated
        _, position, moves = self.observation.split("\n\n")
        lines = [line for line in position.splitlines() if line not in before]
        if info.get("illegal"):
            env = cast(KlondikeEnv, self._env.unwrapped)
            lines.append(f"Not played: {why_rejected(env.game.state, str(move), env.planning)}.")
        ending = f"The game is over: {info.get('end_reason', 'out of steps')}."
        return "\n".join([*lines, ending if self.over else moves])

    def get_reward(self) -> float:
        """Returns the sum of the rewards since `reset`."""
        return self.reward
