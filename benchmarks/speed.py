"""How fast the environments, the agents and training run, as Markdown tables.

    python benchmarks/speed.py                            # the times in docs/results.md
    python benchmarks/speed.py observations --draw 1      # one of them, for the other draw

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
from dataclasses import asdict
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from timeit import Timer
from typing import Any

import gymnasium as gym
import jax
import numpy as np
import pyspiel
import torch
from open_spiel.python.observation import make_observation

import klondike_agents.jax
from klondike_agents import SearchAgent, card_features, win_chance
from klondike_agents.learned.shipped import value_weights
from klondike_agents.specs import AGENTS
from klondike_env import Game, afterstates, env_id, outcomes, sample_actions, sample_worlds
from klondike_env.encoders.registry import ENCODERS
from klondike_env.rules import Rules, rules_in_words
from klondike_env.sb3 import KlondikeVecEnv
from klondike_training import evaluate, solve_deals, train_ppo, train_value
from klondike_training.evaluation.printing import format_duration
from klondike_training.runs.curve_file import read_curve
from klondike_training.runs.workers import count_cores

CORES = count_cores()
GAMES, MANY_GAMES = 256, 16_384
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


def rendered_pixels(name: str) -> Stepper:
    """Pixels as any environment can give them, before they are made smaller."""
    env = gym.wrappers.AddRenderObservation(gym.make(name, render_mode="rgb_array"))
    env.reset(seed=0)
    rng = np.random.default_rng(0)

    def play_step() -> tuple[int, float]:
        action, start = sample_actions(env.unwrapped.action_masks(), rng), perf_counter()
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
        return 1, perf_counter() - start

    return play_step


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


def batched(name: str, size: int = GAMES, pool: tuple = (None,), **keywords: Any) -> Stepper:
    envs = gym.make_vec(name, size, **keywords)
    envs.set_deals(*pool)
    envs.reset(seed=0)
    return _stepper(envs, lambda actions: envs.step(actions)[4]["action_mask"])


def sb3(name: str) -> Stepper:
    envs = KlondikeVecEnv(name, GAMES, seed=0)
    envs.reset()

    def step(actions: np.ndarray) -> np.ndarray:
        envs.step(actions)
        return envs.env_method("action_masks")

    return _stepper(envs, step)


def _stepper(envs: Any, step: Callable) -> Stepper:
    rng, masks = np.random.default_rng(0), envs.action_masks()
    for _ in range(WARM_UP_STEPS):
        _, masks = envs._batch.step(sample_actions(masks, rng))

    def play_step() -> tuple[int, float]:
        nonlocal masks
        actions, start = sample_actions(masks, rng), perf_counter()
        masks = step(actions)
        return len(masks), perf_counter() - start

    return play_step


def rate(stepper: Stepper) -> float:
    steps, seconds = 0, 0.0
    while seconds < TURN_SECONDS:
        more_steps, more_seconds = stepper()
        steps, seconds = steps + more_steps, seconds + more_seconds
    return steps / seconds


def beside(peer: Stepper, *steppers: Stepper) -> list[str]:
    """Each stepper's steps a second, with its ratio to the peer's, with which it takes turns."""
    turns = np.array([[rate(each) for each in (peer, *steppers)] for _ in range(TURNS)])
    rates, ratios = np.median(turns, axis=0), np.median(turns / turns[:, :1], axis=0)
    ours = zip(rates[1:], ratios[1:], strict=True)
    return [f"{figure(steps)} ({figure(ratio)}x)" for steps, ratio in ours]


def figure(number: float) -> str:
    rounded = float(f"{number:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def print_table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def report_observations(draw: int) -> None:
    def row(kind: str) -> list[str]:
        forms = [batched(env_id(draw), observation=kind, repeats=r) for r in ("mask", "allow")]
        if ENCODERS[kind].remembers_stock:
            forms.append(batched(env_id(draw, planning=True), observation=kind))
        return [f'`"{kind}"`', *beside(open_spiel(), *forms), ""][: len(header)]

    header = ["Observation", "Table", 'Table, `repeats="allow"`', "Planning"]
    title = f"Steps a second in {GAMES} games of `make_vec` on one thread, against OpenSpiel"
    print_table(title, header, map(row, ENCODERS))


def report_interfaces(draw: int) -> None:
    forms = {
        "`gym.make`": single,
        f"`make_vec`, {MANY_GAMES:,} games on {CORES} threads": partial(
            batched, size=MANY_GAMES, threads=CORES
        ),
        f"`KlondikeVecEnv`, {GAMES} games": sb3,
    }
    names = env_id(draw), env_id(draw, planning=True)
    rows = ([label, *beside(open_spiel(), *map(form, names))] for label, form in forms.items())
    print_table(
        "Steps a second through the other interfaces", ["Interface", "Table", "Planning"], rows
    )


def report_changes(draw: int) -> None:
    pool = np.arange(10**5)
    forms = {
        "`privileged=True`": partial(batched, privileged=True),
        f"A weighted pool of {len(pool):,} deals": partial(batched, pool=(pool, pool + 1)),
    }
    names = env_id(draw), env_id(draw, planning=True)
    rows = (
        [label, *(beside(batched(name), form(name))[0] for name in names)]
        for label, form in forms.items()
    )
    print_table(f"Steps a second, against {GAMES} plain games", ["", "Table", "Planning"], rows)


def game_rollouts(draw: int, planning: bool, depth: int) -> Stepper:
    view = Game.from_observation(Game.deal(0, draw=draw).observation())
    rng = np.random.default_rng(0)

    def roll_out() -> tuple[int, float]:
        start, game = perf_counter(), view.copy().resample_hidden(rng)
        for _ in range(depth):
            if not (moves := game.legal_moves(planning=planning)):
                break
            game.play(random.choice(moves), planning=planning)
        return 1, perf_counter() - start

    return roll_out


def world_rollouts(draw: int, planning: bool, depth: int) -> Stepper:
    """The same rollouts in a batch. The steps that a slot takes after its own are wasted."""
    envs = gym.make_vec(env_id(draw, planning=planning), GAMES, repeats="allow")
    observation, rng = Game.deal(0, draw=draw).observation(), np.random.default_rng(0)

    def roll_out() -> tuple[int, float]:
        start = perf_counter()
        _, info = envs.reset(options={"position": sample_worlds(observation, GAMES, rng)})
        for _ in range(depth):
            *_, info = envs.step(sample_actions(info["action_mask"], rng))
        return GAMES, perf_counter() - start

    roll_out()
    return roll_out


def report_gains(draw: int) -> None:
    pictures = rendered_pixels(env_id(draw)), batched(env_id(draw), observation="pixels")
    rows = [['Pictures from `"pixels"`', "`AddRenderObservation`", *beside(*pictures)]]
    for kind, planning, depth in (("table", False, 100), ("planning", True, 20)):
        forms = [form(draw, planning, depth) for form in (game_rollouts, world_rollouts)]
        work = f"Random rollouts of {depth} {kind} moves from `sample_worlds`"
        rows.append([work, "A `Game` loop", *beside(*forms)])
    print_table(f"In {GAMES} games, against one at a time", ["Work", "Against", "A second"], rows)


def model_calls(draw: int, rows: int) -> dict[str, Callable[[], Any]]:
    """Each function of the model, on so many positions from the middle of planning games."""
    envs, rng = gym.make_vec(env_id(draw, planning=True), rows), np.random.default_rng(0)
    observations, info = envs.reset(seed=0)
    for _ in range(8):
        observations, *_, info = envs.step(sample_actions(info["action_mask"], rng))
    masks, worlds = info["action_mask"], sample_worlds(observations, 1, rng)
    after = afterstates(observations, masks).observations[:rows]
    env, start = (gym.make(envs.spec.id), worlds[0]) if rows == 1 else (envs, worlds)
    return {
        "`afterstates`": lambda: afterstates(observations, masks),
        "`outcomes`": lambda: outcomes(after),
        "`card_features`": lambda: card_features(after, kind="value"),
        "`win_chance`": lambda: win_chance(after),
        "`sample_worlds`": lambda: sample_worlds(observations, 1, rng),
        "`sample_worlds`, as `Game`s": lambda: list(sample_worlds(observations, 1, rng)),
        "`reset` to positions": lambda: env.reset(options={"position": start}),
    }


def report_model(draw: int) -> None:
    def microseconds(call: Callable[[], Any], rows: int) -> str:
        call()
        timer = Timer(call)
        count, _ = timer.autorange()
        return figure(1e6 * min(timer.repeat(3, count)) / count / rows)

    calls = {rows: model_calls(draw, rows) for rows in (1, 64, 4096)}
    table = ([name, *(microseconds(calls[n][name], n) for n in calls)] for name in calls[1])
    header = ["Function", *(f"{rows:,} at once" for rows in calls)]
    print_table("Microseconds for each position", header, table)


def report_search(draw: int) -> None:
    weights, deals = value_weights(Rules(draw)), {0: 512, 4: 64}
    module, in_jax = weights.module().eval(), klondike_agents.jax.load_weights("value", draw=draw)
    jitted = jax.jit(jax.vmap(partial(klondike_agents.jax.apply, in_jax)))
    torch.set_num_threads(1)
    functions = {
        "PyTorch": torch.no_grad()(lambda x: module(x._make(map(torch.from_numpy, x)))),
        "JAX": lambda features: jitted(features).block_until_ready(),
    }

    evaluate("lookahead:effort=1", deals="0:1")  # which loads the kernels

    def row(name: str, effort: int) -> list[str]:
        calls = []

        def timed(features: Any) -> Any:
            start, logits = perf_counter(), functions[name](features)
            calls.append((len(logits), perf_counter() - start))
            return logits

        for size in 8 << np.arange(8):  # which compiles
            functions[name](card_features([Game.deal(0).observation()] * size))
        agent, start = SearchAgent(timed, effort, draw=draw), perf_counter()
        evaluate(agent, draw=draw, deals=f"validation:{deals[effort]}", jobs=1)
        seconds, (rows, inside) = perf_counter() - start, np.sum(calls, axis=0)
        figures = format_duration(seconds / deals[effort]), f"{inside / seconds:.0%}"
        return [f"{name}, effort {effort}", *figures, figure(rows / len(calls))]

    header = ["`SearchAgent`", "A game", "Inside the network", "Rows a call"]
    table = (row(name, effort) for name in functions for effort in deals)
    print_table("The shipped value network as a function of your own", header, table)


def seconds_a_game(play: Callable, **rules: Any) -> str:
    """Over enough deals to take some seconds, after a first run has loaded the kernels."""
    try:
        play(deals="validation:1", **rules)
    except ValueError:
        return ""  # it does not play these rules
    deals, seconds = 8, 0.0
    while seconds < 2.5 and deals < 16_000:
        deals, start = 2 * deals, perf_counter()
        play(deals=f"validation:{deals}", jobs=1, **rules)
        seconds = perf_counter() - start
    return format_duration(seconds / deals)


def report_agents(_: int) -> None:
    plays = {f"`{name}`": partial(evaluate, name) for name in AGENTS} | {"The solver": solve_deals}
    games = [Rules(1), Rules(3), Rules(1, passes=1), Rules(3, passes=3)]
    rows = (
        [name, *(seconds_a_game(play, **asdict(rules)) for rules in games)]
        for name, play in plays.items()
    )
    print_table(
        "A game on one core", ["", *(rules_in_words(each).capitalize() for each in games)], rows
    )


def training_steps_a_second(train: Callable, **settings: Any) -> str:
    """In the middle third of a run, and so without compiling."""
    with TemporaryDirectory() as folder:
        train(folder, validation_deals=1, validations=3, progress=False, **settings)
        first, last, _ = read_curve(Path(folder))
    return figure((last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"]))


def report_training(draw: int) -> None:
    usual, long = {"steps": 240_000}, {"games": 16_384, "compile": True}  # as a long run gets
    runs = {"`train value`": (train_value, usual), "`train ppo`": (train_ppo, usual)}
    machine = f"{CORES} cores"
    if torch.cuda.is_available():
        machine += f" and one {torch.cuda.get_device_name()}"
        wide = long | {"network": "wide", "steps": 6_000_000}
        small = long | {"device": "cuda", "steps": 20_000_000}
        runs |= {
            "`train value --network wide`": (train_value, wide),
            "`train ppo --network wide`": (train_ppo, wide),
            "`train ppo --device cuda`": (train_ppo, small),
        }
    rows = (
        [name, training_steps_a_second(train, draw=draw, **settings)]
        for name, (train, settings) in runs.items()
    )
    print_table(f"Training on {machine}", ["Command", "Steps a second"], rows)


def seconds_to_run(arguments: list[str], cache: str) -> float:
    start, variables = perf_counter(), {**os.environ, "NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, *arguments], env=variables, check=True, capture_output=True)
    return perf_counter() - start


def report_start(draw: int) -> None:
    make = f"import gymnasium; env = gymnasium.make('klondike_env:{env_id(draw)}')"
    first_step = ["-c", f"{make}; env.reset(seed=0); env.step(156)"]
    with TemporaryDirectory() as cache:
        cold, *warm = (seconds_to_run(first_step, cache) for _ in range(4))
    rows = [["Compiling", f"{cold:.1f}"], ["With a warm cache", f"{median(warm):.1f}"]]
    print_table("From starting Python to the first step", ["", "Seconds"], rows)


SECTIONS = {
    "observations": report_observations,
    "interfaces": report_interfaces,
    "changes": report_changes,
    "gains": report_gains,
    "model": report_model,
    "search": report_search,
    "agents": report_agents,
    "training": report_training,
    "start": report_start,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--draw", type=int, choices=(1, 3), default=3)
    arguments = parser.parse_args()
    names = arguments.sections or SECTIONS
    if unknown := set(names) - set(SECTIONS):
        parser.error(f"unknown section {unknown.pop()!r}: choose from {', '.join(SECTIONS)}")
    for name in names:
        SECTIONS[name](arguments.draw)


if __name__ == "__main__":
    main()
