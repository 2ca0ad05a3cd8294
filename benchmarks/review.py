"""Whether what a game review says is true, and how long it takes.

    python benchmarks/review.py                      # draw-3, draw-1 and Vegas, on test:2000
    python benchmarks/review.py draw-3 --out DIR     # keeps the games, and uses them again

For each agent it checks that:

1. The total cost is the agent's true gap to the reviewer. It must lie within the 95% interval of
   the gap between the agent's games and those that `value` really played on the same deals.
2. Moves labelled mistake or blunder lose what is claimed. `value` finishes the real deal after the
   move and after the better line. That is noisy, so it also finishes reshuffled deals.
3. A review is quick enough, in CPU time on one thread.
"""

import argparse
import sys
import time
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium as gym
import numpy as np

from klondike_agents import load
from klondike_env import Game, Rules
from klondike_training import Results, Review, evaluate, review
from klondike_training.evaluation.statistics import estimate_mean

GAMES = {
    "draw-3": (Rules(3), ["expert", "greedy", "ppo"]),
    "draw-1": (Rules(1), ["expert", "greedy", "ppo"]),
    "vegas": (Rules(3, passes=3), ["expert", "greedy"]),
}
LEAST_SHARE = {"expert": 0.8, "ppo": 0.6}  # of the claimed cost that is really lost, in draw-3
MOST_SECONDS_IN_BULK, MOST_SECONDS_IN_DEPTH = 0.25, 5
RESHUFFLED_DEALS = 1500  # for each agent, divided among its mistakes
DEEP_GAMES = 10


class Finisher:
    """Lets `value` finish games, through the environment and with none of the reviewer's code."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.env = gym.make("klondike_env:KlondikePlanning-Draw3-v0", **asdict(rules))
        self.agent = load("value", moves="planning", **asdict(rules))

    def result_after(self, position: Game, moves: str) -> float:
        """Return the win, or the dollars, of a game that goes on with these table moves."""
        game = position.copy()
        for move in moves.removesuffix("concede").split():
            game.play(move)
        if moves != "concede" and not game.won:
            observation, info = self.env.reset(options={"position": game})
            self.agent.reset(0)
            is_over = False
            while not is_over:
                action = self.agent.act(observation, info["action_mask"])
                observation, _, terminated, truncated, info = self.env.step(action)
                is_over = terminated or truncated
            game = self.env.unwrapped.game
        return game.vegas_score if self.rules.passes else game.won

    def loss(self, position: Game, move: str, best: str) -> float:
        return self.result_after(position, best) - self.result_after(position, move)


def check_total(results: Results, found: Review, agent: str) -> bool:
    column, scale = ("vegas_score", 1) if results.rules.passes else ("won", 100)
    made = results.outcomes.pivot(index="deal", columns="agent", values=column).astype(float)
    gaps = scale * (made["value"] - made[agent])
    cost, low, high = scale * found.summary().loc[agent, ["cost", "low", "high"]]
    gap = estimate_mean(gaps)
    print(f"  total cost {cost:.1f} ({low:.1f} to {high:.1f})", end=", ")
    print(f"true gap {gap.value:.1f} ({gap.low:.1f} to {gap.high:.1f})")
    return bool(gap.low <= cost <= gap.high)


def true_share(results: Results, found: Review, agent: str) -> float:
    """Print how much of the claimed costs is lost, and return that share for the real deals."""
    mistakes = found.moves[found.moves["label"].isin(["mistake", "blunder"])]
    moves = results.games.query("agent == @agent").set_index("deal")["moves"]
    finisher, rng = Finisher(results.rules), np.random.default_rng(0)
    worlds = max(RESHUFFLED_DEALS // len(mistakes), 1)
    real, reshuffled = [], []
    for deal, index, move, best in mistakes[["deal", "index", "move", "best"]].to_numpy():
        game = Game.deal(deal, results.rules)
        for earlier in moves[deal].split()[:index]:
            game.play(earlier)
        position = Game(game.piles, game.rules)
        real.append(finisher.loss(position, move, best))
        losses = [finisher.loss(position.resample_hidden(rng), move, best) for _ in range(worlds)]
        reshuffled.append(np.mean(losses))
    print(f"  {len(mistakes):,} mistakes and blunders claim {mistakes['cost'].mean():.3g} each")
    shares = []
    for name, losses in (
        ("the real deals", real),
        (f"reshuffled deals, {worlds} for each move", reshuffled),
    ):
        # The mistakes of one game share its cards, so the interval is over games.
        by_game = mistakes.assign(lost=losses).groupby("deal")[["cost", "lost"]].sum()
        share = by_game["lost"].sum() / by_game["cost"].sum()
        error = estimate_mean((by_game["lost"] - share * by_game["cost"]) / by_game["cost"].mean())
        low, high = share + error.low, share + error.high
        print(f"  really lost on {name}: {share:.0%} ({low:.0%} to {high:.0%})")
        shares.append(share)
    return shares[0]


def check_depth(results: Results, agent: str) -> bool:
    seconds = []
    for deal in results.outcomes["deal"].unique()[:DEEP_GAMES]:
        row, started = results.row(agent, deal), time.process_time()
        review(row)
        seconds.append(time.process_time() - started)
    print(f"  one game in depth: {np.mean(seconds):.2f} s, at most {max(seconds):.2f} s")
    return max(seconds) <= MOST_SECONDS_IN_DEPTH


def measure(name: str, folder: Path, options: argparse.Namespace) -> bool:
    """Print the figures under one set of rules, and return whether they meet the targets."""
    (rules, agents), deals = GAMES[name], options.deals
    results = evaluate(
        [*agents, "value"], deals=deals, out=folder / name, resume=True, jobs=1, **asdict(rules)
    )
    in_memory = Results(results.info, results.games.to_dict("records"))  # so that nothing is kept
    review(results.row(agents[0], results.outcomes["deal"][0]))  # compiles
    met = []
    for agent in agents:
        if options.agents and agent not in options.agents:
            continue
        print(f"{name}, {agent}, {deals}")
        started = time.process_time()
        found = review(in_memory, agents=agent, jobs=1)
        seconds = (time.process_time() - started) / results.info["deal_count"]
        print(f"  one game in bulk: {seconds:.3f} s")
        met += [seconds <= MOST_SECONDS_IN_BULK, check_depth(results, agent)]
        met.append(check_total(results, found, agent))
        if agent in LEAST_SHARE and (options.all_labels or name == "draw-3"):
            met.append(true_share(results, found, agent) >= LEAST_SHARE[agent])
        sys.stdout.flush()
    return all(met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("games", nargs="*", metavar="|".join(GAMES), default=list(GAMES))
    parser.add_argument("--deals", default="test:2000")
    parser.add_argument("--agents", nargs="+", metavar="NAME", help="check only these")
    parser.add_argument("--out", type=Path, metavar="DIR", help="a folder for the games")
    parser.add_argument("--all-labels", action="store_true", help="check them beyond draw-3 too")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary:
        folder = arguments.out or Path(temporary)
        met = [measure(name, folder, arguments) for name in arguments.games]
    if not all(met):
        sys.exit("missed a target")


if __name__ == "__main__":
    main()
