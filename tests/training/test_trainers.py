import shlex
import signal

import numpy as np
import pandas as pd
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

from klondike_agents.learned.shipped import SHIPPED, value_weights
from klondike_agents.network.features import features_of
from klondike_agents.network.pytorch.modules import SmallNetwork
from klondike_agents.network.weights import Weights
from klondike_env import Game, Rules, deck_of
from klondike_env.deals import deal_pool
from klondike_training import evaluate, train_ppo, train_value
from klondike_training.runs.curve_file import read_curve
from klondike_training.runs.folder import read_run
from klondike_training.train.self_play import new_games
from klondike_training.train.value import PlaySettings, new_shard, roll_out
from processes import ending_of, run_klondike, started_klondike, wait_until
from release.stored import STORED
from small_runs import SMALL, last_weights, small_command, small_run

every_algorithm = pytest.mark.parametrize("train", SMALL)


@every_algorithm
def test_a_run_keeps_its_best_weights_and_logs_its_curve(tmp_path, train):
    small_run(train, tmp_path, draw=1)
    curve = pd.read_csv(tmp_path / "progress.csv")
    deals = f"validation:{SMALL[train]['validation_deals']}"
    assert read_run(tmp_path)["finished"]
    assert curve["steps"].iloc[-1] >= 300
    assert evaluate(str(tmp_path), draw=1, deals=deals).win_rate() == curve["win_rate"].max()
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [each.step for each in events.Scalars("validation/win_rate")] == list(curve["steps"])


@every_algorithm
def test_the_recorded_command_repeats_a_run_and_another_seed_does_not(tmp_path, capsys, train):
    first = small_run(train, tmp_path / "first", jobs=2)
    command = shlex.split(Weights.read(first / "last.safetensors").origin["command"])
    assert run_klondike(capsys, *command[1:], "--jobs", 1, "--out", tmp_path / "again").status == 0
    assert last_weights(tmp_path / "again") == last_weights(first)
    assert last_weights(small_run(train, tmp_path / "other", seed=1)) != last_weights(first)


@every_algorithm
def test_a_pool_is_recorded_and_warned_of_if_it_overlaps_the_test(tmp_path, train):
    with pytest.warns(UserWarning, match="1 of the deals to train on are in test"):
        run = small_run(train, tmp_path / "one", deals=[5, 2_000_000_000])
    assert read_run(run)["settings"]["deals"] == "5,2000000000"
    other = small_run(train, tmp_path / "other", deals="train:2")
    assert last_weights(other) != last_weights(run)
    with pytest.raises(ValueError, match="deals"):
        small_run(train, other, deals="train:3", resume=True)


def test_self_play_keeps_to_its_pool_and_turns_the_cards_that_were_dealt():
    pool, opening = deal_pool([7]), Game.deal(7).piles
    network = value_weights(Rules()).network
    shard = new_shard(new_games([Rules()], np.arange(8), pool))
    samples = roll_out(PlaySettings(False, 0.0, 0.7, pool), 150, False, network, shard)
    assert (samples.shard.games["deck"] == deck_of(7)).all() and len(samples.results) >= 8
    depths = {card: row for column in opening.columns for row, card in enumerate(column)}
    for game in samples.shard.games:
        covering = [card for card in range(52) if game["position"][1] >> card & 1]
        assert [game["layout"]["depth"][card] for card in covering] == [*map(depths.get, covering)]


@every_algorithm
def test_a_run_that_is_out_of_time_resumes_from_its_checkpoint(tmp_path, train):
    small_run(train, tmp_path, minutes=1e-9)
    before, stopped = pd.read_csv(tmp_path / "progress.csv"), last_weights(tmp_path)
    assert not read_run(tmp_path)["finished"]
    with pytest.raises(ValueError, match="continue it with --resume"):
        small_run(train, tmp_path)
    with pytest.raises(ValueError, match="seed = 0, not 5"):
        small_run(train, tmp_path, resume=True, seed=5)
    small_run(train, tmp_path, resume=True, steps=400)
    curve = pd.read_csv(tmp_path / "progress.csv")
    assert list(curve["seconds"][: len(before)]) == list(before["seconds"])
    assert curve["steps"].is_unique
    assert curve["steps"].iloc[-1] >= 400
    assert last_weights(tmp_path) != stopped


@pytest.mark.parametrize(
    ("algorithm", "teacher"),
    [("sb3", None), ("threaded", None), ("sb3", SHIPPED / "value-draw1.safetensors")],
)
def test_the_policy_learns_to_beat_random_planning_moves(tmp_path, algorithm, teacher):
    train_ppo(
        tmp_path,
        draw=1,
        steps=8000,
        games=64,
        rollout_steps=16,
        batch_size=128,
        algorithm=algorithm,
        teacher=teacher,
        validation_deals=1,
    )
    agents = [f"{tmp_path}/last.safetensors", "random:planning=true"]
    trained, untrained = evaluate(agents, draw=1, deals="0:200").summary()["win_rate"]
    assert trained > untrained + 0.05
    assert ("distillation_loss" in pd.read_csv(tmp_path / "progress.csv")) == bool(teacher)


def test_a_value_learns_from_afterstates_to_beat_a_heuristic(tmp_path):
    train_value(tmp_path, draw=1, steps=30_000, games=64, batch_size=128, validation_deals=1)
    agents = [f"{tmp_path}/last.safetensors", "greedy"]
    trained, greedy = evaluate(agents, draw=1, deals="0:100").summary()["win_rate"]
    assert trained > greedy + 0.1
    assert pd.read_csv(tmp_path / "progress.csv")["self_play_win_rate"].iloc[-1] > 0.4


def assert_best_by_dollars(folder, deals):
    games = evaluate(str(folder), passes=3, deals=f"validation:{deals}").games
    most = pd.read_csv(folder / "progress.csv")["dollars"].max()
    assert games["vegas_score"].mean() == pytest.approx(most)


def test_with_limited_passes_a_value_trains_for_dollars_unless_asked_for_wins(tmp_path):
    assert_best_by_dollars(small_run("afterstates", tmp_path / "dollars", passes=3), 2)
    wins = small_run("afterstates", tmp_path / "wins", passes=3, split_runs=False, reward="win")
    assert "dollars" not in pd.read_csv(wins / "progress.csv")
    assert Weights.read(wins / "best.safetensors").objective == "win"


@pytest.mark.parametrize("reward", ["vegas", "progress"])
def test_ppo_at_the_table_with_limited_passes_is_chosen_by_dollars(tmp_path, reward):
    small_run("sb3", tmp_path, table=True, passes=3, reward=reward)
    assert read_run(tmp_path)["env_id"] == "Klondike-Draw3-v0"
    assert len(evaluate(str(tmp_path), passes=3, deals="0:4").games) == 4
    assert_best_by_dollars(tmp_path, SMALL["sb3"]["validation_deals"])
    with pytest.raises(ValueError, match="trained for passes=3, not passes=None"):
        evaluate(str(tmp_path), deals="0:4")


@pytest.mark.parametrize("folder", [SHIPPED, STORED], ids=["shipped", "released"])
def test_self_play_can_start_from_the_other_draws_weights(tmp_path, folder):
    start = folder / "value-draw3.safetensors"
    small_run("afterstates", tmp_path, draw=1, start_from=start, learning_rate=0)
    trained = last_weights(tmp_path)
    for name, array in Weights.read(start).arrays.items():
        assert trained[name] == array.tobytes()


def test_a_small_network_gains_layers_with_its_estimates_unchanged_but_loses_none(tmp_path):
    start = SHIPPED / "opinion-draw1.safetensors"
    small_run("afterstates", tmp_path / "deep", start_from=start, layers=6, learning_rate=0)
    old, deep = Weights.read(start), Weights.read(tmp_path / "deep" / "last.safetensors")
    features = features_of(np.stack([Game.deal(deal).observation() for deal in range(8)]))
    assert (old.sizes, deep.sizes) == ({"layers": 4}, {"layers": 6})
    assert deep.network()(features)[0] == pytest.approx(old.network()(features)[0])
    with pytest.raises(ValueError, match="has layers=4, not 2"):
        small_run("afterstates", tmp_path / "shallow", start_from=start, layers=2)


def test_an_instance_of_our_network_trains_as_its_class_does(tmp_path):
    start = SHIPPED / "opinion-draw1.safetensors"
    network = SmallNetwork(policy=False, layers=5)
    small_run("afterstates", tmp_path / "run", network=network, start_from=start, learning_rate=0)
    trained = Weights.read(tmp_path / "run" / "last.safetensors")
    assert trained.sizes == {"layers": 5}
    assert np.array_equal(trained.arrays["pool"], Weights.read(start).arrays["pool"])
    with pytest.raises(ValueError, match=r"a value network needs SmallNetwork\(policy=False"):
        small_run("afterstates", tmp_path / "policy", network=SmallNetwork(policy=True, layers=1))


def test_a_cluster_that_loses_a_worker_gives_the_same_weights(tmp_path, dask_cluster):
    train = "afterstates"
    local, spread = small_run(train, tmp_path / "local", steps=1500), tmp_path / "spread"
    with dask_cluster.killing_a_worker(when=(spread / "progress.csv").exists):
        small_run(train, spread, steps=1500, cluster=dask_cluster.address)
    assert last_weights(spread) == last_weights(local)


@pytest.mark.parametrize(
    ("train", "stop"), [("sb3", signal.SIGKILL), ("afterstates", signal.SIGINT)]
)
def test_a_stopped_run_is_intact_and_resumes(tmp_path, capsys, train, stop):
    command = small_command(train, steps=3000)
    with started_klondike(*command, "--out", tmp_path) as process:
        wait_until((tmp_path / "checkpoint.safetensors").exists)
        process.send_signal(stop)
        ending = ending_of(process)
    assert stop == signal.SIGKILL or "--resume" in ending.error
    assert not read_run(tmp_path)["finished"]
    assert len(evaluate(str(tmp_path), deals="0:2").games) == 2
    assert run_klondike(capsys, *command, "--out", tmp_path, "--resume").status == 0
    assert read_run(tmp_path)["finished"]


def test_a_full_disk_keeps_the_last_checkpoint(tmp_path):
    small_run("sb3", tmp_path)
    kept = {path: path.read_bytes() for path in tmp_path.glob("*.safetensors")}
    command = small_command("sb3", steps=600)
    with started_klondike(*command, "--out", tmp_path, "--resume", largest_file=50_000) as process:
        assert "File too large" in ending_of(process).error
    assert kept == {path: path.read_bytes() for path in tmp_path.glob("*.safetensors")}
    small_run("sb3", tmp_path, resume=True, steps=600)
    assert read_run(tmp_path)["finished"]


def test_a_damaged_checkpoint_is_refused(tmp_path):
    checkpoint = small_run("sb3", tmp_path) / "checkpoint.safetensors"
    checkpoint.write_bytes(checkpoint.read_bytes()[:1000])
    with pytest.raises(ValueError, match=r"checkpoint\.safetensors is truncated"):
        small_run("sb3", tmp_path, resume=True)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("ppo --draw 2", "draw must be one of 1, 3"),
        ("ppo --reward fame", "'progress', 'win'"),
        ("ppo --steps 0", "steps must be an integer from 1"),
        ("ppo --set speed=1", "unknown setting 'speed'; choose from"),
        ("ppo --set epochs", "an option is NAME=VALUE"),
        ("ppo --set epochs=two", "epochs must be an integer"),
        ("ppo --set start_from=3", "start_from must be a path"),
        ("ppo --set reward=3", "reward must be one of"),
        ("ppo --set algorithm=3", "algorithm must be one of 'sb3', 'threaded'"),
        ("ppo --set width=128", "the small network has no width"),
        ("ppo --network wide --set width=100", "width must be a multiple of 64"),
        ("ppo --network tall", "unknown network 'tall'"),
        ("ppo --set network=3", "a network is an nn.Module"),
        ("value --set layers=9", "1 to 8 layers"),
        ("value --set margin=0.5", "unknown setting 'margin'"),
        ("ppo --device abacus", "no device 'abacus'"),
        ("ppo --jobs 0", "jobs must be"),
        ("value --minutes -1", "minutes must be above 0"),
        ("value --start-from nowhere.safetensors", "nowhere.safetensors"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, capsys, arguments, complaint):
    ending = run_klondike(capsys, "train", *arguments.split(), "--out", tmp_path / "run")
    assert complaint in ending.error
    assert not (tmp_path / "run").exists()


@every_algorithm
def test_a_hook_sees_each_validation_and_can_stop_the_run_at_a_checkpoint(tmp_path, train):
    def hook(point):
        seen.append(point)
        return np.bool_(len(seen) != 2)

    seen, keywords = [], {"steps": 500, "validations": 4, "on_validation": hook}
    small_run(train, tmp_path, **keywords)
    assert len(seen) == 2 and not read_run(tmp_path)["finished"]
    small_run(train, tmp_path, resume=True, **keywords)
    assert len(seen) == 4 and read_run(tmp_path)["finished"]
    assert seen == read_curve(tmp_path)


def test_a_hook_changes_no_weights_and_loses_nothing_if_it_raises(tmp_path):
    def prune(point):
        raise LookupError

    hooked = small_run("sb3", tmp_path / "hooked", on_validation=lambda point: torch.rand(3))
    assert last_weights(hooked) == last_weights(small_run("sb3", tmp_path / "plain"))
    with pytest.raises(LookupError):
        small_run("sb3", tmp_path / "pruned", on_validation=prune)
    seen = []
    small_run("sb3", tmp_path / "pruned", resume=True, on_validation=seen.append)
    assert [point["steps"] for point in seen] == [256, 384]


def test_tensorboard_shows_the_settings_as_hyperparameters(tmp_path):
    small_run("afterstates", tmp_path, td_lambda=0.5, steps=100)
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    (content,) = events.PluginTagToContent("hparams").values()
    shown = parse_session_start_info_plugin_data(content).hparams
    assert (shown["td_lambda"].number_value, shown["steps"].number_value) == (0.5, 100)
    assert (shown["method"].string_value, shown["passes"].string_value) == ("value", "null")


def test_a_full_disk_under_the_tensorboard_log_gives_one_line(tmp_path):
    command = small_command("afterstates", steps=10**6, games=1, rollout_steps=1)
    with started_klondike(*command, "--out", tmp_path, largest_file=4000) as process:
        assert "File too large" in ending_of(process).error


@pytest.mark.parametrize("algorithm", ["sb3", "threaded"])
@pytest.mark.parametrize(
    ("keywords", "reward", "teacher"),
    [
        ({"passes": 3}, "vegas", "value-draw3-limited"),
        ({"split_runs": False, "worry_back": False}, "progress", "value-draw3-whole-runs"),
        ({"reward": "standard"}, "standard", None),
    ],
)
def test_ppo_learns_planning_moves_under_any_rules(tmp_path, algorithm, keywords, reward, teacher):
    teacher = teacher and SHIPPED / f"{teacher}.safetensors"
    small_run(algorithm, tmp_path, teacher=teacher, distillation_share=0.5, **keywords)
    info = read_run(tmp_path)
    assert (info["env_id"], info["settings"]["reward"]) == ("KlondikePlanning-Draw3-v0", reward)
    assert ("dollars" in info["best"]) == ("passes" in keywords)
    games = evaluate(tmp_path, deals="validation:8", **info["rules"]).games
    figure, column = {"vegas": ("dollars", "vegas_score"), "standard": ("score", "score")}.get(
        reward, ("win_rate", "won")
    )
    assert games[column].mean() == pytest.approx(info["best"][figure])


def test_a_table_run_resumes_with_the_reward_that_it_began_with(tmp_path):
    small_run("sb3", tmp_path, table=True, passes=3, reward="progress", steps=128)
    train_ppo(tmp_path, table=True, passes=3, steps=256, resume=True)
    assert read_run(tmp_path)["settings"]["reward"] == "progress"
