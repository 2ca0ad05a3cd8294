"""Fixtures that import other RL libraries without their side effects."""

import importlib
import multiprocessing
from unittest import mock

import pytest


@pytest.fixture
def tianshou():
    import numba

    with mock.patch.object(numba.config, "DISABLE_JIT", True):  # it would compile for ten seconds
        return pytest.importorskip("tianshou", reason="only `make test-all` installs Tianshou")


@pytest.fixture
def torchrl():
    """Importing it sets the start method of the whole process, which other tests must not see."""
    start_method = multiprocessing.get_start_method(allow_none=True)
    yield importlib.import_module("torchrl.envs")
    multiprocessing.set_start_method(start_method, force=True)
