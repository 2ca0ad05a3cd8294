import shutil
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from klondike_agents import load
from klondike_agents.learned.shipped import SHIPPED
from klondike_agents.network.weights import Weights
from klondike_env import Game
from klondike_training import evaluate, load_results, replay
from klondike_training.replays.playthrough import from_row
from processes import run_klondike

FIXED_POLICY = Path(__file__).parents[1] / "data" / "release-0.1.0" / "ppo-draw3.safetensors"


@pytest.fixture(scope="module")
def row():
    return evaluate("ppo", deals=[7]).row("ppo", 7)


def test_an_agent_plays_the_game_that_an_evaluation_records():
    recorded = evaluate("random", draw=1, passes=1, deals=[5], seed=3).row("random", 5)
    (game,) = replay("random", deal=5, draw=1, passes=1, seed=3).games
    assert game.moves == recorded["moves"].split()


def test_an_agent_beside_a_row_takes_its_deal_and_rules(runs):
    recorded = load_results(runs / "limited").games.iloc[0]
    first, second = replay(recorded, "expert").games
    assert second.rules.passes == 3
    assert first.moves == second.moves == recorded["moves"].split()


def test_a_row_gets_the_rankings_of_its_agent(row):
    decisions, moves = from_row(row).decisions, [*row["moves"].split(), "concede"]
    assert decisions
    for index, (ranking, chosen) in decisions.items():
        assert sum(ranked.probability for ranked in ranking) == pytest.approx(1, abs=1e-4)
        assert chosen.move == moves[index + len(chosen.chores)]


def test_a_row_is_ranked_under_the_conditions_of_its_evaluation():
    results = evaluate(str(FIXED_POLICY), deals=[7], max_episode_steps=20)
    assert from_row(results.row(results.agents[0], 7)).decisions


def test_a_row_that_its_agent_no_longer_plays_has_no_rankings(row):
    playthrough = from_row(row | {"moves": "draw AH-up"})
    assert playthrough.game.moves == ["draw", "AH-up"]
    assert not playthrough.decisions
    assert "ppo no longer plays" in playthrough.why_unranked


@pytest.mark.parametrize("out", ["runs/games", "../elsewhere/games"])
def test_a_run_has_rankings_from_any_folder(out, tmp_path, monkeypatch):
    project = tmp_path / "project"
    (project / "mine").mkdir(parents=True)
    shutil.copy(FIXED_POLICY, project / "mine" / "best.safetensors")
    monkeypatch.chdir(project)
    evaluate("mine", deals=[7], out=out)
    monkeypatch.chdir(tmp_path)
    results = load_results(project / out)
    for row in (results.row("mine", 7), results.games.iloc[0]):
        assert '"measure":"probability"' in replay(row, hindsight=False).to_html()
    shutil.rmtree(project / "mine")
    assert "the weights mine are not where" in from_row(results.row("mine", 7)).why_unranked


OWN_CODE = """
import pathlib, torch
pathlib.Path("imported").touch()
def act(observation, mask):
    return mask.argmax()
class Net(torch.nn.Linear):
    def __init__(self):
        super().__init__(60, 1)
    def forward(self, features):
        return super().forward(features.facts)
"""


@pytest.mark.parametrize(
    "spec",
    ["foreign:act", "foreign.py:act", "own.safetensors", "ours.safetensors:network=foreign.py:Net"],
)
def test_a_row_never_loads_code(row, spec, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    Path("foreign.py").write_text(OWN_CODE)
    ours = Weights.read(SHIPPED / "value-draw3.safetensors")
    own = replace(ours, architecture="foreign:Net", sizes={}, arrays={"bias": np.zeros(1, "f")})
    Path("ours.safetensors").write_bytes(ours.to_bytes())
    Path("own.safetensors").write_bytes(own.to_bytes())

    playthrough = from_row(row | {"spec": spec})
    assert playthrough.game.moves == row["moves"].split()
    assert "never runs your code" in playthrough.why_unranked
    assert not Path("imported").exists()

    with suppress(ValueError):  # the same spec does run it when the user names it
        load(spec)
    assert sys.modules.pop("foreign")
    assert Path("imported").exists()


def test_a_row_never_opens_a_zip(row, tmp_path, monkeypatch):
    opened, spec = [], str(tmp_path / "model.zip")
    monkeypatch.setattr(
        "klondike_agents.loading.load_model", lambda file: opened.append(file) or load("expert")
    )
    Path(spec).touch()
    from_row(row | {"spec": spec})
    assert not opened
    load(spec)
    assert opened


def test_a_game_with_no_moves_can_be_saved(tmp_path):
    for name in ("start.gif", "start.html"):
        assert replay(Game.deal(7)).save(tmp_path / name, reveal=True).stat().st_size


def test_a_gif_has_a_frame_for_each_move_of_a_card(tmp_path):
    game = Game.deal(7)
    for move in ["AH-up", "draw", "draw", "9S-TH"]:
        game.play(move)
    with Image.open(replay(game, game).save(tmp_path / "new" / "both.gif")) as gif:
        assert gif.n_frames == 3
        assert gif.width > 2 * game.picture().width


def test_a_gif_tells_long_names_apart(tmp_path):
    names = (f"experiments/{age}/checkpoints/best.safetensors" for age in ("old", "new"))
    rows = ({"agent": name, "deal": 7, "draw": 3, "moves": ""} for name in names)
    with Image.open(replay(*rows).save(tmp_path / "both.gif")) as gif:
        left, right = (gif.crop((x, 0, x + 600, 40)) for x in (0, gif.width - 600))
        assert left.tobytes() != right.tobytes()


@pytest.mark.parametrize(
    ("players", "options", "message"),
    [
        ([], {}, "one player or two, not 0"),
        (["expert"], {}, "needs a deal"),
        (["nobody"], {"deal": 1}, "unknown agent 'nobody'"),
        ([{"deal": 7, "draw": 3}], {}, "the row has no 'moves'"),
        ([{"deal": 7, "draw": 3, "moves": "KS-up"}], {}, "do not fit deal 7"),
        ([{"deal": n, "draw": 3, "moves": ""} for n in (1, 2)], {}, "the same deal"),
        ([{"deal": 7, "draw": 3, "moves": ""}], {"draw": 1}, "played with draw=3, not draw=1"),
        ([{"deal": 7, "draw": 3, "moves": ""}], {"deal": 8}, "not of deal 8"),
        ([lambda observation, mask: 155], {"deal": 1}, "deal 1, move 1: chose KS-none"),
    ],
)
def test_bad_arguments_are_named(players, options, message):
    with pytest.raises(ValueError, match=message):
        replay(*players, **options)


def test_the_command_replays_a_run(runs, tmp_path, capsys):
    recorded, page = load_results(runs / "limited").games.iloc[0], tmp_path / "game.html"
    arguments = "vegas", "--run", runs / "limited", "--deal", recorded["deal"], "--out", page
    ending = run_klondike(capsys, "replay", *arguments)
    assert f"{recorded['move_count']} moves" in ending.out
    assert f"Deal {recorded['deal']}, draw-3, 3 passes" in page.read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--deal", "1,2"], "names 2 deals"),
        (["--deal", "1", "--out", "games.jsonl"], "ends in .html or .gif"),
        (["--deal", "1", "--run", "nowhere"], "not a run folder"),
    ],
)
def test_the_command_refuses_bad_input(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in run_klondike(capsys, "replay", "expert", *arguments).error
    assert not list(tmp_path.iterdir())
