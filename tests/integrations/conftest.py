"""Fixtures for the examples that run under other libraries, as docs/libraries.md lists them."""

import importlib.util
import os
import runpy
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from processes import wait_until

# Only the download of a model may leave this computer. Libraries read these as they are imported.
os.environ |= {
    "GRADIO_ANALYTICS_ENABLED": "False",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # which keeps Ray on the loopback, on Linux too
    "RAY_USAGE_STATS_ENABLED": "0",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_MODE": "offline",
}


@pytest.fixture(autouse=True)
def own_folder_and_no_key(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def example():
    """Returns an example's path, or skips the test if one of its libraries is missing."""

    def path_of(name, *libraries):
        for library in libraries:
            if importlib.util.find_spec(library) is None:
                pytest.skip(f"{library} is not installed; `make test-all` installs it")
        return str(Path(__file__).parents[2] / "examples" / name)

    return path_of


@pytest.fixture
def run(monkeypatch, capsys, one_torch_thread):
    """Runs a script in this process, and returns what it printed."""

    def run_script(path, options):
        monkeypatch.setattr(sys, "argv", [path, *options.split()])
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # typer replaces it
        with pytest.raises(SystemExit, match=r"^0$"):
            runpy.run_path(path, run_name="__main__")
        return capsys.readouterr().out

    return run_script


@pytest.fixture
def small_model():
    return "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def serve():
    """Starts Python with some arguments and `--port`, and returns the process and its address."""
    with ExitStack() as stack:

        def start(*arguments):
            with socket.create_server(("127.0.0.1", 0)) as spare:
                _, port = address = spare.getsockname()
            command = [sys.executable, *arguments, "--port", str(port)]
            server = stack.enter_context(subprocess.Popen(command))
            stack.callback(server.kill)
            wait_until(lambda: server.poll() is not None or is_listening(address), seconds=300)
            assert server.poll() is None
            return server, f"http://127.0.0.1:{port}"

        yield start


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0
