"""Demonstrations as a Minari data set, for offline learning. It needs `minari[create,hdf5]`.

    python examples/minari_dataset.py

In 15 s it writes 1,000 games, or 215 MB, to `~/.minari` or `$MINARI_DATASETS_PATH`.

Minari also keeps the observation after a game's last move, so each game is played again from its
deal and its actions.
"""

import gymnasium as gym
import minari
import numpy as np
import typer

from klondike_env import env_id
from klondike_training import demonstrations


def main(draw: int = 3, teacher: str = "ppo", games: int = 1000, seed: int = 0):
    data = demonstrations(teacher, draw=draw, deals=f"train:{games}", planning=True, seed=seed)
    starts = np.flatnonzero(np.roll(data.terminated | data.truncated, 1))

    # The module's name lets `recover_environment` make it in a program that has not imported it.
    env = gym.make(f"klondike_env:{env_id(draw, planning=True)}", mask_key="mask", info="numeric")
    collector = minari.DataCollector(env, record_infos=True)
    for deal, actions in zip(data.deals[starts], np.split(data.actions, starts[1:]), strict=True):
        collector.reset(options={"deal": int(deal)})
        for action in actions:
            collector.step(action)

    name = f"klondike/draw{draw}/demonstrations-v0"
    collector.create_dataset(
        name,
        eval_env=env,
        algorithm_name=teacher,
        description=f"{teacher} plays the first {games} deals of train, in planning moves",
    )

    dataset = minari.load_dataset(name)
    won = sum(episode.infos["is_success"][-1] for episode in dataset)
    print(f"{name}: {dataset.total_steps:,} steps in {len(dataset):,} games, of which {won} won")


if __name__ == "__main__":
    typer.run(main)
