"""Reviews of runs: their tables, what they keep, and the command."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock

import klondike_training as kt
from klondike_env import Game
from klondike_env.checks import InputError
from klondike_training.cli import main
from klondike_training.reviews import reviewing
from klondike_training.terminal.saved_games import saved_text

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review") / "run"
    kt.evaluate(["expert", "greedy", "value"], deals="0:20", out=folder, jobs=1)
    kt.review(folder, jobs=1)
    return folder


@pytest.fixture
def run(original, tmp_path):
    return Path(shutil.copytree(original, tmp_path / "run"))


@pytest.fixture
def reviewed(monkeypatch):
    """The games that get reviewed anew."""
    games, real = [], reviewing.review_games

    def review_games(rules, recordings, deep):
        games.extend(recordings)
        return real(rules, recordings, deep)

    monkeypatch.setattr(reviewing, "review_games", review_games)
    return games


def stored(run):
    (file,) = run.glob("review-*.jsonl")
    return file


def test_kinds_and_stages_add_up_to_the_gap(original):
    found, results = kt.review(original), kt.load_results(original)
    summary = found.summary()
    for table in (found.by_kind(), found.by_stage()):
        sums = table["cost"].groupby("agent").sum().reindex(summary.index, fill_value=0)
        assert sums.tolist() == pytest.approx(summary["cost"].tolist())
    gap = results.win_rate("value") - results.win_rate("expert")
    assert 0 < summary.loc["expert", "low"] < gap < summary.loc["expert", "high"]
    assert summary["decisions"].to_dict() == found.moves["agent"].value_counts().to_dict()
    blunders = found.moves.query("agent == 'greedy' and label == 'blunder'")
    assert summary.loc["greedy", "blunders"] == len(blunders) / 20
    games = found.games
    assert games["result"].tolist() == results.games["won"].tolist()
    assert (games["expected"] + games["luck"] - games["cost"]).tolist() == pytest.approx(
        games["result"].tolist()
    )


def test_with_no_luck_to_take_out_the_total_is_exactly_the_gap():
    results = kt.evaluate(["tactics", "value"], deals=range(8), passes=3, jobs=1)
    results.info["agents"]["tactics"]["observation"] = "thoughtful"
    found = kt.review(results, agents="tactics", jobs=1)
    dollars = results.summary()["vegas_score"]
    assert found.summary().loc["tactics", "cost"] == pytest.approx(
        dollars["value"] - dollars["tactics"], abs=1e-4
    )
    assert found.by_kind()["sees_every_card"].all()
    assert "Where tactics (sees every card) loses its dollars" in str(found)


def test_giving_up_and_running_out_of_moves_are_kinds():
    results = kt.evaluate("value", deals=range(6), max_episode_steps=30, jobs=1)
    kinds = kt.review(results, jobs=1).by_kind().loc["value"]
    assert kinds.index.tolist() == ["running in circles"]
    assert kinds["cost"].iloc[0] > 0.2
    row = {"deal": 7, "draw": 1, "moves": "", "end_reason": "conceded"}
    (move,) = kt.review(row, deep=False).moves.to_dict("records")
    assert (move["index"], move["move"], move["kind"]) == (0, "concede", "giving up")
    assert (move["label"], move["best"]) == ("blunder", " ".join(["draw"] * 24))


def test_a_review_is_the_same_however_the_work_is_split(original, run):
    stored(run).unlink()
    with ThreadPoolExecutor(2) as cluster:
        kt.review(run, deals="0:7", agents=["greedy"], cluster=cluster)
    found, expected = kt.review(run, jobs=2, agents="greedy"), kt.review(original, agents="greedy")
    pd.testing.assert_frame_equal(found.moves, expected.moves)
    pd.testing.assert_frame_equal(found.by_kind(), expected.by_kind())


def test_only_games_that_are_not_kept_are_reviewed(run, reviewed):
    expected = kt.review(run).moves
    assert not reviewed
    first, second, third, *others, last = stored(run).read_text().splitlines(keepends=True)
    newer = json.dumps(json.loads(second) | {"format": 2})
    stored(run).write_text("".join([first[5:], newer, "\n[]\n", third, *others, last[:40]]))
    pd.testing.assert_frame_equal(kt.review(run).moves, expected)
    assert len(reviewed) == 3
    kt.review(run)
    assert len(reviewed) == 3


def test_a_review_that_cannot_be_kept_is_still_returned(run, caplog):
    stored(run).unlink()
    with FileLock(run / ".review.lock"):
        assert kt.review(run, deals=[0, 1], agents="value").summary()["games"].tolist() == [2]
    assert "another review is writing it" in caplog.text


def test_an_unfinished_run_is_reviewed_up_to_its_first_missing_game(run):
    rows = [json.loads(line) for line in (run / "games.jsonl").read_text().splitlines()]
    kept = [row for row in rows if (row["agent"], row["deal"]) != ("expert", 5)]
    (run / "games.jsonl").write_text("".join(json.dumps(row) + "\n" for row in kept))
    info = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(info | {"finished": False}))
    found = kt.review(run)
    assert found.summary()["games"].tolist() == [5, 20, 20]
    assert found.by_stage().loc["expert", "unfinished_of"].tolist() == [20] * 3
    assert "expert (unfinished; first 5 of 20 deals)" in str(found)


@pytest.mark.parametrize("name", ["release-0.1.0/vegas-evaluation", "release-0.2.0/evaluation"])
def test_runs_of_earlier_releases_are_reviewed(name, tmp_path):
    folder = shutil.copytree(DATA / name, tmp_path / "run")
    assert len(kt.review(folder, jobs=1).games) == len(kt.load_results(folder).games)


def test_the_worst_moves_show_their_positions_in_a_notebook(original):
    found = kt.review(original)
    worst = found.worst(3)
    assert worst["cost"].tolist() == found.moves["cost"].nlargest(3).tolist()
    assert list(worst.columns) == list(found.moves.columns)
    assert worst._repr_html_().count("<img") == 3
    assert "<img" not in worst.head(1)._repr_html_()
    assert found.plot().axes[0].get_title("left").startswith("Where expert")


def test_the_command_prints_tables_or_one_game(run, tmp_path, capsys):
    def output_of(*arguments):
        with pytest.raises(SystemExit, match="0"):
            main(["review", *map(str, arguments)])
        return capsys.readouterr().out

    tables = output_of(run, "--agent", "greedy", "--agent", "expert")
    assert "Where greedy loses its points" in tables
    assert "The costliest moves" in tables
    worst = kt.review(run).worst(1).iloc[0]
    game = output_of(run, "--agent", worst["agent"], "--deal", worst["deal"], "--no-deep")
    assert f"Move {worst['index'] + 1}, {worst['move']} ({worst['kind']}): blunder" in game
    assert game == kt.review(run).explain(worst["agent"], worst["deal"]) + "\n"

    saved = Game.deal(7)
    saved.play("draw")
    (tmp_path / "saved.txt").write_text(saved_text(saved, 7))
    assert "Review of game, deal 7, draw-3" in output_of(tmp_path / "saved.txt")


def test_bad_input_is_named(run, tmp_path):
    (tmp_path / "position.txt").write_text(Game.deal(7).to_text())
    row = {"deal": 7, "draw": 3, "moves": "draw"}
    cases = [
        (run, {"agents": "nobody"}, "agent"),
        (run, {"agents": []}, "no agent was named"),
        (run, {"deals": "0:21"}, "no game on deal 20"),
        (run, {"jobs": 0}, "jobs"),
        (tmp_path / "nowhere", {}, "not a run folder"),
        (tmp_path / "position.txt", {}, "without the moves"),
        (row, {"deals": [7]}, "not of one game"),
        (row | {"moves": "KS-up"}, {}, "do not fit deal 7"),
        (7, {}, "not int"),
    ]
    for games, keywords, message in cases:
        with pytest.raises(InputError, match=message):
            kt.review(games, **keywords)
    text = (run / "games.jsonl").read_text()
    (run / "games.jsonl").write_text(text.replace('"moves": "', '"moves": "KS-up ', 1))
    with pytest.raises(InputError, match=r"deal \d+: move 1, KS-up, is not legal"):
        kt.review(run)
