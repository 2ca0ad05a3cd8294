"""Checkpoints, and the checks that are made before a run resumes from one.

A checkpoint is one safetensors file with the network, the optimizer's state and the curve so far.
Each run has a random `id` in its `run.json`, its checkpoint and its weights. Resuming compares them
before it changes anything, so that no run is lost or mixed with another.
"""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import safetensors.torch
import torch

from klondike_agents.network.weights import Weights, read_tensors
from klondike_agents.specs import BEST_FILE
from klondike_agents.user_code import file_of_code
from klondike_env.checks import InputError
from ..runs.curve_file import CLOCKS, Point, curve_file, read_curve
from ..runs.folder import HeldFolder, file_digest, write_atomically
from ..runs.groups import DIGEST_FIELDS, seed_folders
from ..tracking.tracker import Progress
from .migrations import upgrade_checkpoint
from .settings import Settings

FORMAT_VERSION = 1
CHECKPOINT_FILE = "checkpoint.safetensors"
LAST_FILE = "last.safetensors"

_REMEDY = "restore this run's own file, or begin a new run with --start-from and your weights"


def save_checkpoint(
    folder: Path,
    model: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    progress: Progress,
    run_id: str | None,
) -> None:
    """Replace the checkpoint in a run's folder."""
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
    # The tensors are copied, because safetensors refuses those that layers share.
    tensors = {name: each.cpu().contiguous().clone() for name, each in tensors.items()}
    metadata = {"format": str(FORMAT_VERSION), "progress": json.dumps(asdict(progress))}
    metadata |= {"run": run_id} if run_id else {}
    write_atomically(folder / CHECKPOINT_FILE, safetensors.torch.save(tensors, metadata))


def load_checkpoint(
    folder: Path, model: torch.nn.Module, optimizer: torch.optim.Optimizer
) -> tuple[Progress, str | None]:
    """Restore `model` and `optimizer`, and return the progress and the run's id, if it has one."""
    path = folder / CHECKPOINT_FILE
    arrays, metadata = read_tensors(path)
    if metadata.get("format") != str(FORMAT_VERSION) or "progress" not in metadata:
        raise InputError(f"{path} is not a checkpoint of format {FORMAT_VERSION}")
    weights: dict[str, torch.Tensor] = {}
    states: dict[int, dict[str, torch.Tensor]] = {}
    try:
        for key, array in arrays.items():
            owner, *index, name = key.split("/")
            target = weights if owner == "model" else states.setdefault(int(index[0]), {})
            target[name] = torch.tensor(array)
        weights, states = upgrade_checkpoint(weights, states, model, optimizer)
        model.load_state_dict(weights)
        optimizer.load_state_dict(optimizer.state_dict() | {"state": states})
        return Progress(**json.loads(metadata["progress"])), metadata.get("run")
    except (RuntimeError, ValueError, TypeError, LookupError):
        raise InputError(f"{path} is not a checkpoint of this run's network") from None


def resume_from(
    run: HeldFolder, settings: Settings, model: torch.nn.Module, optimizer: torch.optim.Optimizer
) -> tuple[Progress, Weights | None]:
    """Check a run's files, restore `model` and `optimizer`, and return progress and best weights.

    The best weights may be newer than the checkpoint, if the run stopped between writing the two.
    """
    if settings.steps < (planned := run.info.get("steps", 0)):
        raise InputError(
            f"cannot resume {run.path} with steps = {settings.steps:,}: it has {planned:,}, "
            "which may be raised but not lowered"
        )
    best, _ = (_own_weights(run, name, settings) for name in (BEST_FILE, LAST_FILE))
    if not (run.path / CHECKPOINT_FILE).exists():
        if run.info.get("checkpointed"):
            raise _lacks(run, CHECKPOINT_FILE)
        _check_sources(run, settings, 0)
        return Progress(), best
    progress, owner = load_checkpoint(run.path, model, optimizer)
    _check_checkpoint(run, progress, owner)
    if progress.curve and best is None:
        raise _lacks(run, BEST_FILE)
    _check_sources(run, settings, progress.steps)
    return progress, best


def weights_in(source: str) -> Path:
    """Return the file that `--start-from` or `--teacher` names: for a run, its best weights."""
    path = Path(source)
    if path.is_dir() and not (path / BEST_FILE).is_file():
        seeds = seed_folders(path)
        hint = f"; name one of its seeds, such as {seeds[0]}" if seeds else ""
        raise InputError(f"there is no {BEST_FILE} in {path}{hint}")
    return path / BEST_FILE if path.is_dir() else path


def file_digests(settings: Settings) -> dict[str, str]:
    """Return the fields of `run.json` that notice a change in a file that the settings name."""
    is_code = isinstance(settings.network, str) and ":" in settings.network
    files = {
        "teacher": settings.teacher and weights_in(settings.teacher),
        "start_from": settings.start_from and weights_in(settings.start_from),
        "network": is_code and file_of_code(settings.network),
    }
    return {DIGEST_FIELDS[name]: file_digest(Path(file)) for name, file in files.items() if file}


def teacher_of(settings: Settings) -> Weights | None:
    """Return the weights of the run's teacher, if it has one, after checking that they fit."""
    if settings.teacher is None:
        return None
    weights = Weights.read(weights_in(settings.teacher))
    for rules in settings.training_rules():
        weights.check_rules(rules, settings.teacher)
    is_same_kind = (weights.kind, weights.objective) == ("value", settings.objective)
    if settings.kind == "value" and not is_same_kind:
        raise InputError(
            f"{settings.teacher} is no value network with the objective {settings.objective!r}"
        )
    if not settings.plans() or (weights.kind == "policy" and weights.moves == "table"):
        raise InputError(
            "a teacher needs planning moves, so neither it nor the run can use --table"
        )
    return weights


def point_of(weights: Weights) -> Point:
    """Return the point of the curve at which some weights were saved."""
    return {
        name.removeprefix("validation_"): number
        for name, number in weights.origin.items()
        if name in CLOCKS or name.startswith("validation_")
    }


def _own_weights(run: HeldFolder, name: str, settings: Settings) -> Weights | None:
    """Return the weights in one of the run's files, if it exists, unless they are another run's."""
    if not (run.path / name).exists():
        return None
    weights = Weights.read(run.path / name)
    found = weights.origin.get("run"), weights.origin.get("seed"), weights.rules, weights.kind
    if found != (run.info.get("id"), settings.seed, settings.rules(), settings.kind):
        raise _foreign(run, name)
    return weights


def _check_sources(run: HeldFolder, settings: Settings, steps: int) -> None:
    """Refuse a teacher or starting weights that have changed and still matter after `steps`."""
    now, is_taught = file_digests(settings), settings.is_taught(steps)
    for name, matters in {"teacher": is_taught, "start_from": is_taught or not steps}.items():
        field = DIGEST_FIELDS[name]
        if matters and run.info.get(field) not in (None, now.get(field)):
            raise InputError(
                f"cannot resume {run.path}: its {name} has other weights than at first"
            )


def _check_checkpoint(run: HeldFolder, progress: Progress, owner: str | None) -> None:
    """Refuse a checkpoint that is from another run, or older than the run's curve."""
    curve: list[Point] = []
    with suppress(InputError):  # a damaged curve is written again from the checkpoint
        curve = read_curve(run.path)
    pairs = zip(progress.curve, curve, strict=False)
    agrees = all(ours[name] == its[name] for ours, its in pairs for name in CLOCKS)
    if owner != run.info.get("id") or not agrees:
        raise _foreign(run, CHECKPOINT_FILE)
    if len(curve) > len(progress.curve) + 1:  # a run may stop between a row and its checkpoint
        raise InputError(
            f"cannot resume {run.path}: its {CHECKPOINT_FILE} is older than its curve; put the "
            f"latest back, or remove {curve_file(run.path).name} to go back to this one"
        )


def _lacks(run: HeldFolder, name: str) -> InputError:
    return InputError(f"cannot resume {run.path}: its {name} is missing; {_REMEDY}")


def _foreign(run: HeldFolder, name: str) -> InputError:
    return InputError(f"cannot resume {run.path}: its {name} is from another run; {_REMEDY}")
