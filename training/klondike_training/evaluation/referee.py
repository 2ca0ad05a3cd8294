"""Playing an agent's games, and saying where it went wrong if it does."""

import hashlib
import traceback
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import asdict
from pathlib import Path

import numpy as np

from klondike_agents.interface import BatchedAgent, IllegalActionError, checked_actions
from klondike_env.rules import Rules
from klondike_training.evaluation.clock import cpu_seconds
from klondike_training.evaluation.tables import Tables
from klondike_training.runs.rows import Row
from klondike_training.runs.specs import Deal
from klondike_training.runs.workers import stop_if_abandoned


class AgentError(ValueError):
    """An agent raised, returned something other than a legal action, or did not answer."""


def game_seed(seed: int, deal: Deal) -> int:
    """An agent's seed for one game: 32 bits, which every generator takes, and no deal number."""
    return int.from_bytes(hashlib.blake2b(f"{seed} {deal}".encode(), digest_size=4).digest())


class Referee:
    """Deals to one agent, and keeps track of the game and the move that it is at."""

    def __init__(self, label: str, agent: BatchedAgent, rules: Rules, seed: int) -> None:
        self._label, self._agent, self._rules, self._seed = label, agent, rules, seed
        self._deals: Sequence[Deal] = ()
        self._tables: Tables | None = None

    def play(self, deals: Sequence[Deal]) -> list[Row]:
        """Play `deals` as one batch, and return a row for each."""
        try:
            return self._play(deals)
        except CancelledError:
            raise
        except (Exception, SystemExit) as error:
            failure = AgentError(f"{self.place()}: {_describe(error)}")
            if len(deals) > 1:
                for deal in deals:  # games are independent, so the one at fault fails alone too
                    self.play([deal])
            raise failure from error

    def place(self) -> str:
        """The agent, the deal and the move, in words. Another thread may ask."""
        deals, tables = self._deals, self._tables
        if not deals:
            return self._label
        where = "deal" if len(deals) == 1 else f"a batch of {len(deals)} that starts with deal"
        return f"{self._label}, {where} {deals[0]}, move {tables.steps + 1 if tables else 1}"

    def _play(self, deals: Sequence[Deal]) -> list[Row]:
        started = cpu_seconds()
        seeds = [game_seed(self._seed, deal) for deal in deals]
        self._deals, self._tables = deals, None
        self._tables = tables = Tables(deals, self._rules)
        policy = self._agent.start(np.array(seeds))
        while playing := tables.playing:
            stop_if_abandoned()
            illegal = tables.step(checked_actions(policy(*tables.views()), playing))
            if illegal is not None:
                raise IllegalActionError(f"chose {illegal}")
        steps = tables.step_counts()
        times = (cpu_seconds() - started) * steps / steps.sum()
        rules = asdict(self._rules)
        return [
            {**rules, "deal": deal, "seed": seed, "seconds": round(seconds, 7), **outcome}
            for deal, seed, seconds, outcome in zip(
                deals, seeds, times.tolist(), tables.outcomes(), strict=True
            )
        ]


def _describe(error: BaseException) -> str:
    if isinstance(error, IllegalActionError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    reason = f"{type(error).__name__}: {error}".removesuffix(": ")
    return f"raised {reason} ({Path(frame.filename).name}, line {frame.lineno})"
