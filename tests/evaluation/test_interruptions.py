import signal

import pytest

from klondike_training import evaluate, load_results
from playing import untimed
from processes import count_lines, ending_of, run_klondike, started_klondike, wait_until

# It plays like `expert`, but cannot get past its 30th game while the file `gate` exists.
GATED_AGENT = """
import pathlib, time
import klondike_agents

class Gated:
    def __init__(self):
        self.expert, self.games = klondike_agents.load("expert"), 0

    def reset(self, seed):
        self.games += 1
        while self.games > 30 and pathlib.Path(__file__).with_name("gate").exists():
            time.sleep(60)
        self.expert.reset(seed)

    def act(self, observation, mask):
        return self.expert.act(observation, mask)
"""


@pytest.fixture(scope="module")
def unbroken():
    return evaluate("expert", deals="0:60")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_to_the_same_games(tmp_path, capsys, unbroken, stop):
    agent, gate, out = tmp_path / f"gated_{stop}.py", tmp_path / "gate", tmp_path / "run"
    agent.write_text(GATED_AGENT)
    gate.touch()
    command = ["evaluate", f"{agent}:Gated", "--deals", "0:60", "--out", out]
    with started_klondike(*command) as process:
        wait_until(lambda: count_lines(out / "games.jsonl"))
        assert "in use by another command" in run_klondike(capsys, *command, "--resume").error
        process.send_signal(stop)
        ending = ending_of(process, seconds=20)  # well before the agent wakes
    if stop == signal.SIGINT:
        assert ending.status == 130
        assert f"--out {out} --resume" in ending.error
    assert 0 < len(load_results(out).games) <= 30
    gate.unlink()
    assert run_klondike(capsys, *command, "--resume").status == 0
    assert load_results(out).games["moves"].equals(unbroken.games["moves"])


def test_a_full_disk_leaves_whole_rows_and_the_run_resumes(tmp_path, capsys, unbroken):
    command = ["evaluate", "expert", "--deals", "0:60", "--out", tmp_path]
    with started_klondike(*command, largest_file=20_000) as process:
        assert "finished rows are kept, and --resume continues" in ending_of(process).error
    assert (tmp_path / "games.jsonl").read_bytes().endswith(b"}\n")
    assert run_klondike(capsys, *command, "--resume").status == 0
    assert untimed(load_results(tmp_path)) == untimed(unbroken)
