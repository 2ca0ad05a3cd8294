"""The compiled network against its PyTorch original."""

import gymnasium as gym
import numpy as np
import pytest
import torch

from klondike_agents.learned.players import SHIPPED
from klondike_agents.network.features import features_of
from klondike_agents.network.small import build_network, forward
from klondike_agents.network.weights import Weights
from klondike_env import ENV_IDS, Game, deck_of, sample_actions
from klondike_training.train.card_network import CardNetwork


def shipped(name):
    path = SHIPPED / f"{name}.safetensors"
    weights = Weights.read(path)
    network = CardNetwork(weights.layers, policy=weights.kind == "policy")
    network.start_from(path)
    return weights, network


@pytest.fixture(scope="module")
def features():
    """Positions from all through random games of every id."""
    random, seen = np.random.default_rng(0), []
    for name in ENV_IDS:
        envs = gym.make_vec(name, 4)
        observations, info = envs.reset(seed=0)
        for _ in range(100):
            seen.append(observations)
            observations, *_, info = envs.step(sample_actions(info["action_mask"], random))
    return features_of(np.concatenate(seen)[::7].copy())


@pytest.mark.parametrize("name", ["ppo-draw1", "ppo-draw3", "value-draw1", "value-draw3"])
def test_each_shipped_network_matches_pytorch(features, name):
    weights, original = shipped(name)
    with torch.no_grad():
        expected_values, expected_logits = original.forward_in_torch(features)
    values = np.empty(expected_values.shape, np.float32)
    logits = np.empty(expected_logits.shape, np.float32)
    forward(build_network(weights.arrays), features, values, logits)
    assert values.std() > 0.1
    np.testing.assert_allclose(values, expected_values, atol=1e-3)
    np.testing.assert_allclose(logits, expected_logits, atol=1e-3)


@pytest.mark.parametrize(("layers", "policy"), [(1, True), (3, False)])
def test_compiled_gradients_match_autograd(features, layers, policy):
    def gradients(run):
        torch.manual_seed(1)
        loss = sum((output * torch.randn_like(output)).sum() for output in run(features))
        return torch.autograd.grad(loss, list(network.parameters()))

    torch.manual_seed(0)
    network = CardNetwork(layers, policy)
    pairs = zip(gradients(network), gradients(network.forward_in_torch), strict=True)
    for compiled, expected in pairs:
        assert expected.any()
        torch.testing.assert_close(compiled, expected, rtol=0, atol=1e-3 * expected.abs().max())


@pytest.mark.parametrize("suits", [(1, 0, 2, 3), (2, 3, 0, 1)])
def test_swapping_twin_suits_or_colours_changes_no_value(suits):
    def value(deck):
        game = Game.from_deck(deck)
        for _ in range(8):
            game.play("draw")
        return network(features_of(game.observation()[None]))[0].item()

    network = shipped("value-draw3")[1]
    swapped = [card - card % 4 + suits[card % 4] for card in deck_of(3)]
    assert value(swapped) == pytest.approx(value(deck_of(3)), abs=1e-4)
    assert value(swapped) != pytest.approx(value(deck_of(4)), abs=1e-4)


def test_a_vector_that_is_no_position_is_refused():
    noise = np.random.default_rng(0).random((3, 848), np.float32)
    with pytest.raises(ValueError, match="not an observation"):
        features_of(noise)
