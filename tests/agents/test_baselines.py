from collections import Counter

import numpy as np
import pytest

from klondike_agents import load
from klondike_env import OBSERVATION_SLICES, Game, deck_of, move_text
from playing import steps_of

BASELINES = ["random", "greedy", "tactics", "expert"]
IDLE_COLUMNS = {
    str(column + 1): f"{'<??> ' * column}{card}"
    for column, card in enumerate(["JH", "JD", "JC", "JS", "9H", "9D", "9C"])
}


def position(text, **rules):
    """These piles, among columns that take no part. The cards left over are an unseen stock."""
    piles = IDLE_COLUMNS | dict(pile.strip().split(":") for pile in text.split(";"))
    cards = sum(len(pile.split()) for label, pile in piles.items() if label != "Foundations")
    cards += sum("A23456".index(top[0]) + 1 for top in piles.get("Foundations", "").split())
    piles["Stock"] = "<??> " * (52 - cards)
    return Game.from_text("\n".join(f"{label}: {pile}" for label, pile in piles.items()), **rules)


def choice(agent, game, seed=0):
    agent.reset(seed)
    return move_text(agent.act(game.observation(), game.action_mask()))


@pytest.mark.parametrize(
    ("text", "move"),
    [
        ("1: 7S; 2: <??> 6H; 3: <??> <??> 6D", "6D-7S"),  # most face-down cards first
        ("1: 7S; 3: <??> <??> 6H; 4: <??> <??> 6D; Foundations: AH", "6D-7S"),  # ties to the right
        ("1: 6H; 2: <??> 7S; Waste: 6D", "6H-7S"),  # a run before the waste
        ("1: 7S; 2: <??> AH; Waste: 6D", "6D-7S"),  # building before going up
        ("2: <??> AH; Waste: AS", "AH-up"),  # up from a column before the waste
        ("1: ; 2: KS; Foundations: 2H", "draw"),  # a king moves only to uncover something
        ("1: 4S; 2: <??> 2C; Foundations: 3H", "3H-4S"),  # back, for a run that can use it
        ("1: 4S; Foundations: 3H", "draw"),  # and not otherwise
        ("1: 4S 3D; 2: <??> 4C; Foundations: 3S", "3D-4C"),  # a split that frees a card
        ("1: 4S 3D; 2: <??> 4C", "draw"),  # and not otherwise
    ],
)
def test_expert_takes_the_first_rule_that_applies(text, move):
    assert choice(load("expert"), position(text)) == move


@pytest.mark.parametrize(
    ("text", "move"),
    [
        ("1: 7S; 2: <??> 6H; Waste: AS", "6H-7S"),  # turning a card comes first
        ("1: 7S; 2: <??> AH; 3: <??> <??> 6D", "6D-7S"),  # in the longest column
        ("1: 3H; Foundations: 2H", "draw"),  # a black two may need the three
        ("1: 3H; Foundations: 2H 2C 2S", "3H-up"),
        ("1: 6H; 2: <??> 7S", "draw"),  # no king is waiting for the column
        ("1: 6H; 2: <??> 7S; 3: <??> <??> KD", "6H-7S"),
    ],
)
def test_tactics_follows_the_advice(text, move):
    assert choice(load("tactics"), position(text)) == move


def test_tactics_keeps_nothing_down_on_the_last_pass():
    game = position("1: 3H; Foundations: 2H", passes=1)
    assert choice(load("tactics", passes=1), game) == "3H-up"


def kind_of(game, move):
    """The place of a planning move in greedy's order, worked out from the piles."""
    piles, card = game.piles, move // 3
    column = next((index for index, cards in enumerate(piles.columns) if card in cards), None)
    turns = column is not None and 0 < piles.face_down[column] == piles.columns[column].index(card)
    if move % 3 == 0:
        covered = column is not None and piles.columns[column][-1] != card
        return 5 if covered else 0 if turns else 1
    return 2 if turns else 5 if column is not None else 4 if card in piles.foundation_cards else 3


def test_greedy_plays_a_move_of_the_first_kind_on_offer():
    played = set()
    for deal in range(12):
        steps = steps_of(load("greedy").inner, {"deal": deal}, planning=True)
        for observation, mask, action, _ in steps:
            if mask[:-1].any():
                game = Game.from_observation(observation)
                kinds = {move: kind_of(game, move) for move in np.flatnonzero(mask)}
                assert kinds[action] == min(kinds.values())
                played.add(kinds[action])
    assert played == set(range(6))


def test_random_is_uniform_over_the_mask():
    game, agent = position("1: 7S; 2: <??> 6H; 3: <??> <??> AD"), load("random")
    counts = Counter(choice(agent, game, seed) for seed in range(600))
    assert counts.keys() == {"6H-7S", "AD-up", "draw"}
    assert all(160 < count < 240 for count in counts.values())


def test_random_plays_on_where_it_may_stop():
    stops = 0
    for deal in range(10):
        for _, mask, action, _ in steps_of(load("random", passes=1), {"deal": deal}, passes=1):
            stops += mask[-1] and mask[:-1].any()
            assert (move_text(action) == "concede") == (not mask[:-1].any())
    assert stops


@pytest.mark.parametrize("name", ["random", "tactics", "expert"])
@pytest.mark.parametrize("rules", [{"draw": 1}, {"draw": 3, "passes": 3, "split_runs": False}])
def test_table_players_keep_to_the_mask_or_concede(name, rules):
    for deal in range(5):
        for _, mask, action, _ in steps_of(load(name, **rules), {"deal": deal}, **rules):
            assert mask[action] or move_text(action) == "concede"


@pytest.mark.parametrize("name", ["tactics", "expert"])
def test_table_players_give_up_without_the_repeat_mask(name):
    for deal in range(10):
        assert len(list(steps_of(load(name), {"deal": deal}, repeats="allow"))) < 1000


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("draw", [1, 3])
def test_exchanging_unseen_cards_changes_no_move(name, draw):
    compared = 0
    for deal in range(6):
        deck, other = deck_of(deal), deck_of(deal)
        other[15], other[21] = deck[21], deck[15]  # the bottom cards of the last two columns
        games = [
            steps_of(load(name, draw), {"deck": cards}, 5, draw=draw) for cards in (deck, other)
        ]
        for (observation, _, action, _), (_, _, other_action, _) in zip(*games, strict=True):
            if not observation[OBSERVATION_SLICES["face_down"]][5:].all():
                break
            assert action == other_action
            compared += 1
    assert compared > 100
