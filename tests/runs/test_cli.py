import subprocess
import sys

from klondike_agents.registry import AGENTS
from processes import run_klondike

HELP = """
import sys
from klondike_training.cli import app
app(["--help"], standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""


def test_help_imports_nothing_heavy():
    ending = subprocess.run(
        [sys.executable, "-c", HELP], capture_output=True, text=True, check=True
    )
    assert "evaluate" in ending.stdout
    assert not {"numba", "numpy", "pandas", "torch"} & set(ending.stderr.split())


def test_the_help_of_evaluate_names_every_agent(capsys):
    words = run_klondike(capsys, "evaluate", "--help").out
    assert [name for name in AGENTS if name not in words] == []


def test_an_error_of_the_system_is_one_line(tmp_path, capsys):
    (tmp_path / "file").touch()
    out = tmp_path / "file" / "run"
    ending = run_klondike(capsys, "evaluate", "expert", "--out", out)
    assert ending.error == f"error: {out}: Not a directory"
