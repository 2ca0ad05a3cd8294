"""CPU time and peak memory of one luck-adjusted interval over three seeds.

python benchmarks/adjusted_interval.py [DEALS]

The games are played and their luck is judged first, which is not measured. A fresh process then
loads the run and computes the interval. The target for 100,000 deals is 5 s and 0.3 GB.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import typer

from klondike_training import evaluate, load_results

SEEDS = {"method/0": "expert", "method/1": "tactics", "method/2": "greedy"}
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def prepare(folder: str, deals: int) -> None:
    """Play the games, and fill the folder's cache of luck."""
    evaluate(SEEDS, deals=f"0:{deals}", out=folder).summary(adjusted=True)


def measure(folder: str) -> None:
    """Print the cost of loading the run, and of its interval."""
    started = time.process_time()
    results = load_results(folder)
    loaded = time.process_time()
    print(results.by_method(adjusted=True))
    print(f"Loading: {loaded - started:.1f} s. Interval: {time.process_time() - loaded:.1f} s.")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_BYTES
    print(f"Peak memory of the whole process: {peak / 1e9:.2f} GB.")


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
