"""Determinised rollouts: a search that learns nothing, and sees no face-down card.

    python examples/determinised_rollouts.py --deals test:500

At 0.2 s a game, it wins 26.2% of those deals (22.5 to 30.2%), where `greedy` alone wins 14.2%.

For each decision it deals the unseen cards in several ways, tries every move in each of these
worlds, and lets the shipped `greedy` play on. The move that earns most is played.
"""

import gymnasium as gym
import numpy as np
import typer

import klondike_agents
from klondike_env import env_id, sample_worlds
from klondike_training import evaluate

HORIZON = 60  # moves in a rollout


class Rollouts:
    def __init__(self, draw=3, worlds=16):
        self.draw, self.worlds = draw, worlds
        self.greedy = klondike_agents.load("greedy", draw=draw, moves="planning")

    def reset(self, seed):
        self.rng = np.random.default_rng(seed)

    def act(self, observation, mask):
        moves = np.flatnonzero(mask)
        if len(moves) == 1:
            return moves[0]

        # One game for each move in each world. All moves meet the same worlds.
        worlds = sample_worlds(observation, self.worlds, self.rng)
        games = np.arange(len(moves) * len(worlds))
        envs = gym.make_vec(env_id(self.draw, planning=True), len(games), independent_seeds=True)
        envs.reset(seed=0, options={"position": worlds[games % len(worlds)]})
        policy = self.greedy.start(self.rng.integers(2**63, size=len(games)))

        actions = moves.repeat(len(worlds))
        returns, playing = np.zeros(len(games)), np.ones(len(games), bool)
        for step in range(HORIZON):
            observations, rewards, ended, _, info = envs.step(actions)
            returns += 0.99**step * rewards * playing  # a finished game's place goes to a new deal
            playing &= ~ended
            if not playing.any():
                break
            actions = policy(games, observations, info["action_mask"])
        return moves[returns.reshape(len(moves), -1).mean(1).argmax()]


def main(draw: int = 3, worlds: int = 16, seed: int = 0, deals: str = "validation:500"):
    agents = {"rollouts": Rollouts(draw, worlds), "greedy": "greedy"}
    print(evaluate(agents, draw=draw, planning=True, deals=deals, seed=seed))


if __name__ == "__main__":
    typer.run(main)
