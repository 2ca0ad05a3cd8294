"""Both trainers with the wide network, and with a user's own."""

import sys

import pytest
import torch
from sb3_contrib import MaskablePPO

from klondike_agents import load, save_weights
from klondike_agents.network.features import features_of
from klondike_agents.network.pytorch.modules import SmallNetwork, WideNetwork
from klondike_agents.network.pytorch.running import pack, unpack
from klondike_agents.network.weights import Weights
from klondike_env import Game, Rules
from klondike_env.sb3 import KlondikeVecEnv
from klondike_training import CardPolicy, evaluate
from processes import run_klondike
from small_runs import last_weights, small_command, small_run

pytestmark = pytest.mark.usefixtures("one_torch_thread")

MINE = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, width=8):
        super().__init__()
        self.cards, self.heads = nn.Linear(56, width), nn.Linear(width, 4)

    def forward(self, features):
        outputs = self.heads(self.cards(features.cards).relu())
        logits = nn.functional.pad(outputs[..., 1:].flatten(1), (0, 2))
        return outputs[..., 0].mean(1), logits
"""
QUICK = {"steps": 200, "validations": 1, "validation_deals": 1, "draw": 1}


@pytest.fixture
def own_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "my_net.py").write_text(MINE)
    yield tmp_path / "my_net.py"
    sys.modules.pop("my_net", None)


class Value(torch.nn.Module):
    def __init__(self, outputs):
        super().__init__()
        self.linear = torch.nn.LazyLinear(outputs)

    def forward(self, features):
        return self.linear(features.facts)


@pytest.mark.parametrize("algorithm", ["sb3", "threaded", "afterstates"])
def test_a_users_network_trains_resumes_and_plays(own_file, capsys, algorithm):
    command = [*small_command(algorithm, **QUICK, network="my_net.py:Net", width=4), "--out", "run"]
    assert run_klondike(capsys, *command).status == 0
    before = last_weights(own_file.parent / "run")
    assert run_klondike(capsys, *command, "--resume", "--steps", 400).status == 0
    assert last_weights(own_file.parent / "run") != before
    del sys.modules["my_net"]
    assert load("run", draw=1).inner.weights.sizes == {"width": 4}
    assert evaluate("run", draw=1, deals="0:2").games["move_count"].min() > 24


def test_weights_import_nothing_from_another_folder_unless_it_is_named(own_file, monkeypatch):
    run = small_run("afterstates", own_file.parent / "run", **QUICK, network="my_net.py:Net")
    del sys.modules["my_net"]
    monkeypatch.chdir(run)
    with pytest.raises(ValueError, match=r"for the network my_net:Net.*network=FILE"):
        load(run, draw=1)
    assert "my_net" not in sys.modules
    assert load(f"{run}:network={own_file}:Net", draw=1).name == "value"


def test_an_instance_is_copied_and_the_result_does_not_depend_on_the_threads(tmp_path):
    module = Value(1)
    runs = [
        small_run("afterstates", tmp_path / f"{n}", **QUICK, network=module, jobs=n) for n in (1, 2)
    ]
    assert last_weights(runs[0]) == last_weights(runs[1])
    assert module.linear.has_uninitialized_params()
    assert load(runs[0], draw=1, network=module).name == "value"


@pytest.mark.parametrize(
    ("algorithm", "network", "complaint"),
    [
        ("afterstates", Value(3), r"must return values \[batch\]; .* gave \[2, 3\]"),
        ("sb3", Value(1), r"and logits \[batch, 158\]"),
        ("afterstates", Value, "missing 1 required"),
        ("afterstates", dict, "is neither"),
    ],
)
def test_a_network_that_does_not_fit_is_refused(tmp_path, algorithm, network, complaint):
    with pytest.raises(ValueError, match=complaint):
        small_run(algorithm, tmp_path / "run", network=network)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("algorithm", ["threaded", "afterstates"])
def test_the_wide_network_trains_and_its_weights_say_what_it_is(tmp_path, algorithm):
    first = small_run(algorithm, tmp_path / "a", **QUICK, network="wide", layers=1, width=64)
    second = small_run(algorithm, tmp_path / "b", **QUICK, start_from=first / "last.safetensors")
    weights = Weights.read(second / "last.safetensors")
    assert (weights.architecture, weights.sizes) == ("wide", {"layers": 1, "width": 64})
    assert last_weights(first) != last_weights(second)


def test_the_card_policy_takes_any_network(tmp_path):
    env, options = KlondikeVecEnv("KlondikePlanning-Draw1-v0", 2), {"network": "wide", "layers": 1}
    model = MaskablePPO(CardPolicy, env, n_steps=4, batch_size=8, n_epochs=1, policy_kwargs=options)
    model.learn(8).save(tmp_path / "model.zip")
    assert MaskablePPO.load(tmp_path / "model.zip").policy.network.biases.shape == (1, 128)


class Tied(torch.nn.Sequential):
    def __init__(self):
        super().__init__(*[torch.nn.Linear(60, 60)] * 2, torch.nn.Dropout(), torch.nn.Linear(60, 1))

    def forward(self, features):
        return super().forward(features.facts)


def test_a_network_with_shared_layers_and_dropout_repeats_on_any_threads_and_resumes(tmp_path):
    def train(name, **keywords):
        return last_weights(
            small_run("afterstates", tmp_path / name, network=Tied, **QUICK | keywords)
        )

    one = train("one", jobs=1, steps=1000)
    assert one == train("three", jobs=3, steps=1000)
    assert one != train("one", steps=1200, resume=True)


def test_a_cluster_gets_a_users_network_without_its_file(own_file, dask_cluster):
    how = QUICK | {"network": "my_net.py:Net"}
    far = small_run("afterstates", "far", cluster=dask_cluster.address, **how)
    assert last_weights(far) == last_weights(small_run("afterstates", "near", **how))
    assert evaluate(far, draw=1, deals=[0], cluster=dask_cluster.address).finished


@pytest.mark.parametrize(
    "network", [SmallNetwork(True, 1), WideNetwork(True, 1, 64)], ids=["small", "wide"]
)
def test_the_heads_stay_in_float32_under_autocast(network):
    features = unpack(pack(features_of(Game.deal(0).observation(planning=True)[None])))
    with torch.autocast("cpu", torch.bfloat16):
        values, logits = network(features)
    assert values.dtype == logits.dtype == torch.float32
    assert not torch.equal(values, values.bfloat16().float())


@pytest.mark.parametrize(
    ("network", "rules", "name", "objective"),
    [
        (SmallNetwork(False, 3), {"draw": 1}, "value", "win"),
        (SmallNetwork(False, 1).double(), {"passes": 3}, "value", "vegas"),
        (WideNetwork(True, 1, 64), {}, "ppo", "win"),
    ],
)
def test_a_network_from_a_users_loop_is_saved_and_plays(tmp_path, network, rules, name, objective):
    file = save_weights(network, tmp_path / "new" / "mine.safetensors", **rules)
    weights = Weights.read(file)
    assert (weights.rules, weights.objective) == (Rules(**rules), objective)
    features = features_of(Game.deal(0, **rules).observation()[None])
    outputs = network.float()(unpack(pack(features)))
    values = outputs[0] if network.policy else outputs
    assert weights.network()(features)[0] == pytest.approx(values.detach().numpy(), abs=1e-4)
    assert load(file, **rules).name == name
    assert evaluate(file, deals=[0], **rules).finished
    assert list(file.parent.iterdir()) == [file]


def test_weights_that_could_not_be_played_are_not_saved(tmp_path):
    network, file = SmallNetwork(False, 1), tmp_path / "mine.safetensors"
    with pytest.raises(ValueError, match=r"must end in \.safetensors"):
        save_weights(network, tmp_path / "mine.pt")
    with pytest.raises(ValueError, match="SmallNetwork or WideNetwork"):
        save_weights(Tied(), file)
    network.pool.data.fill_(torch.nan)
    with pytest.raises(ValueError, match="not finite"):
        save_weights(network, file)
    assert not list(tmp_path.iterdir())
