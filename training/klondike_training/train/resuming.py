"""What `--resume` checks before it changes anything, so that no run is lost or mixed with another.

A run's `id` is in its `run.json`, its checkpoint and its weights. Runs from before there were ids
have none in any of them, and are recognised by what the files hold.
"""

from contextlib import suppress
from pathlib import Path

import torch

from klondike_agents.loading import BEST_FILE
from klondike_agents.network.weights import Weights
from klondike_training.runs.curve_file import CLOCKS, CURVE_FILE, Point, curve_file, read_curve
from klondike_training.runs.folder import HeldFolder, file_digest
from klondike_training.runs.groups import seed_folders
from klondike_training.train.checkpoint import CHECKPOINT_FILE, Progress, load_checkpoint
from klondike_training.train.settings import PPOSettings, Settings

LAST_FILE = "last.safetensors"

_REMEDY = "put its own back, or begin a new run with --start-from and the weights that you have"


def resume_from(
    run: HeldFolder, settings: Settings, model: torch.nn.Module, optimizer: torch.optim.Optimizer
) -> tuple[Progress, Weights | None]:
    """Restore `model` and `optimizer`. The best weights may be newer than the checkpoint."""
    if settings.steps < (planned := run.info.get("steps", 0)):
        raise ValueError(
            f"cannot resume {run.path} with steps = {settings.steps:,}: it has {planned:,}, "
            "which may be raised but not lowered"
        )
    best, _ = (_own_weights(run, name, settings) for name in (BEST_FILE, LAST_FILE))
    if not (run.path / CHECKPOINT_FILE).exists():
        if run.info.get("checkpointed", _has_results(run.path)):
            raise _lacks(run, CHECKPOINT_FILE)
        return Progress(), best
    progress, owner = load_checkpoint(run.path, model, optimizer)
    _check_checkpoint(run, progress, owner)
    if progress.curve and best is None:
        raise _lacks(run, BEST_FILE)
    teacher = teacher_digest(settings, progress.steps)
    if teacher and run.info.get("teacher_digest") not in (None, teacher):
        raise ValueError(f"cannot resume {run.path}: its teacher has other weights than at first")
    return progress, best


def weights_in(source: str) -> Path:
    """The file for `--start-from` or `--teacher`, which may name a run for its best weights."""
    path = Path(source)
    if path.is_dir() and not (path / BEST_FILE).is_file():
        seeds = seed_folders(path)
        hint = f"; name one of its seeds, such as {seeds[0]}" if seeds else ""
        raise ValueError(f"there is no {BEST_FILE} in {path}{hint}")
    return path / BEST_FILE if path.is_dir() else path


def teacher_digest(settings: Settings, steps: int = 0) -> str | None:
    """That of the teacher's weights, if they still have a part to play after `steps`."""
    if not (isinstance(settings, PPOSettings) and settings.teacher):
        return None
    is_teaching = steps < settings.distillation_share * settings.steps
    return file_digest(weights_in(settings.teacher)) if is_teaching else None


def point_of(weights: Weights) -> Point:
    """The validation that some weights were saved at, under the names of the curve."""
    return {
        name.removeprefix("validation_"): number
        for name, number in weights.origin.items()
        if name in CLOCKS or name.startswith("validation_")
    }


def _own_weights(run: HeldFolder, name: str, settings: Settings) -> Weights | None:
    if not (run.path / name).exists():
        return None
    weights = Weights.read(run.path / name)
    found = weights.origin.get("run"), weights.origin.get("seed"), weights.rules, weights.kind
    kind = "policy" if settings.method == "ppo" else "value"
    if found != (run.info.get("id"), settings.seed, settings.rules(), kind):
        raise _foreign(run, name)
    return weights


def _has_results(folder: Path) -> bool:
    return any((folder / name).exists() for name in (CURVE_FILE, BEST_FILE, LAST_FILE))


def _check_checkpoint(run: HeldFolder, progress: Progress, owner: str | None) -> None:
    curve: list[Point] = []
    with suppress(ValueError):  # a damaged curve is written again from the checkpoint
        curve = read_curve(run.path)
    pairs = zip(progress.curve, curve, strict=False)
    agrees = all(ours[name] == its[name] for ours, its in pairs for name in CLOCKS)
    if owner != run.info.get("id") or not (owner or agrees):
        raise _foreign(run, CHECKPOINT_FILE)
    if len(curve) > len(progress.curve) + 1:  # a run may stop between a row and its checkpoint
        raise ValueError(
            f"cannot resume {run.path}: its {CHECKPOINT_FILE} is older than its curve; put the "
            f"latest back, or remove {curve_file(run.path).name} to go back to this one"
        )


def _lacks(run: HeldFolder, name: str) -> ValueError:
    return ValueError(f"cannot resume {run.path}: its {name} is missing; {_REMEDY}")


def _foreign(run: HeldFolder, name: str) -> ValueError:
    return ValueError(f"cannot resume {run.path}: its {name} is from another run; {_REMEDY}")
