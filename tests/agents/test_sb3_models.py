import gymnasium as gym
import pytest

from klondike_agents import load
from klondike_training import evaluate
from playing import steps_of, untimed

sb3 = pytest.importorskip("stable_baselines3")
contrib = pytest.importorskip("sb3_contrib")


@pytest.fixture(scope="module")
def model():
    return contrib.MaskablePPO("MlpPolicy", gym.make("Klondike-Draw3-v0"), seed=0, device="cpu")


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("sb3") / "model.zip"
    model.save(path)
    return path


def test_a_saved_model_plays_and_ranks_as_it_predicts(model, saved):
    agent = load(saved)
    for (observation, mask, action, _), _ in zip(steps_of(agent, {"deal": 1}), range(40)):  # noqa: B905
        assert action == model.predict(observation, action_masks=mask, deterministic=True)[0]
        ranking = agent.ranked_moves(observation, mask)
        assert ranking[0].action == action
        assert len(ranking) == mask.sum()
        assert sum(ranked.probability for ranked in ranking) == pytest.approx(1)


def test_a_model_plays_the_same_games_in_any_batch(model):
    alone = evaluate(model, deals="0:6", planning=True, batch_size=1)
    assert untimed(evaluate(model, deals="0:6", planning=True)) == untimed(alone)


def test_a_model_that_knows_no_masks_still_plays_legal_moves():
    dqn = sb3.DQN("MlpPolicy", gym.make("Klondike-Draw3-v0"), buffer_size=1, seed=0, device="cpu")
    assert evaluate(dqn, deals="0:2").games["move_count"].min() > 0


def test_a_model_of_another_game_is_refused():
    with pytest.raises(ValueError, match=r"made for observations of shape \(4,\)"):
        evaluate(sb3.PPO("MlpPolicy", gym.make("CartPole-v1"), device="cpu"))


def test_a_run_does_not_resume_with_other_weights(model, saved, tmp_path):
    file = tmp_path / "model.zip"
    file.write_bytes(saved.read_bytes())
    evaluate(file, deals=[0], planning=True, out=tmp_path / "run")
    contrib.MaskablePPO("MlpPolicy", model.env, seed=1, device="cpu").save(file)
    with pytest.raises(ValueError, match=r"started with agents\..*\.weights"):
        evaluate(file, deals=[0], planning=True, out=tmp_path / "run", resume=True)
