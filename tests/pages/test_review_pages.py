"""Reviews in a browser: the marks in a replay, and the report's table of games."""

import json
import re

import pytest

import klondike_training as kt
from klondike_env import parse_move
from klondike_training.report import game_table

WIDTHS = [1280, 360]
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
TILE_OF = (
    "node => 4 * node.style.getPropertyValue('--across') + +node.style.getPropertyValue('--down')"
)


@pytest.fixture(scope="module")
def run(tmp_path_factory, odd_name):
    folder = tmp_path_factory.mktemp("reviewed")
    agents = {"expert": "expert", odd_name: "greedy"}
    kt.evaluate(agents, deals="test:16", out=folder / "wins", jobs=1)
    kt.evaluate("tactics", deals="test:4", draw=1, passes=3, out=folder / "vegas", jobs=1)
    kt.review(folder / "wins", deals="test:14", jobs=1)
    kt.write_report(folder, review=9, jobs=1)
    return folder


@pytest.fixture(scope="module")
def found(run):
    return kt.review(run / "wins", deals="test:14")


def rows_of(page):
    return [text.split("\t") for text in page.locator("#games tbody tr").all_inner_texts()]


@pytest.mark.parametrize("width", WIDTHS)
def test_a_replay_goes_from_mistake_to_mistake(width, run, found, open_page, tmp_path):
    labelled = found.moves.query("agent == 'expert' and label == 'blunder' and move != 'concede'")
    deal = labelled[labelled["best"].str.match("[^d]")]["deal"].iloc[0]
    row = kt.load_results(run / "wins").row("expert", deal)
    mistakes = kt.review(row).moves.dropna(subset="label").to_dict("records")
    page = open_page(kt.replay(row).save(tmp_path / "replay.html"), width)
    assert page.locator(".marks button").count() == len(mistakes)
    assert "hindsight sees every card" in page.inner_text(".difference")
    if mistakes[0]["index"] == 0:
        page.keyboard.press("End")
    on_the_board = 0
    for mistake in [*mistakes, mistakes[0]]:
        page.keyboard.press("m")
        assert page.inner_text(".review [aria-current]").startswith(f"Move {mistake['index'] + 1}:")
        assert mistake["label"] in page.inner_text(".decision")
        assert page.locator(".instead").is_visible()
        if not mistake["best"].startswith("draw"):
            card = parse_move(mistake["best"].split()[0]) // 3
            assert page.locator(".tile.better").evaluate(TILE_OF) == card
            assert page.locator(".better-destination").count() == 1
            on_the_board += 1
        assert page.evaluate(OVERFLOW) == 0
    assert on_the_board
    page.locator(".marks button").last.click()
    assert page.inner_text(".review [aria-current]").startswith(
        f"Move {mistakes[-1]['index'] + 1}:"
    )


def test_the_report_says_why_they_lose(run, found, open_page, odd_name):
    page = open_page(run / "report.html")
    cost = found.summary().loc["expert", "cost"]
    assert re.search(rf"expert.*?\t14\t{100 * cost:.1f}", page.inner_text("#why"), re.DOTALL)
    assert f"klondike review {run / 'wins'}" in page.inner_text("#why")
    assert f"Where {odd_name} loses its points" in page.inner_text("#why")
    assert "Where tactics loses its dollars" in page.inner_text("#why")
    assert page.locator("#odd").count() == 0


def test_games_are_sorted_and_filtered(run, found, open_page):
    page, games = open_page(run / "report.html"), kt.load_results(run / "wins").games
    assert page.inner_text("#games .count") == "1 to 12 of 32"
    assert [int(row[4]) for row in rows_of(page)] == [
        round(100 * cost) for cost in found.games["cost"].nlargest(12)
    ]
    page.click("[data-key=cost] button")
    page.click("#games .later", click_count=2)
    assert [row[4] for row in rows_of(page)][-5:] == [
        f"{100 * found.games.cost.max():.0f}",
        *"\N{EN DASH}" * 4,
    ]

    page.select_option("[name=agent]", label="expert")
    page.select_option("[name=result]", "lost")
    page.select_option("[name=verdict]", "winnable")
    page.click("[data-key=deal] button")
    lost = games.query("agent == 'expert' and not won and verdict == 'winnable'")["deal"]
    assert [int(row[1]) for row in rows_of(page)] == lost.tolist()[:12]
    page.fill("[name=cost]", "40")
    costly = found.games.query("agent == 'expert' and cost >= 0.395")["deal"]
    assert [int(row[1]) for row in rows_of(page)] == lost[lost.isin(costly)].tolist()
    page.fill("[name=deal]", "999")
    assert page.inner_text("#games .count") == "No game matches."


@pytest.mark.parametrize("width", WIDTHS)
def test_a_game_opens_by_keyboard(width, run, found, open_page):
    page, worst = open_page(run / "report.html", width), found.games.nlargest(1, "cost").iloc[0]
    page.focus("[data-key=mistakes] button")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector("#games .replay .board")
    assert page.inner_text("#games .opened h3") == f"{worst['agent']} on deal {worst['deal']}"
    page.keyboard.press("End")
    page.keyboard.press("m")
    assert page.locator("#games .instead").is_visible()
    board = page.locator("#games .felt").bounding_box()
    assert 0 <= board["y"] <= board["y"] + board["height"] <= 801
    assert page.evaluate(OVERFLOW) == 0


@pytest.mark.parametrize(("name", "place"), [("wins", 0), ("vegas", 1)])
def test_the_table_rebuilds_the_positions_of_the_engine(name, place, run, open_page):
    page, results = open_page(run / "report.html"), kt.load_results(run / name)
    rebuilt = page.evaluate(
        """place => {
          const table = new GameTable(document.querySelector("#games"));
          table.filters.list.value = place;
          table.chooseList();
          const opened = (game) => table.replayOf(game, table.list);
          return Promise.all(table.games.filter(({ deal }) => deal < 4).map(opened));
        }""",
        place,
    )
    assert len(rebuilt) == 4 * len(results.agents)
    for index, replay in enumerate(rebuilt):
        (game,) = replay["games"]
        row = results.row(game["label"], results.games["deal"][index % 4]) | {"spec": None}
        html = kt.replay(row, review=False, hindsight=False).to_html()
        (expected,) = json.loads(re.search('json">(.*?)</script>', html)[1])["games"]
        assert [game[key] for key in ("moves", "frames", "outcome")] == [
            expected[key] for key in ("moves", "frames", "outcome")
        ]
        assert name == "wins" or all(map(str.startswith, expected["scores"], game["scores"]))


def test_a_page_without_room_says_which_games_it_holds(run, open_page, tmp_path, monkeypatch):
    monkeypatch.setattr(game_table, "_DEALS_A_PACK", 4)
    monkeypatch.setattr(game_table, "_MOST_PACKED_BYTES", 4000)
    page = open_page(kt.write_report(run / "wins", out=tmp_path / "report.html", review=0))
    assert re.search("holds the games on the first [48] of the 16 deals", page.inner_text(".held"))
    deal = kt.load_results(run / "wins").games["deal"].max()
    page.select_option("[name=agent]", label="expert")
    page.fill("[name=deal]", str(deal))
    page.click("#games .open")
    command = f"klondike replay expert --run {run / 'wins'} --deal {deal}"
    assert page.inner_text("#games .opened code") == command
