"""What users stored with a release opens, plays the same moves, reports and resumes."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from sb3_contrib import MaskablePPO

from klondike_agents.network.weights import Weights
from klondike_env.sb3 import KlondikeVecEnv
from klondike_training import CardPolicy, Run, evaluate, load_results, solve_deals
from klondike_training.evaluation import luck
from klondike_training.replays.playthrough import from_row
from klondike_training.report.comparison import compare
from processes import run_klondike
from release.stored import DATA, RELEASES, game_digests, recorded

MOST_TURNED_GAMES = 2  # of 20: a processor that rounds differently may turn a near tie
each_release = pytest.mark.parametrize("release", RELEASES)


@pytest.fixture(autouse=True)
def in_a_copy(release, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(DATA / f"release-{release}", tmp_path / "stored"))
    monkeypatch.setenv("COLUMNS", "200")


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
    command = json.loads(Path("commands.json").read_text())[run]
    return run_klondike(capsys, *command.split(), "--jobs", 1, "--out", run, "--resume")


@pytest.mark.parametrize(
    ("release", "player"), [(each, name) for each in RELEASES for name in recorded("moves", each)]
)
def test_stored_weights_play_the_same_moves(release, player):
    then = recorded("moves", release)[player]
    rules, games = (then["rules"], then["games"]) if isinstance(then, dict) else ({}, then)
    now = game_digests(player, **rules)
    if release == "0.1.0" and "value" in player:  # the same values, in today's larger search
        assert evaluate(player, deals="validation:20", jobs=1).win_rate() >= 0.5
    else:
        assert sum(a != b for a, b in zip(now, games, strict=True)) <= MOST_TURNED_GAMES


@pytest.mark.parametrize(
    ("release", "run", "steps", "is_of_search"),
    [
        ("0.1.0", "ppo-run", 384, False),
        ("0.1.0", "value-run", 400, True),
        ("0.2.0", "ppo-run", 384, False),
        ("0.2.0", "value-run", 400, False),
        ("0.2.0", "search-run", 400, True),
        ("0.3.0", "ppo-run", 384, False),
        ("0.3.0", "value-run", 400, False),
    ],
)
def test_a_training_run_goes_on_from_its_checkpoint(capsys, release, run, steps, is_of_search):
    before, weights = (
        pd.read_csv(f"{run}/progress.csv"),
        Weights.read(Path(run, "last.safetensors")),
    )
    ending = resume(capsys, run)
    assert ending.status == 0, ending.err
    assert is_finished(run)
    assert ("search trainer is gone" in ending.err) == is_of_search
    curve = pd.read_csv(f"{run}/progress.csv")
    kept = ["steps", "seconds", "win_rate"]
    assert curve[kept].head(len(before)).to_dict("list") == before[kept].to_dict("list")
    assert curve["steps"].is_unique
    assert curve["steps"].iloc[-1] >= steps
    trained = Weights.read(Path(run, "last.safetensors"))
    assert 0 < abs(trained.arrays["set_embeddings"] - weights.arrays["set_embeddings"]).max() < 0.3


@each_release
def test_an_evaluation_opens_whole_and_its_games_replay(release):
    results, rows = load_results("evaluation"), rows_of("evaluation/games.jsonl")
    assert results.finished
    assert len(results.games) == len(rows) >= 8
    for row in rows:
        assert results.row(row["agent"], row["deal"]).items() >= row.items()
        game = from_row(results.row(row["agent"], row["deal"])).game
        assert (game.won, game.score) == (row["won"], row["score"])


@each_release
def test_an_evaluation_resumes(capsys, release):
    whole = load_results("evaluation").games
    interrupt("evaluation", "games.jsonl", rows=2)
    ending = resume(capsys, "evaluation")
    assert ending.status == 0, ending.err
    games = load_results("evaluation").games
    assert games.head(2).equals(whole.head(2))
    assert games[["agent", "deal", "seed"]].equals(whole[["agent", "deal", "seed"]])


@pytest.mark.parametrize(
    ("release", "run", "complaint"),
    [
        ("0.1.0", "shipped-evaluation", "ppo is not the agent that began it"),
        ("0.1.0", "vegas-evaluation", "mask_version = 1, not 2"),
    ],
)
def test_games_that_would_go_otherwise_today_are_kept_and_not_added_to(capsys, run, complaint):
    interrupt(run, "games.jsonl", rows=3)
    before = {file: file.read_bytes() for file in Path(run).glob("[!.]*")}
    assert complaint in resume(capsys, run).error
    assert before == {file: file.read_bytes() for file in before}
    assert len(load_results(run).games) == 3


@pytest.mark.parametrize("release", ["0.3.0"])
def test_stored_luck_opens_and_is_kept_beside_that_of_newer_weights(release):
    (file,) = Path("evaluation").glob("luck-*.json")
    content, adjusted = file.read_bytes(), load_results("evaluation").summary(adjusted=True)
    assert file.read_bytes() == content and len(adjusted) == 3
    for each in Path("evaluation").glob("luck-*.json"):
        assert luck._read(each).keys() == json.loads(content)["luck"].keys()


@pytest.mark.parametrize("release", ["0.1.0"])
def test_rows_with_another_mask_are_not_pooled_with_todays(release):
    today = evaluate("expert", draw=1, passes=1, deals="validation:4")
    assert len(compare([load_results("vegas-evaluation"), today])) == 2
    today = evaluate("expert", deals="validation:4")
    assert len(compare([load_results("evaluation"), today])) == 1


@each_release
def test_a_solve_run_opens_and_resumes(capsys, release):
    rows = sorted(rows_of("solve-run/verdicts.jsonl"), key=lambda row: row["deal"])
    first = rows_of("solve-run/verdicts.jsonl")[0]
    interrupt("solve-run", "verdicts.jsonl", rows=3)
    assert resume(capsys, "solve-run").status == 0
    verdicts = solve_deals("validation:6", seconds=None, nodes=20000, out="solve-run", resume=True)
    assert verdicts.set_index("deal")["seconds"][first["deal"]] == first["seconds"]
    for row, verdict in zip(rows, verdicts["verdict"], strict=True):
        assert row["verdict"] in (verdict, "unknown")


@pytest.mark.parametrize(
    ("release", "file", "env_id"),
    [
        ("0.1.0", "card-policy.zip", "KlondikePlanning-Draw3-v0"),
        ("0.2.0", "sb3-run/best.zip", "Klondike-Draw1-v0"),
    ],
)
def test_an_sb3_model_opens_and_learns_on(file, env_id):
    model = MaskablePPO.load(file, KlondikeVecEnv(env_id, 2))
    assert isinstance(model.policy, CardPolicy)
    assert model.policy.optimizer.state
    before = model.num_timesteps
    assert model.learn(1, reset_num_timesteps=False).num_timesteps > before


@pytest.mark.parametrize("release", ["0.2.0"])
def test_the_run_of_a_users_own_loop_goes_on(release):
    with Run("own-run", draw=1, deals=4, seed=0, resume=True) as run:
        run.validate("expert", 20)
    assert [(point["steps"], point.get("=odd")) for point in run.curve] == [(10, 1), (20, None)]


@each_release
def test_the_runs_make_a_report(capsys, release):
    ending = run_klondike(capsys, "report", ".")
    assert ending.status == 0, ending.err
    page = Path("report.html").read_text()
    for name in ("effort=", "ppo-run", "value-run"):
        assert name in page
