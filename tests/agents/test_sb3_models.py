import gymnasium as gym
import numpy as np
import pytest

from klondike_agents import load, planning
from klondike_agents.wrappers import as_batched
from klondike_env.sb3 import KlondikeVecEnv
from klondike_training import ValidationCallback, evaluate, replay
from playing import moves_of, steps_of, untimed

sb3 = pytest.importorskip("stable_baselines3")
contrib = pytest.importorskip("sb3_contrib")

TABLE, PLANNING = "Klondike-Draw3-v0", "KlondikePlanning-Draw3-v0"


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


def test_a_model_plays_the_same_games_in_any_batch():
    model = contrib.MaskablePPO("MlpPolicy", gym.make(PLANNING), seed=0, device="cpu")
    alone = evaluate(planning(model), deals="0:6", batch_size=1)
    assert untimed(evaluate(planning(model), deals="0:6")) == untimed(alone)


def test_a_model_that_knows_no_masks_still_plays_legal_moves():
    dqn = sb3.DQN("MlpPolicy", gym.make("Klondike-Draw3-v0"), buffer_size=1, seed=0, device="cpu")
    assert evaluate(dqn, deals="0:2").games["move_count"].min() > 0


def test_a_model_of_another_game_is_refused():
    with pytest.raises(ValueError, match=r"made for observations of shape \(4,\)"):
        evaluate(sb3.PPO("MlpPolicy", gym.make("CartPole-v1"), device="cpu"))


def test_a_run_does_not_resume_with_other_weights(model, saved, tmp_path):
    file = tmp_path / "model.zip"
    file.write_bytes(saved.read_bytes())
    evaluate(file, deals=[0], out=tmp_path / "run")
    contrib.MaskablePPO("MlpPolicy", model.env, seed=1, device="cpu").save(file)
    with pytest.raises(ValueError, match=r"not the agent that began it \(that had weights"):
        evaluate(file, deals=[0], out=tmp_path / "run", resume=True)


class Predicting:
    """A model as its own library plays it."""

    def __init__(self, model):
        self.model, self.normalizer = model, model.get_vec_normalize_env()

    def reset(self, seed):
        pass

    def act(self, observation, mask):
        given = self.normalizer.normalize_obs(observation) if self.normalizer else observation
        return int(self.model.predict(given, action_masks=mask, deterministic=True)[0])


def trained(envs, callback=None):
    model = contrib.MaskablePPO("MlpPolicy", envs, n_steps=8, batch_size=32, n_epochs=1, seed=0)
    return model.learn(32, callback)


@pytest.mark.parametrize(
    ("policy", "keywords"),
    [
        ("MlpPolicy", {"observation": "cards"}),
        ("MlpPolicy", {"observation": "visible"}),
        ("CnnPolicy", {"observation": "pixels"}),
        ("MultiInputPolicy", {"observation": "cards", "mask_key": "mask"}),
    ],
)
def test_a_model_gets_the_observation_of_its_space(tmp_path, policy, keywords):
    model = contrib.MaskablePPO(policy, KlondikeVecEnv(TABLE, 1, **keywords), n_steps=64, seed=0)
    model.save(tmp_path / "model.zip")
    expected = moves_of(Predicting(model), 1, max_episode_steps=6, **keywords)
    assert (
        evaluate(tmp_path / "model.zip", deals=[1], max_episode_steps=6).games.moves[0] == expected
    )
    (game,) = replay(model, deal=1, max_episode_steps=6, hindsight=False)._playthroughs
    assert " ".join(game.game.moves) == expected


@pytest.mark.parametrize("make", [gym.make, lambda name: KlondikeVecEnv(name, 2)])
def test_a_model_that_learned_planning_moves_is_not_scored_on_table_moves(tmp_path, make):
    model, file = contrib.MaskablePPO("MlpPolicy", make(PLANNING)), tmp_path / "model.zip"
    model.save(file)
    short = {"deals": [0], "max_episode_steps": 9}
    for given in model, model.policy, file, contrib.MaskablePPO.load(file):
        assert evaluate(given, **short).games.moves[0].startswith("draw " * 8)
    assert len(evaluate(f"{file}:planning=false", **short).games) == 1
    for_planning_ids = load(file, moves="planning")
    assert evaluate(for_planning_ids, **short).games.moves[0].startswith("draw " * 8)
    with pytest.raises(ValueError, match="this mask is from a table id"):
        moves_of(for_planning_ids, 0)


def test_a_model_that_learned_table_moves_plays_those(model, saved):
    short = {"deals": [0], "max_episode_steps": 9}
    assert untimed(evaluate(saved, planning=True, **short)) == untimed(evaluate(saved, **short))
    with pytest.raises(ValueError, match="chooses table moves"):
        planning(model)


@pytest.mark.parametrize(
    ("name", "trained_with"),
    [
        ("draw", 1),
        ("passes", 3),
        ("worry_back", False),
        ("split_runs", False),
        ("repeats", "allow"),
    ],
)
def test_a_model_is_not_played_in_another_game_unasked(tmp_path, name, trained_with):
    model, file = (
        contrib.MaskablePPO("MlpPolicy", gym.make(TABLE, **{name: trained_with})),
        tmp_path / "model.zip",
    )
    model.save(file)
    short = {"deals": [0], "max_episode_steps": 3}
    for given in model, file:
        with pytest.raises(ValueError, match=f"trained for {name}={trained_with}"):
            evaluate(given, **short)
    assert evaluate(file, **short, **{name: trained_with}).finished
    assert evaluate(f"{file}:other_rules=true", **short).finished


def test_a_model_that_has_trained_on_does_not_resume_its_evaluation(tmp_path):
    model, how = trained(KlondikeVecEnv(TABLE, 4)), {"deals": "0:2", "max_episode_steps": 9}
    evaluate(model, out=tmp_path, **how)
    assert evaluate(model, out=tmp_path, resume=True, **how).finished
    with pytest.raises(ValueError, match="not the agent that began it"):
        evaluate(model.learn(32), out=tmp_path, resume=True, **how)


def test_a_recurrent_model_plays_as_it_predicts():
    env = gym.make(TABLE, observation="visible")
    model = contrib.RecurrentPPO("MlpLstmPolicy", env, n_steps=16, batch_size=16, seed=0)
    validation = ValidationCallback(TABLE, every=16, deals=2, max_episode_steps=9)
    model.learn(32, callback=validation)
    assert len(validation.curve) >= 2
    agent, state = as_batched(model), None
    agent.reset(0)
    observation, _ = env.reset(seed=0)
    for _ in range(6):
        everything = np.ones(158, bool)
        action, state = model.predict(observation, state, deterministic=True)
        assert agent.act(observation, everything) == action
        observation, *_ = env.step(156)
    assert agent.single_game.memories[0, 0].ravel() == pytest.approx(state[0].ravel(), abs=1e-5)


def test_a_model_is_not_scored_in_silence_without_the_wrapper_that_scaled_for_it():
    model = trained(gym.wrappers.NormalizeObservation(gym.make(TABLE)))
    for given in model, model.policy:
        with pytest.raises(ValueError, match="a wrapper scaled"):
            evaluate(given, deals=[0])


def test_a_model_plays_under_its_normalizer_or_not_at_all(tmp_path):
    envs = sb3.common.vec_env.VecNormalize(KlondikeVecEnv(TABLE, 4))
    best, plain, kept = (tmp_path / name for name in ("best.zip", "plain.zip", "kept.pkl"))
    short = {"max_episode_steps": 20}
    model = trained(envs, callback=ValidationCallback(TABLE, deals=1, save_to=best, **short))
    model.save(plain)
    envs.save(kept)
    expected = moves_of(Predicting(model), 1, **short)
    for given in model, best, f"{plain}:normalizer={kept}":
        assert evaluate(given, deals=[1], **short).games.moves[0] == expected
    assert evaluate(model.policy, deals=[1], **short).games.moves[0] != expected
    for given in plain, *(contrib.MaskablePPO.load(plain, env) for env in (None, gym.make(TABLE))):
        with pytest.raises(ValueError, match=r"no longer has: .*normalizer="):
            evaluate(given, deals=[1])


def test_a_normalizer_of_rewards_alone_is_not_missed(tmp_path):
    envs = sb3.common.vec_env.VecNormalize(KlondikeVecEnv(TABLE, 4), norm_obs=False)
    model, short = trained(envs), {"max_episode_steps": 20}
    model.save(tmp_path / "model.zip")
    played = evaluate(tmp_path / "model.zip", deals=[1], **short).games.moves[0]
    assert played == moves_of(Predicting(model), 1, **short)
