"""A training run that Weights & Biases follows. It needs `wandb`.

    WANDB_MODE=offline python examples/wandb_tracking.py

Without that variable the run goes to your account. W&B reads the run's TensorBoard log, so the
same lines work around `train_value` and around a `Run` of your own loop.
"""

import json
from pathlib import Path

import typer
import wandb

from klondike_training import train_ppo


def main(
    draw: int = 3,
    steps: int = 1_000_000,
    validation_deals: int = 1000,
    seed: int = 0,
    out: Path = Path("runs/wandb"),
):
    # `init` must come before the training, so that W&B sees the log being created.
    with wandb.init(project="klondike", name=out.name, sync_tensorboard=True) as tracked:
        train_ppo(out, draw=draw, steps=steps, validation_deals=validation_deals, seed=seed)
        recorded = json.loads((out / "run.json").read_bytes())
        tracked.config.update(recorded["rules"] | recorded["settings"])
        tracked.log_model(out / "best.safetensors", name="best")


if __name__ == "__main__":
    typer.run(main)
