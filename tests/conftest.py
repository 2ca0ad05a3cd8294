import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

# Test processes run side by side, and torch's threads would only fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
pytest.register_assert_rewrite("processes", "twin", "twin_env")
pytest_plugins = ["cluster", "libraries", "sample_runs"]


@pytest.fixture(scope="session")
def solved_deals():
    """Rows of `deal`, `draw`, `verdict` and, where winnable, `moves`."""
    lines = (Path(__file__).parent / "data" / "solved-deals.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


@pytest.fixture(autouse=True)
def no_open_file_is_replaced(monkeypatch):
    """Windows would refuse it."""
    replace = os.replace

    def checked(source, target, **keywords):
        is_open = {os.path.realpath(each) for each in Path("/proc/self/fd").glob("*")}
        assert not is_open & {os.path.realpath(source), os.path.realpath(target)}
        replace(source, target, **keywords)

    monkeypatch.setattr(os, "replace", checked)


@pytest.fixture
def one_torch_thread():
    """More only spin, while other tests run."""
    from klondike_agents.network.pytorch import running

    with running.one_torch_thread():
        yield
