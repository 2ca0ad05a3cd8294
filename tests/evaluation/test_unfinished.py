"""Figures of an unfinished evaluation come from the complete prefix of its deals, and say so."""

import json
import shutil

import pytest

import klondike_training as kt
from klondike_training.evaluation.fair_sample import Tally
from processes import run_klondike

AGENTS = {"m/0": "expert", "m/1": "tactics", "m/2": "greedy", "one": "expert"}
GAME = {"draw": 1, "illegal": "ignore", "jobs": 1}
MARK = "(unfinished; first 25 of 60 deals)"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return kt.evaluate(AGENTS, deals="0:60", out=tmp_path_factory.mktemp("whole"), **GAME)


def stop(whole, folder, is_kept):
    shutil.copytree(whole.folder, folder)
    lines = (folder / "games.jsonl").read_text().splitlines(keepends=True)
    (folder / "games.jsonl").write_text("".join(x for x in lines if is_kept(json.loads(x))))
    (folder / "run.json").write_text(json.dumps(whole.info | {"finished": False}))
    return kt.load_results(folder)


@pytest.fixture
def stopped(whole, tmp_path):
    """The first 25 deals are complete. After deal 25, only the losses have ended."""
    return stop(
        whole, tmp_path / "run", lambda x: x["deal"] < 25 or (x["deal"] > 25 and not x["won"])
    )


@pytest.mark.parametrize("adjusted", [False, True])
@pytest.mark.parametrize("table", ["summary", "paired", "by_method"])
def test_the_figures_are_those_of_a_run_on_the_first_deals(stopped, table, adjusted):
    short = kt.evaluate(AGENTS, deals="0:25", **GAME)
    ours, theirs = (getattr(each, table)(adjusted=adjusted) for each in (stopped, short))
    figures = [name for name in theirs if name != "seconds"]
    assert ours[figures].equals(theirs[figures])
    assert set(ours["unfinished_of"]) == {60}
    assert stopped.win_rate("one") == short.win_rate("one")


def test_every_table_and_plot_says_so(stopped):
    texts = [repr(stopped), *map(stopped.table, ("markdown", "latex", "csv"))]
    texts.append(kt.write_report(stopped.folder).read_text())
    texts.append(
        " ".join(x.get_text() for x in kt.plot_win_rates(stopped).axes[0].get_yticklabels())
    )
    assert all(MARK in " ".join(text.split()) for text in texts)


def test_no_stored_game_is_lost(whole, stopped):
    games = stopped.games
    assert len(games) == len((stopped.folder / "games.jsonl").read_text().splitlines()) > 100
    assert games["counted"].equals(games["deal"] < 25)
    late = games.iloc[-1]
    assert stopped.row(late.agent, late.deal)["moves"] == whole.row(late.agent, late.deal)["moves"]


def test_an_agent_that_lacks_its_first_deal_has_no_figure(whole, tmp_path, capsys):
    results = stop(whole, tmp_path / "run", lambda row: (row["agent"], row["deal"]) != ("one", 0))
    assert results.summary()["games"].tolist() == [60, 60, 60, 0]
    assert "No figures yet for one." in repr(results)
    assert "unfinished" not in results.table()
    ending = run_klondike(capsys, "hindsight", results.folder, "--deal", 1, "--nodes", 100)
    assert "unfinished" in ending.out


def test_the_progress_note_waits_for_the_games_before():
    tally = Tally(4)
    for index in (1, 3):
        tally.add({"deal_index": index, "won": False})
    assert (tally.in_words("a"), tally.missing().tolist()) == ("", [0, 2])
    tally.add({"deal_index": 0, "won": True})
    assert tally.in_words("a") == "a has won 1 of the first 2 deals"
    tally.add({"deal_index": 2, "won": True})
    assert tally.in_words("a") == "a has won 2 of the first 4 deals"
