"""The compiled networks against their PyTorch definitions."""

import gymnasium as gym
import numpy as np
import pytest
import torch

from klondike_agents.learned.shipped import SHIPPED
from klondike_agents.network.features import features_of
from klondike_agents.network.pytorch.running import arrays_of, build_module, pack, run_module
from klondike_agents.network.weights import Weights, compiled_class, find_definition
from klondike_env import ENV_IDS, Game, deck_of, sample_actions
from klondike_env.envs.threads import Threads
from klondike_training.train.compiled_gradients import CompiledGradients, differentiable

pytestmark = pytest.mark.usefixtures("one_torch_thread")


@pytest.fixture(scope="module")
def features():
    """Positions from all through random games of every id, and with limited passes."""
    random, seen = np.random.default_rng(0), []
    for name, passes in [*((name, None) for name in ENV_IDS), ("Klondike-Draw3-v0", 3)]:
        envs = gym.make_vec(name, 4, passes=passes)
        observations, info = envs.reset(seed=0)
        for _ in range(100):
            seen.append(observations)
            observations, *_, info = envs.step(sample_actions(info["action_mask"], random))
    return features_of(np.concatenate(seen)[::13].copy())


def random_module(architecture, policy, **sizes):
    torch.manual_seed(0)
    module = build_module(find_definition(architecture), policy, sizes)
    for parameter in module.parameters():  # some start as zeros
        parameter.data += 0.02 * torch.randn_like(parameter)
    return module


@pytest.mark.parametrize("name", sorted(path.name for path in SHIPPED.glob("*.safetensors")))
def test_each_shipped_network_matches_pytorch(features, name):
    weights = Weights.read(SHIPPED / name)
    values, logits = weights.network()(features)
    expected_values, expected_logits = weights.network(weights.architecture)(features)
    assert values.std() > 0.1
    np.testing.assert_allclose(values, expected_values, atol=1e-3)
    np.testing.assert_allclose(logits, expected_logits, atol=1e-3)


@pytest.mark.parametrize(
    ("architecture", "sizes"),
    [("small", {"layers": 8}), *(("wide", {"layers": 2, "width": w}) for w in (64, 128, 192))],
)
def test_each_compiled_network_matches_pytorch_at_any_size(features, architecture, sizes):
    module = random_module(architecture, True, **sizes)
    compiled = compiled_class(architecture)(arrays_of(module))(features)
    for outputs, expected in zip(compiled, run_module(module, pack(features)), strict=True):
        assert outputs.std() > 0.01
        np.testing.assert_allclose(outputs, expected.detach(), rtol=1e-3, atol=1e-3)


def assert_same_gradients(compiled, by_autograd):
    for found, expected in zip(compiled, by_autograd, strict=True):
        assert expected.any()
        torch.testing.assert_close(found, expected, rtol=0, atol=1e-3 * expected.abs().max())


@pytest.mark.parametrize(("layers", "policy"), [(1, True), (3, False)])
def test_compiled_gradients_match_autograd(features, layers, policy):
    def gradients(outputs):
        torch.manual_seed(1)
        loss = sum((output * torch.randn_like(output)).sum() for output in outputs)
        return torch.autograd.grad(loss, list(module.parameters()))

    module, packed = random_module("small", policy, layers=layers), pack(features)
    compiled = differentiable(module, packed, Threads(parts=3))
    assert_same_gradients(gradients(compiled), gradients(run_module(module, packed)))


def test_the_compiled_cross_entropy_matches_autograd(features):
    module, targets = random_module("small", False, layers=2), torch.rand(len(features))
    values, _ = run_module(module, pack(features))
    loss = torch.nn.functional.binary_cross_entropy_with_logits(values, targets, reduction="sum")
    compiled = CompiledGradients(module, Threads(parts=3)).cross_entropy(features, targets.numpy())
    assert_same_gradients(
        compiled, [loss.detach(), *torch.autograd.grad(loss, list(module.parameters()))]
    )


@pytest.mark.parametrize("suits", [(1, 0, 2, 3), (2, 3, 0, 1)])
def test_swapping_twin_suits_or_colours_changes_no_value(suits):
    def value(deck):
        game = Game.from_deck(deck)
        for _ in range(8):
            game.play("draw")
        return network(features_of(game.observation()[None]))[0].item()

    network = Weights.read(SHIPPED / "value-draw3.safetensors").network()
    swapped = [card - card % 4 + suits[card % 4] for card in deck_of(3)]
    assert value(swapped) == pytest.approx(value(deck_of(3)), abs=1e-4)
    assert value(swapped) != pytest.approx(value(deck_of(4)), abs=1e-4)


def test_a_vector_that_is_no_position_is_refused():
    noise = np.random.default_rng(0).random((3, 848), np.float32)
    with pytest.raises(ValueError, match="shows no possible position"):
        features_of(noise)
