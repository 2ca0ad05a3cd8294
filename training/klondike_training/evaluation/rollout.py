"""Playing an agent's games, and saying where it went wrong if it does."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import asdict, replace
from time import monotonic

import numpy as np

from klondike_agents.adapter import decider_of
from klondike_agents.answers import illegal_choice, read_answers, read_name_in
from klondike_agents.interface import BatchedAgent, Policy, observation_of
from klondike_env.compiler.records import Int64s
from klondike_env.envs.options import STEP_LIMIT, Options
from klondike_env.envs.recorded import RecordedBatch
from klondike_env.rules import Rules
from klondike_training.evaluation.clock import cpu_seconds
from klondike_training.evaluation.faults import AgentError, fault_in_words
from klondike_training.runs.rows import Row
from klondike_training.runs.specs import Deal
from klondike_training.runs.workers import stop_if_abandoned

_SECONDS_BETWEEN_ROWS = 0.25


def game_seed(seed: int, deal: Deal) -> int:
    """An agent's seed for one game: 32 bits, which every generator takes, and no deal number."""
    return int.from_bytes(hashlib.blake2b(f"{seed} {deal}".encode(), digest_size=4).digest())


class Rollout:
    """Plays one agent's games, and keeps track of the game and the move that it is at.

    An adapter's chores are left to the batch, unless `ask_every_step`, so its inner agent is asked
    about every game in play at each call. `options` has the observation for an agent that does not
    say which it takes.
    """

    def __init__(
        self,
        label: str,
        agent: BatchedAgent,
        options: Options,
        seed: int,
        step_limit: int = STEP_LIMIT,
        *,
        ask_every_step: bool = False,
    ) -> None:
        self._label, self._seed, self._step_limit = label, seed, step_limit
        self._agent = agent if ask_every_step else decider_of(agent)
        self._chores = self._agent is not agent
        self._planning = self._chores or options.planning
        observation = observation_of(self._agent) or options.observation
        self._options = replace(options, observation=observation)
        self._games: _Games | None = None
        self._first_game = 0  # the index of the batch's first deal among those of `stream`

    def play(self, deals: Sequence[Deal]) -> list[Row]:
        """Play `deals` as one batch, and return a row for each."""
        rows = {game: row for some in self.stream(deals, len(deals)) for game, row in some.items()}
        return [rows[game] for game in range(len(deals))]

    def stream(self, deals: Sequence[Deal], size: int) -> Iterator[dict[int, Row]]:
        """Play `deals`, `size` at once, and yield rows by index as games end, also on a failure."""
        per_start = 1 if size == 1 else len(deals)  # such an agent may hold one game only
        for first in range(0, len(deals), per_start):
            self._first_game = first
            for rows in self._stream(deals[first : first + per_start], size):
                yield {first + game: row for game, row in rows.items()}

    def _stream(self, deals: Sequence[Deal], size: int) -> Iterator[dict[int, Row]]:
        stop_if_abandoned()
        batch = RecordedBatch(
            deals, self._options, size=size, step_limit=self._step_limit, chores=self._chores
        )
        self._games = games = _Games(batch, deals, self._seed, self._options.rules)
        try:
            policy = self._start(np.array(games.seeds))
            due = monotonic() + _SECONDS_BETWEEN_ROWS
            while batch.playing:
                stop_if_abandoned()
                self._step(batch, policy)
                if monotonic() > due:
                    yield games.new_rows()
                    due = monotonic() + _SECONDS_BETWEEN_ROWS
        except CancelledError:
            raise
        except AgentError:
            yield games.new_rows()
            raise
        except (Exception, SystemExit) as error:
            failure = AgentError(f"{self.place()}: {fault_in_words(error)}")
            yield games.new_rows()
            if batch.playing > 1:
                for game in batch.games:  # games are independent, so the one at fault fails alone
                    self.play([deals[game]])
            raise failure from error
        yield games.new_rows()

    def place(self, row: int | None = None) -> str:
        """The agent, the deal and the move, in words. Another thread may ask."""
        games = self._games
        if games is None or not len(playing := games.batch.games):
            return self._label
        is_one = row is not None or len(playing) == 1
        where = "deal" if is_one else f"a batch of {len(playing)} that starts with deal"
        game = playing[row or 0]
        move = games.batch.step_counts()[game] + 1
        return f"{self._label}, {where} {games.deals[game]}, move {move}"

    def _start(self, seeds: Int64s) -> Policy:
        return self._agent.start(seeds)

    def _step(self, batch: RecordedBatch, policy: Policy) -> Int64s:
        """Returns the actions that were played."""
        actions, faults = read_answers(
            policy(*batch.agent_inputs()),
            batch.playing,
            lambda row, text: read_name_in(batch.states[row], text, self._planning),
        )
        if (row := batch.step(actions)) is not None:
            fault = faults.get(row) or illegal_choice(
                actions[row], batch.masks[row], self._planning
            )
            raise AgentError(f"{self.place(row)}: {fault}")
        return actions


class _Games:
    """Makes the rows of a batch. Its games share the CPU time in proportion to their steps."""

    def __init__(
        self, batch: RecordedBatch, deals: Sequence[Deal], seed: int, rules: Rules
    ) -> None:
        self.batch, self.deals, self._rules = batch, deals, asdict(rules)
        self._clock = cpu_seconds()
        self.seeds = [game_seed(seed, deal) for deal in deals]
        self._seconds, self._steps = np.zeros(len(deals)), np.zeros(len(deals), np.int64)

    def new_rows(self) -> dict[int, Row]:
        steps = self.batch.step_counts() - self._steps
        if total := steps.sum():
            self._clock, before = cpu_seconds(), self._clock
            self._seconds += (self._clock - before) * steps / total
            self._steps += steps
        return {
            game: {
                **self._rules,
                "deal": self.deals[game],
                "seed": self.seeds[game],
                "seconds": round(float(self._seconds[game]), 7),
                **outcome,
            }
            for game, outcome in self.batch.new_outcomes()
        }
