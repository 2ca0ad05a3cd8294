"""A reader who knows only what the prompt says finds exactly the moves that it offers."""

import itertools
import re

import numpy as np
import pytest

from klondike_env import KlondikeEnv
from klondike_env.encoders.text import LONGEST

RANKS = "A23456789TJQK"


def moves_by_the_prompt(prompt):
    rules, position, _ = prompt.split("\n\n")
    lines = dict(re.findall(r"(\w+):(.*)", position))
    red = re.search(r"(\w) and (\w) are red", rules).groups()
    columns = [lines[str(number)].split() for number in range(1, 8)]
    runs = [[card for card in column if card[0] != "<"] for column in columns]
    tops, up, waste = (
        [run[-1] for run in runs if run],
        lines["Foundations"].split(),
        lines["Waste"].split(),
    )
    assert "only the top card can move" in rules and "only the top card can go up" in rules
    movable = waste[-1:] + up * ("top card can come back" in rules)
    for run in runs:
        movable += run if "Any face-up card can move" in rules else run[:1]
    moves = set()
    for rank, suit in waste[-1:] + tops:
        if rank == "A" or RANKS[RANKS.index(rank) - 1] + suit in up:
            moves.add(f"{rank}{suit}-up")
    for card, top in itertools.product(movable, tops):
        if card[0] + top[0] in RANKS and (card[1] in red) != (top[1] in red):
            moves.add(f"{card}-{top}")
    assert "Only a king fills a gap, and not from a column's base" in rules
    bases = [column[0] for column in columns if column]
    moves |= {
        f"{card}-gap" for card in movable if card[0] == "K" and card not in bases and len(bases) < 7
    }
    passes = (
        1 if "one pass" in rules else int((re.findall(r"(\d+) passes in all", rules) or [1e9])[0])
    )
    if lines["Stock"].strip() or (waste and int(lines.get("Recycles", 0)) + 1 < passes):
        moves.add("draw")
    return moves


@pytest.mark.parametrize(
    ("draw", "passes", "worry_back", "split_runs"),
    list(itertools.product((1, 3), (None, 1, 2), (True, False), (True, False))),
)
def test_playing_from_the_prompt_alone(draw, passes, worry_back, split_runs):
    rules = {"draw": draw, "passes": passes, "worry_back": worry_back, "split_runs": split_runs}
    env, rng = (
        KlondikeEnv(observation="text", repeats="allow", illegal="raise", **rules),
        np.random.default_rng(0),
    )
    for deal in range(3):
        prompt, _ = env.reset(seed=deal)
        assert f"A draw turns {draw} card" in prompt and ("pays $5" in prompt) == bool(passes)
        for _ in range(120):
            moves = moves_by_the_prompt(prompt)
            assert moves == set(prompt.rpartition("Moves: ")[2].split(", ")) - {"concede"}
            prompt, _, ended, *_ = env.step(str(rng.choice(sorted(moves))))
            if ended:
                break


@pytest.mark.parametrize("passes", [None, 1, 10**6])
@pytest.mark.parametrize("planning", [False, True])
def test_the_longest_instructions_leave_room_for_any_position(planning, passes):
    env = KlondikeEnv(observation="text", planning=planning, passes=passes, patience=2**62)
    prompt, _ = env.reset(seed=0)
    assert f"after {2**62} moves" in prompt
    assert len(prompt.split("\n\n")[0]) < LONGEST - 550


def talon_cards_by_the_prompt(prompt):
    """The cards of the waste and the stock that planning moves may play."""
    rules, position, _ = prompt.split("\n\n")
    lines = dict(re.findall(r"(\w+):(.*)", position))
    waste, stock = lines["Waste"].split(), lines["Stock"].split()
    if "only the top card can move" in rules or "<" in lines["Stock"]:
        return set(waste[-1:])
    assert "done for you" in rules or "in this pass or, spending one, in the next" in rules
    draw, talon = int(re.search(r"A draw turns (\d)", rules)[1]), waste + stock
    sizes = [*range(len(waste), len(talon), draw), len(talon)]
    passes = int((re.findall(r"(\d+) passes in all", rules) or [1e9])[0])
    if int(lines.get("Recycles", 0)) + 1 < passes:
        sizes += range(0, len(talon), draw)
    return {talon[size - 1] for size in sizes if size}


@pytest.mark.parametrize(
    ("draw", "passes", "split_runs"), list(itertools.product((1, 3), (None, 1, 3), (True, False)))
)
def test_the_prompt_is_true_of_planning_moves(draw, passes, split_runs):
    rules = {"draw": draw, "passes": passes, "split_runs": split_runs}
    env = KlondikeEnv(observation="text", planning=True, repeats="allow", **rules)
    rng = np.random.default_rng(0)
    for deal in range(6):
        prompt, _ = env.reset(seed=deal)
        assert ("A covered card can go up" in prompt) == ("is offered one" in prompt) == split_runs
        for _ in range(80):
            lines = dict(re.findall(r"(\w+):(.*)", prompt.split("\n\n", 1)[1]))
            moves = lines["Moves"].strip().split(", ")
            assert ("draw" in moves) == ("<" in lines["Stock"])
            in_reach = talon_cards_by_the_prompt(prompt)
            offered = {move[:2] for move in moves if move[:2] in lines["Waste"] + lines["Stock"]}
            assert offered <= in_reach and {card for card in in_reach if card[0] == "A"} <= offered
            prompt, _, ended, *_ = env.step(str(rng.choice(moves)))
            if ended:
                break
