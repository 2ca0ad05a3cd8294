"""How long `klondike report` takes over 70,000 games, how large its page is, and how fast it opens.

    python benchmarks/report.py            # plays and reviews the games first, which is not timed
    python benchmarks/report.py DIR...     # on runs that exist

The targets are 30 s to write, 15 MB, and 2 s to open in Chromium with the table of games ready. The
time to write is that of the whole command, with kernels compiled. Reviewing every game takes about
half an hour of CPU time, so `--reviewed N` reviews only the first N deals.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from klondike_training import evaluate, review, write_report

AGENTS = [
    "value:search=false",
    "ppo",
    "expert",
    "tactics",
    "greedy",
    "random",
    "random:planning=true",
]
DEALS = 10_000
MOST_SECONDS, MOST_MEGABYTES, MOST_SECONDS_TO_OPEN = 30, 15, 2


def play(folder: Path, reviewed: int) -> Path:
    review(evaluate(AGENTS, draw=1, deals=f"test:{DEALS}", out=folder), deals=f"test:{reviewed}")
    return folder


def seconds_to_open(page: Path) -> float:
    """Print how long the page and then one of its games take to open, and return the first."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        tab, started = browser.new_page(), time.perf_counter()
        tab.goto(page.as_uri())
        tab.wait_for_selector("#games .open")
        loaded = time.perf_counter()
        tab.click("#games .open")
        tab.wait_for_selector("#games .opened h3")
        opened = time.perf_counter()
        print(f"It opens in {loaded - started:.1f} s, and a game in {opened - loaded:.1f} s")
        print(tab.inner_text("#games .held"))
    return loaded - started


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
    opens_quickly = seconds_to_open(page) < MOST_SECONDS_TO_OPEN
    return seconds < MOST_SECONDS and megabytes < MOST_MEGABYTES and opens_quickly


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("runs", nargs="*", type=Path, metavar="DIR")
    parser.add_argument("--reviewed", type=int, default=DEALS, metavar="N")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        runs = arguments.runs or [play(Path(folder, "run"), arguments.reviewed)]
        if not measure(runs, Path(folder, "report.html")):
            sys.exit("missed a target")


if __name__ == "__main__":
    main()
