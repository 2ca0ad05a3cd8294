import os
import subprocess
import sys
from pathlib import Path


def test_no_damaged_argument_overruns_an_array_or_reaches_a_kernel():
    command = [sys.executable, Path(__file__).with_name("misuse.py"), "5"]
    variables = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) > 1000  # of the calls were refused
