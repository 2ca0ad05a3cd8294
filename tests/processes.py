"""Running the `klondike` command in tests: in this process, or in one that can be killed."""

import subprocess
import sys
import time
from contextlib import contextmanager
from typing import NamedTuple

import pytest

from klondike_training.cli import main

# A shell that starts the tests in the background leaves Ctrl-C ignored, so it is restored.
LAUNCHER = """
import resource, signal, sys
from klondike_training.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
if largest_file := int(sys.argv[1]):
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
main(sys.argv[2:])
"""


class Ending(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def error(self):
        """The one line that a command which failed must have printed."""
        lines = [line for line in self.err.splitlines() if "compiling" not in line]
        assert self.status != 0
        assert len(lines) == 1, self.err
        return lines[0]


def run_klondike(capsys, *arguments):
    capsys.readouterr()
    with pytest.raises(SystemExit) as ending:
        main([str(argument) for argument in arguments])
    return Ending(ending.value.code, *capsys.readouterr())


@contextmanager
def started_klondike(*arguments, largest_file=0):
    """A process of its own. `largest_file`, in bytes, makes writes fail as on a full disk."""
    command = [sys.executable, "-c", LAUNCHER, *map(str, (largest_file, *arguments))]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def ending_of(process, seconds=120):
    out, err = process.communicate(timeout=seconds)
    return Ending(process.returncode, out, err)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def count_lines(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0
