import numpy as np
import pytest
import safetensors.numpy

from klondike_agents import load
from klondike_agents.learned.shipped import SHIPPED
from klondike_agents.network.weights import Weights, read_tensors

VALUE = SHIPPED / "value-draw3.safetensors"


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.safetensors")), ids=lambda path: path.stem)
def test_shipped_weights_are_small_and_say_how_they_were_made(path):
    weights = Weights.read(path)
    origin, (method, draw, *_) = weights.origin, path.stem.split("-")
    assert path.stat().st_size < 3_000_000
    assert draw == f"draw{weights.rules.draw}"
    assert origin["seconds"] > 0
    method = method.replace("opinion", "value")
    assert origin["command"].startswith(f"klondike train {method} --draw {weights.rules.draw}")
    assert f"--seed {origin['seed']}" in origin["command"]


@pytest.mark.parametrize(
    ("name", "sizes"), [("value", {"layers": 5}), ("opinion", {"layers": 4, "width": 128})]
)
def test_weights_that_record_no_sizes_open(tmp_path, name, sizes):
    """0.2.0 wrote such files for a run that was given an instance."""
    arrays, metadata = read_tensors(SHIPPED / f"{name}-draw3.safetensors")
    safetensors.numpy.save_file(arrays, tmp_path / "file", metadata | {"sizes": "{}"})
    assert Weights.read(tmp_path / "file").sizes == sizes


def test_weights_of_the_other_draw_are_refused():
    with pytest.raises(ValueError, match="draw=3, not draw=1"):
        load(VALUE, draw=1)


def test_a_value_file_plays_as_lookahead_with_an_effort_and_a_policy_has_none():
    assert load(VALUE).name == "value"
    assert load(VALUE, effort=2).name == "lookahead"
    for option in ({"effort": 2}, {"search": False}, {"second_opinion": VALUE}):
        with pytest.raises(ValueError, match="holds a policy"):
            load(SHIPPED / "ppo-draw3.safetensors", **option)


@pytest.mark.parametrize("option", [{"effort": 1}, {"second_opinion": VALUE}], ids=min)
def test_a_value_without_its_search_refuses_the_options_of_one(option):
    with pytest.raises(ValueError, match=f"{min(option)} is for a search"):
        load(VALUE, search=False, **option)


@pytest.mark.parametrize(
    ("arrays", "metadata", "complaint"),
    [
        ({}, {"format": "4"}, "format 4"),
        ({}, {"observation_version": "9"}, "observation_version 9"),
        ({}, {"kind": "policy"}, "not those of a policy network"),
        ({}, {"rules": '{"draw": 2}'}, "draw must be one of"),
        ({}, {"rules": "[]"}, "does not hold weights"),
        ({"pool": np.zeros((3, 3), np.float32)}, {}, "not those of a value network"),
        ({"value_head": np.full((1, 64), np.nan, np.float32)}, {}, "not finite"),
    ],
)
def test_mismatched_weights_are_refused(tmp_path, arrays, metadata, complaint):
    good_arrays, good_metadata = read_tensors(VALUE)
    path = tmp_path / "edited.safetensors"
    safetensors.numpy.save_file(good_arrays | arrays, path, good_metadata | metadata)
    with pytest.raises(ValueError, match=complaint):
        load(path)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "truncated"),
        (VALUE.read_bytes()[:-10], "truncated"),
        (safetensors.numpy.save({"weight": np.ones(3)}), "does not hold weights"),
    ],
    ids=["empty", "truncated", "foreign"],
)
def test_other_files_are_refused(tmp_path, content, complaint):
    (tmp_path / "other.safetensors").write_bytes(content)
    with pytest.raises(ValueError, match=complaint):
        load(tmp_path / "other.safetensors")
