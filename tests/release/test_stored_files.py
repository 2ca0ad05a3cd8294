"""What users stored with release 0.1.0 opens, plays the same moves, reports and resumes."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from safetensors.numpy import load_file
from sb3_contrib import MaskablePPO

from klondike_agents import load
from klondike_env import Game, deal_set
from klondike_env.sb3 import KlondikeVecEnv
from klondike_training import CardPolicy, evaluate, load_results, solve_deals
from klondike_training.replay.rows import from_row
from processes import run_klondike
from release.stored import COMMANDS, PLAYERS, STORED, game_digests, recorded

MOST_TURNED_GAMES = 2  # of 20: a processor that rounds differently may turn a near tie


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))


def rows_of(file):
    return [json.loads(line) for line in Path(file).read_text().splitlines()]


def is_finished(run):
    return json.loads(Path(run, "run.json").read_text())["finished"]


def interrupt(run, file, rows):
    """Leave the run as if it had been killed after that many rows."""
    path, info = Path(run, file), Path(run, "run.json")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:rows]))
    info.write_text(json.dumps(json.loads(info.read_text()) | {"finished": False}))


def resume(capsys, run):
    """As the release told its users to: the same command, with `--resume`."""
    assert not is_finished(run)
    ending = run_klondike(capsys, *COMMANDS[run].split(), "--jobs", 1, "--out", run, "--resume")
    assert ending.status == 0, ending.err
    assert is_finished(run)


@pytest.mark.parametrize("player", PLAYERS)
def test_stored_weights_play_the_same_moves(player):
    pairs = zip(game_digests(player), recorded("moves")[player], strict=True)
    assert sum(now != released for now, released in pairs) <= MOST_TURNED_GAMES


def test_stored_value_weights_look_ahead():
    assert evaluate("value-draw3.safetensors:effort=1", deals="validation:4", jobs=1).win_rate() > 0


@pytest.mark.parametrize(("run", "steps"), [("ppo-run", 384), ("value-run", 400)])
def test_a_training_run_goes_on_from_its_checkpoint(capsys, run, steps):
    before, weights = pd.read_csv(f"{run}/progress.csv"), load_file(f"{run}/last.safetensors")
    resume(capsys, run)
    curve = pd.read_csv(f"{run}/progress.csv")
    kept = ["steps", "seconds", "win_rate"]
    assert curve[kept].head(len(before)).to_dict("list") == before[kept].to_dict("list")
    assert curve["steps"].is_unique
    assert curve["steps"].iloc[-1] >= steps
    trained = load_file(f"{run}/last.safetensors")
    assert {x.tobytes() for x in trained.values()} != {x.tobytes() for x in weights.values()}
    assert evaluate(run, deals="validation:20", jobs=1).win_rate() >= 0.2


def test_an_evaluation_opens_whole_and_its_games_replay():
    results, rows = load_results("evaluation"), rows_of("evaluation/games.jsonl")
    assert results.finished
    assert len(results.games) == len(rows) == 8
    for row in rows:
        assert results.row(row["agent"], row["deal"]).items() >= row.items()
        game = Game.deal(row["deal"], results.rules)
        for move in row["moves"].split():
            game.play(move)
        assert (game.won, game.score) == (row["won"], row["score"])


def test_an_evaluation_resumes(capsys):
    whole = load_results("evaluation").games
    interrupt("evaluation", "games.jsonl", rows=2)
    resume(capsys, "evaluation")
    games = load_results("evaluation").games
    assert games.head(2).equals(whole.head(2))
    assert games[["agent", "deal", "seed"]].equals(whole[["agent", "deal", "seed"]])


def test_an_evaluation_resumes_with_the_players_that_began_it(capsys):
    whole = load_results("shipped-evaluation").games
    for rows in (2, 6):
        interrupt("shipped-evaluation", "games.jsonl", rows)
        resume(capsys, "shipped-evaluation")
    games = load_results("shipped-evaluation").games
    assert games[["agent", "deal"]].equals(whole[["agent", "deal"]])
    assert (games["moves"] != whole["moves"]).sum() <= MOST_TURNED_GAMES
    assert games["spec"].iloc[-1] == "lookahead:effort=1,release=0.1.0"


@pytest.mark.parametrize("player", ["ppo", "value"])
def test_a_released_players_game_is_replayed_with_its_own_rankings(player):
    results = load_results("shipped-evaluation")
    games = [from_row(results.row(player, deal)) for deal in deal_set("validation")[:4]]
    assert sum(not game.decisions for game in games) <= 1


def test_only_a_release_that_is_kept_can_be_asked_for():
    with pytest.raises(ValueError, match=r"release must be .*0\.1\.0"):
        load("value:release=0.0.9")
    with pytest.raises(ValueError, match="cannot play with passes=3"):
        load("value", passes=3, release="0.1.0")


def test_a_solve_run_opens_and_resumes(capsys):
    rows = sorted(rows_of("solve-run/verdicts.jsonl"), key=lambda row: row["deal"])
    first = rows_of("solve-run/verdicts.jsonl")[0]
    interrupt("solve-run", "verdicts.jsonl", rows=3)
    resume(capsys, "solve-run")
    verdicts = solve_deals("validation:6", seconds=None, nodes=20000, out="solve-run", resume=True)
    assert verdicts.set_index("deal")["seconds"][first["deal"]] == first["seconds"]
    for row, verdict in zip(rows, verdicts["verdict"], strict=True):
        assert row["verdict"] in (verdict, "unknown")


def test_an_sb3_model_opens_and_learns_on():
    model = MaskablePPO.load("card-policy.zip", KlondikeVecEnv("KlondikePlanning-Draw3-v0", 2))
    assert isinstance(model.policy, CardPolicy)
    assert model.policy.optimizer.state
    assert model.learn(64, reset_num_timesteps=False).num_timesteps == 128


def test_the_runs_make_a_report(capsys):
    ending = run_klondike(capsys, "report", "evaluation", "ppo-run", "value-run")
    assert ending.status == 0, ending.err
    page = Path("report.html").read_text()
    for name in ("tactics", "ppo-draw3.safetensors", "ppo-run", "value-run"):
        assert name in page
