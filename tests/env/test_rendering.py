import io
import re

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from klondike_env import DRAW, Game
from klondike_env.rendering import cards, layout

TABLE = "Klondike-Draw3-v0"
TALLEST_COLUMN = """
Stock: <??>*24
Foundations: 5H 4C
1: <??>*6 KS QD JS TD 9S 8D 7S 6D 5S 4D 3S 2D AS
"""


def without_colour(text):
    return re.sub("\x1b.*?m", "", text)


def test_frames_are_new_arrays_of_one_even_size():
    env = gym.make(TABLE, render_mode="rgb_array")
    env.reset(seed=0)
    first, again = env.render(), env.render()
    env.step(DRAW)
    later = env.render()
    assert (first.shape, later.shape, first.dtype) == ((496, 600, 3), (496, 600, 3), np.uint8)
    assert np.array_equal(first, again) and not np.shares_memory(first, again)
    assert not np.array_equal(first, later)
    assert np.array_equal(later, env.unwrapped.game.picture())


def test_every_card_has_its_own_corner():
    corners = {
        cards.face(card, cards.PAPER, 1).crop((0, 0, 33, 19)).tobytes() for card in range(52)
    }
    assert len(corners) == 52


def test_the_tallest_column_fits():
    frame = np.array(Game.from_text(TALLEST_COLUMN).picture())
    assert (frame[-4:] == frame[0, 0]).all()
    assert (frame[layout.HEIGHT - 20, 30] > 240).all()


@pytest.mark.parametrize("show", [lambda game, **how: game.picture(**how).tobytes(), Game.to_ansi])
def test_face_down_cards_show_only_when_asked_for(show):
    game = Game.deal(0)
    world = game.copy().resample_hidden(0)
    assert show(game) == show(world) == show(game, highlight="TH")  # which is face down
    assert show(game, reveal=True) != show(world, reveal=True)
    assert show(game) != show(game, highlight="AH") == show(game, highlight=0)


def test_pictures_scale_and_show_in_notebooks():
    game = Game.deal(0)
    assert game.picture(scale=0.33).size == (198, 164)
    assert Image.open(io.BytesIO(game._repr_png_())).tobytes() == game.picture().tobytes()
    with pytest.raises(ValueError, match=r"scale must be from 0\.25 to 8, not 0"):
        game.picture(scale=0)


def test_text_shows_the_table():
    env = gym.make(TABLE, render_mode="ansi")
    env.reset(seed=0)
    env.step(DRAW)
    assert without_colour(env.render()).splitlines()[:5] == [
        " 21   T♦  K♥  3♠  [♥ ]  [♦ ]  [♣ ]  [♠ ]",
        "",
        " 1     2     3     4     5     6     7  ",
        " Q♣   ░░░░  ░░░░  ░░░░  ░░░░  ░░░░  ░░░░",
        "       3♥   ░░░░  ░░░░  ░░░░  ░░░░  ░░░░",
    ]


def test_human_mode_prints_every_position(capsys):
    env = gym.make(TABLE, render_mode="human")
    env.reset(seed=0)
    env.step(DRAW)
    assert capsys.readouterr().out.count("Q♣") == 2


def test_a_batch_renders_each_game():
    envs = gym.make_vec(TABLE, 2, render_mode="ansi")
    envs.reset(seed=4)
    assert envs.render() == (Game.deal(4).to_ansi(), Game.deal(5).to_ansi())
