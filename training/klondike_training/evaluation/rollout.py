"""Playing an agent's games, and saying where it went wrong if it does."""

import hashlib
import traceback
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import asdict
from pathlib import Path

import numpy as np

from klondike_agents.interface import BatchedAgent, IllegalActionError, checked_actions
from klondike_env.envs.recorded import RecordedBatch
from klondike_env.rules import Rules
from klondike_training.evaluation.clock import cpu_seconds
from klondike_training.runs.rows import Row
from klondike_training.runs.specs import Deal
from klondike_training.runs.workers import stop_if_abandoned


class AgentError(ValueError):
    """An agent raised, returned something other than a legal action, or did not answer."""


def game_seed(seed: int, deal: Deal) -> int:
    """An agent's seed for one game: 32 bits, which every generator takes, and no deal number."""
    return int.from_bytes(hashlib.blake2b(f"{seed} {deal}".encode(), digest_size=4).digest())


class Rollout:
    """Plays one agent's games, and keeps track of the game and the move that it is at."""

    def __init__(self, label: str, agent: BatchedAgent, rules: Rules, seed: int) -> None:
        self._label, self._agent, self._rules, self._seed = label, agent, rules, seed
        self._deals: Sequence[Deal] = ()
        self._batch: RecordedBatch | None = None

    def play(self, deals: Sequence[Deal]) -> list[Row]:
        """Play `deals` as one batch, and return a row for each."""
        try:
            return self._play(deals)
        except CancelledError:
            raise
        except (Exception, SystemExit) as error:
            failure = AgentError(f"{self.place()}: {_fault_in_words(error)}")
            if len(deals) > 1:
                for deal in deals:  # games are independent, so the one at fault fails alone too
                    self.play([deal])
            raise failure from error

    def place(self) -> str:
        """The agent, the deal and the move, in words. Another thread may ask."""
        deals, batch = self._deals, self._batch
        if not deals:
            return self._label
        where = "deal" if len(deals) == 1 else f"a batch of {len(deals)} that starts with deal"
        return f"{self._label}, {where} {deals[0]}, move {batch.steps + 1 if batch else 1}"

    def _play(self, deals: Sequence[Deal]) -> list[Row]:
        stop_if_abandoned()
        started = cpu_seconds()
        seeds = [game_seed(self._seed, deal) for deal in deals]
        self._deals, self._batch = deals, None
        self._batch = batch = RecordedBatch(deals, self._rules)
        policy = self._agent.start(np.array(seeds))
        while playing := batch.playing:
            stop_if_abandoned()
            illegal = batch.step(checked_actions(policy(*batch.agent_inputs()), playing))
            if illegal is not None:
                raise IllegalActionError(f"chose {illegal}")
        steps = batch.step_counts()
        times = (cpu_seconds() - started) * steps / steps.sum()
        rules = asdict(self._rules)
        return [
            {**rules, "deal": deal, "seed": seed, "seconds": round(seconds, 7), **outcome}
            for deal, seed, seconds, outcome in zip(
                deals, seeds, times.tolist(), batch.outcomes(), strict=True
            )
        ]


def _fault_in_words(error: BaseException) -> str:
    if isinstance(error, IllegalActionError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    reason = f"{type(error).__name__}: {error}".removesuffix(": ")
    return f"raised {reason} ({Path(frame.filename).name}, line {frame.lineno})"
