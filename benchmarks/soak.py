"""Random play across the rule options, with all 52 cards accounted for after every step.

python benchmarks/soak.py
NUMBA_BOUNDSCHECK=1 python benchmarks/soak.py --steps 5000000
"""

import argparse
import itertools
import resource
import sys
import time
from collections import Counter

import numpy as np

from klondike_env import KlondikeVectorEnv, sample_actions
from klondike_env.compiler.bits import count_bits
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Records
from klondike_env.engine.actions import ACTIONS
from klondike_env.engine.cards import ALL_CARDS, CARDS, only
from klondike_env.engine.state import COLUMNS, card_at, talon_card

GAMES = 512
WILD_ACTIONS = 0.01  # the share of actions that are drawn from the whole space, not the mask
MOST_GROWTH = 5  # megabytes, after the first tenth of the run


@kernel
def count_broken_tables(slots: Records) -> int:
    broken = 0
    for index in range(len(slots)):
        state = slots[index].episode.state
        cards, count = state.foundations, count_bits(state.foundations) + state.talon_size
        for column in range(COLUMNS):
            count += state.heights[column]
            for row in range(state.heights[column]):
                cards |= only(card_at(state, column, row))
        for place in range(state.talon_size):
            cards |= only(talon_card(state, place))
        broken += cards != ALL_CARDS or count != CARDS
    return broken


def every_set_of_keywords() -> list[dict]:
    both = (True, False)
    choices = {
        "planning": both,
        "draw": (1, 3),
        "passes": (None, 1, 3),
        "worry_back": both,
        "split_runs": both,
        "repeats": ("mask", "allow"),
    }
    return [
        dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())
    ]


def play(envs: KlondikeVectorEnv, steps: int, rng: np.random.Generator, endings: Counter) -> None:
    for _ in range(steps):
        wild = rng.random(GAMES) < WILD_ACTIONS
        actions = sample_actions(envs.action_masks(), rng)
        actions[wild] = rng.integers(ACTIONS, size=wild.sum())
        _, _, terminated, truncated, info = envs.step(actions)
        if count_broken_tables(envs._batch.slots):
            sys.exit(f"a card was lost or doubled under {envs._batch.options}")
        endings["step_limit"] += int((truncated & ~terminated).sum())
        if terminated.any():
            endings.update(info["end_reason"][terminated])


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=100_000_000)
    wanted = parser.parse_args().steps
    batches = [KlondikeVectorEnv(GAMES, **keywords) for keywords in every_set_of_keywords()]
    for number, envs in enumerate(batches):
        # Touch all the memory now, or its pages would count as growth when long games first use
        # them.
        envs._batch.slots["episode"]["history"]["keys"].fill(0)
        envs.reset(seed=number * GAMES)
    steps = -(-wanted // (10 * GAMES * len(batches)))
    rng, endings, peaks, start = np.random.default_rng(0), Counter(), [], time.perf_counter()
    for tenth in range(1, 11):
        for envs in batches:
            play(envs, steps, rng, endings)
        peaks.append(peak_megabytes())
        print(f"{tenth * steps * GAMES * len(batches):>13,} steps, peak memory {peaks[-1]:.1f} MB")
    print(f"{len(batches)} sets of options in {time.perf_counter() - start:.0f} s; no card lost")
    print(", ".join(f"{count:,} {reason}" for reason, count in endings.most_common()))
    if peaks[-1] - peaks[0] > MOST_GROWTH:
        sys.exit(f"memory grew by {peaks[-1] - peaks[0]:.1f} MB")


if __name__ == "__main__":
    main()
