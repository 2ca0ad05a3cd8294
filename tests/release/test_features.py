"""Weights of network version 1 were trained on exactly these features."""

import pytest

from release.features import column_digest, feature_columns
from release.stored import recorded


@pytest.fixture(scope="module")
def columns():
    return feature_columns()


def test_every_feature_is_as_released(columns):
    assert {name: column_digest(x) for name, x in columns.items()} == recorded("features")


def test_the_positions_exercise_every_feature(columns):
    """Facts 0 to 6 count the cards about to turn, which only a search has: `value` pins those."""
    constant = [name for name, column in columns.items() if column.min() == column.max()]
    assert constant == [f"fact {index}" for index in range(7)]
