"""The solver against other sources of truth: the twin, a search with no pruning, and lonelybot."""

import os
import random
import subprocess
import sys
from collections import Counter
from itertools import pairwise, product

import pytest

import twin
from klondike_agents.solver import solve
from klondike_agents.solver.attempts import Attempt
from klondike_agents.solver.descent import REFUTED, SOLVED, STOPPED
from klondike_env import Game, Piles, Rules, card_text

RULES = [Rules(*options) for options in product((1, 3), (None, 1, 3), (True, False), (True, False))]


def late_position(rng, lowest, rules):
    """The cards above the foundations, shuffled into a talon and a few deep columns."""
    heights = [lowest + rng.choice((0, 0, 1, 2, 3)) for _ in range(4)]
    cards = [card for card in range(52) if card // 4 >= heights[card % 4]]
    rng.shuffle(cards)
    size = rng.randint(max(0, len(cards) - 24), len(cards) // 2)
    talon, columns, used = cards[:size], [[] for _ in range(7)], rng.randint(3, 7)
    for card in cards[size:]:
        rng.choice([each for each in columns[:used] if len(each) < 7] or columns[used:]).append(
            card
        )
    cut = rng.randint(0, size)
    face_down = [max(0, len(column) - 1) for column in columns]
    recycles = rng.randrange(rules.passes or 1)
    return Game(Piles(columns, face_down, heights, talon[:cut], talon[cut:], 0, recycles), rules)


def twin_of(game):
    piles, other = game.piles, twin.Twin(0, **vars(game.rules))
    other.recycles = piles.recycles
    for index, (column, down) in enumerate(zip(piles.columns, piles.face_down, strict=True)):
        names = [card_text(card) for card in column]
        other.face_down[index], other.face_up[index] = names[:down], names[down:]
    other.stock, other.waste = ([card_text(c) for c in pile] for pile in (piles.stock, piles.waste))
    for suit, height in zip(twin.SUITS, piles.foundations, strict=True):
        other.foundations[suit] = [rank + suit for rank in twin.RANKS[:height]]
    return other


def played_on_the_twin(game, moves):
    other = twin_of(game)
    for move in moves:
        other.play(move)
    return other


def best_of(game):
    """What the solver proves: the most cards up, or with unlimited passes whether all can be."""
    solution = solve(game)
    assert solution.vegas_score == solution.vegas_bound and solution.verdict != "unknown"
    end = played_on_the_twin(game, solution.moves)
    assert end.won == (solution.verdict == "winnable"), game
    assert solution.vegas_score in (None, end.vegas_score), game
    return end.cards_up if game.rules.passes else 52 * end.won


def unpruned_best(game, most_positions):
    """As `best_of`, and whether the search was complete."""
    pending, met, best = [twin_of(game)], set(), 0
    while pending and len(met) < most_positions and best < 52:
        position = pending.pop()
        best = max(best, position.cards_up if game.rules.passes else 52 * position.won)
        for move in position.legal_moves():
            after = position.copy()
            after.play_unchecked(move)
            columns = sorted(zip(after.face_down, after.face_up, strict=True))
            key = str((columns, after.waste, after.stock, game.rules.passes and after.recycles))
            if key not in met:
                met.add(key)
                pending.append(after)
    return best, not pending


def outcome_in_small_steps(game, queue_size):
    attempt, nodes = Attempt(game.state, queue_size), 8
    while (outcome := attempt.descend(nodes)[0]) == STOPPED:
        assert attempt.make_room(10**8)
        nodes += nodes // 4
    return outcome


def test_no_verdict_contradicts_lonelybot_and_every_line_wins(solved_deals):
    verdicts = Counter()
    for row in solved_deals:
        solution = solve(row["deal"], draw=row["draw"], seconds=None, nodes=100_000)
        assert {row["verdict"], solution.verdict} != {"winnable", "unwinnable"}, row["deal"]
        if solution.verdict == "winnable":
            assert twin.replay(row["deal"], solution.moves, draw=row["draw"]).won
        verdicts[solution.verdict] += 1
    assert verdicts["unknown"] < 0.15 * len(solved_deals) < verdicts["unwinnable"]


def test_no_position_on_a_winning_line_is_called_unwinnable(solved_deals):
    for row in [row for row in solved_deals if "moves" in row][::3]:
        game = Game.deal(row["deal"], draw=row["draw"])
        for move in row["moves"].split():
            game.play(move)
            if move != "draw":
                assert solve(game, nodes=5000).verdict != "unwinnable", game


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_late_positions_get_the_result_of_a_search_with_no_pruning(rules):
    """A line that wins on the twin needs no more proof."""
    rng, complete = random.Random(1), 0
    for _ in range(2000):
        game = late_position(rng, rng.randint(6, 8), rules)
        if (best := best_of(game)) < 52:
            theirs, is_complete = unpruned_best(game, most_positions=200)
            assert theirs == best if is_complete else theirs <= best, game
            if (complete := complete + is_complete) == 5:
                return
    pytest.fail("too few searches were complete")


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_no_table_move_leads_to_more_than_was_proved_possible(rules):
    """If a pruning loses anything anywhere, there is a position where one move would show it."""
    rng, checked = random.Random(2), 0
    while checked < 100:
        game = late_position(rng, rng.randint(3, 6), rules)
        while (best := best_of(game)) < 52 and (moves := game.legal_moves()):
            for move in moves:
                game.play(move)
                assert best_of(game) <= best, game
                game.undo()
            checked += 1
            if len(game.moves) == 4:
                break
            game.play(rng.choice(moves))


@pytest.mark.parametrize("draw", [1, 3])
def test_more_passes_and_more_kinds_of_move_never_make_less(draw):
    for deal in range(12):
        games = [Rules(draw, 1, False, False), Rules(draw, 1), Rules(draw, 2), Rules(draw, 40)]
        found = [solve(deal, rules=rules, seconds=None, nodes=100_000) for rules in games]
        assert all(fewer.vegas_score <= more.vegas_bound for fewer, more in pairwise(found))
        assert twin.replay(deal, found[-1].moves, draw=draw).vegas_score == found[-1].vegas_score


def test_restarts_change_no_verdict_and_an_easier_game_is_never_lost_alone():
    rng, easier_lost = random.Random(3), 0
    for _ in range(400):
        game = late_position(rng, rng.randint(4, 7), rng.choice(RULES[12:]))
        expected = SOLVED if solve(game).verdict == "winnable" else REFUTED
        assert outcome_in_small_steps(game, queue_size=24) == expected, game
        if outcome_in_small_steps(game, queue_size=rng.randrange(9)) == REFUTED:
            assert expected == REFUTED, game
            easier_lost += 1
    assert easier_lost > 10


def test_the_search_is_the_same_with_the_jit_off():
    """NumPy then checks every index, too."""
    script = "from klondike_agents.solver import solve; print(*solve(0, **RULES).moves)"
    rules = {"seconds": None, "passes": 3, "split_runs": False}
    script = script.replace("RULES", str(rules))
    plain = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, text=True
    )
    assert tuple(plain.split()) == solve(0, **rules).moves != ()
