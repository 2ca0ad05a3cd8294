"""`klondike evaluate` and `klondike benchmark`."""

from typing import Annotated, Any

from typer import Context, Option

from . import options
from .options import argument, option


def evaluate(
    context: Context,
    agents: Annotated[
        list[str],
        argument(
            "AGENT",
            "A shipped agent (random, greedy, tactics, expert, ppo, value or lookahead), the "
            "folder of a training run or of a group of seeds, a .safetensors or SB3 .zip file, "
            "or your own code as file.py:object or module:object. Options follow a colon, as in "
            "lookahead:effort=4. NAME=AGENT gives the agent a label.",
        ),
    ],
    draw: options.Draw = 3,
    passes: options.Passes = None,
    worry_back: options.WorryBack = True,
    split_runs: options.SplitRuns = True,
    deals: options.Deals = "validation:1000",
    planning: options.Planning = False,
    observation: options.Observation = "features",
    repeats: options.Repeats = "mask",
    illegal: options.Illegal = "raise",
    max_episode_steps: options.MaxEpisodeSteps = 1000,
    patience: options.Patience = None,
    seed: options.Seed = 0,
    adjusted: options.Adjusted = False,
    move_seconds: Annotated[
        float, option("S", "Seconds that your own agent may think about one move.")
    ] = 30.0,
    transcripts: Annotated[
        bool,
        Option(
            "--transcripts",
            help="Keep every prompt and answer of a language model, in transcripts.jsonl.",
        ),
    ] = False,
    out: options.Out = None,
    resume: options.Resume = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    batch_size: Annotated[
        int | None,
        option("N", "The most games that an agent plays at once.", "the agent's own", panel="Run"),
    ] = None,
) -> None:
    """Play agents on the same deals and compare their win rates."""
    from ..evaluation import run
    from ..evaluation.luck import check_unchosen
    from ..evaluation.results import print_results
    from ..runs.deal_lists import parse_deals

    if context.params.pop("adjusted"):
        check_unchosen(listed := parse_deals(deals), range(len(listed)))
    with options.output_folder(out, "evaluate", resume) as folder:
        context.params["out"] = folder
        results = run.evaluate(**context.params)
    print_results(results, adjusted=adjusted)
    print(f"\nEvery game is in {folder / 'games.jsonl'}")


DRAWS = (1, 3)
SEEDS = (0, 1, 2)
DEALS = "test:10000"
BUDGET = 1_000_000
_MOST_STEPS = 1_050_000  # the last rollout is played to its end, and so may pass the budget
_HELD_OUT = ("test", "validation")


def benchmark(
    entries: Annotated[
        list[str],
        argument(
            "NAME=AGENT",
            "An agent as `evaluate` takes it, with {draw} and {seed} in the places where its six "
            "training runs differ, as in mine=runs/draw{draw}/{seed}.",
        ),
    ],
    planning: options.Planning = False,
    observation: options.Observation = "features",
    deals: options.Deals = DEALS,
    out: options.Out = None,
    resume: options.Resume = False,
    jobs: options.Jobs = None,
) -> None:
    """Score entries for the million-step benchmark: three seeds of each, on both draws."""
    from klondike_env import Rules
    from klondike_env.checks import InputError
    from klondike_env.encoders.registry import sees_every_card
    from ..evaluation import run
    from ..evaluation.agent_specs import resolve_agents
    from ..evaluation.trainings import training_entry
    from ..runs.deal_lists import parse_deals
    from ..runs.folder import open_run

    listed = parse_deals(deals)
    agents = {draw: _trainings(entries, draw) for draw in DRAWS}
    for draw in DRAWS:  # so that a missing file shows before any game is played
        specs = resolve_agents(agents[draw], Rules(draw), planning)
        _check_trainings(
            {spec.label: training_entry(spec.loaded_from, listed.items) for spec in specs}
        )
        for spec in specs:
            _check_pools(spec.label, spec.loaded_from)
            if sees_every_card(spec.observation(observation)):
                raise InputError(f"{spec.label} sees every card; the benchmark is for players")
    with (
        options.output_folder(out, "benchmark", resume) as folder,
        open_run(folder, "benchmark", listed.settings(), resume=resume),
    ):
        for draw in DRAWS:
            results = run.evaluate(
                agents[draw],
                draw=draw,
                deals=deals,
                planning=planning,
                observation=observation,
                out=folder / f"draw{draw}",
                resume=resume,
                jobs=jobs,
            )
            print(f"\nDraw-{draw}, {deals}\n\n{results.table()}")
    print(f"\nEvery game is in {folder}; `klondike report {folder}` shows them.")


def _trainings(entries: list[str], draw: int) -> dict[str, str]:
    """Return the agents' specs for one draw, by their labels `NAME/SEED`."""
    from klondike_env.checks import InputError

    agents: dict[str, str] = {}
    for entry in entries:
        name, _, spec = entry.partition("=")
        if not name or ":" in name or "{seed}" not in spec or "{draw}" not in spec:
            raise InputError(
                f"an entry is NAME=AGENT, with {{draw}} and {{seed}} in the agent, as in "
                f"mine=runs/draw{{draw}}/{{seed}}; not {entry!r}"
            )
        if f"{name}/{SEEDS[0]}" in agents:
            raise InputError(f"two entries are called {name}")
        spec = spec.replace("{draw}", str(draw))
        agents |= {f"{name}/{seed}": spec.replace("{seed}", str(seed)) for seed in SEEDS}
    return agents


def _check_trainings(entries: dict[str, dict[str, Any]]) -> None:
    """Refuse runs that break the protocol, as far as their folders tell. The rest is on trust."""
    from klondike_env.checks import InputError
    from ..evaluation.methods import group_labels, training_difference

    seeds: dict[tuple[str, int], str] = {}
    for label, entry in entries.items():
        if not (run := entry.get("training")):
            continue
        if not run["finished"]:
            raise InputError(f"{label} is unfinished at {run['steps']:,} steps; resume it first")
        if run["steps"] > _MOST_STEPS or (run["planned"] or 0) > BUDGET:
            raise InputError(f"{label} made {run['steps']:,} steps, over the budget of {BUDGET:,}")
        if not run["from_scratch"]:
            raise InputError(f"{label} had a teacher or began from weights; train it from scratch")
        first = seeds.setdefault((label.rpartition("/")[0], run["seed"]), label)
        if first != label and run["seed"] is not None:
            raise InputError(f"{first} and {label} were trained with the same seed")
    for name, labels in group_labels(entries).items():
        if difference := training_difference({label: entries[label] for label in labels}):
            raise InputError(f"the seeds of {name} must share their settings: {difference}")


def _check_pools(label: str, spec: str) -> None:
    """Refuse an agent that trained on deals of `test` or `validation`, or that may have."""
    from klondike_env import deal_set
    from klondike_env.checks import InputError
    from ..evaluation.trainings import pools_of

    for pool in pools_of(spec):
        if pool.deals is None:
            raise InputError(
                f"{label} trained on the deals in {pool.spec}, which has changed or is gone; "
                "restore that file, to show that it has no deal of test or validation"
            )
        for name in _HELD_OUT:
            if count := pool.count_among(deal_set(name)):
                raise InputError(
                    f"{label} trained on {count:,} deals of {name}, which the benchmark forbids; "
                    "train without --deals, or on the set called train"
                )
