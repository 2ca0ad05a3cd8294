"""Tianshou, TorchRL, Minari and Gymnasium's own wrappers, each used as the manual says."""

import gymnasium as gym
import numpy as np
import pytest
import torch

from klondike_env import CONCEDE, DRAW, END_REASONS, env_id

TABLE, PLANNING = env_id(3), env_id(3, planning=True)
KEYWORDS = {"observation": "cards", "mask_key": "mask", "info": "numeric"}

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("error:.*mask is being ignored")]


def test_tianshou_trains_on_legal_moves(tianshou):
    from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
    from tianshou.algorithm.optim import AdamOptimizerFactory
    from tianshou.trainer import OffPolicyTrainerParams
    from tianshou.utils.net.common import Net

    def make():
        return gym.make(PLANNING, illegal="raise", **KEYWORDS)

    network = Net(state_shape=119, action_shape=158, hidden_sizes=[16])
    policy = DiscreteQLearningPolicy(
        model=network, action_space=make().action_space, eps_training=0.5
    )
    dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3))
    envs, buffer = tianshou.env.DummyVectorEnv([make] * 4), tianshou.data.VectorReplayBuffer(400, 4)
    envs.seed(0)
    result = dqn.run_training(
        OffPolicyTrainerParams(
            training_collector=tianshou.data.Collector(dqn, envs, buffer, exploration_noise=True),
            max_epochs=1,
            epoch_num_steps=300,
            collection_step_num_env_steps=100,
            update_step_num_gradient_steps_per_sample=0.02,
            batch_size=16,
            show_progress=False,
            verbose=False,
        )
    )
    assert result.train_step == 300
    assert buffer.terminated.any()
    assert np.array_equal(buffer.terminated, buffer.info.end_code != 0)


def masked_rollout(env, steps):
    from tensordict.nn import TensorDictModule
    from torchrl.modules import MaskedCategorical

    def uniform(mask):
        return MaskedCategorical(logits=torch.zeros(mask.shape), mask=mask).sample()

    policy = TensorDictModule(uniform, in_keys=["mask"], out_keys=["action"])
    env.set_seed(0)
    rollout = env.rollout(steps, policy, break_when_any_done=False)
    assert rollout["mask"].gather(-1, rollout["action"].unsqueeze(-1)).all()
    return rollout


def test_torchrl_makes_it_by_id_and_keeps_to_the_mask(torchrl):
    assert torchrl.GymEnv(TABLE).rollout(3)["observation"].shape == (3, 848)
    env = torchrl.GymEnv(PLANNING, categorical_action_encoding=True, illegal="raise", **KEYWORDS)
    assert masked_rollout(env, 100)["next", "terminated"].any()


def test_torchrl_wraps_a_batch(torchrl):
    envs = gym.make_vec(PLANNING, 64, autoreset_mode="SameStep", independent_seeds=True, **KEYWORDS)
    after = masked_rollout(torchrl.GymWrapper(envs, categorical_action_encoding=True), 15)["next"]
    assert after["terminated"].any()
    assert not after["illegal"].any()
    assert torch.equal(after["terminated"].squeeze(-1), after["end_code"] != 0)


@pytest.mark.filterwarnings("ignore:.* is set to None")  # the data set's author, and so on
def test_minari_records_games_with_their_infos(tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(gym.make(TABLE, **KEYWORDS), record_infos=True)
    env.reset(seed=0)
    env.step(DRAW)
    env.step(CONCEDE)
    (episode,) = env.create_dataset("klondike/conceded-v0")
    assert [END_REASONS[code] for code in episode.infos["end_code"]] == [None, None, "conceded"]
    assert np.array_equal(episode.observations["mask"], episode.infos["action_mask"])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_numpy_to_torch_converts_a_step_that_ends_a_game(mode):
    envs = gym.wrappers.vector.NumpyToTorch(gym.make_vec(TABLE, 2, autoreset_mode=mode, **KEYWORDS))
    envs.reset(seed=0)
    observations, *_, info = envs.step(torch.tensor([DRAW, CONCEDE]))
    assert observations["mask"].dtype == torch.bool
    codes = info.get("final_info", info)["end_code"]
    assert torch.equal(codes, torch.tensor([0, END_REASONS.index("conceded")]))


@pytest.mark.filterwarnings("ignore:.* is set to None")
@pytest.mark.parametrize("deals", [range(5, 9), range(0, 9, 3), np.arange(4), "train:100"])
def test_minari_brings_back_the_pixels_and_the_pool(tmp_path, monkeypatch, deals):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = gym.make(TABLE, observation="pixels", deals=deals)
    collector = minari.DataCollector(env, jpeg_encoding=False)
    picture, _ = collector.reset(seed=0, options={"minari_autoseed": False})
    collector.step(CONCEDE)
    collector.create_dataset("klondike/pixels-v0")
    dataset = minari.load_dataset("klondike/pixels-v0")
    assert np.array_equal(dataset[0].observations[0], picture)
    assert np.array_equal(dataset.recover_environment().reset(seed=0)[0], picture)
