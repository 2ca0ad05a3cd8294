"""A Dask cluster whose workers are on other hosts, and see none of the caller's files."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hosts import open_hosts
from klondike_agents.network.weights import Weights
from processes import LAUNCHER, count_lines, ending_of, run_klondike, wait_until

STORED = Path(__file__).parents[1] / "data" / "release-0.1.0"
AGENT = """
from pathlib import Path

class Nth:
    def __init__(self, path):
        self.place = int(Path(path).read_text())

    def act(self, observation, mask):
        moves = mask.nonzero()[0]
        return moves[self.place % len(moves)]
"""
AGENTS = "ppo-run lone.safetensors hosted_agent.py:Nth:path=place.txt expert"
SMALL = "--set games=16 --set rollout_steps=8 --set batch_size=64 --set layers=1"
# By the file that shows that it is under way.
COMMANDS = {
    "games/games.jsonl": f"evaluate {AGENTS} --deals 0:300 --max-episode-steps 60",
    "solved/verdicts.jsonl": "solve --deals 0:200 --nodes 2000",
    "trained/progress.csv": f"train value --steps 4000 --validation-deals 2 {SMALL} --device cpu "
    "--set validations=8",
}
# The shortest times that Dask takes, so that it soon notices a worker that does not answer.
TIMEOUTS = {
    "DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP": "11s",
    "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "10s",
}


def arguments(file, where):
    return [*COMMANDS[file].split(), "--out", Path(where, file).parent]


def untimed_rows(file):
    rows = (json.loads(line) | {"seconds": 0} for line in file.read_text().splitlines())
    return sorted(rows, key=lambda row: (row.get("agent"), row["deal"]))


def start_dask(head, nodes, hidden, scratch):
    """Return the scheduler's address, once a worker on each node has joined it."""
    address, log = f"tcp://{head.address}:8786", scratch / "dask.log"
    with log.open("w") as file:
        how = {"hiding": hidden, "cwd": scratch, "stdout": file, "stderr": file}
        how["env"] = os.environ | TIMEOUTS | {"DASK_TEMPORARY_DIRECTORY": str(scratch)}
        dask = [sys.executable, "-m", "dask"]
        head.start(*dask, "scheduler", "--host", head.address, "--no-dashboard", **how)
        for node in nodes:
            options = ["--host", node.address, "--nthreads", 1, "--no-nanny", "--no-dashboard"]
            node.start(*dask, "worker", address, *options, **how)
    wait_until(lambda: log.read_text().count("Registered to") == len(nodes))
    return address


def pause_each_midway(running):
    """So that one cut comes in the middle of every command."""
    waiting = dict(running)

    def all_are_paused():
        for file, process in list(waiting.items()):
            assert process.poll() is None, ending_of(process).err
            if count_lines(Path("far", file)):
                waiting.pop(file).send_signal(signal.SIGSTOP)
        return not waiting

    wait_until(all_are_paused)


@pytest.mark.heavy
def test_results_equal_a_local_runs_though_a_worker_is_cut_off(tmp_path, monkeypatch, capsys):
    pytest.importorskip("distributed")
    home, scratch = tmp_path / "home", tmp_path / "scratch"
    shutil.copytree(STORED / "ppo-run", home / "ppo-run")
    shutil.copy(STORED / "ppo-draw3.safetensors", home / "lone.safetensors")
    (home / "hosted_agent.py").write_text(AGENT)
    (home / "place.txt").write_text("1")
    scratch.mkdir()
    monkeypatch.chdir(home)
    monkeypatch.syspath_prepend(home)
    with open_hosts(3, home) as (head, *nodes):
        assert nodes[0].start("test", "-e", home / "place.txt", hiding=home).wait() == 1
        cluster = ["--cluster", start_dask(head, nodes, home, scratch)]
        piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        klondike = [sys.executable, "-c", LAUNCHER, 0]
        running = {
            file: head.start(*klondike, *arguments(file, "far"), *cluster, **piped)
            for file in COMMANDS
        }
        pause_each_midway(running)
        assert not any(json.loads(x.read_text())["finished"] for x in home.glob("far/*/run.json"))
        nodes[0].cut_off()
        for process in running.values():
            process.send_signal(signal.SIGCONT)
        for file in COMMANDS:  # while Dask waits for the lost worker
            assert run_klondike(capsys, *arguments(file, "near")).status == 0
        for ending in map(ending_of, running.values()):
            assert ending.status == 0, ending.err
    for file in ("games/games.jsonl", "solved/verdicts.jsonl"):
        assert untimed_rows(Path("far", file)) == untimed_rows(Path("near", file))
    far, near = (Weights.read(Path(x, "trained", "last.safetensors")) for x in ("far", "near"))
    assert far.digest() == near.digest()
