"""Which device a run gets, and the loop of a GPU. Without one, all but its graphs run here."""

import shlex
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

import klondike_training
from klondike_agents.learned.shipped import SHIPPED
from klondike_agents.network.features import features_of
from klondike_agents.network.weights import Weights
from klondike_env import Game
from klondike_training import train_ppo, train_value
from klondike_training.runs.folder import read_run
from klondike_training.train import defaults
from klondike_training.train.defaults import settings_for
from processes import run_klondike
from small_runs import last_weights, small_run

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]
OWN_LOOPS = ["threaded", "afterstates"]
VALUE = SHIPPED / "value-draw1.safetensors"


@pytest.fixture
def large_machine(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(defaults, "working_device", torch.device)
    monkeypatch.setattr(defaults, "count_cores", lambda: 16)


@pytest.mark.parametrize("method", ["ppo", "value"])
@pytest.mark.parametrize(
    ("given", "device"),
    [
        ({}, "cpu"),
        ({"steps": 10**9, "layers": 8}, "cpu"),
        ({"network": "wide"}, "cuda"),
        ({"network": "wide", "steps": 1000}, "cpu"),
        ({"games": 16384, "steps": 10**8}, "cuda"),
        ({"games": 16384}, "cpu"),
        ({"games": 256, "batch_size": 8192, "steps": 10**8}, "cpu"),
    ],
)
def test_auto_takes_a_gpu_only_where_it_is_faster(large_machine, method, given, device):
    settings, where = settings_for(method, given)
    assert where.type == device and settings.overlap == (device == "cuda")
    assert settings == settings_for(method, given, device=device)[0]


def test_a_gpu_gets_sizes_that_suit_it_unless_others_are_given(large_machine):
    long, short, own, plain = (
        settings_for("ppo", given, device=device)[0]
        for given, device in [
            ({"steps": 10**8}, "cuda"),
            ({}, "cuda"),
            ({"games": 64, "shards": 3}, "cuda"),
            ({}, "cpu"),
        ]
    )
    assert (long.games, long.batch_size, long.shards, long.compile) == (16384, 4096, 14, True)
    assert (short.games, short.algorithm, short.compile) == (1000, "threaded", False)
    assert (own.games, own.shards, plain.games, plain.shards) == (64, 3, 256, 8)


@pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a GPU that does not work")
def test_auto_passes_over_a_gpu_that_is_counted_but_cannot_run(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    settings, where = settings_for("value", {"network": "wide"})
    assert (where.type, settings.overlap) == ("cpu", False)
    assert "Training on the CPU" in capsys.readouterr().err


@pytest.mark.parametrize("algorithm", OWN_LOOPS)
def test_overlap_repeats_on_any_threads_from_its_recorded_command(tmp_path, capsys, algorithm):
    first = small_run(algorithm, tmp_path / "first", overlap=True, jobs=2, device="cpu")
    command = shlex.split(Weights.read(first / "last.safetensors").origin["command"])[1:]
    again = run_klondike(capsys, *command, "--jobs", 1, "--device", "cpu", "--out", tmp_path / "b")
    assert again.status == 0 and "eagerly" not in again.err
    assert last_weights(tmp_path / "b") == last_weights(first)
    assert last_weights(small_run(algorithm, tmp_path / "plain")) != last_weights(first)


@pytest.mark.parametrize("device", DEVICES)
def test_fixed_shapes_learn_what_the_cpu_does_also_after_a_resume(tmp_path, device):
    """One update at a time, so that no weights are old, and of whole batches."""
    sizes = {"batch_size": 128, "epochs": 1, "layers": 1, "learning_rate": 1e-3}
    setups = {"plain": {"device": "cpu"}, "fixed": {"device": device, "overlap": True}}
    for name, setup in setups.items():
        for steps in (128, 256):
            small_run("threaded", tmp_path / name, steps=steps, resume=True, **sizes, **setup)
    plain, fixed = (load_file(tmp_path / name / "checkpoint.safetensors") for name in setups)
    assert fixed["optimizer/0/step"] == 2
    torch.testing.assert_close(fixed, plain, rtol=0, atol=1e-4 if device == "cpu" else 0.02)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("train", [train_ppo, train_value])
def test_the_loop_of_a_gpu_learns(tmp_path, device, train):
    loop = {"algorithm": "threaded", "epochs": 1} if train is train_ppo else {}
    sizes = {"games": 64, "rollout_steps": 16, "batch_size": 128, "layers": 1, "steps": 12_000}
    options = {"overlap": True, "compile": device == "cuda", "validations": 1, **loop, **sizes}
    train(tmp_path, draw=1, device=device, validation_deals=100, **options)
    assert pd.read_csv(tmp_path / "progress.csv")["win_rate"].item() > 0.4


class Moody(torch.nn.Linear):
    def __init__(self):
        super().__init__(60, 1)

    def forward(self, features):
        return (
            super().forward(features.facts)
            if features.facts.sum() > 0
            else self.bias.expand(len(features.facts))
        )


@pytest.mark.parametrize("device", DEVICES)
def test_a_network_that_cannot_be_compiled_trains_eagerly_and_says_so_once(
    tmp_path, capsys, device
):
    small_run("afterstates", tmp_path, network=Moody, compile=True, device=device)
    assert capsys.readouterr().err.count("Training eagerly, since Moody cannot be compiled") == 1
    assert read_run(tmp_path)["finished"]


@pytest.mark.parametrize("device", DEVICES)
def test_a_failure_of_inductor_keeps_the_cuda_graphs(tmp_path, capsys, monkeypatch, device):
    def no_compiler(*_, **__):
        raise RuntimeError("there is no C compiler")

    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr("torch._inductor.compile_fx.compile_fx", no_compiler)
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda it: replays.append(replay(it)))
    small_run("afterstates", tmp_path, compile=True, device=device)
    said = capsys.readouterr().err
    assert said.count("Training without fused kernels") == 1 and "eagerly" not in said
    assert bool(replays) == (device == "cuda")


@pytest.mark.parametrize(
    "setup",
    [{}, {"overlap": True}, pytest.param({"device": "cuda"}, marks=needs_gpu)],
    ids=["plain", "fixed", "cuda"],
)
def test_a_value_learns_a_teachers_estimates_and_not_the_games_results(tmp_path, setup):
    """This teacher gives every position three chances in four, and plays at random."""
    shipped = Weights.read(VALUE)
    arrays = {name: 0 * array for name, array in shipped.arrays.items()}
    arrays["pool_fact_embeddings"][:7, 0] = arrays["value_head"][0, 0] = np.log(3) ** 0.5
    (tmp_path / "teacher").write_bytes(replace(shipped, arrays=arrays).to_bytes())
    options = {"draw": 1, "teacher": tmp_path / "teacher", "steps": 4000, "layers": 1, **setup}
    student = Weights.read(
        small_run("afterstates", tmp_path / "run", **options) / "last.safetensors"
    )
    openings = np.array([Game.deal(deal, draw=1).observation(planning=True) for deal in range(9)])
    np.testing.assert_allclose(student.network()(features_of(openings))[0], np.log(3), atol=0.2)


def test_a_teacher_of_a_value_is_a_value_and_overlap_is_for_our_loop(tmp_path):
    with pytest.raises(ValueError, match="is no value"):
        train_value(tmp_path, draw=1, teacher=SHIPPED / "ppo-draw1.safetensors")
    with pytest.raises(ValueError, match="algorithm=threaded"):
        train_ppo(tmp_path, overlap=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("method", ["ppo", "value"])
def test_a_recorded_command_gives_the_same_settings_on_any_machine(
    large_machine, monkeypatch, capsys, tmp_path, method, device
):
    def repeat(out, *, resume, minutes, device, **given):
        repeated.append(settings_for(method, given, device=device))
        raise KeyError

    recorded, repeated = settings_for(method, {"steps": 10**8}, device=device)[0], []
    monkeypatch.setattr(defaults, "count_cores", lambda: 3)
    monkeypatch.setattr(klondike_training, f"train_{method}", repeat, raising=False)
    command = [*shlex.split(recorded.command(device))[1:], "--out", tmp_path]
    for override in ([], ["--device", "cpu"], ["--device", "cuda"]):
        with pytest.raises(KeyError):
            run_klondike(capsys, *command, *override)
    assert repeated == [(recorded, torch.device(each)) for each in (device, "cpu", "cuda")]


def test_a_device_whose_threads_we_do_not_separate_is_refused(tmp_path):
    with pytest.raises(ValueError, match="runs on the CPU or on a CUDA GPU"):
        train_value(tmp_path, device="mps")


def test_the_curve_leaves_out_the_time_of_torch_compile(tmp_path, monkeypatch):
    def slow_compile(forward, **_):
        delay.append(1000)
        return forward

    delay, wall, cpu = [], time.perf_counter, time.process_time
    monkeypatch.setattr(torch, "compile", slow_compile)
    monkeypatch.setattr(time, "perf_counter", lambda: wall() + sum(delay))
    monkeypatch.setattr(time, "process_time", lambda: cpu() + sum(delay))
    curve = pd.read_csv(small_run("afterstates", tmp_path, compile=True) / "progress.csv")
    assert delay and curve[["seconds", "cpu_seconds"]].max(axis=None) < 1000
