"""The solver against other sources of truth: the twin, a search with no pruning, and lonelybot."""

import os
import random
import subprocess
import sys
from collections import Counter
from itertools import product

import pytest

import twin
from klondike_agents.solver import solve
from klondike_agents.solver.descent import REFUTED, SOLVED, STOPPED
from klondike_agents.solver.solving import Attempt
from klondike_env import Game, Piles, card_text

RULES = [{"draw": draw, "worry_back": back} for draw, back in product((1, 3), (True, False))]


def late_position(rng, lowest, **rules):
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
    return Game(Piles(columns, face_down, heights, talon[:cut], talon[cut:]), **rules)


def twin_of(game):
    piles, other = game.piles, twin.Twin(0, game.rules.draw, worry_back=game.rules.worry_back)
    for index, (column, down) in enumerate(zip(piles.columns, piles.face_down, strict=True)):
        names = [card_text(card) for card in column]
        other.face_down[index], other.face_up[index] = names[:down], names[down:]
    other.stock, other.waste = ([card_text(c) for c in pile] for pile in (piles.stock, piles.waste))
    for suit, height in zip(twin.SUITS, piles.foundations, strict=True):
        other.foundations[suit] = [rank + suit for rank in twin.RANKS[:height]]
    return other


def wins_on_the_twin(game, moves):
    other = twin_of(game)
    for move in moves:
        other.play(move)
    return other.won


def unpruned_verdict(game, most_positions):
    pending, met = [twin_of(game)], set()
    while pending and len(met) < most_positions:
        position = pending.pop()
        if position.won:
            return "winnable"
        for move in position.legal_moves():
            after = position.copy()
            after.play_unchecked(move)
            columns = sorted(zip(after.face_down, after.face_up, strict=True))
            if (key := str((columns, after.waste, after.stock))) not in met:
                met.add(key)
                pending.append(after)
    return "unknown" if pending else "unwinnable"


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
def test_late_positions_get_the_verdict_of_a_search_with_no_pruning(rules):
    rng, verdicts = random.Random(1), Counter()
    for _ in range(250):
        game = late_position(rng, rng.randint(6, 9), **rules)
        solution = solve(game)
        if solution.verdict == "winnable":  # that search would find this line, or another
            assert wins_on_the_twin(game, solution.moves), game
            verdicts["winnable"] += 1
        else:
            verdict = unpruned_verdict(game, most_positions=400)
            assert verdict != "winnable", game
            verdicts[verdict] += 1
    assert min(verdicts["winnable"], verdicts["unwinnable"]) >= 3


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_no_table_move_leads_from_an_unwinnable_position_to_a_winnable_one(rules):
    """If a pruning loses a win anywhere, there is a position where one move would show it."""
    rng, checked = random.Random(2), 0
    for _ in range(400):
        game = late_position(rng, rng.randint(4, 6), **rules)
        if solve(game).verdict == "unwinnable":
            for move in game.legal_moves():
                game.play(move)
                assert solve(game).verdict == "unwinnable", game
                game.undo()
            checked += 1
    assert checked > 20


def test_restarts_change_no_verdict_and_an_easier_game_is_never_lost_alone():
    rng, easier_lost = random.Random(3), 0
    for _ in range(400):
        game = late_position(rng, rng.randint(4, 7), worry_back=rng.random() < 0.5)
        expected = SOLVED if solve(game).verdict == "winnable" else REFUTED
        assert outcome_in_small_steps(game, queue_size=24) == expected, game
        if outcome_in_small_steps(game, queue_size=rng.randrange(9)) == REFUTED:
            assert expected == REFUTED, game
            easier_lost += 1
    assert easier_lost > 10


def test_the_search_is_the_same_with_the_jit_off():
    """NumPy then checks every index, too."""
    script = "from klondike_agents.solver import solve; print(*solve(0, seconds=None).moves)"
    plain = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, text=True
    )
    assert tuple(plain.split()) == solve(0).moves != ()
