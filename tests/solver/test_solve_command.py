import json
import signal

import pytest

import twin
from klondike_env import Game
from klondike_env.deal_files import write_deals
from klondike_training import evaluate, solve_deals
from processes import count_lines, ending_of, run_klondike, started_klondike, wait_until

HARD_DEAL = 1_000_000_797
LIMIT = 50_000


def rows_in(folder):
    """By deal, without the time."""
    rows = map(json.loads, (folder / "verdicts.jsonl").read_text().splitlines())
    return sorted(({**row, "seconds": 0} for row in rows), key=lambda row: row["deal"])


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    solve_deals("0:200", seconds=None, nodes=LIMIT, jobs=1, out=folder)
    return rows_in(folder)


def command(out):
    return ["solve", "--deals", "0:200", "--nodes", LIMIT, "--out", out]


def test_the_command_writes_a_row_for_each_deal(tmp_path, capsys, unbroken):
    ending = run_klondike(capsys, *command(tmp_path), "--jobs", 2)
    assert rows_in(tmp_path) == unbroken
    assert [row["deal"] for row in unbroken] == list(range(200))
    assert all(("moves" in row) == (row["verdict"] == "winnable") for row in unbroken)
    assert all(row["nodes"] >= LIMIT for row in unbroken if row["verdict"] == "unknown")
    assert twin.replay(0, unbroken[0]["moves"], draw=3).won
    wins = sum(row["verdict"] == "winnable" for row in unbroken)
    assert f"{wins / 200:.2%} to" in ending.out
    assert "out of nodes" in ending.out


def test_with_limited_passes_rows_have_a_line_and_dollars_and_resume(tmp_path, capsys):
    options = ["--draw", 1, "--passes", 1, "--no-split-runs", "--deals", "0:6", "--out", tmp_path]
    ending, rows = run_klondike(capsys, "solve", *options), rows_in(tmp_path)
    for row in rows:
        assert (row["passes"], row["split_runs"], row["worry_back"]) == (1, False, True)
        end = twin.replay(row["deal"], row["moves"], draw=1, passes=1, split_runs=False)
        assert end.vegas_score == row["vegas_score"] == row["vegas_bound"]
    assert f"${sum(row['vegas_score'] for row in rows) / 6:.2f} a game" in ending.out
    assert run_klondike(capsys, "solve", *options, "--resume").out == ending.out


def test_the_function_gives_rows_in_the_order_listed(tmp_path):
    write_deals(tmp_path / "deals.txt", [2, 1, 0], "pysol")
    verdicts = solve_deals(tmp_path / "deals.txt", draw=1)
    assert list(verdicts["verdict"]) == ["winnable", "unwinnable", "winnable"]
    assert twin.replay(verdicts["deal"][2], verdicts["moves"][2], draw=1).won


def test_a_position_is_solved_under_its_own_rules_unless_others_are_given(tmp_path, capsys):
    path = tmp_path / "position.txt"
    path.write_text("Rules: draw=1 \n Foundations: 9H KD KC KS \n Stock: TH JH QH \n 1: KH")
    verdict, *moves = run_klondike(capsys, "solve", "--position", path).out.split()
    game = Game.from_file(path)
    for move in moves:
        game.play(move)
    assert (verdict, game.won) == ("winnable", True)
    other_rules = ["--draw", 3, "--no-worry-back"]
    assert run_klondike(capsys, "solve", "--position", path, *other_rules).out == "unwinnable\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--passes", 0], "passes"),
        (["--seconds", -1], "seconds must be a number above 0"),
        (["--position", "file"], "takes no --out"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, capsys, options, message):
    assert message in run_klondike(capsys, "solve", *options, "--out", tmp_path).error
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_run_stopped_in_a_long_search_keeps_the_finished_rows(tmp_path, unbroken, stop):
    options = ["--deals", f"0,2,{HARD_DEAL}", "--seconds", 600, "--jobs", 1, "--out", tmp_path]
    with started_klondike("solve", *options) as process:
        wait_until(lambda: count_lines(tmp_path / "verdicts.jsonl") == 2)
        process.send_signal(stop)
        ending = ending_of(process, seconds=20)
    assert ending.status == (130 if stop == signal.SIGINT else -stop)
    assert rows_in(tmp_path) == [unbroken[0], unbroken[2]]


def test_a_run_resumes_after_a_full_disk_and_a_torn_row(tmp_path, capsys, unbroken):
    with started_klondike(*command(tmp_path), largest_file=50_000) as process:
        assert "finished rows are kept" in ending_of(process).error
    assert 0 < len(rows_in(tmp_path)) < 200
    with (tmp_path / "verdicts.jsonl").open("a") as file:
        file.write('{"deal": 199, "dr')
    assert "--resume" in run_klondike(capsys, *command(tmp_path)).error
    assert "draw = 3" in run_klondike(capsys, *command(tmp_path), "--resume", "--draw", 1).error
    assert run_klondike(capsys, *command(tmp_path), "--resume").status == 0
    assert rows_in(tmp_path) == unbroken


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({}, "there twice"),
        ({"draw": 1}, "other rules"),
        ({"passes": 3}, "other rules"),
        ({"verdict": []}, "not a row of verdicts"),
        ({"verdict": "unwinnable", "moves": "draw"}, "has a winning line"),
    ],
)
def test_resuming_refuses_foreign_rows(tmp_path, change, message):
    solve_deals([0], out=tmp_path)
    with (tmp_path / "verdicts.jsonl").open("a") as file:
        print(json.dumps(rows_in(tmp_path)[0] | change), file=file)
    with pytest.raises(ValueError, match=f"line 2: .*{message}"):
        solve_deals([0], out=tmp_path, resume=True)


def test_a_cluster_gives_the_same_verdicts_though_a_worker_is_killed(
    dask_cluster, tmp_path, capsys, unbroken
):
    with dask_cluster.killing_a_worker(lambda: count_lines(tmp_path / "verdicts.jsonl")):
        ending = run_klondike(capsys, *command(tmp_path), "--cluster", dask_cluster.address)
    assert ending.status == 0
    assert rows_in(tmp_path) == unbroken


def test_hindsight_has_a_line_for_each_lost_game(tmp_path, capsys):
    lost = evaluate("expert", draw=1, deals="0:6", out=tmp_path).games.query("~won")["deal"]
    lines = run_klondike(capsys, "hindsight", tmp_path, "--nodes", LIMIT).out.splitlines()
    assert [line.partition(". In hindsight")[0] for line in lines] == [
        f"expert, deal {deal}" for deal in lost
    ]
    assert "no play could have won" in run_klondike(capsys, "hindsight", tmp_path, "--deal", 1).out
    assert "no game on deal 9" in run_klondike(capsys, "hindsight", tmp_path, "--deal", 9).error
