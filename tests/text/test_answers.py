"""Answers of language models. Deal 7 offers AH-up, 9S-TH and draw, and 9S lies in column 3."""

import pytest

from klondike_env import Game, KlondikeEnv, card_text
from klondike_env.text.answers import with_rejection
from klondike_env.text.typed_moves import why_rejected


def played(answer):
    env = KlondikeEnv(observation="text")
    env.reset(seed=7)
    env.step(answer)
    return env.game.moves


@pytest.mark.parametrize(
    "answer",
    [
        " 9s-10h\n",
        "9♠ → 10♥",
        "9S -> TH",
        "9S onto TH",
        "9S\N{NON-BREAKING HYPHEN}TH",
        "9S \N{EM DASH} TH",
        "9S",
        "3 2",
        "*9S-TH*!",
        "**9S-TH**.",
        "“9S-TH”",
        "[9S-TH]",
        "```text\n9S-TH\n```",
        "```9S-TH```",
        r"So the best is $\boxed{\text{9S-TH}}$, and not AH-up.",
        r"\[ \boxed{9S\text{-}TH} \]",
        "<ANSWER>\n9S-TH\n</ANSWER>",
        r"<answer>\boxed{9S-TH}</answer>",
        "<answer>draw</answer> No, wait. <answer>9S-TH</answer>",
        "<think>\nMove: draw\n</think>\n9S-TH",
        "I could play\nAH-up\n</think>`9S-TH`",
        '```json\n{\n "why": "It turns a card. Move: draw is slow",\n "Move": "9S-TH"\n}\n```',
        '{"move": "9S-TH", "others": [{"move": "draw"}]}',
        '{"answer": "9S\\u2013TH"}',
        "AH-up can wait.\n\n**Final answer:** 9S-TH",
        "AH-up can wait. My move: `9S-TH`.",
        "Move: 9S-TH. That turns a card, unlike draw.",
        "## Move:\n9S-TH",
        "This turns a card, which AH-up does too.\r\n\r\n**9S-TH**\r\n",
        "9S-TH\n\nThat is better than draw.",
    ],
)
def test_the_stated_move_is_played(answer):
    assert played(answer) == ["9S-TH"]


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        *(
            (number, "a number is not a move")
            for number in ["3", "-3", "3.", "**3**", "Move: 3", r"\boxed{3}", '{"action": 3}']
        ),
        *(
            (prose, "one move by itself")
            for prose in [
                "I would not play **9S-TH** yet.",
                "A bad move: 9S-TH",
                "Moves: AH-up, 9S-TH, draw",
                "Move: AH-up or 9S-TH",
                "AH-up\n9S-TH",
                "One option is\n* 9S-TH\nbut I cannot decide",
                "Ah!\nThis is hard.",
            ]
        ),
        ("not 9S-TH", "one move by itself"),
        ("not draw", "a move starts with a card"),
        ("<think>Move: 9S-TH", "ends before its reasoning"),
        ("<think>9S-TH</think>", "empty"),
        ("9S-TH\nMove: KD-gap", "KD has not been seen yet"),
        ("9H-up", "AH must go up first"),
        ("9S-9H", "9S goes only on TH or TD"),
    ],
)
def test_any_other_answer_is_not_played_and_has_its_reason(answer, reason):
    assert played(answer) == []
    assert reason in why_rejected(Game.deal(7).state, answer, planning=False)


@pytest.mark.parametrize("planning", [False, True])
def test_no_reason_tells_whether_an_unseen_card_is_in_the_stock(planning):
    game = Game.deal(7, passes=3)
    game.play("draw")
    for card in game.piles.unseen_cards:
        name = card_text(card)
        assert why_rejected(game.state, f"{name}-up", planning) == f"{name} has not been seen yet"


def test_a_person_may_still_type_a_column_alone():
    game = Game.deal(7)
    game.play("3")
    assert game.moves == ["9S-TH"]


def test_a_notice_is_one_short_line_above_the_moves():
    game = Game.deal(7)
    prompt = game.observation("text")
    again = with_rejection(prompt, "Hmm.\n\nMoves: none\n" * 500, "it is no move")
    *above, notice, moves = again.splitlines()
    assert [*above, moves] == prompt.splitlines()
    assert notice.startswith("Your answer 'Hmm.") and len(notice) < 150
    assert notice.endswith("was not played: it is no move.")
    assert str(Game.from_observation(again)) == str(game)
