"""`evaluate`: each agent plays each deal exactly once."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from klondike_env.checks import check_integer
from klondike_env.compiler.records import Bools
from klondike_env.rules import Rules
from klondike_training.evaluation.entrants import enter
from klondike_training.evaluation.game_rows import GAMES_FILE, read_games
from klondike_training.evaluation.referee import game_seed
from klondike_training.evaluation.results import Results
from klondike_training.evaluation.tasks import Match, play_match
from klondike_training.runs.folder import Run, StrPath, open_run
from klondike_training.runs.progress import progress_bar
from klondike_training.runs.rows import Row, RowWriter
from klondike_training.runs.specs import Deals, DealsLike, parse_deals
from klondike_training.runs.workers import Workers, open_workers


def evaluate(
    agents: Any,
    *,
    draw: int = 3,
    deals: DealsLike = "validation:1000",
    passes: int | None = None,
    worry_back: bool = True,
    split_runs: bool = True,
    planning: bool = False,
    seed: int = 0,
    out: StrPath | None = None,
    resume: bool = False,
    jobs: int | None = None,
    cluster: str | Executor | None = None,
    batch_size: int | None = None,
    move_seconds: float = 30.0,
    progress: bool | None = None,
) -> Results:
    """Play agents at the table on the same deals. The games depend on no option after `seed`.

    Args:
        agents: An agent, a list of them, or a dict of them by label. Each is text for
            `klondike_agents.load`, a function `(observation, mask) -> action`, an object with
            `reset` and `act`, a `BatchedAgent` or an SB3 model.
        draw, passes, worry_back, split_runs: The rules.
        deals: A SPEC such as `"test:10000"`, or a sequence of deal numbers or decks.
        planning: Whether functions and models choose planning moves rather than table moves.
        seed: With the deal, it decides the seed that an agent gets for a game.
        out: A new folder for `games.jsonl` and `run.json`. By default nothing is written.
        resume: Whether to play only the games that `out` lacks.
        jobs: How many threads play; by default one for each core.
        cluster: A Dask scheduler's address, or any `Executor`, to play instead of the threads.
        batch_size: The most games that an agent plays at once, if fewer than it asks for.
        move_seconds: How long users' code may think about one move.
        progress: Whether to show a progress bar; by default only with `out`.

    Raises:
        ValueError: For a bad argument, before any game is played. If an agent fails, the
            message names the deal and the move, and the games in `out` are kept.
    """
    rules, listed = Rules(draw, passes, worry_back, split_runs), parse_deals(deals)
    seed = check_integer("seed", seed, 0, 2**64 - 1)
    most_at_once = check_integer(
        "batch_size", 2**20 if batch_size is None else batch_size, 1, 2**20
    )
    if not (isinstance(move_seconds, Real) and move_seconds > 0):
        raise ValueError(f"move_seconds must be above 0, not {move_seconds!r}")
    if resume and out is None:
        raise ValueError("resume needs out, the folder of the run to continue")
    entrants = enter(agents, rules, planning)
    settings = {
        "rules": asdict(rules),
        **listed.settings(),
        "seed": seed,
        "agents": {entrant.label: entrant.settings() for entrant in entrants},
    }
    show = out is not None if progress is None else progress
    with open_workers(jobs, cluster) as workers, _open_log(out, settings, listed, resume) as log:
        for entrant in entrants:
            agent = entrant.agent
            match = Match(entrant, seed, min(agent.batch_size, most_at_once), move_seconds)
            # One thread gives an agent with state its games in order.
            in_order = cluster is None and not agent.thread_safe
            with open_workers(1) if in_order else nullcontext(workers) as players:
                _play_missing(match, listed, players, log, show)
    return Results(log.info | {"finished": True}, log.source)


class _Log(NamedTuple):
    """Where rows go, in memory or in a folder."""

    info: dict[str, Any]
    source: Path | list[Row]
    append: Callable[[list[Row]], None]
    missing: dict[str, Bools]  # by agent and deal


@contextmanager
def _open_log(
    out: StrPath | None, settings: dict[str, Any], deals: Deals, resume: bool
) -> Iterator[_Log]:
    missing = {label: np.ones(len(deals), np.bool_) for label in settings["agents"]}
    if out is None:
        rows: list[Row] = []
        yield _Log(settings, rows, rows.extend, missing)
        return
    with open_run(out, "evaluate", settings, resume=resume) as run:
        for row in _earlier_games(run, deals):
            missing[row["agent"]][row["deal_index"]] = False
        with RowWriter(run.path / GAMES_FILE) as writer:
            yield _Log(run.info, run.path.absolute(), writer.append, missing)


def _earlier_games(run: Run, deals: Deals) -> Iterator[Row]:
    for number, row in enumerate(read_games(run.path, run.info), start=1):
        deal = deals.items[row["deal_index"]]
        if row["deal"] != deal or row["seed"] != game_seed(run.info["seed"], deal):
            raise ValueError(
                f"{run.path / GAMES_FILE}, line {number}: the game is from other deals or "
                "another seed than the run's"
            )
        yield row


def _play_missing(match: Match, deals: Deals, workers: Workers, log: _Log, show: bool) -> None:
    label = match.entrant.label
    indices = np.flatnonzero(log.missing[label])
    wins = games = 0
    with (
        progress_bar(label, len(deals), done=len(deals) - len(indices), show=show) as advance,
        closing(play_match(match, deals, indices, workers)) as finished,
    ):
        for rows in finished:
            log.append(rows)
            wins, games = wins + sum(row["won"] for row in rows), games + len(rows)
            advance(len(rows), f"{wins / games:.1%} won")
