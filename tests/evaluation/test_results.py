import json
import shutil

import pytest

from klondike_env import Game
from klondike_training import evaluate, load_results, print_results
from playing import untimed

AGENTS = {"[red]weak": "greedy", "strong": "expert"}
OPTIONS = {"deals": "0:60", "draw": 1}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return evaluate(AGENTS, out=tmp_path_factory.mktemp("whole"), **OPTIONS)


@pytest.fixture
def folder(whole, tmp_path):
    return shutil.copytree(whole.folder, tmp_path / "run")


def edit(path, change):
    path.write_bytes(change(path.read_bytes()))


def test_the_statistics_follow_from_the_rows(whole):
    won = whole.games.pivot(index="deal", columns="agent", values="won")
    summary, (pair,) = whole.summary(), whole.paired().itertuples()
    assert summary["wins"].to_dict() == won.sum().to_dict()
    assert (summary["low"] < summary["win_rate"]).all()
    assert (summary["win_rate"] < summary["high"]).all()
    assert whole.win_rate("strong") == won["strong"].mean()
    assert (pair.agent, pair.other, pair.deals) == (*AGENTS, 60)
    assert pair.only_other == (won["strong"] & ~won["[red]weak"]).sum()
    assert pair.difference == pytest.approx(won["[red]weak"].mean() - won["strong"].mean())


def test_the_table_puts_the_best_first_and_keeps_names_as_text(whole, capsys):
    print_results(whole)
    lead = 100 * (whole.win_rate("strong") - whole.win_rate("[red]weak"))
    words = " ".join(capsys.readouterr().out.split())
    assert f"strong over [red]weak +{lead:.1f}" in words
    assert words.replace("─", "-") == " ".join(repr(whole).encode("cp1252").decode().split())


def test_unknown_agents_and_deals_are_named(whole):
    with pytest.raises(ValueError, match=r"one of '\[red\]weak', 'strong', not None"):
        whole.win_rate()
    with pytest.raises(ValueError, match="no game on deal 60; the deals are 0:60"):
        whole.row("strong", 60)


@pytest.mark.parametrize("kept", [0, 0.001, 0.3, 0.7, 1])
def test_a_run_that_was_cut_anywhere_resumes_to_the_same_games(whole, folder, kept):
    edit(folder / "games.jsonl", lambda data: data[: int(kept * len(data))])
    edit(folder / "run.json", lambda data: data.replace(b'"finished": true', b'"finished": false'))
    finished_rows = (folder / "games.jsonl").read_bytes().rpartition(b"\n")[0]
    assert "unfinished" in repr(load_results(folder))
    assert untimed(evaluate(AGENTS, out=folder, resume=True, **OPTIONS)) == untimed(whole)
    assert (folder / "games.jsonl").read_bytes().startswith(finished_rows)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"resume": False}, "already holds a run"),
        ({"draw": 3}, "rules.draw = 1, not 3"),
        ({"deals": "0:61"}, "deals = "),
        ({"seed": 1}, "seed = 0, not 1"),
        ({"agents": "expert"}, "agents = "),
    ],
)
def test_another_run_does_not_touch_a_folder(folder, change, message):
    before = [(folder / name).read_bytes() for name in ("games.jsonl", "run.json")]
    with pytest.raises(ValueError, match=message):
        evaluate(**{"agents": AGENTS, "out": folder, "resume": True, **OPTIONS, **change})
    assert [(folder / name).read_bytes() for name in ("games.jsonl", "run.json")] == before


DAMAGED_GAMES = [
    (lambda data: b"agent,won\n" + data, "line 1: not a row of results"),
    (lambda data: b'{"deal": 0}\n' + data, "line 1: no 'agent' in the row"),
    (lambda data: data.replace(b'"won": true', b'"won": "no"'), "won cannot be 'no'"),
    (lambda data: data.replace(b'"won": true', b'"won": false'), "False, but end_reason is 'won'"),
    (lambda data: data.replace(b'"won": false', b'"won": true'), "won is True, but end_reason"),
    (lambda data: data.replace(b'"draw": 1', b'"draw": 3'), "not from the run"),
    (lambda data: data.replace(b'"strong"', b'"other"'), "not from the run"),
    (lambda data: data.replace(b'"deal": 5,', b'"deal": 99,'), "other deals"),
    (lambda data: data + data, "line 121: a second game"),
]


@pytest.mark.parametrize(("change", "message"), DAMAGED_GAMES)
def test_damaged_games_are_neither_loaded_nor_resumed(folder, change, message):
    edit(folder / "games.jsonl", change)
    with pytest.raises(ValueError, match=message):
        load_results(folder)
    with pytest.raises(ValueError, match=message):
        evaluate(AGENTS, out=folder, resume=True, **OPTIONS)


def test_a_blank_last_line_is_harmless(whole, folder):
    edit(folder / "games.jsonl", lambda data: data + b"\n")
    assert load_results(folder).games.equals(whole.games)


def test_a_finished_run_that_lost_games_says_so(folder):
    edit(folder / "games.jsonl", lambda data: data[:-10])
    with pytest.raises(ValueError, match="119 of the run's 120 games"):
        load_results(folder)


@pytest.mark.parametrize(
    "fields", [{"rules": {"draw": 1}}, {"agents": []}, {"agents": {"a": 1}}, {"deal_count": -1}]
)
def test_damaged_settings_are_refused(whole, folder, fields):
    (folder / "run.json").write_text(json.dumps(whole.info | fields))
    with pytest.raises(ValueError, match="lacks the settings of an evaluation"):
        load_results(folder)


def test_a_setting_that_cannot_be_names_its_file(whole, folder):
    (folder / "run.json").write_text(json.dumps(whole.info | {"repeats": 3}))
    with pytest.raises(ValueError, match=r"run\.json: repeats must be"):
        load_results(folder)


def test_the_win_rate_among_winnable_deals_counts_only_those(monkeypatch):
    verdicts = dict(enumerate(["winnable"] * 20 + ["unwinnable", "unknown"] * 5))
    monkeypatch.setattr(
        "klondike_training.evaluation.results.shipped_verdict", lambda deal, _: verdicts.get(deal)
    )
    results = evaluate("expert", deals="0:41", draw=1)
    summary, rate = results.summary().loc["expert"], results.games["won"][:20].mean()
    assert (summary["winnable_games"], summary["winnable_win_rate"]) == (20, rate)
    assert rate != summary["win_rate"]
    assert f"{rate:.1%}" in repr(results)


def test_without_verdicts_nothing_is_said_of_winnable_deals():
    results = evaluate("expert", deals="validation:5", passes=3)
    assert results.games["verdict"].tolist() == [None] * 5
    assert "winnable" not in repr(results)


def test_a_run_on_a_file_of_deals_does_not_resume_once_the_file_has_changed(tmp_path):
    file, out = tmp_path / "deals.txt", tmp_path / "run"
    file.write_text(Game.deal(7).to_text())
    moves = evaluate("expert", deals=str(file), out=out).games["moves"]
    assert moves.equals(evaluate("expert", deals=[7]).games["moves"])
    file.write_text(Game.deal(8).to_text())
    with pytest.raises(ValueError, match="deal_digest"):
        evaluate("expert", deals=str(file), out=out, resume=True)
