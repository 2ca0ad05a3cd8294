"""Optuna and Weights & Biases around `train_ppo`."""

import json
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
    subprocess.run([sys.executable, example("wandb_tracking.py", "wandb"), *options], check=True)

    (file,) = Path("wandb").glob("offline-run-*/*.wandb")
    records = list(records_in(file))
    logged = pd.DataFrame(as_dict(record.history.item) for record in records)
    logged = logged.dropna(subset="validation/win_rate")
    curve = pd.read_csv("run/progress.csv")
    assert logged["global_step"].tolist() == curve["steps"].tolist()
    assert logged["validation/win_rate"].tolist() == pytest.approx(curve["win_rate"].tolist())
    config = {}
    for record in records:
        config |= as_dict(record.config.update)
    assert (config["draw"], config["learning_rate"]) == (1, 0.004)
    assert "best" in [record.artifact.name for record in records]


def records_in(file):
    """Yields what an offline run would upload."""
    from wandb.proto.wandb_internal_pb2 import Record
    from wandb.sdk.internal.datastore import DataStore

    store = DataStore()
    store.open_for_scan(str(file))
    yield from map(Record.FromString, iter(store.scan_data, None))
    store.close()


def as_dict(items):
    return {item.key or "/".join(item.nested_key): json.loads(item.value_json) for item in items}
