"""CPU time and peak memory of one luck-adjusted interval over three seeds.

python benchmarks/adjusted_interval.py [DEALS]

The games are played first, and the run's cache of luck is filled with made-up numbers that are
correlated with the wins, since judging real luck would take minutes (`luck.py` measures that). A
fresh process then loads the run and computes the interval. On 100,000 deals, the interval should
take at most 5 s and add at most 0.3 GB.
"""

import random
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from unittest.mock import patch

import typer

from klondike_agents.learned.luck import LuckEstimator
from klondike_training import evaluate, load_results

SEEDS = {"method/0": "expert", "method/1": "tactics", "method/2": "greedy"}
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def prepare(folder: str, deals: int) -> None:
    """Play the games, and fill the folder's cache of luck."""
    results = evaluate(SEEDS, deals=f"0:{deals}", out=folder)
    won = {(row.deal, row.move_count) for row in results.outcomes.query("won").itertuples()}

    def made_up_luck(_: LuckEstimator, deal: int, actions: list[int]) -> float:
        return ((deal, len(actions)) in won) + random.gauss(-0.15, 0.2)

    with patch.object(LuckEstimator, "luck", made_up_luck):
        results.summary(adjusted=True)


def peak_gigabytes() -> float:
    """Return the most memory that this process has used so far."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_BYTES / 1e9


def measure(folder: str) -> None:
    """Print the cost of loading the run, and of its interval."""
    print(f"imports:  peak {peak_gigabytes():.2f} GB")
    started = time.process_time()
    results = load_results(folder)
    loaded = time.process_time()
    print(f"loading:  peak {peak_gigabytes():.2f} GB, {loaded - started:.1f} s")
    results.by_method(adjusted=True)
    print(f"interval: peak {peak_gigabytes():.2f} GB, {time.process_time() - loaded:.1f} s")


def main(deals: int = typer.Argument(100_000)) -> None:
    """Run each stage in a process of its own, so that the memory of one does not count for both."""
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as process,
    ):
        process.submit(prepare, folder, deals).result()
        process.submit(measure, folder).result()


if __name__ == "__main__":
    typer.run(main)
