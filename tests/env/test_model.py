"""Starts from positions, sampled worlds, afterstates, and `Game`'s planning moves."""

import copy
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import chisquare

from klondike_env import (
    ACTIONS,
    CONCEDE,
    DRAW,
    OBSERVATION_SLICES,
    Game,
    KlondikeEnv,
    Positions,
    afterstates,
    move_text,
    outcomes,
    parse_card,
    parse_move,
    sample_actions,
    sample_worlds,
)
from lockstep import PLANNING_RULES, TABLE_RULES

TABLE = "Klondike-Draw3-v0"
ENDGAME = """
    Foundations: JH JD TC TS
    Stock: <KD> <JS>
    1: <KH> <QS> JC
    2: KS QH
    3: KC QD
    4: QC
"""
WON = "Foundations: KH KD KC KS"


def steps(deal, count, **keywords):
    """Yield the environment, its observation and its mask along a random game."""
    env, rng = KlondikeEnv(repeats="allow", **keywords), np.random.default_rng(deal)
    observation, info = env.reset(seed=deal)
    for _ in range(count):
        yield env, observation, info["action_mask"]
        observation, _, over, _, info = env.step(sample_actions(info["action_mask"], rng))
        if over:
            return


def midgame(deal, **keywords):
    *_, (env, _, _) = steps(deal, 6, **keywords)
    return env.game


def reset_and_step_of(name):
    """Functions that reset and step three games, and give their observations."""
    if name == "sb3":
        envs = pytest.importorskip("klondike_env.sb3").KlondikeVecEnv(TABLE, 3)
        reset = lambda options: envs.set_options(options) or envs.reset()  # noqa: E731
    else:
        envs = gym.make_vec(TABLE, 3)
        reset = lambda options: envs.reset(options=options)[0]  # noqa: E731
    return reset, lambda action: envs.step(np.full(3, action))[0]


@pytest.mark.parametrize("keywords", TABLE_RULES[::5] + PLANNING_RULES)
def test_a_game_goes_on_from_its_position_as_it_would_have(keywords):
    other = KlondikeEnv(repeats="allow", **keywords)
    for step, (env, observation, mask) in enumerate(steps(5, 25, **keywords)):
        game = env.game
        started, info = other.reset(options={"position": game if step % 2 else game.to_text()})
        assert np.array_equal(started, observation)
        assert np.array_equal(info["action_mask"], mask)
        assert (other.deal, other.game) == (None, game)
        twin, action = copy.deepcopy(env), mask.argmax()
        (ours, reward, *_), (theirs, expected, *_) = other.step(action), twin.step(action)
        assert np.array_equal(ours, theirs)
        assert (reward, other.game) == (expected, twin.game)


def test_text_without_rules_is_played_under_the_environments():
    env = KlondikeEnv(draw=1, passes=2)
    env.reset(options={"position": ENDGAME})
    assert env.game == Game.from_text(ENDGAME, draw=1, passes=2)


def test_a_planning_id_looks_through_the_stock_of_a_position():
    observation, _ = KlondikeEnv(planning=True).reset(options={"position": Game.deal(4)})
    assert np.array_equal(observation, KlondikeEnv(planning=True).reset(seed=4)[0])


def test_cards_that_were_up_at_the_start_are_no_progress():
    env = KlondikeEnv(patience=1)
    env.reset(options={"position": ENDGAME})
    assert env.step(DRAW)[4]["end_reason"] == "stalled"


@pytest.mark.parametrize("api", ["vector", "sb3"])
def test_a_batch_starts_from_one_position_or_from_one_each(api):
    reset, step = reset_and_step_of(api)
    games = [midgame(deal) for deal in range(3)]
    for given, expected in [
        (games[0], [games[0]] * 3),
        (games[1].to_text(), [games[1]] * 3),
        ([games[0], games[1].to_text(), games[2]], games),
        (Positions(games)[::-1], games[::-1]),
    ]:
        expected = [game.copy() for game in expected]
        assert np.array_equal(reset({"position": given}), [each.observation() for each in expected])
        for game in expected:
            game.play("draw")
        assert np.array_equal(step(DRAW), [game.observation() for game in expected])


def test_sb3_mixes_positions_with_deals():
    reset, _ = reset_and_step_of("sb3")
    expected = [midgame(0), Game.deal(7), Game.from_text(ENDGAME)]
    observations = reset([{"position": expected[0]}, {"deal": 7}, {"position": ENDGAME}])
    assert np.array_equal(observations, [game.observation() for game in expected])


def test_only_the_chosen_games_start_from_their_positions_and_then_deals_follow():
    envs, games = gym.make_vec(TABLE, 2), [midgame(0), midgame(1)]
    before, _ = envs.reset(seed=0)
    after, _ = envs.reset(options={"position": games, "reset_mask": np.array([False, True])})
    assert np.array_equal(after, [before[0], games[1].observation()])
    envs.step([DRAW, CONCEDE])
    assert Game.from_observation(envs.step([DRAW, DRAW])[0][1]).piles.face_down == tuple(range(7))


@pytest.mark.parametrize("api", ["vector", "sb3"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"position": ENDGAME.replace("<KD>", "<KH>")}, "KH"),
        ({"position": ENDGAME.replace("KS QH", "QH KS")}, "KS cannot lie on QH"),
        ({"position": ENDGAME.replace("<KD>", "<??>")}, "has unknown cards"),
        ({"position": [ENDGAME, ENDGAME, ENDGAME.replace("KD", "??")]}, "position 2: .*unknown"),
        ({"position": [ENDGAME, WON, ENDGAME]}, "position 1 is won already"),
        ({"position": Game.deal(0, draw=1)}, "has draw=1, but the environment has draw=3"),
        (
            {"position": "rules: passes=2" + ENDGAME},
            "has passes=2, but .* passes=None",
        ),
        ({"position": [ENDGAME] * 2}, "or 3, one for each game, not 2"),
        ({"position": 7}, "a position is a Game"),
        ({"position": np.zeros((3, 848))}, "a position is a Game"),
        ({"position": ENDGAME, "deal": 7}, "'deal' or 'position', not both"),
    ],
)
def test_a_bad_position_is_refused_and_leaves_the_games_as_they_were(api, options, message):
    reset, step = reset_and_step_of(api)
    game = midgame(2)
    reset({"position": game})
    with pytest.raises(ValueError, match=message):
        reset(options)
    game.play("draw")
    assert np.array_equal(step(DRAW), [game.observation()] * 3)


def test_a_single_game_outlives_a_bad_position():
    env = KlondikeEnv()
    observation, _ = env.reset(seed=3)
    with pytest.raises(ValueError, match="the position has unknown cards"):
        env.reset(options={"position": Game.from_observation(observation)})
    assert (env.deal, env.game) == (3, Game.deal(3))


@pytest.mark.parametrize("keywords", TABLE_RULES[::5])
def test_worlds_agree_with_the_observation_and_owe_nothing_to_the_unseen_cards(keywords):
    game = midgame(1, **keywords)
    worlds = sample_worlds(game.observation(), 4, 0)
    assert len({world.piles for world in worlds}) == 4
    for world in worlds:
        assert not world.has_unknown_cards
        assert world.to_text(reveal=False) == game.to_text(reveal=False)
    assert worlds == sample_worlds(game.copy().resample_hidden(1).observation(), 4, 0)
    assert worlds != sample_worlds(game.observation(), 4, 1)


def test_worlds_are_uniform_over_the_orders_of_the_unseen_cards():
    worlds = sample_worlds(Game.from_text(ENDGAME).observation(), 1200, 0)
    orders = Counter(tuple(world.piles.unseen_cards) for world in worlds)
    assert len(orders) == 24
    assert chisquare(list(orders.values())).pvalue > 0.01


def test_each_observation_of_a_batch_gets_its_worlds_in_turn():
    observations = np.array([midgame(deal).observation() for deal in range(2)])
    observations.flags.writeable = False
    worlds = sample_worlds(observations, 2, np.random.default_rng(0))
    started, _ = gym.make_vec(TABLE, 4).reset(options={"position": worlds})
    assert np.array_equal(started, observations.repeat(2, axis=0))
    assert list(worlds[np.array([3, 3, 0])]) == [worlds[-1], worlds[3], worlds[0]]


def part(observation, name):
    return observation[OBSERVATION_SLICES[name]]


@pytest.mark.parametrize("keywords", TABLE_RULES + PLANNING_RULES)
def test_an_afterstate_is_the_next_observation_less_what_is_revealed(keywords):
    planning = keywords.get("planning", False)
    moments = [(env.game, *inputs) for env, *inputs in steps(8, 30, **keywords)]
    games, observations, masks = zip(*moments, strict=True)
    found = afterstates(observations, masks)
    assert np.array_equal(found[:2], np.nonzero(masks))
    for row, action, after in zip(*found, strict=True):
        game, unseen = games[row].copy(), part(observations[row], "unseen")
        if action != CONCEDE:
            game.play(action, planning=planning)
        following = game.observation()
        if np.array_equal(part(following, "unseen"), unseen):
            assert np.array_equal(after, following)
            continue
        for name in ("unseen", "face_down", "never_drawn"):
            assert np.array_equal(part(after, name), part(observations[row], name))
        for name in ("waste_size", "stock_size", "gaps", "on_foundation"):
            assert np.array_equal(part(after, name), part(following, name))
        for name in ("in_column", "in_waste", "on_top", "heads_run", "column", "talon_place"):
            assert np.array_equal(part(after, name), part(following, name) * (1 - unseen))


def test_a_card_that_is_yet_to_turn_takes_no_guest_and_leaves_no_gap():
    game = Game.deal(0)
    _, actions, (up, draw) = afterstates(game.observation(), game.action_mask())
    assert [move_text(action) for action in actions] == ["AH-up", "draw"]
    fits = lambda observation: set(np.flatnonzero(part(observation, "fits_column")))  # noqa: E731
    assert fits(up) == fits(draw) == fits(game.observation())
    assert parse_card("KS") not in fits(up)


def test_exchanging_unseen_cards_changes_no_afterstate():
    game = Game.from_text(ENDGAME)
    worlds = list(sample_worlds(game.observation(), 8, 0))
    found = afterstates([w.observation() for w in worlds], [w.action_mask() for w in worlds])
    by_world = found.observations.reshape(8, -1, 848)
    assert (by_world == by_world[0]).all()
    assert (part(by_world[0].T, "unseen").sum(axis=0) == 4).all()


@pytest.mark.parametrize("keywords", TABLE_RULES + PLANNING_RULES)
def test_cards_give_the_worlds_and_the_afterstates_that_features_give(keywords):
    seen = [(env.game.observation("cards"), *rest) for env, *rest in steps(3, 40, **keywords)]
    cards, features, masks = zip(*seen, strict=True)
    assert sample_worlds(cards, 2, 0) == sample_worlds(features, 2, 0)
    np.testing.assert_array_equal(afterstates(cards, masks)[2], afterstates(features, masks)[2])


def test_positions_have_no_fields_to_index():
    with pytest.raises(TypeError, match="indexed by number, not by 'draw'"):
        Positions([Game.deal(0)])["draw"]


OPENING, MASK = Game.deal(0).observation(), Game.deal(0).action_mask()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: afterstates([OPENING] * 2, [MASK, ~MASK]), "mask 1 has AH-2C, which is not legal"),
        (lambda: afterstates([OPENING] * 2, MASK), r"in shape \(2, 158\), one for each"),
        (lambda: afterstates(OPENING[:-1], MASK), r"shape \(848,\) or .*, not \(847,\)"),
        (lambda: afterstates({"obs": OPENING}, MASK), """or "cards", not {'obs'"""),
        (lambda: sample_worlds(Game.deal(0), 1, 0), 'or "cards", not <Game'),
        (lambda: sample_worlds(Game.deal(0).observation("visible"), 1, 0), "hides too much"),
        (lambda: afterstates([OPENING, OPENING * np.nan], [MASK] * 2), "observation 1 shows no"),
        (lambda: sample_worlds(np.zeros(848), 1, 0), "no possible position"),
        (lambda: sample_worlds(afterstates(OPENING, MASK)[2][0], 1, 0), "no possible position"),
        (lambda: sample_worlds(afterstates(OPENING, MASK)[2][1], 1, 0), "no possible position"),
        (lambda: sample_worlds(OPENING, 0, 0), "count must be"),
        (lambda: sample_worlds(OPENING, 10**12, 0), "count must be"),
        (lambda: sample_worlds(OPENING, 1, -1), "seed, unless"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("keywords", PLANNING_RULES)
def test_a_games_planning_moves_are_those_of_the_planning_ids(keywords):
    env = KlondikeEnv(repeats="allow", **keywords)
    observation, info = env.reset(seed=11)
    game, earlier, rng = Game.deal(11, env.rules), [], np.random.default_rng(0)
    while game.legal_moves(planning=True) and len(earlier) < 30:
        assert np.array_equal(game.observation(planning=True), observation)
        assert np.array_equal(game.action_mask(planning=True), info["action_mask"])
        action = rng.choice(np.flatnonzero(info["action_mask"][:CONCEDE]))
        earlier.append(game.copy())
        game.play(action, planning=True)
        observation, *_, info = env.step(action)
    assert len(game.moves) >= len(earlier) > 3
    assert (game.moves, game.score) == (env.game.moves, env.game.score)
    for before in reversed(earlier):
        game.undo()
        assert (game, game.moves) == (before, before.moves)


def test_a_planning_move_brings_the_finish():
    game = Game.from_text("Foundations: KH KD KC TS\n1: <QS> JS\n2: KS")
    game.play("JS-up", planning=True)
    assert (game.moves, game.won) == (["JS-up", "QS-up", "KS-up"], True)


@pytest.mark.parametrize(
    ("game", "move", "message"),
    [
        (Game.deal(0), "draw", "draw is not legal here"),
        (Game.from_observation(Game.deal(0, passes=1).observation()), "draw", "is unknown"),
        (Game.from_observation(OPENING), "AH-up", "the stock, which has unknown cards"),
        (Game.from_observation(Game.deal(0).observation(planning=True)), "AH-up", "is unknown"),
    ],
)
def test_a_planning_move_that_cannot_be_played_changes_nothing(game, move, message):
    with pytest.raises(ValueError, match=message):
        game.play(parse_move(move), planning=True)
    assert game.moves == []


def test_games_are_equal_in_the_same_position_under_the_same_rules():
    first, second = Game.from_text(ENDGAME), Game.from_text(ENDGAME)
    for one, other in [("QH-up", "QD-up"), ("QD-up", "QH-up")]:
        assert (first == second) == (not first.moves)
        first.play(one)
        second.play(other)
    assert first == second
    assert len({first.piles, second.piles}) == 1
    with pytest.raises(TypeError, match="unhashable"):
        {first}  # noqa: B018
    assert Game.deal(0) not in (Game.deal(0, draw=1), Game.deal(0).resample_hidden(0), "text")


@pytest.mark.parametrize("keywords", TABLE_RULES[::5] + PLANNING_RULES[::2], ids=str)
def test_the_outcomes_of_a_move_are_the_next_observations_of_its_worlds(keywords):
    env, rng = KlondikeEnv(**keywords), np.random.default_rng(0)
    observation, info = env.reset(seed=5)
    for _ in range(60):
        action = sample_actions(info["action_mask"], rng)
        (position,) = afterstates(observation, np.arange(ACTIONS) == action).observations
        before = Game.from_observation(observation).piles.seen_cards
        observation, _, over, _, info = env.step(action)
        if over:
            break
        shown = [card for card in env.game.piles.seen_cards if card not in before]
        for card in shown or [-1]:  # the waste's come in the order in which they were drawn
            parents, cards, probabilities, positions = outcomes(position)
            unseen = np.flatnonzero(position[OBSERVATION_SLICES["unseen"]]).tolist()
            assert cards.tolist() == (unseen if shown else [-1]) and not parents.any()
            assert probabilities == pytest.approx(1 / len(cards))
            (position,) = positions[cards == card]
        assert np.array_equal(position, observation)


def test_outcomes_of_a_batch_are_those_of_its_rows_and_tell_nothing_of_the_true_cards():
    game = Game.deal(7)
    twins = game, game.copy().resample_hidden(1)
    after, other = (afterstates(each.observation(), each.action_mask())[2] for each in twins)
    batch = outcomes(after)
    assert all(map(np.array_equal, batch, outcomes(other)))
    assert np.bincount(batch.parents, batch.probabilities) == pytest.approx(np.ones(len(after)))
    for row, afterstate in enumerate(after):
        assert np.array_equal(batch.positions[batch.parents == row], outcomes(afterstate).positions)
    assert outcomes(after[:0]).positions.shape == (0, 848)
