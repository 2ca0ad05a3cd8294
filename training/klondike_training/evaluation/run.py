"""`evaluate`, in which each agent plays each deal exactly once, also when a run is resumed."""

from concurrent.futures import Executor
from dataclasses import asdict
from numbers import Real
from typing import Any

from klondike_agents.fitting import check_trained_with
from klondike_env import Rules
from klondike_env.checks import InputError, check_integer
from klondike_env.encoders.registry import encoder_for
from klondike_env.envs.options import STEP_LIMIT
from ..runs.deal_lists import DealsLike, parse_deals
from ..runs.folder import StrPath
from ..runs.rows import Row, open_row_run
from ..runs.workers import open_workers
from .agent_specs import AgentSpec, resolve_agents
from .conditions import Conditions
from .fair_sample import Tally
from .game_rows import GAMES_FILE
from .matches import LARGEST_BATCH, Match, play_matches
from .results import Results
from .resuming import Resumption
from .trainings import training_entry
from .transcripts import store_transcripts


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
    transcripts: bool = False,
    out: StrPath | None = None,
    resume: bool = False,
    jobs: int | None = None,
    cluster: str | Executor | None = None,
    batch_size: int | None = None,
    move_seconds: float = 30.0,
    progress: bool | None = None,
) -> Results:
    """Play each agent once on each of the same deals, and return the results.

    The arguments after `seed` say where and how fast games are played, and change none of them.

    Args:
        agents: An agent, a list of agents, or a dict of agents by label. An agent is a spec for
            `klondike_agents.load`, a function `(observation, mask) -> action`, an object with
            `reset` and `act`, a `BatchedAgent` or an SB3 model. `"NAME=SPEC"` gives a label.
        draw, passes, worry_back, split_runs: The rules.
        deals: A deal spec such as `"test:10000"`, or a sequence of deal numbers or decks.
        planning: Whether agents that do not say which moves they play, such as plain functions,
            choose planning moves rather than table moves.
        observation: The observation for agents that do not say which one they take.
        repeats: `"mask"` masks the moves that lead to a position already met in the game, and
            `"allow"` leaves them in the mask.
        illegal: What follows an answer that is no legal move. It stops the run (`"raise"`), loses
            the game (`"terminate"`) or is a step that changes nothing (`"ignore"`).
        max_episode_steps: The number of table moves after which a game is lost.
        patience: The number of table moves without progress after which a game is lost. The draws
            and splits that a planning move implies count too.
        seed: An agent's seed for a game is a hash of this number and the deal.
        transcripts: Whether to keep every prompt and answer of the agents that take the `"text"`
            observation. They are in `Results.transcripts`, and in `transcripts.jsonl` in `out`.
        out: A new folder for `games.jsonl` and `run.json`. By default nothing is written.
        resume: Whether to continue the run in `out`, and play only the games that it lacks. The
            settings and the agents must be those that began it.
        jobs: How many threads play, and later judge the luck. The default is one for each core.
        cluster: A Dask scheduler's address, or any `Executor`, to play instead of the threads.
        batch_size: A limit on the games that an agent plays at once, below its own batch size.
        move_seconds: How long an agent of your own may think about one move.
        progress: Whether to show a progress bar. By default there is one only with `out`.

    Returns:
        The games, with their statistics. Printing them shows the tables.

    Raises:
        ValueError: For a bad argument, before any game is played, or for an agent that fails. The
            message then names the deal and the move, and the games in `out` are kept.

    Example:
        >>> results = evaluate(["expert", "random"], deals="validation:20")
        >>> results.win_rate("expert") > results.win_rate("random")
        True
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
    for spec in specs if repeats == "mask" else ():  # the mask can act as a memory
        check_trained_with(spec.agent, {"repeats": repeats})
    _check_observation(observation, specs, transcripts)
    settings = {
        "rules": asdict(rules),
        "observation": observation,
        **asdict(conditions),
        **listed.settings(),
        "seed": seed,
    }
    entries = {
        spec.label: spec.settings(observation) | training_entry(spec.loaded_from, listed.items)
        for spec in specs
    }
    tallies = {label: Tally(len(listed)) for label in entries}
    matches = {
        spec.label: Match(
            spec, seed, conditions, observation, most_at_once, move_seconds, transcripts
        )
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
            read_earlier=Resumption(listed, matches, entries, tallies, workers).take_over,
            resume=resume,
            progress=progress,
            agents=entries,
            transcripts=bool(transcripts),
        ) as run,
    ):

        def tally(rows: list[Row]) -> str:
            in_memory.extend(() if run.folder else rows)
            for row in rows:
                tallies[row["agent"]].add(row)
            return tallies[rows[-1]["agent"]].in_words(rows[-1]["agent"])

        left = [(match, tallies[label].missing()) for label, match in matches.items()]
        total = len(listed) * len(matches)
        done = total - sum(len(indices) for _, indices in left)
        batches = play_matches(left, listed, workers)
        if transcripts and run.folder:
            batches = store_transcripts(batches, run.folder)
        run.record(batches, tally, label="games", total=total, done=done)
    return Results(run.info | {"finished": True}, run.folder or in_memory, jobs)


def _check_observation(observation: str, specs: list[AgentSpec], transcripts: bool) -> None:
    """Refuse an observation that is unknown or that no agent gets, and transcripts without text."""
    encoder_for(observation)
    taken = {spec.label: spec.observation(observation) for spec in specs}
    own = ", ".join(f"{label} takes {name!r}" for label, name in taken.items())
    if transcripts and "text" not in taken.values():
        raise InputError(f"transcripts are for agents that take observation='text': {own}")
    if observation not in ("features", *taken.values()):
        raise InputError(f"no agent would get observation={observation!r}: {own}")
