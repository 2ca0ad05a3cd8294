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


def test_the_longest_instructions_leave_room_for_any_position():
    prompt, _ = KlondikeEnv(observation="text", planning=True, patience=2**62).reset(seed=0)
    assert f"after {2**62} moves" in prompt and "Drawing is done for you" in prompt
    assert len(prompt.split("\n\n")[0]) < LONGEST - 550
