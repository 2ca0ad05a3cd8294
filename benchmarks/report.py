"""How long `klondike report` takes over 100,000 games, and how large its page is.

    python benchmarks/report.py            # plays the games first, which is not timed
    python benchmarks/report.py DIR...     # on runs that exist

The targets are 20 s and 5 MB. The time is that of the whole command, with kernels compiled.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from klondike_training import evaluate, write_report

AGENTS = ["ppo", "expert", "tactics", "greedy", "random:planning=true"]
DEALS = 10_000
MOST_SECONDS, MOST_MEGABYTES = 20, 5


def play(folder: Path, deals: int) -> list[Path]:
    runs = {draw: folder / f"draw-{draw}" for draw in (1, 3)}
    for draw, run in runs.items():
        evaluate(AGENTS, draw=draw, deals=f"test:{deals}", out=run)
    return list(runs.values())


def measure(runs: list[Path], page: Path) -> bool:
    """Print the figures, and return whether they meet the targets."""
    write_report(*runs, out=page)  # compiles what the replays need
    command = [sys.executable, "-c", "from klondike_training.cli import main; main()", "report"]
    started, before = time.perf_counter(), children_cpu_seconds()
    subprocess.run([*command, *runs, "--out", page], check=True, stdout=subprocess.DEVNULL)
    seconds, cpu_seconds = time.perf_counter() - started, children_cpu_seconds() - before
    megabytes = page.stat().st_size / 1e6
    games = sum(file.read_bytes().count(b"\n") for run in runs for file in run.rglob("games.jsonl"))
    print(f"{games:,} games: {seconds:.1f} s ({cpu_seconds:.1f} s of CPU), {megabytes:.2f} MB")
    return seconds < MOST_SECONDS and megabytes < MOST_MEGABYTES


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("runs", nargs="*", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        runs = arguments.runs or play(Path(folder), DEALS)
        if not measure(runs, Path(folder, "report.html")):
            sys.exit(f"missed the targets of {MOST_SECONDS} s and {MOST_MEGABYTES} MB")


if __name__ == "__main__":
    main()
