"""`klondike play` and `klondike hint`."""

import pytest

import twin
from klondike_env import Game, card_text, deck_of
from klondike_env.text.typed_moves import read_move
from klondike_training import hint, play
from processes import run_klondike

DEAL_7 = "1: 5H\n2: 1 10h\n3: 2 9S\n4: 3 9H\n5: 4 3D\n6: 5 K♥\n7: 6 AH\n"
STOCK_7 = " ".join(map(card_text, deck_of(7)[28:]))

CHOICES = """
    Foundations: 8H 9D 9C 9S
    Waste: JS
    1: KS QH
    2: 2 JC TH
    3: 2 TS 9H
    4: 2 KC QD
    5: 1 JD
"""


@pytest.mark.parametrize(
    ("typed", "move"),
    [
        ("JC-QH", "JC-QH"),
        ("j♣ qd", "JC-QD"),
        ("9h", "9H-up"),
        ("3 up", "9H-up"),
        ("2 4", "JC-QD"),
        ("10s 5", "TS-JD"),
        ("w", "JS-QH"),
        ("W 4", "JS-QD"),
        ("kc gap", "KC-gap"),
        ("4 7", "KC-gap"),
    ],
)
def test_moves_are_typed_by_card_or_by_place(typed, move):
    assert read_move(typed, Game.from_text(CHOICES).state) == move


@pytest.mark.parametrize(
    ("typed", "message"),
    [("3", "could mean 9H-up or TS-JD"), ("1 2", "not a legal move"), ("1 2 3", "type what")],
)
def test_an_unclear_move_is_refused(typed, message):
    with pytest.raises(ValueError, match=message):
        read_move(typed, Game.from_text(CHOICES).state)


def test_moves_draws_and_undo(typing, capsys):
    typing("u", "ah", "", "nonsense", "3 2", "undo", "m", "q", "d")
    assert play(7).moves == ["AH-up", "draw"]
    shown = capsys.readouterr().out
    for text in ("no move to undo", "'nonsense' is not", "score 20", "Legal moves: 8S-9H, 9S-TH"):
        assert text in shown


def test_a_game_can_be_typed_to_its_end(typing, capsys, solved_deals):
    row = next(row for row in solved_deals if row["verdict"] == "winnable")
    typing(*row["moves"].split())
    ending = run_klondike(capsys, "play", "--deal", row["deal"], "--draw", row["draw"])
    assert ending.status == 0
    assert "You won!\n\nReview this game? [y/N]" in ending.out


def test_hints_that_are_followed_are_legal_and_turn_cards(typing):
    typing("f", "f", "f", "f")
    game = play(7)
    assert game.moves[:8] == ["draw"] * 8
    assert twin.replay(7, game.moves).cards_face_down == 21 - 3


def test_a_hint_does_not_depend_on_unseen_cards():
    game = Game.deal(7)
    for _ in range(8):
        game.play("draw")
    advice = hint(game)
    assert advice.agent == "lookahead"
    assert 0 < advice.win_chance < 1
    assert advice == hint(game.copy().resample_hidden(1)) == hint(f"{DEAL_7}Waste: {STOCK_7}")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_unseen_stock_must_be_looked_through(encoding, tmp_path, capsys):
    file = tmp_path / "table.txt"
    file.write_bytes(DEAL_7.replace("\n", "\r\n").encode(encoding))
    said = run_klondike(capsys, "hint", file, "--draw", 1).out
    assert "draw 24 times" in said
    assert '"Stock: KH 7S 2D"' in said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no columns"),
        (DEAL_7.replace("5H", "5X"), "line 1: '5X' is not a card"),
        (DEAL_7.replace("5H", "9S"), "9S is there 2 times"),
        (DEAL_7.replace("6 AH", "5 AH"), "25 cards are not in the position"),
    ],
)
def test_a_bad_position_is_explained(text, message, typing, capsys):
    typing(text)
    assert message in run_klondike(capsys, "hint", "-").error


def test_a_real_table_is_asked_for_and_followed(typing, capsys):
    columns = ["5H", "1 TH", "two", "2 9S", "3 9H", "4 3D", "5 KH", "6 5H"]
    corrected = ["8", "7", "6 AH"]
    look = ["", STOCK_7[:29], STOCK_7[30:]]
    turn = ["ah", "9S", "qh"]
    typing(*columns, "", "", "", *corrected, *look, *turn, "9s", "", "q")
    said = run_klondike(capsys, "hint", "--follow").out
    for text in (
        "'two' is not a card",
        "5H is there 2 times",
        "9S is already",
        "nothing was played",
    ):
        assert text in said
    assert "chance of winning" in said

    game = Game.deal(7)
    for move in [*["draw"] * 8, "AH-up"]:
        game.play(move)
    assert said.endswith(game.to_text(reveal=False) + "\n")


@pytest.mark.parametrize(("answer", "is_reviewed"), [("y", True), ("", False)])
def test_a_review_is_offered_when_the_game_is_left(answer, is_reviewed, typing, capsys):
    typing("ah up", "q", answer)
    shown = run_klondike(capsys, "play", "--deal", 7).out
    assert "Review this game?" in shown
    assert ("chance of winning this deal" in shown) == is_reviewed
