"""Restarting, saving and resuming."""

from pathlib import Path

import pytest

from klondike_env import Game, deck_of
from klondike_training import play
from processes import run_klondike

SAVED = Path(__file__).parents[1] / "data" / "saved-game-1.txt"


def test_a_restart_deals_the_same_cards_and_can_be_undone(typing):
    typing("ah", "d", "r")
    assert play(7).piles == Game.deal(7).piles
    typing("ah", "d", "restart", "u")
    assert play(7).moves == ["AH-up", "draw"]


@pytest.mark.parametrize(("deal", "name"), [(7, "deal-7.txt"), (deck_of(7), "klondike.txt")])
def test_a_saved_game_goes_on_with_its_rules_score_and_undo(deal, name, typing, capsys):
    typing("ah", "d", "s")
    left = play(deal, draw=1, passes=3)
    assert f"klondike play --resume {name}" in capsys.readouterr().out
    assert Game.from_file(name) == left
    typing("u", "9s", "s")
    assert "score 20 · Vegas -$47" in run_klondike(capsys, "play", "--resume", name).out
    typing("q")
    assert play(resume=name).moves == ["AH-up", "9S-TH"]


@pytest.mark.parametrize(
    ("encoding", "space", "newline"),
    [("utf-8-sig", " ", "\r\n"), ("utf-16", " ", "\r\n"), ("utf-8", "\xa0", "\r")],
)
def test_a_game_of_version_1_resumes_as_editors_save_it(encoding, space, newline, typing):
    Path("game.txt").write_text(SAVED.read_text().replace(" ", space), encoding, newline=newline)
    typing("q")
    assert play(resume="game.txt").moves == ["AH-up", "draw"]


def test_saving_replaces_no_other_file_and_survives_a_failure(typing, capsys):
    position = Game.deal(7).to_text()
    Path("Mine.txt").write_text(position)
    typing("ah", "s Mine.txt", "save no/such.txt", "s .", 's "My game"', "d")
    assert play(resume="Mine.txt").moves == ["AH-up", "draw"]
    assert capsys.readouterr().out.count("Not saved") == 3
    assert Path("Mine.txt").read_text() == position
    assert Game.from_file("My game").vegas_score == -47


def test_a_real_table_is_saved_for_hint(typing, capsys):
    Path("table.txt").write_text(Game.deal(7).to_text(reveal=False))
    typing("s", "q")
    said = run_klondike(capsys, "hint", "table.txt", "--follow", "--agent", "tactics").out
    assert "klondike hint --follow klondike.txt" in said
    assert Game.from_file("klondike.txt") == Game.from_file("table.txt")
    assert "hint --follow" in run_klondike(capsys, "play", "--resume", "klondike.txt").error


@pytest.mark.parametrize(
    ("edit", "arguments", "message"),
    [
        (("version 1", "version 2"), [], "a newer release"),
        (("Deal: 7", "Deal: 8"), [], "do not lead to its position"),
        (("AH-up draw", "AH-up"), [], "do not lead to its position"),
        (("# Moves", "# Notes"), [], "do not lead to its position"),
        (("", ""), ["--draw", 1], "played with draw=3, not draw=1"),
        (("", ""), ["--deal", 7], "not both"),
    ],
)
def test_what_does_not_fit_a_saved_game_is_refused(edit, arguments, message, capsys):
    Path("game.txt").write_text(SAVED.read_text().replace(*edit))
    assert message in run_klondike(capsys, "play", "--resume", "game.txt", *arguments).error


def test_rules_given_with_resume_are_heeded_or_refused(typing, capsys):
    typing("s")
    play(7, draw=3)
    assert (
        "draw=3, not draw=1"
        in run_klondike(capsys, "play", "--resume", "deal-7.txt", "--draw", 1).error
    )
    Path("bare.txt").write_text(Game.deal(7).to_text().partition("\n")[2])
    typing("q")
    assert play(resume="bare.txt", draw=1).rules.draw == 1
