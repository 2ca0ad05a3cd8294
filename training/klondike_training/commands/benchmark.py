"""`klondike benchmark`."""

from typing import Annotated

from typer import Argument

from klondike_training.commands import options
from klondike_training.commands.output import output_folder

DRAWS = (1, 3)
SEEDS = (0, 1, 2)
DEALS = "test:10000"


def benchmark(
    entries: Annotated[
        list[str],
        Argument(
            metavar="NAME=AGENT",
            help="An agent as `evaluate` takes it, with {draw} and {seed} where its six "
            "trainings differ: mine=runs/draw{draw}/{seed}.",
            show_default=False,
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
    from klondike_training.evaluation.agent_specs import resolve_agents
    from klondike_training.evaluation.run import evaluate
    from klondike_training.runs.folder import open_run
    from klondike_training.runs.specs import parse_deals

    agents = {draw: _trainings(entries, draw) for draw in DRAWS}
    for draw in DRAWS:  # so that a missing file shows before any game is played
        resolve_agents(agents[draw], Rules(draw), planning)
    with (
        output_folder(out, "benchmark", resume) as folder,
        open_run(folder, "benchmark", parse_deals(deals).settings(), resume=resume),
    ):
        for draw in DRAWS:
            results = evaluate(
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
    """The agents of one draw, by their labels `NAME/SEED`."""
    agents: dict[str, str] = {}
    for entry in entries:
        name, _, spec = entry.partition("=")
        if not name or ":" in name or "{seed}" not in spec or "{draw}" not in spec:
            raise ValueError(
                f"an entry is NAME=AGENT, with {{draw}} and {{seed}} in the agent, as in "
                f"mine=runs/draw{{draw}}/{{seed}}; not {entry!r}"
            )
        if f"{name}/{SEEDS[0]}" in agents:
            raise ValueError(f"two entries are called {name}")
        spec = spec.replace("{draw}", str(draw))
        agents |= {f"{name}/{seed}": spec.replace("{seed}", str(seed)) for seed in SEEDS}
    return agents
