"""`TextGame`, used as a tool-calling trainer uses it."""

import random

import numpy as np
import pytest

from klondike_env import Game, KlondikeEnv, TextGame, move_text


def labelled_lines(text):
    return dict(line.partition(":")[::2] for line in text.splitlines() if line)


def test_its_only_tool_is_play():
    assert {name for name in vars(TextGame) if name[0] != "_"} == {"reset", "play", "get_reward"}


def test_a_row_picks_the_deal_by_its_number_or_else_by_its_seed():
    assert str(Game.deal(11)) in TextGame().reset(seed=np.int64(11), deal=None, prompt="Play.")
    assert str(Game.deal(3)) in TextGame().reset(seed=11, deal=3)
    assert len({TextGame(deals="train").reset(seed=5) for _ in range(3)}) == 1
    assert TextGame().reset() != TextGame().reset()


def test_the_prompt_is_a_paragraph_of_its_own_and_reads_back():
    prompt = TextGame().reset(deal=3)
    assert prompt.startswith("\n\nYou are playing")
    assert str(Game.from_observation(prompt)) == str(Game.deal(3))


@pytest.mark.parametrize(
    "keywords", [{}, {"draw": 1, "passes": 3}, {"planning": True}, {"planning": True, "passes": 3}]
)
def test_short_replies_hold_all_that_the_whole_observations_hold(keywords):
    game, env = TextGame(**keywords), KlondikeEnv(observation="text", **keywords)
    choose, replies, observations = random.Random(0).choice, "", ""
    for deal in range(3):
        env.reset(seed=deal)
        known = labelled_lines(game.reset(deal).split("\n\n", 2)[2])
        for _ in range(100):
            move = choose(known["Moves"].strip().split(", "))
            reply, observation = game.play(move), env.step(move)[0]
            if game.over:
                break
            known |= labelled_lines(reply)
            assert known == labelled_lines(observation.split("\n\n", 1)[1])
            replies, observations = replies + reply, observations + observation
    assert 0 < len(replies) < len(observations) / 8


@pytest.mark.parametrize("info", ["sparse", "numeric"])
def test_it_adds_up_rewards_and_says_why_it_refuses_and_ends(info):
    game = TextGame(reward="standard", patience=3, info=info)
    game.reset(deal=0)
    assert game.play("2H-up") == "Not played: 2H has not been seen yet.\nMoves: AH-up, draw"
    game.play("**AH-up**")
    assert (game.get_reward(), game.over) == (15, False)
    assert [game.play("nonsense") for _ in range(3)][-1].endswith("over: stalled.") and game.over
    assert (game.play("draw"), game.get_reward()) == ("The game is over.", 15)
    game.reset()
    assert (game.get_reward(), game.over) == (0, False)


def test_with_planning_moves_it_says_what_drawing_cannot_reach():
    game = TextGame(planning=True)
    game.reset(deal=0)
    assert "drawing cannot bring" in game.play(move_text(3 * Game.deal(0).piles.stock[0]))
    assert "done for you" in game.play("draw")
