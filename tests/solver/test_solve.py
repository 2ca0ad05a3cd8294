import tracemalloc

import pytest

import twin
from klondike_agents.solver import hindsight, solve
from klondike_agents.solver.losses import Hindsight
from klondike_env import Game, deck_of
from klondike_training import evaluate

HARD_DEAL = 1_000_000_797  # in draw-3, millions of nodes do not decide it


def test_a_deal_can_be_given_as_a_number_a_deck_or_a_game():
    game = Game.deal(0, draw=1)
    lines = {solve(0, draw=1).moves, solve(deck_of(0), draw=1).moves, solve(game).moves}
    assert len(lines) == 1
    assert game.moves == []


def test_a_line_goes_on_from_a_stock_that_is_partly_seen():
    game = Game.deal(0, draw=3)
    game.play("draw")
    assert twin.replay(0, ["draw", *solve(game).moves], draw=3).won


def test_a_won_game_needs_no_moves():
    solution = solve(Game.from_text("Foundations: KH KD KC KS"))
    assert (solution.verdict, solution.moves) == ("winnable", ())


@pytest.mark.parametrize(("draw", "verdict"), [(1, "winnable"), (3, "unwinnable")])
def test_a_card_can_be_out_of_reach_in_draw_3(draw, verdict):
    position = "Foundations: 9H KD KC KS \n Stock: TH JH QH \n 1: KH"
    assert solve(Game.from_text(position, draw=draw, worry_back=False)).verdict == verdict


@pytest.mark.parametrize(("worry_back", "verdict"), [(True, "winnable"), (False, "unwinnable")])
def test_a_win_can_need_worrying_back(worry_back, verdict):
    position = "Foundations: 8H KD KC KS \n 1: <9H> <TH> <JH> <KH> QH"
    assert solve(Game.from_text(position, worry_back=worry_back)).verdict == verdict


@pytest.mark.parametrize(
    ("limits", "limit"),
    [
        ({"seconds": 0.01}, "seconds"),
        ({"seconds": None, "nodes": 10_000}, "nodes"),
        ({"seconds": None, "memory_mb": 1}, "memory"),
    ],
)
def test_a_search_that_reaches_a_limit_is_unknown(limits, limit):
    solution = solve(HARD_DEAL, **limits)
    assert (solution.verdict, solution.limit, solution.moves) == ("unknown", limit, ())


def test_a_search_keeps_to_its_memory():
    solve(0)
    tracemalloc.start()
    solution = solve(HARD_DEAL, seconds=None, memory_mb=4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert solution.limit == "memory"
    assert 2e6 < peak < 4.1e6


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        (0, {"seconds": 0}, "seconds must be a number above 0"),
        (0, {"seconds": float("nan")}, "seconds must be a number above 0"),
        (0, {"nodes": 0}, "nodes must be an integer"),
        (0, {"memory_mb": 0.5}, "memory_mb must be an integer"),
        (-1, {}, "a deal number must be"),
    ],
)
def test_bad_arguments_are_named(game, options, message):
    with pytest.raises(ValueError, match=message):
        solve(game, **options)


def test_a_game_keeps_its_rules_and_must_have_every_card_known():
    with pytest.raises(ValueError, match="its own rules; leave out draw"):
        solve(Game.deal(0), draw=1)
    with pytest.raises(ValueError, match="some are unknown"):
        solve(Game.from_observation(Game.deal(0).observation()))


def played(game, moves):
    for move in moves:
        game.play(move)
    return game


def test_hindsight_names_the_move_that_lost():
    position = "Foundations: 8H KD KC KS \n Waste: 9H \n Stock: KH QH JH TH"
    game = played(Game.from_text(position, worry_back=False), ["draw", "draw", "draw", "draw"])
    found = hindsight(game)
    assert (found.first_unwinnable, found.losing_move, found.line[0]) == (1, "draw", "9H-up")


def test_hindsight_holds_for_real_games():
    losing_moves = 0
    for row in evaluate("expert", deals="2:14").games.query("~won").itertuples():
        game, moves = Game.deal(row.deal), row.moves.split()
        found = hindsight(played(game.copy(), moves), seconds=None, nodes=100_000)
        if found.losing_move:
            losing_moves += 1
            before = moves[: found.last_winnable]
            assert twin.replay(row.deal, [*before, *found.line]).won
            assert solve(played(game, [*before, found.losing_move])).verdict == "unwinnable"
    assert losing_moves >= 3


def test_the_passes_left_decide_a_verdict_and_the_dollars():
    position = "Foundations: 9H KD KC KS \n Stock: JH QH TH KH"
    found = [solve(Game.from_text(position, draw=1, passes=n, worry_back=False)) for n in (1, 2)]
    assert [(x.verdict, x.vegas_score, x.vegas_bound) for x in found] == [
        ("unwinnable", 193, 193),
        ("winnable", 208, 208),
    ]


def test_a_search_that_is_cut_short_gives_its_best_line_and_no_false_bound():
    whole, cut = (solve(10**9 + 13, draw=1, passes=1, nodes=nodes) for nodes in (None, 5000))
    assert -52 < cut.vegas_score <= whole.vegas_score == whole.vegas_bound < cut.vegas_bound
    assert twin.replay(10**9 + 13, cut.moves, draw=1, passes=1).vegas_score == cut.vegas_score


def test_the_falls_add_up_to_what_was_left_on_the_table():
    counts = []
    for row in evaluate("expert", passes=3, deals="0:8").games.itertuples():
        moves = row.moves.split()
        found = hindsight(played(Game.deal(row.deal, passes=3), moves))
        assert sum(fall.dollars for fall in found.falls) == found.vegas_best - row.vegas_score
        best = found.vegas_best
        for fall in found.falls:
            assert fall.is_exact and fall.after == fall.before + 1
            line = [*moves[: fall.before], *fall.line]
            assert twin.replay(row.deal, line, passes=3).vegas_score == best
            assert f"by ${fall.dollars} " in str(found)
            best -= fall.dollars
        counts.append(len(found.falls))
    assert max(counts) > 1


def test_stopping_early_is_a_fall():
    found = hindsight(Game.from_text("Foundations: JH KD KC KS \n Stock: QH KH", draw=1, passes=1))
    assert str(found).endswith(
        "makes +$208. The most that it could still make fell by $10 where it stopped."
    )


def test_a_better_line_from_a_later_position_counts_as_the_best():
    """At this limit the solver finds only -$7 from the start, but +$3 later in the game."""
    row = evaluate("expert", draw=1, passes=1, deals=[6]).row("expert", 6)
    game = played(Game.deal(6, draw=1, passes=1), row["moves"].split())
    found = hindsight(game, seconds=None, nodes=300_000)
    assert (found.vegas_score, found.vegas_best) == (-12, 3)
    assert 5 < sum(fall.dollars for fall in found.falls) <= 15


def test_hindsight_does_not_guess():
    found = hindsight(played(Game.deal(HARD_DEAL), ["draw"] * 3), nodes=100)
    assert (found.verdict, found.losing_move) == ("unknown", None)


@pytest.mark.parametrize(
    ("last", "first", "verdict", "finding"),
    [
        (None, 0, "unwinnable", "no play could have won"),
        (None, 2, "unknown", "within its limits, whether any play could have won"),
        (1, 2, "winnable", "could be won until move 2, AS-up"),
        (0, 3, "winnable", "before move 1, but not after move 3; the solver could not tell"),
        (1, None, "winnable", "before move 2; the solver could not tell"),
        (3, None, "winnable", "could still be won where it stopped"),
    ],
)
def test_hindsight_says_no_more_than_is_proved(last, first, verdict, finding):
    found = Hindsight(("draw", "AS-up", "draw"), last, first, ("draw",))
    assert found.verdict == verdict
    assert str(found).startswith("In hindsight")
    assert finding in str(found)
