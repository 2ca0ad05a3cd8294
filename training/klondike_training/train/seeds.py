"""What `--seeds` checks before it trains, so that a group holds seeds of one method only."""

from collections.abc import Collection
from pathlib import Path

from klondike_training.runs.folder import RUN_FILE, check_empty, first_difference, read_run
from klondike_training.runs.groups import seed_folders
from klondike_training.train.settings import Settings, upgraded


def started_seeds(group: Path) -> list[Path]:
    return [folder for folder in seed_folders(group) if (folder / RUN_FILE).exists()]


def check_group(group: Path, seeds: Collection[int], settings: Settings, resume: bool) -> None:
    """Seeds may be added to a group, but only with the settings of those that it has."""
    if (group / RUN_FILE).exists():
        raise ValueError(f"{group} holds a single run; choose another --out for --seeds")
    if group.is_dir() and not seed_folders(group):
        check_empty(group)
    for folder in started_seeds(group):
        is_listed = int(folder.name) in seeds
        if is_listed and not resume:
            raise ValueError(
                f"{folder} already holds a run; continue it with --resume, or choose another --out"
            )
        info = upgraded(read_run(folder, "train"))
        ours = {"method": settings.method, **settings.stored(), "steps": settings.steps}
        theirs = {
            "method": info.get("method"),
            **info.get("settings", {}),
            "steps": info.get("steps"),
        }
        for name in ours:
            is_free = name == "seed" or (name == "steps" and resume and is_listed)
            if not is_free and (difference := first_difference(name, theirs.get(name), ours[name])):
                raise ValueError(
                    f"the seeds of a group share their settings, but {folder} has {difference}"
                )
