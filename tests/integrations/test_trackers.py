"""Optuna and Weights & Biases around `train_ppo`."""

import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.heavy


def test_optuna_stops_weak_trials_early(example, run):
    options = "--draw 1 --trials 5 --steps 8192 --validation-deals 100 --deals test:20 --out study"
    printed = run(example("optuna_study.py", "optuna"), options)
    states = re.findall(r"^ *\d+ +(COMPLETE|PRUNED) ", printed, re.MULTILINE)
    steps = [pd.read_csv(f"study/trial-{n}/progress.csv")["steps"].max() for n in range(5)]
    assert {steps[n] for n, state in enumerate(states) if state == "COMPLETE"} == {8192}
    assert min(steps[n] for n, state in enumerate(states) if state == "PRUNED") < 8192
    assert re.search(r"^ best +\d+ ", printed, re.MULTILINE)


def test_wandb_gets_the_curve_the_settings_and_the_weights(example, tmp_path, monkeypatch):
    for name in ("WANDB_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    options = ["--draw", "1", "--steps", "16384", "--validation-deals", "50", "--out", "run"]
    # W&B patches TensorBoard for the whole process, so it gets a process of its own.
    command = [sys.executable, example("wandb_tracking.py", "wandb"), *options]
    printed = subprocess.run(command, check=True, stderr=subprocess.PIPE, text=True).stderr

    summary = dict(re.findall(r"^wandb: +(\S+) ([-\d.]+)$", printed, re.MULTILINE))
    last = pd.read_csv("run/progress.csv").iloc[-1]
    assert float(summary["global_step"]) == last["steps"] == 16384
    assert float(summary["validation/win_rate"]) == pytest.approx(last["win_rate"])
    assert "train/value_loss" in summary
    (upload,) = Path("wandb").glob("offline-run-*/*.wandb")
    assert b"gae_lambda" in upload.read_bytes()
    assert b"best.safetensors" in upload.read_bytes()
