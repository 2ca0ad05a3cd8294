"""`evaluate`: each agent plays each deal exactly once, also when a run is resumed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import asdict
from functools import partial
from itertools import accumulate
from numbers import Real
from typing import Any

import numpy as np

from klondike_agents.adapter import check_trained_with
from klondike_agents.specs import split_options
from klondike_env import Bools, Rules
from klondike_env.checks import InputError, check_integer
from klondike_env.encoders.registry import encoder_for
from klondike_env.envs.options import STEP_LIMIT
from ..runs.deal_lists import Deals, DealsLike, parse_deals
from ..runs.folder import HeldFolder, StrPath, first_difference
from ..runs.rows import Row, open_row_run
from ..runs.workers import Workers, open_workers
from .agent_specs import AgentSpec, resolve_agents
from .conditions import Conditions
from .game_rows import GAMES_FILE, read_games
from .referee import LARGEST_BATCH, Match, game_seed, play_matches
from .results import Results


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
    patience: int | None = None,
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
        planning: Whether functions choose planning moves rather than table moves.
        observation: What the agents get that do not say which observation they take.
        repeats: `"allow"` leaves moves into a position already met in the mask.
        illegal: An answer that is no legal move stops the run (`"raise"`), loses the game
            (`"terminate"`) or is a step that changes nothing (`"ignore"`).
        max_episode_steps: The table steps after which a game is lost.
        patience: The table steps without progress after which it is. An adapter's chores count.
        seed: With the deal, it decides the seed that an agent gets for a game.
        out: A new folder for `games.jsonl` and `run.json`. By default nothing is written.
        resume: Whether to play only the games that `out` lacks, if its agents are unchanged.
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
    conditions = Conditions(repeats, illegal, max_episode_steps, patience)
    most_at_once = LARGEST_BATCH
    if batch_size is not None:
        most_at_once = min(check_integer("batch_size", batch_size, 1, 2**20), LARGEST_BATCH)
    if not (isinstance(move_seconds, Real) and move_seconds > 0):
        raise InputError(f"move_seconds must be above 0, not {move_seconds!r}")
    specs = resolve_agents(agents, rules, planning)
    for spec in specs if repeats == "mask" else ():  # the mask remembers for an agent
        check_trained_with(spec.agent, {"repeats": repeats})
    _check_observation(observation, specs)
    settings = {
        "rules": asdict(rules),
        "observation": observation,
        **asdict(conditions),
        **listed.settings(),
        "seed": seed,
    }
    entries = {spec.label: spec.settings(observation) for spec in specs}
    missing = {label: np.ones(len(listed), np.bool_) for label in entries}
    matches = {
        spec.label: Match(spec, seed, conditions, observation, most_at_once, move_seconds)
        for spec in specs
    }
    in_memory: list[Row] = []
    with (
        open_workers(jobs, cluster) as workers,
        open_row_run(
            out,
            "evaluate",
            settings,
            file=GAMES_FILE,
            read_earlier=partial(
                take_over, listed, entries, missing, partial(_moves_of, matches, listed, workers)
            ),
            resume=resume,
            progress=progress,
            agents=entries,
        ) as run,
    ):
        left = [(match, np.flatnonzero(missing[label])) for label, match in matches.items()]
        total, won, played = len(listed) * len(matches), Counter[str](), Counter[str]()

        def tally(rows: list[Row]) -> str:
            in_memory.extend(() if run.folder else rows)
            played.update(row["agent"] for row in rows)
            won.update(row["agent"] for row in rows if row["won"])
            return f"{(label := rows[-1]['agent'])} has won {won[label] / played[label]:.1%}"

        done = total - sum(len(indices) for _, indices in left)
        run.record(
            play_matches(left, listed, workers), tally, label="games", total=total, done=done
        )
    return Results(run.info | {"finished": True}, run.folder or in_memory)


def _check_observation(observation: str, specs: list[AgentSpec]) -> None:
    encoder_for(observation)
    taken = {spec.label: spec.observation(observation) for spec in specs}
    if observation not in ("features", *taken.values()):
        own = ", ".join(f"{label} takes {name!r}" for label, name in taken.items())
        raise InputError(f"no agent would get observation={observation!r}: {own}")


def _moves_of(
    matches: dict[str, Match], deals: Deals, workers: Workers, label: str, index: int
) -> str:
    ((row,),) = play_matches([(matches[label], np.array([index]))], deals, workers)
    return str(row["moves"])


# An agent plays this many of its finished games again: the fewest, and more while they are quick.
_FEWEST_REPLAYS, _MOST_REPLAYS, _REPLAY_SECONDS = 4, 32, 2.0


def take_over(
    deals: Deals,
    agents: dict[str, dict[str, Any]],
    missing: dict[str, Bools],
    moves_of: Callable[[str, int], str],
    run: HeldFolder,
) -> None:
    """Strike the run's games off `missing`, which is by agent and deal, or refuse to go on.

    `agents` are today's entries for `run.json`, and `moves_of(label, index)` plays one deal.
    """
    if (labels := sorted(run.info.get("agents", ()))) != sorted(agents):
        raise InputError(
            f"cannot resume {run.path}: it was started with agents = {labels}, not {sorted(agents)}"
        )
    samples: dict[str, list[Row]] = defaultdict(list)
    for number, row in enumerate(read_games(run.path, run.info), start=1):
        deal = deals.items[row["deal_index"]]
        if row["deal"] != deal or row["seed"] != game_seed(run.info["seed"], deal):
            raise InputError(
                f"{run.path / GAMES_FILE}, line {number}: the game is from other deals or "
                "another seed than the run's"
            )
        missing[row["agent"]][row["deal_index"]] = False
        if len(samples[row["agent"]]) < _MOST_REPLAYS:
            samples[row["agent"]].append(row)
    for label, rows in samples.items():
        before, now = run.info["agents"][label], agents[label]
        has_digest = bool(before.get("weights") or before.get("files"))
        if change := _recorded_change(before, now) or _played_change(rows, moves_of, has_digest):
            raise InputError(
                f"cannot resume {run.path}: {label} is not the agent that began it ({change}). "
                "Its games are kept; evaluate this one in another folder"
            )
    run.info["agents"] = {label: agents[label] for label in run.info["agents"]}


def _recorded_change(before: dict[str, Any], now: dict[str, Any]) -> str | None:
    """Only what was recorded can be compared."""
    its, ours = _identity(before), _identity(now)
    changes = (first_difference(name, its[name], ours.get(name)) for name in its if its[name])
    return next((f"that had {change}" for change in changes if change), None)


def _identity(entry: dict[str, Any]) -> dict[str, Any]:
    source, options = split_options(entry.get("spec") or "")
    options.pop("planning", None)  # which a replay shows, and which only some agents need
    recorded = {name: entry.get(name) for name in ("weights", "observation")}
    return {"spec": source and [source, options], **recorded, **entry.get("files", {})}


def _played_change(
    rows: Sequence[Row], moves_of: Callable[[str, int], str], has_digest: bool
) -> str | None:
    """An agent that draws lots of its own, as a language model may, is known by its digest."""
    quick = sum(total <= _REPLAY_SECONDS for total in accumulate(row["seconds"] for row in rows))
    for row in rows[: max(quick, _FEWEST_REPLAYS)]:
        game = row["agent"], row["deal_index"]
        if (moves := moves_of(*game)) == row["moves"]:
            continue
        if moves_of(*game) == moves:
            return f"it plays deal {row['deal']} otherwise"
        unknown = "its games do not repeat from their seeds, and it was not named as FILE.py:NAME"
        return None if has_digest else unknown
    return None
