"""The notebooks run, at reduced size, and are committed with their outputs."""

from pathlib import Path

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
LARGEST_BYTES = 400_000

# This follows the cell tagged `parameters`.
REDUCED = """
BATCH_STEPS, DEALS, REVIEWED_DEALS, STEPS = 5, 30, 6, 512
GAMES, HORIZON = 8, 8
SETTINGS = {"draw": 3, "validation_deals": 10, "games": 16, "rollout_steps": 16, "batch_size": 128}
"""


@pytest.fixture(scope="module")
def kernel():
    """One kernel runs them all, since starting it and importing take longer than they do."""
    manager = AsyncKernelManager()
    yield manager
    if manager.has_kernel:
        run_sync(manager.shutdown_kernel)(now=True)


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def has_replay(notebook):
    pages = (output.get("data", {}).get("text/html", "") for output in outputs_of(notebook))
    return any("<iframe" in page for page in pages)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs(path, kernel, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    tags = [cell.metadata.get("tags") for cell in notebook.cells]
    notebook.cells.insert(tags.index(["parameters"]) + 1, nbformat.v4.new_code_cell(REDUCED))
    start = f"%reset -f\nimport tempfile\ntempfile.tempdir = {str(tmp_path)!r}"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(start))
    client = NotebookClient(notebook, kernel, timeout=300)
    client.execute()
    client.kc.stop_channels()
    assert has_replay(notebook)


def test_the_notebooks_are_committed_with_small_outputs():
    assert len(NOTEBOOKS) == 6
    for path in NOTEBOOKS:
        notebook = nbformat.read(path, as_version=4)
        counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
        assert counts == list(range(1, len(counts) + 1))
        assert has_replay(notebook)
        assert path.stat().st_size < LARGEST_BYTES
