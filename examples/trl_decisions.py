r"""TRL's GRPO on single decisions, for language models too small to play a whole game.

    python examples/trl_decisions.py HuggingFaceTB/SmolLM2-135M-Instruct \
        --no-rules --bf16 --deals test:200

Each row of the data set is one position, with a reward for each move on offer. The script prints
how the model answers held-out positions before and after training, and docs/libraries.md has the
result of this command. It needs `trl`.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer

import klondike_agents
from klondike_env import ACTIONS, DRAW, Game, InputError, move_text, parse_move
from klondike_env.text.answers import stated_move
from klondike_training import demonstrations

ROLLOUTS = 8  # answers to one position, which GRPO compares with each other
ANSWER_TOKENS = 7
ILLEGAL_REWARD = -1.0  # below that of every legal move


def decisions(deals, draw):
    """Returns a data set with one decision from each deal, picked at random from a game of `ppo`.

    A row has the `deal`, the `"text"` observation as its `prompt`, the `moves` on offer and their
    `rewards`. A move's reward is the `value` agent's estimate of the win probability after it.
    A deal is left out if that agent would give its position up.
    """
    games = demonstrations("ppo", draw=draw, deals=deals, planning=True, observation="text")
    value = klondike_agents.load("value", draw=draw, moves="planning")
    has_choice, rng, rows = games.masks.sum(axis=1) > 1, np.random.default_rng(0), []
    for deal in np.unique(games.deals[has_choice]).tolist():
        step = rng.choice(np.flatnonzero(has_choice & (games.deals == deal)))
        prompt, mask = str(games.observations[step]), games.masks[step]
        value.reset()
        ranking = value.ranked_moves(Game.from_observation(prompt).observation(), mask)
        chances = {ranked.move: ranked.win_chance for ranked in ranking}
        moves = [move_text(action) for action in np.flatnonzero(mask)]
        rewards = [chances.get(move, 0.0) for move in moves]  # conceding is not ranked
        if max(rewards) > 0:
            rows.append({"deal": deal, "prompt": prompt, "moves": moves, "rewards": rewards})
    return Dataset.from_list(rows)


def reward_of(answer, moves, rewards):
    """Returns the reward of the move that an answer states. It is read as `evaluate` reads it."""
    try:
        move = move_text(parse_move(stated_move(answer)))
    except InputError:
        return ILLEGAL_REWARD
    return rewards[moves.index(move)] if move in moves else ILLEGAL_REWARD


def win_chance(completions, moves, rewards, **other_columns):
    """The reward function for TRL, which passes each column of the data set by its name."""
    return list(map(reward_of, completions, moves, rewards))


def as_chat(row, tokenizer, rules):
    """Puts a prompt in the model's chat template, and begins the answer for the model.

    Without that beginning a small model almost never names a move, so GRPO has nothing to compare.
    """
    text = row["prompt"] if rules else row["prompt"].partition("\n\n")[2]
    messages = [{"role": "user", "content": text}]
    chat = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    return {"prompt": f"{chat}Move:"}


def model_answers(model, tokenizer, chats):
    """Yields the model's most probable answer to each prompt."""
    model.eval()
    for batch in chats.iter(16):
        inputs = tokenizer(batch["prompt"], padding=True, return_tensors="pt").to(model.device)
        tokens = model.generate(**inputs, max_new_tokens=ANSWER_TOKENS, do_sample=False)
        answers = tokens[:, inputs["input_ids"].shape[1] :]
        yield from tokenizer.batch_decode(answers, skip_special_tokens=True)


def agent_answers(name, draw, rows):
    """Yields the planning move of a shipped agent in each position."""
    agent = klondike_agents.load(name, draw=draw, moves="planning")
    for seed, row in enumerate(rows):
        mask = np.isin(range(ACTIONS), [parse_move(move) for move in row["moves"]])
        agent.reset(seed)
        yield move_text(agent.act(Game.from_observation(row["prompt"]).observation(), mask))


def expert_answers(draw, rows):
    """Yields the first move of `expert` that is not a draw, since it plays only table moves."""
    expert = klondike_agents.load("expert", draw=draw)
    for row in rows:
        game = Game.from_observation(row["prompt"])
        expert.reset()
        while (action := expert.act(game.observation(), game.action_mask())) == DRAW:
            game.play(action)
        yield move_text(action)


def summary(answers, rows):
    """Returns the share of legal answers, and the win probability that an answer gives away.

    Both are percentages, with the half-widths of their 95% intervals. Only a move on offer counts
    as legal. In `cost` any other answer loses the game, and `cost if legal` leaves those out.
    """
    rewards = np.array(win_chance(answers, rows["moves"], rows["rewards"]))
    is_legal = rewards != ILLEGAL_REWARD
    costs = np.array([max(each) for each in rows["rewards"]]) - np.where(is_legal, rewards, 0)
    columns = {"legal": is_legal, "cost": costs, "cost if legal": costs[is_legal]}
    percentages = {name: 100 * pd.Series(values, dtype=float) for name, values in columns.items()}
    return {name: f"{x.mean():.1f} ± {1.96 * x.sem():.1f}" for name, x in percentages.items()}


def main(
    model_name: str,
    draw: int = 3,
    steps: int = 20,
    learning_rate: float = 3e-5,
    rules: bool = typer.Option(True, help="Whether prompts state the rules, in 300 more tokens."),
    bf16: bool = typer.Option(False, help="Mixed precision, for hardware that has it."),
    seed: int = 0,
    deals: str = typer.Option("validation:200", help="The deals of the held-out positions."),
    out: Path = Path("runs/trl-decisions"),
):
    if out.exists():
        raise typer.BadParameter(f"{out} exists already; choose a new folder with --out")
    training, held_out = decisions(f"train:{2 * steps}", draw), decisions(deals, draw)
    if set(training["deal"]) & set(held_out["deal"]):
        raise typer.BadParameter("the held-out deals must not be training deals")
    tokenizer = AutoTokenizer.from_pretrained(model_name, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(model_name, dtype=torch.float32)
    chat_format = {"tokenizer": tokenizer, "rules": rules}
    settings = GRPOConfig(
        output_dir=out,
        max_steps=steps,
        per_device_train_batch_size=ROLLOUTS,  # one position in each step
        num_generations=ROLLOUTS,
        max_completion_length=ANSWER_TOKENS,
        learning_rate=learning_rate,
        bf16=bf16,
        activation_checkpointing=False,
        use_cpu=not torch.cuda.is_available(),
        save_strategy="no",
        seed=seed,
    )
    trainer = GRPOTrainer(
        model,
        reward_funcs=win_chance,
        args=settings,
        train_dataset=training.map(as_chat, fn_kwargs=chat_format),
        processing_class=tokenizer,
    )

    chats = held_out.map(as_chat, fn_kwargs=chat_format)
    answers = {"before training": list(model_answers(model, tokenizer, chats))}
    trainer.train()
    trainer.save_model()
    answers["after training"] = list(model_answers(model, tokenizer, chats))
    answers["first on offer"] = [moves[0] for moves in held_out["moves"]]
    answers["random"] = list(agent_answers("random", draw, held_out))
    answers["expert"] = list(expert_answers(draw, held_out))
    answers["value"] = list(agent_answers("value", draw, held_out))
    pd.DataFrame(answers, index=list(held_out["deal"])).to_json(out / "answers.json", indent=1)
    print(pd.DataFrame({name: summary(each, held_out) for name, each in answers.items()}).T)


if __name__ == "__main__":
    typer.run(main)
