"""Time and peak memory of `klondike evaluate` as the number of games grows.

python benchmarks/evaluation_scale.py [GAMES ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

# These games are the quickest there are, so the cost of storing their rows shows most.
ARGUMENTS = ["expert", "--draw", "3", "--passes", "1", "--jobs", "1"]
KLONDIKE = [sys.executable, "-c", "from klondike_training.cli import main; main()"]
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def measure(games: int) -> str:
    """Measure one whole command, from its start to its printed table."""
    with tempfile.TemporaryDirectory() as folder:
        command = [*KLONDIKE, "evaluate", *ARGUMENTS, "--deals", f"0:{games}", "--out", folder]
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        if status:
            raise SystemExit(f"failed: klondike evaluate on {games:,} games")
        written = Path(folder, "games.jsonl").stat().st_size
    return (
        f"{games:>10,} {wall:>8.1f} {usage.ru_utime + usage.ru_stime:>8.1f}"
        f" {usage.ru_maxrss * MAXRSS_BYTES / 1e6:>10.0f} {written / 1e6:>8.0f}"
    )


def main(games: Annotated[list[int] | None, typer.Argument()] = None) -> None:
    """Evaluate each number of games, by default 1, 100,000 and 1,000,000."""
    measure(1)  # fills the cache of compiled kernels
    print("     games   wall s    CPU s  memory MB  file MB")
    for count in games or [1, 100_000, 1_000_000]:
        print(measure(count), flush=True)


if __name__ == "__main__":
    typer.run(main)
