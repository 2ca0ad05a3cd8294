"""Training runs of a moment, by algorithm."""

import shlex

import klondike_training
from klondike_agents.network.weights import Weights
from klondike_training.train.defaults import settings_for

GAMES = {"games": 16, "rollout_steps": 8, "batch_size": 64, "shards": 4}
SMALL = {
    "sb3": GAMES | {"validation_deals": 8},
    "threaded": GAMES | {"validation_deals": 8, "algorithm": "threaded"},
    "afterstates": GAMES | {"validation_deals": 2},
}
METHODS = {"sb3": "ppo", "threaded": "ppo", "afterstates": "value"}


def small_run(algorithm, out, **keywords):
    train = getattr(klondike_training, f"train_{METHODS[algorithm]}")
    return train(out, **{"steps": 300, **SMALL[algorithm], **keywords})


def small_command(algorithm, **keywords):
    """The arguments of `klondike`."""
    settings, _ = settings_for(METHODS[algorithm], SMALL[algorithm] | keywords)
    return shlex.split(settings.command("cpu"))[1:]


def last_weights(folder):
    arrays = Weights.read(folder / "last.safetensors").arrays
    return {name: array.tobytes() for name, array in arrays.items()}
