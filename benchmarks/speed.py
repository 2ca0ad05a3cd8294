"""How fast the environments, the agents and training run, as Markdown tables.

    python benchmarks/speed.py                  # everything, in about three minutes
    python benchmarks/speed.py ids batches      # some sections

It needs `[train,dev]` and an idle machine. Each environment takes turns with OpenSpiel's
`solitaire`, so that their ratio holds while the machine's own speed drifts. Play is uniform over
the mask. The clock covers steps, resets, observations and masks, and not the choice of actions.
"""

import argparse
import os
import random
import subprocess
import sys
from collections.abc import Callable, Iterable
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import gymnasium as gym
import numpy as np
import pyspiel
from open_spiel.python.observation import make_observation

from klondike_agents.registry import AGENTS
from klondike_env import ENV_IDS, Game, env_id, sample_actions, sample_worlds
from klondike_env.sb3 import KlondikeVecEnv
from klondike_training import evaluate, train_ppo, train_value
from klondike_training.runs.workers import count_cores

CORES = count_cores()
SIZES = (1, 16, 256, 1024, 4096, 16384)
TURNS, TURN_SECONDS = 9, 0.03
WARM_UP_STEPS = 250  # so that games are at every stage, with the long histories of random play

Stepper = Callable[[], tuple[int, float]]  # plays a little, and returns the steps and the seconds


def open_spiel() -> Stepper:
    """Through `make_observation`, its fastest way, which reuses one buffer."""
    game = pyspiel.load_game("solitaire")
    observation, width = make_observation(game), game.num_distinct_actions()

    def play_game() -> tuple[int, float]:
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(random.choice(state.legal_actions()))
        moves, decisions = iter(state.history()), 0
        start, state = perf_counter(), game.new_initial_state()
        while not state.is_terminal():
            legal = state.legal_actions()  # at a chance node, the cards that could turn up
            if not state.is_chance_node():
                observation.set_from(state, 0)
                np.zeros(width, np.int8).put(legal, 1)
                decisions += 1
            state.apply_action(next(moves))
        return decisions, perf_counter() - start

    return play_game


def single(name: str) -> Stepper:
    scout, env = gym.make(name), gym.make(name)
    scout.reset(seed=0)
    env.reset(seed=0)

    def play_game() -> tuple[int, float]:
        actions, over, (_, info) = [], False, scout.reset()
        while not over:
            actions.append(random.choice(info["action_mask"].nonzero()[0].tolist()))
            _, _, terminated, truncated, info = scout.step(actions[-1])
            over = terminated or truncated
        start = perf_counter()
        env.reset()
        for action in actions:
            env.step(action)
        return len(actions), perf_counter() - start

    return play_game


def batched(name: str, size: int, threads: int = 1, sampling: bool = False) -> Stepper:
    envs = gym.make_vec(name, size, threads=threads)
    envs.reset(seed=0)
    return _stepper(envs, lambda actions: envs.step(actions)[4]["action_mask"], sampling)


def sb3(name: str, size: int, threads: int = 1) -> Stepper:
    envs = KlondikeVecEnv(name, size, seed=0, threads=threads)
    envs.reset()

    def step(actions: np.ndarray) -> np.ndarray:
        envs.step(actions)
        return envs.env_method("action_masks")

    return _stepper(envs, step, sampling=False)


def _stepper(envs: Any, step: Callable, sampling: bool) -> Stepper:
    rng, masks = np.random.default_rng(0), envs.action_masks()
    for _ in range(WARM_UP_STEPS):
        _, masks = envs._batch.step(sample_actions(masks, rng))

    def play_step() -> tuple[int, float]:
        nonlocal masks
        before, actions, after = perf_counter(), sample_actions(masks, rng), perf_counter()
        masks = step(actions)
        return len(masks), perf_counter() - (before if sampling else after)

    return play_step


def bandwidth(size: int) -> Stepper:
    """A step that only fills the observations with zeros, always in the same memory."""
    memory = np.ones((size, gym.make(ENV_IDS[0]).observation_space.low.nbytes), np.uint8)

    def fill() -> tuple[int, float]:
        start = perf_counter()
        memory.fill(0)
        return size, perf_counter() - start

    return fill


def rate(stepper: Stepper) -> float:
    steps, seconds = 0, 0.0
    while seconds < TURN_SECONDS:
        more_steps, more_seconds = stepper()
        steps, seconds = steps + more_steps, seconds + more_seconds
    return steps / seconds


def beside_open_spiel(*steppers: Stepper) -> list[str]:
    """OpenSpiel's steps a second, then each stepper's with its ratio to that."""
    peer = open_spiel()
    turns = np.array([[rate(each) for each in (peer, *steppers)] for _ in range(TURNS)])
    rates, ratios = np.median(turns, axis=0), np.median(turns / turns[:, :1], axis=0)
    ours = zip(rates[1:], ratios[1:], strict=True)
    return [figure(rates[0]), *(f"{figure(steps)} ({ratio:.1f}x)" for steps, ratio in ours)]


def figure(number: float) -> str:
    rounded = float(f"{number:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def print_table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def report_ids() -> None:
    def row(name: str) -> list[str]:
        forms = single(name), batched(name, 256), batched(name, 256, sampling=True)
        return [f"`{name}`", *beside_open_spiel(*forms)]

    header = ["Id", "OpenSpiel", "`gym.make`", "256 games", "256 games and `sample_actions`"]
    print_table("Steps a second on one thread", header, map(row, ENV_IDS))


def report_batches() -> None:
    def row(name: str, size: int) -> list[str]:
        forms = [form(name, size, threads) for form in (batched, sb3) for threads in (1, CORES)]
        return [f"{size:,}", *beside_open_spiel(*forms, bandwidth(size))]

    many = f"{CORES} threads"
    header = ["Games", "OpenSpiel", "`make_vec`", many, "SB3", many, "Memory limit, one thread"]
    for name in (env_id(3), env_id(3, planning=True)):
        print_table(f"Steps a second in `{name}`", header, (row(name, size) for size in SIZES))


def game_rollouts(planning: bool, depth: int) -> Stepper:
    view, rng = Game.from_observation(Game.deal(0).observation()), np.random.default_rng(0)

    def roll_out() -> tuple[int, float]:
        start, game = perf_counter(), view.copy().resample_hidden(rng)
        for _ in range(depth):
            if not (moves := game.legal_moves(planning=planning)):
                break
            game.play(random.choice(moves), planning=planning)
        return 1, perf_counter() - start

    return roll_out


def world_rollouts(planning: bool, depth: int) -> Stepper:
    """The same rollouts, 256 at once. The steps that a slot takes after its own are wasted."""
    envs = gym.make_vec(env_id(3, planning=planning), 256, repeats="allow")
    observation, rng = Game.deal(0).observation(), np.random.default_rng(0)

    def roll_out() -> tuple[int, float]:
        start = perf_counter()
        _, info = envs.reset(options={"position": sample_worlds(observation, 256, rng)})
        for _ in range(depth):
            *_, info = envs.step(sample_actions(info["action_mask"], rng))
        return 256, perf_counter() - start

    roll_out()
    return roll_out


def report_rollouts() -> None:
    def row(planning: bool, depth: int) -> list[str]:
        forms = game_rollouts(planning, depth), world_rollouts(planning, depth)
        turns = np.array([[rate(each) for each in forms] for _ in range(TURNS)])
        (alone, together), ratio = np.median(turns, axis=0), median(turns[:, 1] / turns[:, 0])
        moves = f"{depth} {'planning' if planning else 'table'} moves"
        return [moves, figure(alone), f"{figure(together)} ({ratio:.0f}x)"]

    header = ["At most", "A `Game` loop", "`sample_worlds` and 256 games"]
    rows = [row(False, 100), row(True, 20)]
    print_table("Random rollouts a second from sampled worlds, draw-3", header, rows)


def games_a_second(agent: str, draw: int, jobs: int) -> float:
    """Over enough deals to take half a second, after a first run has loaded the kernels."""
    deals, seconds = 2 * jobs, 0.0
    evaluate(agent, draw=draw, deals="validation:1", progress=False)
    while seconds < 0.5 and deals < 100_000:
        deals, start = min(4 * deals, 100_000), perf_counter()
        evaluate(agent, draw=draw, deals=f"validation:{deals}", jobs=jobs, progress=False)
        seconds = perf_counter() - start
    return deals / seconds


def report_agents() -> None:
    runs = [(draw, jobs) for draw in (1, 3) for jobs in (1, CORES)]
    header = ["Agent", *(f"Draw-{draw}, `--jobs {jobs}`" for draw, jobs in runs)]
    rows = ([f"`{name}`", *(figure(games_a_second(name, *run)) for run in runs)] for name in AGENTS)
    print_table("Games a second in `klondike evaluate`", header, rows)


def training_steps_a_second(train: Callable, steps: int) -> float:
    with TemporaryDirectory() as folder:
        train(f"{folder}/warm-up", draw=3, steps=1, validation_deals=1, progress=False)
        start = perf_counter()
        train(f"{folder}/timed", draw=3, steps=steps, validation_deals=1, progress=False)
        return steps / (perf_counter() - start)


def report_training() -> None:
    trainers = {"`ppo`, a move": train_ppo, "`value`, a position": train_value}
    rows = (
        [name, figure(training_steps_a_second(train, 49_152))] for name, train in trainers.items()
    )
    print_table("Training on draw-3", ["Trainer, and its step", "Steps a second"], rows)


def seconds_to_run(arguments: list[str], cache: str) -> float:
    start, variables = perf_counter(), {**os.environ, "NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, *arguments], env=variables, check=True, capture_output=True)
    return perf_counter() - start


def report_start() -> None:
    make = f"import gymnasium; env = gymnasium.make('klondike_env:{env_id(3)}')"
    first_step = ["-c", f"{make}; env.reset(seed=0); env.step(156)"]
    show_help = ["-c", "from klondike_training.cli import main; main()", "--help"]
    with TemporaryDirectory() as cache:
        rows = [
            [name, f"{median(seconds_to_run(arguments, cache) for _ in range(runs)):.2f}"]
            for name, arguments, runs in (
                ("First step, compiling", first_step, 1),
                ("First step, with a warm cache", first_step, 3),
                ("`klondike --help`", show_help, 3),
            )
        ]
    print_table("From starting Python to its exit", ["", "Seconds"], rows)


SECTIONS = {
    "ids": report_ids,
    "batches": report_batches,
    "rollouts": report_rollouts,
    "agents": report_agents,
    "training": report_training,
    "start": report_start,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; all by default")
    names = parser.parse_args().sections or SECTIONS
    if unknown := set(names) - set(SECTIONS):
        parser.error(f"unknown section {unknown.pop()!r}: choose from {', '.join(SECTIONS)}")
    for name in names:
        SECTIONS[name]()


if __name__ == "__main__":
    main()
