"""The files that release 0.1.0 wrote, the commands that wrote them, and how play is compared."""

import hashlib
import json
from pathlib import Path

from klondike_training import evaluate

STORED = Path(__file__).parents[1] / "data" / "release-0.1.0"

# Each runs inside the stored folder, with `--out` its key.
COMMANDS = {
    "ppo-run": "train ppo --steps 384 --validation-deals 4 --start-from ppo-draw3.safetensors "
    "--set games=16 --set rollout_steps=8 --set batch_size=64 --set learning_rate=0.0001 "
    "--set rounds=2",
    "value-run": "train value --steps 400 --validation-deals 2 --start-from "
    "value-draw3.safetensors --set tasks=2 --set task_steps=64 --set batch_size=64 "
    "--set learning_rate=0.0001",
    "evaluation": "evaluate tactics ppo-draw3.safetensors --deals validation:4",
    "shipped-evaluation": "evaluate ppo value lookahead:effort=1 --deals validation:4",
    "solve-run": "solve --deals validation:6 --nodes 20000",
}
PLAYERS = (
    "ppo-draw3.safetensors",
    "value-draw3.safetensors",
    "ppo-run",
    "value-run",
    "card-policy.zip:planning=true",
)


def recorded(name):
    return json.loads((STORED / f"{name}.json").read_text())


def digest(content):
    return hashlib.sha256(content).hexdigest()[:8]


def game_digests(player):
    """A digest of the moves of each of 20 games."""
    games = evaluate(str(STORED / player), deals="validation:20", jobs=1).games
    return [digest(moves.encode()) for moves in games["moves"]]
