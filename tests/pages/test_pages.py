"""The pages in a browser. `open_page` also checks that they log no error and fetch nothing."""

import pytest

from klondike_agents import RankedMove
from klondike_env import CONCEDE, Game, card_text, parse_move
from klondike_training import replay, write_report

MOVES = ["AH-up", "draw", "draw", "9S-TH", "draw"]

# The name of each card whose face shows in a column, by column, as the browser has laid them out.
READ_COLUMNS = """board => {
  const box = board.getBoundingClientRect(), columns = [[], [], [], [], [], [], []];
  const top = (card) => card.getBoundingClientRect().top;
  for (const card of [...board.querySelectorAll(".card")].sort((a, b) => top(a) - top(b))) {
    const [across, down] = ["--across", "--down"].map((name) => +card.style.getPropertyValue(name));
    const middle = card.getBoundingClientRect().left + card.offsetWidth / 2 - box.left;
    if (down < 4 && top(card) - box.top > box.height / 4)
      columns[Math.floor((7 * middle) / box.width)].push("A23456789TJQK"[across] + "HDCS"[down]);
  }
  return columns;
}"""


def played(moves):
    game = Game.deal(7)
    for move in moves:
        game.play(move)
    return game


def columns_of(game, reveal=False):
    piles = game.piles
    return [
        [card_text(card) for card in column[0 if reveal else face_down :]]
        for column, face_down in zip(piles.columns, piles.face_down, strict=True)
    ]


def columns_on(page, seat=0):
    return page.locator(".board").nth(seat).evaluate(READ_COLUMNS)


def status_on(page):
    return page.locator(".status").first.inner_text()


@pytest.fixture
def page(open_page, tmp_path):
    return open_page(replay(played(MOVES)).save(tmp_path / "replay.html"))


def test_the_slider_and_the_keys_change_the_board(page):
    assert columns_on(page) == columns_of(played([]))
    page.keyboard.press("ArrowRight")
    assert columns_on(page) == columns_of(played(MOVES[:1]))
    page.locator(".slider").fill("2")
    assert columns_on(page) == columns_of(played(MOVES[:4]))
    assert page.locator(".moved").evaluate("card => card.style.getPropertyValue('--across')") == "8"
    page.keyboard.press("ArrowLeft")  # one step, though the slider has the focus and keys too
    assert status_on(page).startswith("Move 1:")
    page.keyboard.press("End")
    assert status_on(page).startswith("Move 5: draw")


def test_draws_are_shown_on_request_and_the_place_is_kept(page):
    page.locator(".slider").fill("2")
    page.get_by_label("Skip draws").uncheck()
    assert status_on(page).startswith("Move 4:")
    page.keyboard.press("ArrowLeft")
    assert status_on(page).startswith("Move 3: draw")
    assert page.locator(".stock-size").inner_text() == "18"


def test_unseen_cards_show_only_on_request(page):
    assert not page.locator(".talon").inner_text().strip()
    page.get_by_label("Show face-down cards").check()
    assert columns_on(page) == columns_of(played([]), reveal=True)
    assert len(page.locator(".talon").inner_text().split()) == 2 * 24


def test_play_runs_until_it_is_paused(page):
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 3600)
    page.keyboard.press("Space")
    page.clock.run_for(600)
    page.get_by_label("Pause").click()
    page.clock.run_for(5000)
    assert status_on(page).startswith("Move 4:")


def test_two_games_jump_to_where_they_part(open_page, tmp_path):
    shown = replay(played(MOVES), played(["draw", "AH-up", "8S-9H"]))
    page = open_page(shown.save(tmp_path / "both.html"))
    page.get_by_text("Go to where they part").click()
    assert columns_on(page, 0) == columns_on(page, 1) == columns_of(played(["AH-up"]))
    page.keyboard.press("ArrowRight")
    assert columns_on(page, 0) != columns_on(page, 1)


class Quitter:
    """Plays its second choice, and then gives up a deal that can be won."""

    def reset(self, seed):
        self.actions = [parse_move("AH-up"), CONCEDE]

    def act(self, observation, mask):
        return self.actions.pop(0)

    def ranked_moves(self, observation, mask):
        chances = {"9S-TH": 0.625, "AH-up": 0.25} if len(self.actions) == 2 else {}
        return [RankedMove(parse_move(move), move, None, x) for move, x in chances.items()]


def test_rankings_and_hindsight_are_shown(open_page, tmp_path):
    page = open_page(replay(Quitter(), deal=7).save(tmp_path / "ranked.html"))
    assert page.locator(".measure").inner_text() == "chance of winning"
    assert [text.split()[-1] for text in page.locator(".ranking li").all_inner_texts()] == [
        "62.5%",
        "25.0%",
    ]
    assert "25.0%" in page.locator(".chosen").inner_text()
    assert "In hindsight" in page.locator(".hindsight").inner_text()
    page.get_by_text("Go there").click()
    assert status_on(page).startswith("Move 1:")


def test_a_notebook_output_works_in_its_frame(open_page, tmp_path):
    file = tmp_path / "output.html"
    file.write_text("<meta charset=utf-8>" + replay(played(MOVES))._repr_html_(), encoding="utf-8")
    page = open_page(file)
    frame = page.frames[1]
    frame.locator(".board").click()
    page.keyboard.press("ArrowRight")
    assert columns_on(frame) == columns_of(played(MOVES[:1]))
    assert page.locator("img").is_hidden()
    assert frame.evaluate("document.documentElement.scrollHeight <= innerHeight")


def test_the_report_works_on_a_phone_and_names_stay_text(open_page, runs, odd_name, tmp_path):
    page = open_page(write_report(runs, out=tmp_path / "report.html", review=10), width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate(
        "document.images.length && [...document.images].every(i => i.naturalWidth)"
    )
    assert odd_name in page.locator("#win-rates table").inner_text()
    assert not page.locator("#odd").count()

    before = [columns_on(page, 0), page.locator(".status").last.inner_text()]
    page.locator(".board").first.click()
    page.keyboard.press("End")
    assert columns_on(page, 0) != before[0]
    assert page.locator(".status").last.inner_text() == before[1]


def test_a_name_in_a_replay_stays_text(open_page, odd_name, tmp_path):
    row = {"agent": odd_name, "deal": 7, "draw": 3, "moves": "draw"}
    page = open_page(replay(row).save(tmp_path / "odd.html"))
    assert page.locator(".label").inner_text() == odd_name
