"""A fixture for the tests of JAX code, which spend most of their time compiling."""

import jax
import pytest


@pytest.fixture(autouse=True)
def quick_compiling():
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
