"""The search over a user's own value function."""

import numpy as np
import pytest

from klondike_agents import SearchAgent, load
from klondike_agents.learned.shipped import SHIPPED, value_weights
from klondike_env import Game, Rules
from klondike_training import evaluate


def few_unseen_cards(features):
    return 2 - 0.2 * features.cards[:, :, 0].sum(axis=1)


def moves(agent, deals="0:6", **keywords):
    return evaluate(agent, deals=deals, jobs=1, **keywords).games.moves.tolist()


@pytest.mark.parametrize(
    ("file", "rules", "effort"),
    [("value-draw1", {"draw": 1}, 1), ("value-draw1-passes1", {"draw": 1, "passes": 1}, 0)],
)
def test_a_module_with_the_shipped_weights_plays_their_games(file, rules, effort, one_torch_thread):
    module = value_weights(Rules(**rules)).module()
    compiled = load(SHIPPED / f"{file}.safetensors", effort=effort, **rules)
    ours, theirs = moves(compiled, **rules), moves(SearchAgent(module, effort, **rules), **rules)
    assert sum(a == b for a, b in zip(ours, theirs, strict=True)) >= 5  # rounding may turn a tie


@pytest.mark.parametrize("effort", [0, 1])
def test_games_share_calls_of_a_few_sizes_and_are_played_as_they_are_alone(effort):
    sizes = []

    def value(features):
        sizes.append(len(features.cards))
        return few_unseen_cards(features)

    together = moves(SearchAgent(value, effort), "0:24")
    shared, sizes = sizes, []
    assert together == moves(SearchAgent(value, effort), "0:24", batch_size=1)
    assert max(shared) >= 64 > max(sizes) or effort
    assert len(shared) < 0.6 * len(sizes)
    assert set(shared) <= {8, 16, 32, 64, 128, 256, 512, 1024}


def test_it_ranks_moves_by_the_function_in_dollars_where_passes_are_limited():
    game = Game.deal(0, passes=3)
    inputs = game.observation(planning=True), game.action_mask(planning=True)
    sure = SearchAgent(lambda features: np.full(len(features.cards), np.inf), passes=3)
    assert sure.ranked_moves(*inputs)[0].dollars == pytest.approx(208)
    for_wins = SearchAgent(lambda features: 0 * features.facts[:, :1], objective="win", passes=3)
    assert for_wins.ranked_moves(*inputs)[0].win_chance == 0.5


@pytest.mark.parametrize(
    ("value", "rules", "message"),
    [
        ("value", {}, "'value' cannot do"),
        (lambda features: features.facts, {}, r"one logit for each position.*not \(\d+, 60\)"),
        (lambda features: np.nan * features.facts[:, 0], {}, "returned NaN"),
        (few_unseen_cards, {"passes": 3}, "made for passes=3, not passes=None"),
    ],
)
def test_a_function_or_rules_that_do_not_fit_are_named(value, rules, message):
    with pytest.raises(ValueError, match=message):
        moves(SearchAgent(value, **rules))
