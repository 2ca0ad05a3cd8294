"""The referee, who asks an agent for its moves, plays them, and says where it went wrong."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import nullcontext
from dataclasses import replace
from time import monotonic
from typing import Any

import numpy as np

from klondike_agents.adapter import decider_of
from klondike_agents.answers import illegal_choice, one_each, read_answers
from klondike_agents.interface import BatchedAgent, Policy, observation_of, start_policy
from klondike_env import Int64s, move_text
from klondike_env.envs.options import STEP_LIMIT, Options
from klondike_env.envs.recorded import RecordedBatch
from klondike_env.text.answers import with_rejection
from klondike_env.text.typed_moves import action_in, why_rejected
from ..runs.clocks import sharing_the_clock
from ..runs.daemon_threads import stop_if_abandoned
from ..runs.deal_lists import Deal
from ..runs.rows import Row
from .agent_errors import AgentError, failure_at
from .scorer import Scorer

_SECONDS_BETWEEN_ROWS = 0.25


class Referee:
    """Plays one agent's games, and keeps track of the game and the move that it is at.

    A subclass that wants to record more than rows extends `start` and `step`.

    Args:
        label: The agent's name in errors.
        agent: An agent that plays table moves. If it is the adapter of a planning agent, only that
            inner agent is asked, and the batch turns its moves into table moves, which is faster.
        options: The game's options. Their observation is for an agent that does not name one.
        seed: The run's seed, from which `game_seed` derives the agent's seed for each game.
        step_limit: The table steps after which a game is lost.
        ask_every_step: Whether to ask even an adapter for each table move.

    Attributes:
        agent: The agent that is asked.
        expands: Whether the batch expands that agent's planning moves.
        takes_text: Whether its observations are prompts.
        first_game: The index, among the deals of `stream`, of the current batch's first deal.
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
        self.label, self.seed, self._step_limit = label, seed, step_limit
        self.agent = agent if ask_every_step else decider_of(agent)
        self.expands = self.agent is not agent
        self._planning = self.expands or options.planning
        observation = observation_of(self.agent) or options.observation
        self._options = replace(options, observation=observation)
        self.takes_text = observation == "text"
        self._scorer: Scorer | None = None
        self._rejected: dict[int, Any] = {}  # the illegal answers of the latest step, by game
        self.first_game = 0

    def play(self, deals: Sequence[Deal]) -> list[Row]:
        """Play `deals` as one batch, and return a row for each."""
        rows = {game: row for some in self.stream(deals, len(deals)) for game, row in some.items()}
        return [rows[game] for game in range(len(deals))]

    def stream(self, deals: Sequence[Deal], size: int) -> Iterator[dict[int, Row]]:
        """Play `deals`, `size` at once, and yield rows by index as games end, also on a failure."""
        per_start = 1 if size == 1 else len(deals)  # such an agent may hold one game only
        with sharing_the_clock() if self.agent.runs_user_code else nullcontext():
            for first in range(0, len(deals), per_start):
                self.first_game = first
                for rows in self._stream(deals[first : first + per_start], size):
                    yield {first + game: row for game, row in rows.items()}

    def place(self, row: int | None = None) -> str:
        """Return the agent, the deal and the move in words. Any thread may call this."""
        scorer = self._scorer
        if scorer is None or not len(playing := scorer.batch.games):
            return self.label
        is_one = row is not None or len(playing) == 1
        where = "deal" if is_one else f"a batch of {len(playing)} that starts with deal"
        game = playing[row or 0]
        move = scorer.batch.step_counts()[game] + 1
        return f"{self.label}, {where} {scorer.deals[game]}, move {move}"

    def start(self, seeds: Int64s) -> Policy:
        """Begin a game for each seed, and return the agent's policy for them."""
        return start_policy(self.agent, seeds)

    def step(self, batch: RecordedBatch, policy: Policy) -> Int64s:
        """Ask for an action in each game that is in play, play them, and return them."""
        games = batch.games
        answers = policy(*self._inputs(batch))
        actions, faults = read_answers(
            answers,
            len(games),
            lambda row, text: action_in(batch.states[row], text, self._planning),
        )
        illegal_before = batch.illegal_counts()[games]
        if (row := batch.step(actions)) is not None:
            fault = faults.get(row) or illegal_choice(
                actions[row], batch.masks[row], self._planning
            )
            raise AgentError(f"{self.place(row)}: {fault}")
        if self._options.illegal != "raise":
            (rows,) = (batch.illegal_counts()[games] > illegal_before).nonzero()
            given = one_each(answers, len(games))
            self._rejected = {int(games[row]): given[row] for row in rows.tolist()}
        return actions

    def _inputs(self, batch: RecordedBatch) -> tuple[Int64s, Any, Any]:
        """Return the policy's arguments. A repeated prompt says why its answer was not played."""
        games, observations, masks = batch.agent_inputs()
        if self._rejected and self.takes_text:
            for row in np.isin(games, list(self._rejected)).nonzero()[0].tolist():
                answer = self._rejected[int(games[row])]
                reason = why_rejected(batch.states[row], answer_as_text(answer), self._planning)
                observations[row] = with_rejection(observations[row], answer, reason)
        return games, observations, masks

    def _stream(self, deals: Sequence[Deal], size: int) -> Iterator[dict[int, Row]]:
        stop_if_abandoned()
        batch = RecordedBatch(
            deals, self._options, size=size, step_limit=self._step_limit, expand=self.expands
        )
        scorer = Scorer(batch, deals, self.seed, self._options, self.agent.runs_user_code)
        self._scorer, self._rejected = scorer, {}
        try:
            policy = self.start(np.array(scorer.seeds))
            due = monotonic() + _SECONDS_BETWEEN_ROWS
            while batch.playing:
                stop_if_abandoned()
                self.step(batch, policy)
                for game, answer in self._rejected.items():
                    scorer.keep_illegal(game, answer)
                if monotonic() > due:
                    yield scorer.new_rows()
                    due = monotonic() + _SECONDS_BETWEEN_ROWS
        except CancelledError:
            raise
        except AgentError:
            yield scorer.new_rows()
            raise
        except ConnectionError as error:  # the agent's server is at fault, and not its code
            yield scorer.new_rows()
            raise AgentError(f"{self.place()}: {error}") from error
        except (Exception, SystemExit) as error:
            failure = failure_at(self.place(), error)
            yield scorer.new_rows()
            if batch.playing > 1:
                for game in batch.games:  # games are independent, so the one at fault fails alone
                    self.play([deals[game]])
            raise failure from error
        yield scorer.new_rows()


def answer_as_text(answer: Any) -> str:
    """Return an answer as text. A model's wrapper may have returned an action instead."""
    try:
        return answer if isinstance(answer, str) else move_text(answer)
    except ValueError:
        return str(answer)
