"""What `"cards"`, `"visible"`, `"pixels"` and `"text"` each hold."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from klondike_env import CARD_SLICES, DRAW, Game, env_id, parse_card, sample_actions
from klondike_env.encoders.pixels import FACES, TILE_WIDTH
from klondike_env.sb3 import KlondikeVecEnv
from lockstep import PLANNING_RULES, TABLE_RULES, moves_in

POSITION = """
Rules: draw=3 passes=3
Recycles: 1
Foundations: 6H 5D 4C 5S
Waste: 7H 8D QD 6D 7C
Stock: 8C 9C <??>*2
1: <??>*5 KS QH JS
2: <??>*5 QC JD
3: <??>*4 QS
4: 6S
5: TH
6: 5C
7:
"""
TALLEST = """
Foundations: KD KC
1: <??>*6 KS QH JS TH 9S 8H 7S 6H 5S 4H 3S 2H AS
Stock: <??>*7
"""


def pile_and_place(observation, card):
    return tuple(observation[CARD_SLICES[name]][parse_card(card)] for name in ("pile", "place"))


@pytest.mark.parametrize(
    ("card", "in_cards", "in_visible"),
    [
        ("QH", (1, 7), (1, 7)),
        ("5C", (6, 1), (6, 1)),
        ("3H", (8, 0), (8, 0)),
        ("QD", (9, 3), (9, 3)),
        ("8D", (9, 2), (0, 0)),
        ("9C", (10, 2), (0, 0)),
        ("KH", (0, 0), (0, 0)),
    ],
)
def test_each_card_has_its_pile_and_its_place(card, in_cards, in_visible):
    game = Game.from_text(POSITION)
    assert pile_and_place(game.observation("cards"), card) == in_cards
    assert pile_and_place(game.observation("visible"), card) == in_visible


def test_the_globals_are_counts_and_visible_has_none_that_need_memory():
    game, face_down = Game.from_text(POSITION), [5, 5, 4, 0, 0, 0, 0]
    for kind, counts in (("cards", [5, 4, 2, 2, 1]), ("visible", [5, 4, 0, 2, 0])):
        assert list(game.observation(kind)[CARD_SLICES["globals"]]) == face_down + counts + [
            3,
            1,
            1,
        ]


def test_large_counts_stop_at_255():
    game = Game.from_text(POSITION.replace("Recycles: 1", "Recycles: 300"), passes=1000)
    observation = game.observation("cards")
    assert observation[CARD_SLICES["recycles"]] == observation[CARD_SLICES["passes_left"]] == 255


@pytest.mark.parametrize("rules", TABLE_RULES[::5] + PLANNING_RULES[::3], ids=str)
def test_cards_decodes_to_the_same_view_as_features(rules):
    envs = [gym.make_vec(env_id(3), 2, observation=kind, **rules) for kind in ("cards", "features")]
    steps, rng = [each.reset(seed=0) for each in envs], np.random.default_rng(0)
    for _ in range(100):
        for pair in zip(*(step[0] for step in steps), strict=True):
            cards, features = map(Game.from_observation, pair)
            assert (cards.piles, cards.rules) == (features.piles, features.rules)
        actions = sample_actions(steps[0][-1]["action_mask"], rng)
        steps = [each.step(actions) for each in envs]


def test_text_decodes_to_the_same_view_as_features():
    game = Game.from_text(POSITION)
    assert Game.from_observation(game.observation("text")) == game


def test_what_cannot_be_read_back_is_refused():
    game = Game.from_text(POSITION)
    cards = game.observation("cards")
    damaged = [np.where(np.arange(len(cards)) == index, 40, cards) for index in (0, 52, 104, 116)]
    others = *map(game.observation, ("visible", "pixels")), "a prompt"
    for bad in (cards / 2, cards * np.nan, -1.0 * cards, 0 * cards, *damaged, *others):
        with pytest.raises(ValueError, match="observation"):
            Game.from_observation(bad)


@pytest.mark.parametrize("kind", ["visible", "pixels"])
@pytest.mark.parametrize("draw", [1, 3])
def test_of_the_talon_only_the_fan_of_the_waste_shows(kind, draw):
    game = Game.from_text(POSITION, draw=draw)
    talon, shown = [*game.piles.waste, *game.piles.stock], []
    for index in range(6):
        cards = talon.copy()
        cards[index], cards[6] = cards[6], cards[index]
        other = Game(replace(game.piles, waste=cards[:5], stock=cards[5:]), game.rules)
        shown += [index] * (not np.array_equal(other.observation(kind), game.observation(kind)))
    assert shown == list(range(5 - draw, 5))


@pytest.mark.parametrize("draw", [1, 3])
def test_pixels_tell_apart_just_the_positions_that_visible_does(draw):
    envs = [
        gym.make_vec(env_id(draw), 4, observation=kind, passes=12) for kind in ("visible", "pixels")
    ]
    steps, rng, pairs = [each.reset(seed=0) for each in envs], np.random.default_rng(0), set()
    for _ in range(300):
        pairs |= {(a.tobytes(), b.tobytes()) for a, b in zip(steps[0][0], steps[1][0], strict=True)}
        actions = sample_actions(steps[0][-1]["action_mask"], rng)
        steps = [each.step(actions) for each in envs]
    assert [len(set(side)) for side in zip(*pairs, strict=True)] == [len(pairs)] * 2


def test_all_cards_are_distinct_in_pixels_even_without_their_shades():
    def with_on_top(card):
        game = Game.from_deck([card, *(other for other in range(52) if other != card)])
        return game.observation("pixels")[:, :TILE_WIDTH].tobytes()

    assert len(set(map(with_on_top, range(52)))) == 52
    assert len({(face[1:6, 1:10] != face[1, 0]).tobytes() for face in FACES}) == 52


def test_the_tallest_column_fits_the_picture():
    column = Game.from_text(TALLEST).observation("pixels")[:, :TILE_WIDTH, 0]
    bottom = np.flatnonzero(column.any(axis=1))[-1] + 1
    assert np.array_equal(column[bottom - 7 : bottom], FACES[parse_card("AS")])


def test_text_has_the_view_and_the_moves_in_the_mask():
    env = gym.make(env_id(3), observation="text")
    env.reset(seed=0)
    for _ in range(16):  # the last of these leaves `draw` out of the mask, as a repeat
        text, *_, info = env.step(DRAW)
        _, position, moves = text.split("\n\n")
        assert position == env.unwrapped.game.to_text(reveal=False)
        assert set(moves.removeprefix("Moves: ").split(", ")) == moves_in(info["action_mask"])
    assert "draw" not in moves


@pytest.mark.parametrize(
    ("kind", "policy"), [("cards", "MlpPolicy"), ("visible", "MlpPolicy"), ("pixels", "CnnPolicy")]
)
@pytest.mark.parametrize("make", [gym.make, KlondikeVecEnv])
def test_a_stock_maskable_ppo_trains_on_it(make, kind, policy):
    env = make(env_id(3), observation=kind, illegal="raise", max_episode_steps=6)
    model = MaskablePPO(policy, env, n_steps=8, batch_size=8, n_epochs=1, seed=0).learn(8)
    assert [episode["l"] for episode in model.ep_info_buffer] == [6]
