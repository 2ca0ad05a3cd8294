import io
import subprocess
import sys

import pytest

from klondike_agents.specs import AGENTS
from klondike_env import Game, InputError
from klondike_training.cli import main
from klondike_training.runs.progress import progress_bar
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


@pytest.mark.parametrize(
    ("error", "start"),
    [
        (MemoryError(), "error: out of memory; try smaller settings"),
        (
            MemoryError("Unable to allocate 9 TiB and data type int8"),
            "error: out of memory (Unable to allocate 9 TiB)",
        ),
        (
            RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB."),
            "error: out of memory (Unable",
        ),
        (
            RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried"),
            "error: out of memory",
        ),
        (InputError("cause " + "x" * 2000), "error: cause xxx"),
    ],
)
def test_an_error_is_one_short_line(monkeypatch, capsys, error, start):
    def fail(*arguments, **keywords):
        raise error

    monkeypatch.setattr("klondike_training.cli.app", fail)
    line = run_klondike(capsys).error
    assert line.startswith(start)
    assert len(line) < 1100


def test_a_pipe_on_windows_gets_the_suit_symbols(monkeypatch, tmp_path):
    path = tmp_path / "position.txt"
    path.write_text(Game.deal(0).to_text(reveal=False))
    pipe = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", pipe)
    with pytest.raises(SystemExit) as ending:
        main(["hint", str(path), "--agent", "expert"])
    assert ending.value.code == 0
    assert " Q♣ " in pipe.buffer.getvalue().decode()


@pytest.mark.filterwarnings("error")
def test_a_notebook_without_widgets_gets_no_bar_and_no_warning(monkeypatch):
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    with progress_bar("games", 1) as advance:
        advance(1)
