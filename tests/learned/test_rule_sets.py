"""The learned players under the rules other than the defaults."""

from dataclasses import asdict
from itertools import chain, product

import pytest

import twin
from klondike_agents import load
from klondike_agents.learned.shipped import SHIPPED, policy_weights, value_weights
from klondike_agents.network.weights import Weights
from klondike_env import CONCEDE, Rules, deck_of, move_text
from klondike_training import evaluate
from playing import steps_of

EVERY = [Rules(*options) for options in product([1, 3], [1, 3, None], [True, False], [True, False])]
TRAINED = [Rules(3, 3), Rules(1, 1), Rules(1, 3), Rules(3, None, False, False)]
CASES = [
    *product(["value", "ppo"], [*EVERY, Rules(3, 12)]),
    *product(["lookahead:effort=1"], TRAINED),
]


@pytest.mark.parametrize(("name", "rules"), CASES, ids=str)
def test_every_reported_game_replays_on_the_twin_to_the_same_score(name, rules):
    games = evaluate(name, deals="0:6", jobs=1, **asdict(rules)).games
    assert set(games["end_reason"]) <= {"won", "locked", "conceded"}
    assert games["vegas_score"].max() > -52
    for game in games.itertuples():
        table = twin.replay(game.deal, game.moves, **asdict(rules))
        assert (table.won, table.score) == (game.won, game.score)
        assert table.vegas_score == game.vegas_score


@pytest.mark.parametrize("name", ["ppo", "value", "lookahead:effort=1"])
@pytest.mark.parametrize("rules", TRAINED, ids=str)
@pytest.mark.parametrize(
    "places", [(21, 15), (21, 51), (48, 51)], ids=["columns", "column and stock", "stock"]
)
def test_moves_are_the_same_until_a_differing_card_is_seen(name, rules, places):
    agent, deck, other = load(name, **asdict(rules)), deck_of(2), deck_of(2)
    first, second = places
    other[first], other[second] = deck[second], deck[first]
    differing = {twin.CARDS[deck[place]] for place in places}
    table, compared = twin.Twin(deck, **asdict(rules)), 0
    games = (steps_of(agent, {"deck": each}, **asdict(rules)) for each in (deck, other))
    moves, other_moves = ([action for _, _, action, _ in game] for game in games)
    for move, other_move in zip(moves, other_moves, strict=False):
        if not differing <= {*table.never_drawn, *chain(*table.face_down)}:
            break
        assert move == other_move
        compared += 1
        if move != CONCEDE:
            table.play(move_text(move))
    assert compared >= 7  # the draws before the last cards of the stock


@pytest.mark.parametrize(("draw", "passes", "deals"), [(3, 3, 150), (1, 1, 400), (1, 3, 100)])
def test_the_networks_make_more_dollars_than_the_heuristics(draw, passes, deals):
    agents = ["value", "ppo", "expert", "tactics"]
    games = evaluate(agents, draw=draw, passes=passes, deals=f"0:{deals}", jobs=1).games
    dollars = games.groupby("agent", observed=True)["vegas_score"].mean()
    assert dollars[["value", "ppo"]].min() > dollars[["expert", "tactics"]].max()


@pytest.mark.parametrize(
    ("rules", "value", "policy"),
    [
        (Rules(1, 1, False, False), "draw1-passes1", "draw1-limited"),
        (Rules(1, 2), "draw1-limited", "draw1-limited"),
        (Rules(1, None, False, False), "draw1-whole-runs", "draw1-whole-runs"),
        (Rules(3, 1), "draw3-limited", "draw3-limited"),
        (Rules(3, 3), "draw3-limited", "draw3-limited"),
        (Rules(3, 5, False, False), "draw3-limited", "draw3-limited"),
        (Rules(3, None, False, True), "draw3", "draw3"),
        (Rules(3, None, True, False), "draw3-whole-runs", "draw3-whole-runs"),
    ],
    ids=str,
)
def test_the_weights_are_those_of_the_nearest_rules(rules, value, policy):
    for weights, name in [(value_weights, f"value-{value}"), (policy_weights, f"ppo-{policy}")]:
        assert weights(rules).digest() == Weights.read(SHIPPED / f"{name}.safetensors").digest()


@pytest.mark.parametrize("name", ["value", "ppo"])
@pytest.mark.parametrize("draw", [1, 3])
def test_with_passes_to_spare_a_player_wins_all_that_it_wins_without_a_limit(name, draw):
    free, many = (evaluate(name, draw=draw, passes=n, deals="0:30").games for n in (None, 1000))
    assert (many["won"] >= free["won"]).all()
    assert free["won"].sum() >= 10
