"""A replay says what happens next, keeps its place, and explains what it leaves out."""

import re
from pathlib import Path

import pytest

from klondike_agents import RankedMove
from klondike_agents.solver import hindsight
from klondike_env import CONCEDE, Game, parse_move
from klondike_training import evaluate, replay, write_report

RELEASED = Path(__file__).parents[1] / "data" / "release-0.1.0"

# For each step, each seat's status and the words of its rows in bold.
WALK = """() => {
  const slider = document.querySelector(".slider"), steps = [];
  for (let step = 0; step <= slider.max; step++) {
    steps.push([...document.querySelectorAll(".seat")].map((seat) => [
      seat.querySelector(".status").textContent,
      [...seat.querySelectorAll(".chosen .option")].map((row) => row.textContent),
    ]));
    document.querySelector(".next").click();
  }
  return steps;
}"""


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """The released players, whose games have long runs of draws, and splits."""
    players = (RELEASED / f"{name}-draw3.safetensors" for name in ("value", "ppo"))
    shown = replay(*players, deal=0)
    return shown.save(tmp_path_factory.mktemp("pair") / "pair.html"), shown.games


def statuses(page):
    return page.locator(".status").all_inner_texts()


def frame_in(status):
    return int(re.match(r"(?:Move (\d+))?", status)[1] or 0)


def moves_in(words):
    """The table moves that a row stands for, in the order of play."""
    words = words.translate(str.maketrans("♥♦♣♠", "HDCS", "\ufe0e"))
    words = re.sub(r"(.+) after (.+)", r"\2, \1", words)
    moves = []
    for part in re.sub("first |then ", "", words).split(", "):
        if draws := re.fullmatch(r"(\d+) draws?", part):
            moves += ["draw"] * int(draws[1])
        else:
            moves.append(re.sub(" on | to a | ", "-", part).replace("10", "T"))
    return moves


@pytest.mark.parametrize("skip_draws", [True, False])
def test_the_row_in_bold_is_what_is_played_next(pair, open_page, skip_draws):
    file, games = pair
    page = open_page(file)
    page.get_by_label("Skip draws").set_checked(skip_draws)
    steps, rows = page.evaluate(WALK), []
    for seat, game in enumerate(games):
        bold = {frame_in(step[seat][0]): step[seat][1] for step in steps}
        assert bold.pop(len(game.moves)) == []
        for (frame, (words,)), stop in zip(bold.items(), [*bold, len(game.moves)][1:], strict=True):
            named = moves_in(words)
            assert named == game.moves[frame : max(frame + len(named), stop)], words
            rows.append(words)
    assert any(" after " in words for words in rows)
    assert any(words.startswith("first ") for words in rows)


@pytest.mark.parametrize("beside", [[], ["tactics"]], ids=["alone", "in a pair"])
def test_go_there_stops_before_a_losing_draw_and_marks_it(beside, open_page, tmp_path):
    page = open_page(replay("greedy", *beside, deal=7).save(tmp_path / "lost.html"))
    seat = page.locator(".seat").first
    assert "until move 51, draw" in seat.locator(".hindsight").inner_text()
    seat.get_by_text("Go there").click()
    assert statuses(page)[0].startswith("Move 50: draw ·")
    assert seat.locator(".chosen").inner_text().strip() == "draw (the losing move)"
    page.get_by_label("Next move").click()
    assert statuses(page)[0].startswith("Move 51: draw (the losing move)")
    assert not seat.locator(".losing").count()


def test_a_pair_keeps_its_place_when_draws_are_shown_or_skipped(pair, open_page):
    page = open_page(pair[0])
    page.locator(".slider").fill("20")
    for skip_draws in (False, True):
        before = statuses(page)
        page.get_by_label("Skip draws").set_checked(skip_draws)
        assert statuses(page) == before
        page.keyboard.press("ArrowRight")
        assert statuses(page) != before


def test_the_controls_agree_with_the_board_after_going_back(pair, open_page):
    page = open_page(pair[0])
    page.get_by_label("Skip draws").uncheck()
    page.locator(".slider").fill("5")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_timeout(100)  # the browser restores controls after the page has loaded
    assert frame_in(statuses(page)[0]) == int(page.locator(".slider").input_value())


def test_space_plays_whatever_was_clicked_last(pair, open_page):
    page = open_page(pair[0])
    for control in (".next", ".part", ".slider", ".reveal", "label:has(.skip)"):
        page.locator(control).click()
        ticked = page.locator(":checked").count()
        for playing in (1, 0):
            page.keyboard.press("Space")
            assert page.locator(".playing").count() == playing, control
            assert page.locator(":checked").count() == ticked
    page.locator(".reveal").press("Space")  # reached by the keyboard, it keeps its own key
    assert not page.locator(".reveal").is_checked()


def test_a_pair_fits_a_laptop(pair, open_page, runs, tmp_path):
    fits = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
    page = open_page(pair[0], width=1366, height=700)
    page.locator(".slider").fill("20")
    assert page.evaluate(fits) == [1366, 700]
    report = open_page(write_report(runs / "first", out=tmp_path / "r.html", review=0), 1366, 700)
    assert report.evaluate(fits)[0] == 1366
    shown = report.locator(".pair").first
    parts = [part.bounding_box() for part in shown.locator(".felt, .commentary").all()]
    assert max(box["y"] + box["height"] for box in parts) - shown.bounding_box()["y"] < 600


def test_what_is_missing_is_explained(open_page, tmp_path):
    mine = evaluate(lambda observation, mask: CONCEDE, deals=[7]).games.iloc[0]
    cases = [
        (replay("expert", deal=7, passes=3), "does not rank", "the best line"),
        (replay(mine, hindsight=False), "how to load its agent", "turned off"),
        (replay(Game.deal(7)), "without an agent", "has not ended"),
    ]
    for number, (shown, no_rankings, no_hindsight) in enumerate(cases):
        page = open_page(shown.save(tmp_path / f"{number}.html"))
        assert no_rankings in page.locator(".unranked").inner_text()
        assert no_hindsight in page.locator(".hindsight").inner_text()


class Confused:
    """Plays a move that it did not rank, and then one that it rates NaN."""

    def reset(self, seed):
        self.moves = ["AH-up", "9S-TH", "concede"]

    def act(self, observation, mask):
        return parse_move(self.moves.pop(0))

    def ranked_moves(self, observation, mask):
        chances = {"9S-TH": float("nan"), "draw": 0.5}
        return [RankedMove(parse_move(move), move, None, x) for move, x in chances.items()]


def test_an_odd_ranking_does_not_hide_the_move_played(open_page, tmp_path):
    page = open_page(replay(Confused(), deal=7, hindsight=False).save(tmp_path / "odd.html"))
    bold = [moves_in(words) for ((_, rows),) in page.evaluate(WALK) for words in rows]
    assert bold == [["AH-up"], ["9S-TH"]]


class Gambler(Confused):
    def ranked_moves(self, observation, mask):
        dollars = {self.moves[0]: 13 * len(self.moves), "draw": -2.5}
        return [RankedMove(parse_move(move), move, dollars=x) for move, x in dollars.items()]


def test_limited_passes_are_shown_in_dollars(open_page, tmp_path):
    shown = replay(Gambler(), deal=7, passes=3)
    assert repr(shown).endswith("Gambler ended after 2 moves (conceded), -$47")
    page = open_page(shown.save(tmp_path / "vegas.html"))
    assert statuses(page) == ["The deal · Vegas \N{MINUS SIGN}$52 · pass 1 of 3, 2 more to come"]
    assert page.locator(".measure").inner_text() == "expected dollars"
    assert page.locator(".ranking li > :last-child").all_inner_texts() == [
        "+$39.00",
        "\N{MINUS SIGN}$2.50",
    ]
    assert page.locator(".even-text").inner_text() == "$0"
    assert page.locator(".even").get_attribute("d") == "M0 80H100"
    assert page.locator(".curve").get_attribute("d").startswith("M0 65H")
    page.keyboard.press("End")
    assert "Vegas \N{MINUS SIGN}$47" in statuses(page)[0]


def test_the_listed_falls_do_not_exceed_the_stated_gap(open_page, tmp_path):
    """Here the solver finds a better line from a later position than from the start."""
    page = open_page(replay("expert", draw=1, passes=1, deal=6).save(tmp_path / "falls.html"))
    text = page.locator(".finding").inner_text().replace("\N{MINUS SIGN}", "-")
    made, best = (int(sign + digits) for sign, digits in re.findall(r"([+-])\$(\d+)", text))
    falls = [int(digits) for digits in re.findall(r"by (?:at least )?\$(\d+)", text)]
    assert 0 < sum(falls) <= best - made


def test_a_vegas_replay_shows_the_pass_the_falls_and_one_estimate(open_page, tmp_path):
    shown = replay("value", deal=10**9 + 10, passes=3)
    page, (game,) = open_page(shown.save(tmp_path / "vegas.html")), shown.games
    fall = hindsight(game).falls[0]
    page.get_by_text(f"Lost ${fall.dollars} at move {fall.after}").click()
    assert statuses(page)[0].startswith(f"Move {fall.before}:")
    assert f"(cost ${fall.dollars})" in page.locator(".chosen").inner_text()
    page.get_by_label("Skip draws").check()
    for _ in range(12):
        page.keyboard.press("ArrowRight")
        rating = page.locator(".chosen > :last-child").inner_text()
        assert rating and rating == page.locator(".reading").inner_text()
    page.keyboard.press("End")
    assert game.piles.recycles == 2 and statuses(page)[0].endswith("pass 3 of 3, the last")
