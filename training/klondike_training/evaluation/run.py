"""`evaluate`: each agent plays each deal exactly once."""

from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from klondike_env.checks import check_integer
from klondike_env.compiler.records import Bools
from klondike_env.encoders.registry import encoder_for
from klondike_env.envs.options import STEP_LIMIT
from klondike_env.rules import Rules
from klondike_training.evaluation.agent_specs import AgentSpec, resolve_agents
from klondike_training.evaluation.conditions import Conditions
from klondike_training.evaluation.earlier_releases import as_begun, upgraded
from klondike_training.evaluation.game_rows import GAMES_FILE, read_games
from klondike_training.evaluation.results import Results
from klondike_training.evaluation.rollout import game_seed
from klondike_training.evaluation.tasks import LARGEST_BATCH, Match, play_match
from klondike_training.runs.folder import HeldFolder, StrPath
from klondike_training.runs.row_runs import RowRun, open_row_run
from klondike_training.runs.rows import Row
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
    observation: str = "features",
    repeats: str = "mask",
    illegal: str = "raise",
    max_episode_steps: int = STEP_LIMIT,
    seed: int = 0,
    out: StrPath | None = None,
    resume: bool = False,
    jobs: int | None = None,
    cluster: str | Executor | None = None,
    batch_size: int | None = None,
    move_seconds: float = 30.0,
    progress: bool | None = None,
) -> Results:
    """Play agents on the same deals. The games depend on no option after `seed`.

    Args:
        agents: An agent, a list of them, or a dict of them by label. Each is text for
            `klondike_agents.load`, a function `(observation, mask) -> action`, an object with
            `reset` and `act`, a `BatchedAgent` or an SB3 model. `"NAME=SPEC"` is labelled.
        draw, passes, worry_back, split_runs: The rules.
        deals: A SPEC such as `"test:10000"`, or a sequence of deal numbers or decks.
        planning: Whether functions and models choose planning moves rather than table moves.
        observation: What the agents get that do not say which observation they take.
        repeats: `"allow"` leaves moves into a position already met in the mask.
        illegal: An answer that is no legal move stops the run (`"raise"`), loses the game
            (`"terminate"`) or is a step that changes nothing (`"ignore"`).
        max_episode_steps: The table steps after which a game is lost.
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
    conditions = Conditions(repeats, illegal, max_episode_steps)
    most_at_once = LARGEST_BATCH
    if batch_size is not None:
        most_at_once = min(check_integer("batch_size", batch_size, 1, 2**20), LARGEST_BATCH)
    if not (isinstance(move_seconds, Real) and move_seconds > 0):
        raise ValueError(f"move_seconds must be above 0, not {move_seconds!r}")
    specs = resolve_agents(agents, rules, planning)
    if resume and out is not None:
        specs = as_begun(specs, out)
    _check_observation(observation, specs)
    settings = {
        "rules": asdict(rules),
        "observation": observation,
        **asdict(conditions),
        **listed.settings(),
        "seed": seed,
        "agents": {spec.label: spec.settings(observation) for spec in specs},
    }
    missing = {spec.label: np.ones(len(listed), np.bool_) for spec in specs}
    in_memory: list[Row] = []
    with (
        open_workers(jobs, cluster) as workers,
        open_row_run(
            out,
            "evaluate",
            settings,
            file=GAMES_FILE,
            read_earlier=partial(_strike_off_played, listed, missing),
            resume=resume,
            progress=progress,
            upgrade=partial(upgraded, settings),
        ) as run,
    ):
        for spec in specs:
            agent = spec.agent
            size = min(agent.batch_size, most_at_once)
            match = Match(spec, seed, conditions, observation, size, move_seconds)
            # One thread gives an agent with state its games in order.
            in_order = cluster is None and not agent.thread_safe
            with open_workers(1) if in_order else nullcontext(workers) as players:
                in_memory += _play_missing(match, listed, missing[spec.label], players, run)
    return Results(run.info | {"finished": True}, run.folder or in_memory)


def _check_observation(observation: str, specs: list[AgentSpec]) -> None:
    encoder_for(observation)
    taken = {spec.label: spec.observation(observation) for spec in specs}
    if observation not in ("features", *taken.values()):
        own = ", ".join(f"{label} takes {name!r}" for label, name in taken.items())
        raise ValueError(f"no agent would get observation={observation!r}: {own}")


def _strike_off_played(deals: Deals, missing: dict[str, Bools], run: HeldFolder) -> None:
    """`missing` is by agent and deal."""
    for number, row in enumerate(read_games(run.path, run.info), start=1):
        deal = deals.items[row["deal_index"]]
        if row["deal"] != deal or row["seed"] != game_seed(run.info["seed"], deal):
            raise ValueError(
                f"{run.path / GAMES_FILE}, line {number}: the game is from other deals or "
                "another seed than the run's"
            )
        missing[row["agent"]][row["deal_index"]] = False


def _play_missing(
    match: Match, deals: Deals, missing: Bools, workers: Workers, run: RowRun
) -> list[Row]:
    """Returns the rows, unless the run has a folder for them."""
    indices = np.flatnonzero(missing)
    unstored: list[Row] = []
    wins = games = 0

    def tally(rows: list[Row]) -> str:
        nonlocal wins, games
        if run.folder is None:
            unstored.extend(rows)
        wins, games = wins + sum(row["won"] for row in rows), games + len(rows)
        return f"{wins / games:.1%} won"

    batches, done = play_match(match, deals, indices, workers), len(deals) - len(indices)
    run.record(batches, tally, label=match.spec.label, total=len(deals), done=done)
    return unstored
