"""Where two games part, the page shows the two decisions that differ."""

import pytest

from klondike_env import Game, card_text
from klondike_training import replay

# For each board, the indices among its cards of those that have a class. An empty place is -1.
MARKED = """(boards, name) => boards.map((board) => [...board.querySelectorAll(`.${name}`)]
  .map((tile) => [...board.querySelectorAll(".card")].indexOf(tile)))"""


def played(moves, **rules):
    """On deal 7, AH-up, 9S-TH and 8S-9H are the usual first moves. 8S is in the stock."""
    game = Game.deal(7, **rules)
    for move in moves.split():
        game.play(move)
    return game


@pytest.fixture
def at_parting(open_page, tmp_path):
    def opened(first, second, **rules):
        shown = replay(played(first, **rules), played(second, **rules))
        page = open_page(shown.save(tmp_path / "pair.html"))
        if page.locator(".part").is_enabled():
            page.locator(".part").click()
        return page

    return opened


def marked(page, name):
    boards = page.locator(".board").evaluate_all(MARKED, name)
    return [[card_text(card) if card >= 0 else "place" for card in cards] for cards in boards]


def texts(page, selector):
    return [text.replace("\ufe0e", "") for text in page.locator(selector).all_inner_texts()]


def test_a_buried_card_is_lit_in_the_talon_and_not_on_the_board(at_parting):
    """The card lies under the top of the waste, so an outline would seem to be the top card's."""
    both = "draw " * 6 + "AH-up "
    page = at_parting(both + "9S-TH", both + "draw " * 22 + "8S-9H", draw=1)
    assert texts(page, ".decision") == ["Next: 9♠ on 10♥", "Next: 8♠ on 9♥ after 22 draws"]
    assert marked(page, "moved") == [["9S"], []]
    assert marked(page, "destination") == [["TH"], ["9H"]]
    assert texts(page, ".talon .lit") == ["8\n♠"]


def test_a_card_that_has_not_been_drawn_is_not_shown_in_the_talon(at_parting):
    page = at_parting("AH-up", "draw 8S-9H")
    assert marked(page, "moved") == [["AH"], []]
    assert marked(page, "destination") == [["place"], ["9H"]]
    assert texts(page, ".talon .lit") == [""]


@pytest.mark.parametrize("skip_draws", [False, True])
def test_with_limited_passes_a_draw_is_a_decision(at_parting, skip_draws):
    page = at_parting("AH-up draw draw 9S-TH", "AH-up draw 9S-TH draw", passes=3)
    page.get_by_label("Skip draws").set_checked(skip_draws)
    page.keyboard.press("Home")
    page.get_by_text("Go to where they part").click()
    assert [status[:12] for status in texts(page, ".status")] == ["Move 2: draw"] * 2
    assert texts(page, ".decision") == ["Next: draw", "Next: 9♠ on 10♥"]


def test_with_limited_passes_stopping_is_a_decision(at_parting):
    page = at_parting("AH-up draw draw", "AH-up draw", passes=3)
    assert [status[:12] for status in texts(page, ".status")] == ["Move 2: draw"] * 2
    assert texts(page, ".decision") == ["Next: draw", "This game goes no further."]


def test_turning_the_waste_over_lights_the_empty_stock(at_parting):
    page = at_parting("draw " * 9, "draw " * 8 + "AH-up", passes=3)
    assert marked(page, "moved") == [["place"], ["AH"]]


def test_with_unlimited_passes_games_that_differ_only_in_draws_never_part(at_parting):
    page = at_parting("AH-up draw draw 9S-TH draw", "AH-up draw 9S-TH")
    assert texts(page, ".part") == ["They never part"]
