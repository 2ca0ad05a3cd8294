"""`recipes.mk` makes every shipped file from nothing, as that file was really made."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from klondike_agents.learned.shipped import SHIPPED
from klondike_agents.network.weights import Weights
from klondike_env.checks import parse_options
from klondike_training.train.settings import MACHINE_DEPENDENT
from processes import run_klondike

RECIPES = Path(__file__).parents[2] / "recipes.mk"
TINY = {"games": 16, "rollout_steps": 4, "batch_size": 32, "validations": 1}


def commands_of_make(folder):
    """The commands that `make` would run in a folder, each as its words."""
    make = ["make", "--dry-run", "--no-print-directory", "-C", folder, "-f", RECIPES]
    return [shlex.split(line) for line in subprocess.check_output(make, text=True).splitlines()]


def options_of(words):
    """The settings in a command of `klondike train`, by name."""
    pairs = [part.replace(" ", "=") for part in " ".join(words).split(" --")[1:]]
    pairs = [each.removeprefix("set=") if "=" in each else f"{each}=true" for each in pairs]
    return {name.replace("-", "_"): value for name, value in parse_options(pairs).items()}


def shrunk(words):
    """The command with few steps and small batches. Of an option given twice, the last counts."""
    kept = re.sub(rf"--set ({'|'.join(TINY)})=\d+", "", " ".join(words)).split()
    added = [f"--set={name}={size}" for name, size in TINY.items()]
    return [*kept, *added, "--steps=100", "--validation-deals=1", "--device=cpu"]


def description(weights):
    return vars(weights) | dict.fromkeys(["arrays", "origin", "network_version", "env_id"])


@pytest.mark.usefixtures("one_torch_thread")
def test_every_recipe_runs_at_a_tiny_size(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for program, *words in commands_of_make(tmp_path):
        if program == "klondike":
            ending = run_klondike(capsys, *shrunk(words))
            assert ending.status == 0, ending.err
        else:
            subprocess.run([program, *words], check=True)
    for file in SHIPPED.glob("*.safetensors"):
        assert description(Weights.read(tmp_path / file.name)) == description(Weights.read(file))
    assert "klondike" not in [program for program, *_ in commands_of_make(tmp_path)]


@pytest.mark.parametrize("file", sorted(SHIPPED.glob("*.safetensors")), ids=lambda file: file.stem)
def test_a_recipe_has_the_settings_that_its_file_records(tmp_path, file):
    commands = [options_of(each) for each in commands_of_make(tmp_path) if each[0] == "klondike"]
    (recipe,) = (each for each in commands if each["out"] == file.stem)
    recorded = options_of(shlex.split(Weights.read(file).origin["command"]))
    # A file records the machine's choices too, and the names that its parents had at the time.
    names = recipe.keys() | recorded.keys() - MACHINE_DEPENDENT
    names -= {"out", "resume", "device", "validations", "validation_deals", "passes"}
    for name in {"start_from", "teacher"}:
        assert (name in recipe) == (name in recorded)
    for name in names - {"start_from", "teacher"}:
        assert ({"seed": 0} | recipe).get(name) == recorded.get(name), name
