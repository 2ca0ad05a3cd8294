"""Counts the tokens that a language model reads and writes in whole games of `TextGame`.

    pip install "tokenizers>=1" huggingface_hub
    python benchmarks/text_tokens.py

The `ppo` agent plays each game. The baseline is the same game with the whole `"text"`
observation as the reply to every move. Neither count includes the tokens of a chat template.
"""

import argparse
from collections.abc import Iterator

import gymnasium
import numpy as np
from tokenizers import Tokenizer

import klondike_agents
from klondike_env import TextGame, deal_set, env_id, move_text


def played_moves(deal: int, draw: int, planning: bool) -> Iterator[str]:
    env = gymnasium.make(env_id(draw), planning=planning)
    agent = klondike_agents.load("ppo", draw=draw, moves="planning" if planning else "table")
    (observation, info), over = env.reset(options={"deal": deal}), False
    while not over:
        action = agent.act(observation, info["action_mask"])
        observation, _, terminated, truncated, info = env.step(action)
        over = terminated or truncated
        yield move_text(action)


def conversations(deal: int, draw: int, planning: bool) -> tuple[list[str], list[str]]:
    """Returns the messages of one game: with whole observations, and with `TextGame`'s replies."""
    env = gymnasium.make(env_id(draw), planning=planning, observation="text")
    game = TextGame(draw=draw, planning=planning)
    whole, short = [env.reset(options={"deal": deal})[0]], [game.reset(deal)]
    for move in played_moves(deal, draw, planning):
        whole += [move, env.step(move)[0]]
        short += [move, game.play(move)]
    return whole, short


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--deals", type=int, default=100, help="how many validation deals")
    arguments = parser.parse_args()
    tokenizer = Tokenizer.from_pretrained(arguments.model).compile()

    def tokens(messages: list[str]) -> int:
        return sum(len(tokenizer.encode(message).ids) for message in messages)

    print("| Game | Moves | Tokens with whole observations | Tokens of `TextGame` | Share |")
    print("|---|--:|--:|--:|--:|")
    for draw, planning in ((3, False), (3, True), (1, False), (1, True)):
        deals = deal_set("validation")[: arguments.deals]
        games = (conversations(deal, draw, planning) for deal in deals)
        counts = [(len(whole) // 2, tokens(whole), tokens(short)) for whole, short in games]
        moves, before, after = np.mean(counts, axis=0)
        name = f"Draw-{draw}, {'planning' if planning else 'table'} moves"
        print(f"| {name} | {moves:.0f} | {before:,.0f} | {after:,.0f} | {after / before:.0%} |")


if __name__ == "__main__":
    main()
