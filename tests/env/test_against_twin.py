from collections import Counter
from dataclasses import asdict

import pytest

import twin
from klondike_env import Game
from lockstep import PLANNING_RULES, TABLE_RULES, assert_same_position, play_in_lockstep


@pytest.mark.parametrize("rules", TABLE_RULES, ids=str)
def test_the_table_agrees_with_the_twin(rules):
    first = 10 * TABLE_RULES.index(rules)
    for deal, repeats, reward in (
        (first, "mask", "progress"),
        (first + 1, "mask", "vegas"),
        (first + 2, "allow", "standard"),
    ):
        plain, env = play_in_lockstep(deal, repeats=repeats, reward=reward, **rules)
        game = env.game
        assert game.moves == plain.table_moves
        assert_same_position(game.piles, plain.twin)
        assert set(game.legal_moves()) == set(plain.twin.legal_moves())
        assert (game.score, game.vegas_score) == (plain.twin.score, plain.twin.vegas_score)


@pytest.mark.parametrize("rules", PLANNING_RULES, ids=str)
def test_planning_games_agree_with_the_twin_and_replay_on_it(rules):
    endings = Counter()
    for deal in range(25):
        plain, env = play_in_lockstep(deal, repeats="mask" if deal % 5 else "allow", **rules)
        moves = env.game.moves
        assert moves == plain.table_moves  # with the fewest draws
        replayed = twin.replay(deal, moves, **asdict(env.rules))
        assert replayed.won == (plain.end_reason == "won")
        endings[plain.end_reason] += 1
    assert endings["locked"] and (endings["won"] or "passes" in rules)


def test_patience_and_locked_games_agree_with_the_twin():
    games = (play_in_lockstep(deal, draw=3, patience=12 + deal % 20) for deal in range(60))
    endings = Counter(plain.end_reason for plain, _ in games)
    assert endings["stalled"] and endings["locked"]


def test_long_histories_agree_with_the_twin():
    games = (play_in_lockstep(deal, steps=700, eagerness=0, draw=1) for deal in range(20))
    assert any(plain.idle_steps > 300 for plain, _ in games)


@pytest.mark.quick
@pytest.mark.parametrize("reward", ["progress", "win", "standard", "vegas"])
def test_won_games_agree_with_the_twin(solved_deals, reward):
    for row in [row for row in solved_deals if "moves" in row][::24]:
        line = row["moves"].split()
        plain, _ = play_in_lockstep(row["deal"], 1000, line, draw=row["draw"], reward=reward)
        assert plain.end_reason == "won"


@pytest.mark.parametrize("reward", ["standard", "vegas"])
@pytest.mark.parametrize("rules", [{"draw": 1}, {"draw": 3}, {"draw": 1, "passes": 3}], ids=str)
def test_a_planning_step_earns_the_points_of_its_table_moves(rules, reward):
    games = [play_in_lockstep(deal, planning=True, reward=reward, **rules) for deal in range(14)]
    assert any(plain.twin.recycles > 1 for plain, _ in games)
    assert rules != {"draw": 1} or any(plain.end_reason == "won" for plain, _ in games)


def test_every_winning_line_wins(solved_deals):
    rows = [row for row in solved_deals if row["verdict"] == "winnable"]
    assert len(rows) == 64
    for row in rows:
        game = Game.deal(row["deal"], draw=row["draw"])
        for move in row["moves"].split():
            game.play(move)
        plain = twin.replay(row["deal"], row["moves"], draw=row["draw"])
        assert game.won and plain.won
        assert (game.score, game.vegas_score) == (plain.score, 208)
