"""What `--resume` needs, in one safetensors file: networks, optimizer and the curve so far."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import safetensors.torch
import torch

from klondike_agents.network.weights import read_tensors
from klondike_training.runs.folder import write_atomically

FORMAT_VERSION = 1
CHECKPOINT_FILE = "checkpoint.safetensors"


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    curve: list[dict[str, float]] = field(default_factory=list)  # a row for each validation


def save_checkpoint(
    folder: Path,
    model: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    progress: Progress,
    run_id: str | None,
) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
    metadata = {"format": str(FORMAT_VERSION), "progress": json.dumps(asdict(progress))}
    metadata |= {"run": run_id} if run_id else {}
    write_atomically(folder / CHECKPOINT_FILE, safetensors.torch.save(tensors, metadata))


def load_checkpoint(
    folder: Path, model: torch.nn.Module, optimizer: torch.optim.Optimizer
) -> tuple[Progress, str | None]:
    """Restore `model` and `optimizer`. Returns the progress, and its run's id if it has one."""
    path = folder / CHECKPOINT_FILE
    arrays, metadata = read_tensors(path)
    if metadata.get("format") != str(FORMAT_VERSION) or "progress" not in metadata:
        raise ValueError(f"{path} is not a checkpoint of format {FORMAT_VERSION}")
    weights: dict[str, torch.Tensor] = {}
    states: dict[int, dict[str, torch.Tensor]] = {}
    try:
        for key, array in arrays.items():
            owner, *index, name = key.split("/")
            target = weights if owner == "model" else states.setdefault(int(index[0]), {})
            target[name] = torch.tensor(array)
        model.load_state_dict(weights)
        optimizer.load_state_dict(optimizer.state_dict() | {"state": states})
        return Progress(**json.loads(metadata["progress"])), metadata.get("run")
    except (RuntimeError, ValueError, TypeError, IndexError):
        raise ValueError(f"{path} is not a checkpoint of this run's network") from None
