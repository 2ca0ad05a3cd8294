"""Replays as a reader meets them: on a phone, from the keyboard, in a notebook and in Firefox."""

import json
import shutil
import subprocess

import pytest

from klondike_agents.solver import hindsight
from klondike_env import parse_card
from klondike_training import replay

LIT = """(boards) => boards.map((board) =>
  [...board.querySelectorAll(".card")].findIndex((card) => card.matches(".moved")))"""
IN_FIREFOX = """<script>
  document.querySelector(".next").click();
  const statuses = [...document.querySelectorAll(".status")].map((each) => each.textContent);
  const width = document.querySelector(".card").getBoundingClientRect().width;
  dump(`SEEN ${JSON.stringify({ statuses, width })}\\n`);
</script>"""


@pytest.fixture(scope="module")
def pair():
    return replay("tactics", "expert", deal=7)


def test_where_two_games_part_the_moves_that_differ_are_lit(pair, open_page, tmp_path):
    page = open_page(pair.save(tmp_path / "pair.html"))
    assert page.locator(".part").inner_text().startswith("They part here")
    moves = [[move for move in game.moves if move != "draw"] for game in pair.games]
    parting = next(both for both in zip(*moves, strict=False) if both[0] != both[1])
    assert page.locator(".board").evaluate_all(LIT) == [parse_card(move[:2]) for move in parting]


def test_going_to_the_losing_move_lights_that_move(open_page, tmp_path):
    shown = replay("expert", deal=7)
    page = open_page(shown.save(tmp_path / "lost.html"))
    page.get_by_text("Go there").click()
    losing = hindsight(shown.games[0]).losing_move
    assert page.locator(".board").evaluate_all(LIT) == [parse_card(losing[:2])]


def test_on_a_phone_both_boards_are_in_sight(pair, open_page, tmp_path):
    page = open_page(pair.save(tmp_path / "pair.html"), width=360, height=640)
    first, second = (each.bounding_box() for each in page.locator(".board").all())
    assert first["y"] == second["y"] < 640 - first["height"]
    assert first["x"] + first["width"] < second["x"] <= 360 - second["width"]


@pytest.mark.parametrize("button", ["Go there", "where they part"])
def test_on_a_phone_a_jump_brings_the_board_into_view(button, open_page, tmp_path):
    file = replay("value", "expert", deal=7).save(tmp_path / "lost.html")
    page = open_page(file, width=360, height=420)
    page.locator(".slider").fill("9")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    page.get_by_text(button).last.evaluate("button => button.click()")
    controls, felt = page.locator(".controls").bounding_box(), page.locator(".felt").last
    box = felt.bounding_box()
    assert controls["y"] + controls["height"] - 1 <= box["y"] <= 420 - box["height"]


def test_space_on_a_button_only_presses_it(pair, open_page, tmp_path):
    page = open_page(pair.save(tmp_path / "pair.html"))
    page.get_by_label("Next move").focus()
    page.keyboard.press("Space")
    assert page.locator(".status").first.inner_text().startswith("Move 1:")
    assert not page.locator(".playing").count()
    page.get_by_label("Play", exact=True).focus()
    page.keyboard.press("Space")
    assert page.locator(".playing").count()


def test_two_replays_in_a_notebooks_output_work_apart_and_fit_their_frames(
    pair, open_page, tmp_path
):
    (tmp_path / "output.html").write_text(f"<meta charset=utf-8>{pair._repr_html_() * 2}", "utf-8")
    page = open_page(tmp_path / "output.html")
    first, second = page.frames[1:]
    first.get_by_label("Next move").click()
    assert first.locator(".status").first.inner_text().startswith("Move 1:")
    assert second.locator(".status").first.inner_text().startswith("The deal")
    assert first.evaluate("document.documentElement.scrollHeight <= innerHeight")
    assert not page.locator(".klondike-still").first.is_visible()


def test_a_replay_works_in_firefox(pair, tmp_path):
    if not (firefox := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs Firefox")
    (tmp_path / "page.html").write_text(pair.to_html() + IN_FIREFOX, "utf-8")
    preferences = {"browser.dom.window.dump.enabled": True, "network.dns.disabled": True}
    lines = (
        f"user_pref({json.dumps(name)}, {json.dumps(on)});" for name, on in preferences.items()
    )
    (tmp_path / "user.js").write_text("\n".join(lines))
    options = [
        "--headless",
        "--offline",
        "--profile",
        tmp_path,
        "--screenshot",
        tmp_path / "page.png",
    ]
    done = subprocess.run(
        [firefox, *options, (tmp_path / "page.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
    )
    seen = json.loads(done.stdout.partition("SEEN ")[2].partition("\n")[0])
    assert [status[:7] for status in seen["statuses"]] == ["Move 1:"] * 2
    assert 20 < seen["width"] < 100
