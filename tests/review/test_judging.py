"""Single moves: what they cost, and that only what the player had seen decides it."""

import pytest

import klondike_training as kt
from klondike_agents.solver import solve
from klondike_env import Game


def played(row, count=None, **rules):
    game = Game.deal(row["deal"], **rules)
    for move in row["moves"].split()[:count]:
        game.play(move)
    return game


def moves_of(game):
    return kt.review(game, deep=False).moves.set_index("index")


@pytest.mark.parametrize("rules", [{"draw": 3}, {"draw": 1}, {"draw": 3, "passes": 3}], ids=str)
def test_a_move_is_judged_alike_wherever_the_face_down_cards_lie(rules):
    results = kt.evaluate("expert", deals=range(8), jobs=1, **rules)
    costly = kt.review(results, jobs=1).moves.query("cost > 0 and move != 'concede'")
    earliest, latest = (
        costly.query(when).nlargest(3, "cost") for when in ("index < 8", "index > 32")
    )
    assert latest["label"].notna().any()
    unseen_stocks = set()
    for judged in [*earliest.to_dict("records"), *latest.to_dict("records")]:
        real = played(results.row("expert", judged["deal"]), judged["index"], **rules)
        unseen_stocks.add(real.piles.never_drawn > 0)
        shuffled = real.copy().resample_hidden(1)
        assert shuffled != real
        shuffled.play(judged["move"])
        again = moves_of(shuffled).loc[judged["index"]]
        assert [again[name] for name in ("cost", "label", "best")] == [
            judged[name] for name in ("cost", "label", "best")
        ]
    assert unseen_stocks == {True, False}


def test_a_blunder_planted_in_a_good_game_is_found():
    results = kt.evaluate("value", deals=range(20), jobs=1)
    for row in results.games.query("won").to_dict("records"):
        if planted := first_fatal_move(row):
            break
    index, game = planted
    good = moves_of(played(row))
    assert good["label"].isna().all()
    for deep in (False, True):
        (worst,) = kt.review(game, deep=deep).worst(1).to_dict("records")
        assert (worst["index"], worst["move"]) == (index, game.moves[index])
        assert worst["label"] == "blunder"
        assert worst["cost"] > 0.5


def first_fatal_move(row):
    """A late move after which the solver finds no win, in any of some deals that it could be."""
    game = Game.deal(row["deal"])
    for index, move in enumerate(row["moves"].split()):
        if sum(game.piles.face_down) <= 4:
            for other in game.legal_moves():
                worlds = (Game(game.piles).resample_hidden(seed) for seed in range(8))
                if all(is_fatal(world, other) for world in worlds):
                    game.play(other)
                    return index, game
        game.play(move)
    return None


def is_fatal(game, move):
    after = game.copy()
    after.play(move)
    return solve(after).verdict == "unwinnable" and solve(game).verdict == "winnable"


@pytest.mark.parametrize(
    "rules", [{}, {"draw": 1, "passes": 1}, {"passes": 10}, {"split_runs": False}], ids=str
)
def test_the_reviewers_own_games_cost_nothing(rules):
    found = kt.review(kt.evaluate("value", deals=range(6), jobs=1, **rules), jobs=1)
    assert found.summary()["cost"].tolist() == [0]
    assert found.moves["label"].isna().all()


@pytest.mark.parametrize(
    "rules",
    [{}, {"draw": 1, "passes": 1}, {"passes": 3, "split_runs": False}, {"passes": 12}],
    ids=str,
)
def test_a_better_line_is_legal_and_ends_where_a_card_shows(rules):
    results = kt.evaluate(["greedy", "tactics"], deals=range(3), jobs=1, **rules)
    moves = kt.review(results, jobs=1).moves
    assert (moves.query("cost == 0")["best"] == moves.query("cost == 0")["move"]).all()
    assert moves["cost"].between(0, 260 if "passes" in rules else 1).all()
    assert moves["label"].notna().any()
    for judged in moves.query("cost > 0").nlargest(12, "cost").to_dict("records"):
        row = results.row(judged["agent"], judged["deal"])
        assert [*row["moves"].split(), "concede"][judged["index"]] == judged["move"]
        game = played(row, judged["index"], **rules)
        face_down = game.piles.face_down
        for move in judged["best"].split():
            assert game.piles.face_down == face_down
            game.play(move)


def test_forced_moves_have_no_row():
    row = kt.evaluate("expert", deals=[7], jobs=1).row("expert", 7)
    game, unforced = Game.deal(7), []
    for index, move in enumerate([*row["moves"].split(), "concede"]):
        if len(game.legal_moves()) + (move == "concede") > 1:
            unforced.append(index)
        if move != "concede":
            game.play(move)
    assert row["end_reason"] == "conceded"
    assert kt.review(row, deep=False).moves["index"].tolist() == unforced
    assert len(unforced) < len(game.moves)


def test_each_sort_of_move_has_its_kind():
    game = Game.from_text("""
        Foundations: 4H 9D 9C 9S
        Waste: 5H 7H 8H 9H KD KC TS
        1: <6H> KS
        2: <QH> JC TD
        3: QC
        4: JS
        5: <QS> KH
        6: <TH> <JH> QD
        7: <TC> JD
    """)
    kinds = {
        "TS-up": "stock to foundation",
        "TS-JD": "stock to column",
        "TD-up": "column to foundation",
        "TD-JS": "splitting a run",
        "QD-KS": "turning a card",
        "QC-KH": "emptying a column",
        "QC-KH KS-gap": "king to a gap",
        "9C-TD": "worrying back",
        "draw": "drawing",
    }
    for moves, kind in kinds.items():
        after = game.copy()
        for move in moves.split():
            after.play(move)
        assert moves_of(after)["kind"].iloc[-1] == kind
