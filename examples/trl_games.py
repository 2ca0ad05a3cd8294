r"""TRL's GRPO on games, in which a language model makes each move with a tool call.

    python examples/trl_games.py HuggingFaceTB/SmolLM2-135M-Instruct \
        --steps 2 --rollouts 4 --moves 2

That command only shows that the parts fit: a whole game needs about 60 moves and a far larger
model. For a small one, see trl_decisions.py. It needs `trl`.

Each row of the data set names a deal, so the rollouts that GRPO compares all play the same cards.
"""

from functools import partial
from pathlib import Path

import torch
import typer
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import supports_tool_calling

from klondike_env import TextGame, deal_set

TOKENS_PER_MOVE = 128  # for the call and for the game's reply, which stays in the context
ILLEGAL_PENALTY = 0.01

# ChatML in which a tool call is one line, such as "Move: AH-up", that is begun for the model.
CHAT_TEMPLATE = """\
{% for message in messages %}
<|im_start|>{{ "assistant" if message.role == "assistant" else "user" }}
{% if message.role == "tool" %}
Reply of {{ message.name }}:
{% endif %}
{% for call in message.tool_calls %}
{% for name, value in call.function.arguments.items() %}
{{ name | replace("move", "Move") }}: {{ value }}{% endfor %}
{% endfor %}
{{ message.content }}<|im_end|>
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
Move:{% endif %}"""
CALL = {"type": "function", "function": {"name": "play", "arguments": {"move": "{content}"}}}
RESPONSE_TEMPLATE = {
    "defaults": {"role": "assistant"},
    "start_anchor": "<|im_start|>assistant\n",
    "fields": {
        "tool_calls": {
            "open": "Move:",
            "close": [",", "\n", "<|im_end|>"],
            "repeats": True,
            "transform": CALL,
        }
    },
}


def add_tool_calls(model, tokenizer):
    """Makes every answer a call of `play`, for a ChatML model that has no tool calls of its own.

    Returns:
        The settings for generation, which keep an answer as short as a move's name.
    """
    tokenizer.chat_template, tokenizer.response_template = CHAT_TEMPLATE, RESPONSE_TEMPLATE
    endings = RESPONSE_TEMPLATE["fields"]["tool_calls"]["close"]
    model.generation_config.eos_token_id = [tokenizer.encode(text)[-1] for text in endings]
    return {"max_new_tokens": 8}


def illegal_moves(completions, **other_columns):
    """A penalty beside the game's own reward, which a weak model would otherwise seldom earn."""
    replies = ([each["content"] for each in chat if each["role"] == "tool"] for chat in completions)
    return [-ILLEGAL_PENALTY * "".join(game).count("Not played:") for game in replies]


def main(
    model_name: str,
    draw: int = 3,
    steps: int = 100,
    rollouts: int = typer.Option(8, help="The games of one deal that each update compares."),
    moves: int = typer.Option(100, help="The most tool calls in a game."),
    learning_rate: float = 1e-5,
    bf16: bool = typer.Option(False, help="Mixed precision, for hardware that has it."),
    seed: int = 0,
    out: Path = Path("runs/trl-games"),
):
    if out.exists():
        raise typer.BadParameter(f"{out} exists already; choose a new folder with --out")
    tokenizer = AutoTokenizer.from_pretrained(model_name, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(model_name, dtype=torch.float32)
    generation = None if supports_tool_calling(tokenizer) else add_tool_calls(model, tokenizer)
    prompt = [{"role": "user", "content": "Win this game."}]  # `TextGame.reset` adds the rest
    rows = [{"prompt": prompt, "deal": deal} for deal in deal_set("train")[:steps]]
    settings = GRPOConfig(
        output_dir=out,
        max_steps=steps,
        per_device_train_batch_size=rollouts,
        num_generations=rollouts,
        max_tool_calling_iterations=moves,
        max_completion_length=moves * TOKENS_PER_MOVE,
        generation_kwargs=generation,
        temperature=0.7,
        learning_rate=learning_rate,
        bf16=bf16,
        activation_checkpointing=False,
        use_cpu=not torch.cuda.is_available(),
        logging_steps=1,
        save_strategy="no",
        seed=seed,
    )
    trainer = GRPOTrainer(
        model,
        reward_funcs=illegal_moves,  # TRL adds `TextGame.get_reward` by itself
        environment_factory=partial(TextGame, draw=draw, planning=True, patience=16),
        args=settings,
        train_dataset=Dataset.from_list(rows),
        processing_class=tokenizer,
    )
    trainer.train()
    trainer.save_model()


if __name__ == "__main__":
    typer.run(main)
