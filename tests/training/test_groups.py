"""`klondike train --seeds`, and its folder as one method."""

import shutil

import pytest

from klondike_agents.learned.shipped import SHIPPED
from klondike_training import Run, evaluate, plot_learning_curves
from klondike_training.cli import main
from klondike_training.runs.folder import read_run
from klondike_training.runs.groups import seed_difference
from klondike_training.runs.pools import training_pool
from processes import run_klondike
from small_runs import last_weights, small_run

GAMES = {"games": 16, "rollout_steps": 8, "batch_size": 64, "shards": 4}
TRAIN = ["train", "ppo", "--steps", "128", "--validation-deals", "1", "--jobs", "1"]
TRAIN += [word for name, size in GAMES.items() for word in ("--set", f"{name}={size}")]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "mine"
    with pytest.raises(SystemExit, match="0"):
        main([*TRAIN, "--seeds", "0, 1,10", "--out", str(folder)])
    return folder


@pytest.fixture
def group(tmp_path, trained):
    return shutil.copytree(trained, tmp_path / "mine")


def test_each_seed_is_the_run_that_it_would_be_alone(tmp_path, trained):
    alone = small_run("sb3", tmp_path, seed=10, steps=128, validation_deals=1)
    assert last_weights(trained / "10") == last_weights(alone) != last_weights(trained / "1")


def test_the_folder_is_one_method_in_evaluations_and_reports(trained, monkeypatch):
    monkeypatch.chdir(trained.parent)
    results = evaluate(["mine/", "named=mine:planning=true", "greedy"], deals="0:3", jobs=1)
    assert results.agents[:4] == ["mine/0", "mine/1", "mine/10", "named/0"]
    assert results.info["agents"]["named/10"]["spec"] == "mine/10:planning=true"
    assert results.by_method()["seeds"].to_dict() == {"mine": 3, "named": 3, "greedy": 0}
    (axes,) = plot_learning_curves("mine").axes
    assert [text.get_text().strip() for text in axes.get_legend().texts] == ["mine, 3 seeds"]


def test_a_group_resumes_and_takes_more_seeds(group, capsys):
    more = [*TRAIN, "--steps", 384, "--seeds", "0,1,10,2", "--out", group, "--resume"]
    assert f"--out {group} --resume" in run_klondike(capsys, *more, "--minutes", 1e-9).out
    assert "Time is up" not in run_klondike(capsys, *more).out
    runs = [read_run(folder) for folder in group.iterdir()]
    assert [(run["steps"], run["finished"]) for run in runs] == [(384, True)] * 4


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--seeds 2,1", "1 already holds a run"),
        ("--seeds 2 --set epochs=1", "has epochs = 2, but"),
        ("--seeds 2 --steps 256 --resume", "has steps = 128, but"),
        ("--seeds 2,3,2", "lists 2 more than once"),
        ("--seeds 2-4", "as in 0,1,2"),
        ("--seeds 2,99999999999", "seed must be an integer"),
        ("--seeds 2 --seed 3", "not both"),
        ("--seeds 2 --out mine/0", "holds a single run"),
        ("--seeds 2 --out .", "holds other files"),
        ("--start-from mine --out other", "name one of its seeds"),
    ],
)
def test_a_group_is_never_mixed(group, capsys, monkeypatch, arguments, complaint):
    monkeypatch.chdir(group.parent)
    before = set(group.parent.rglob("*"))
    assert complaint in run_klondike(capsys, *TRAIN, "--out", group, *arguments.split()).error
    assert set(group.parent.rglob("*")) == before


NETWORK = """from torch import nn
class Net(nn.Linear):
    def __init__(self):
        super().__init__(60, 1)
    def forward(self, features):
        return {} * super().forward(features.facts)
"""
WEIGHTS = [(SHIPPED / f"{name}-draw3.safetensors").read_bytes() for name in ("value", "opinion")]


@pytest.mark.parametrize(
    ("setting", "name", "contents"),
    [
        ("deals", "pool.csv", [b"deal\n10\n20\n", b"deal\n10\n21\n"]),
        ("teacher", "teacher", WEIGHTS),
        ("start_from", "start", WEIGHTS),
        ("network", "edited_net.py:Net", [NETWORK.format(scale).encode() for scale in (1, 2)]),
    ],
    ids=["deals", "teacher", "start_from", "network"],
)
def test_a_seed_does_not_join_after_a_file_has_changed(tmp_path, setting, name, contents):
    file, keywords = tmp_path / name.partition(":")[0], {setting: f"{tmp_path}/{name}", "steps": 1}
    file.write_bytes(contents[0])
    for seed in (0, 1):
        small_run("afterstates", tmp_path / f"group/{seed}", seed=seed, **keywords)
    file.write_bytes(contents[1])
    with pytest.raises(ValueError, match=f"both have {setting} = .*, but that file had changed"):
        small_run("afterstates", tmp_path / "group/2", seed=2, **keywords)


def test_a_run_knows_its_pool_after_the_file_has_changed(tmp_path, trained):
    file = tmp_path / "pool.csv"
    file.write_text("deal\n20\n10\n")
    listed = small_run("afterstates", tmp_path / "listed", deals=file, steps=1)
    named = small_run("afterstates", tmp_path / "named", deals="train:2", steps=1)
    file.write_text("deal\n30\n")
    assert training_pool(listed) == [20, 10]
    assert list(training_pool(named)) == [3_000_000_000, 3_000_000_001]
    assert training_pool(trained / "0") == ()
    (listed / "pool.txt").unlink()
    assert training_pool(listed) is None


def test_runs_are_seeds_of_one_method_if_only_the_seed_differs(tmp_path, trained):
    def own(seed, rate=0.1, **keywords):
        settings = {"rate": rate, "env": "Klondike-Draw3-v0", "out": f"runs/mine/{seed}"}
        Run(tmp_path / str(seed), seed=seed, settings=settings, **keywords).close()
        return tmp_path / str(seed)

    first = own(0)
    assert seed_difference(trained.iterdir()) is None
    assert seed_difference([first, own(1)]) is None
    assert seed_difference([first, own(2, 0.2)]) == (
        f"{first} has rate = 0.1, but {tmp_path / '2'} has 0.2"
    )
    assert "draw = 3" in seed_difference([first, own(3, draw=1)])
    assert 'method = "own"' in seed_difference([first, trained / "0"])


def test_the_minutes_are_for_all_seeds_together(tmp_path, capsys):
    command = [*TRAIN, "--seeds", "0,1,2", "--out", tmp_path]
    assert "Time is up" in run_klondike(capsys, *command, "--minutes", 1e-9).out
    assert [folder.name for folder in tmp_path.iterdir()] == ["0"]
    assert "Time is up" not in run_klondike(capsys, *command, "--minutes", 60, "--resume").out
    assert [read_run(folder)["finished"] for folder in tmp_path.iterdir()] == [True] * 3
