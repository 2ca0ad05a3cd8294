"""The `--out` folder of a long command."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def output_folder(out: Path | None, name: str, resume: bool) -> Iterator[Path]:
    """`out`, or else a new `runs/NAME-n`. After Ctrl-C, it says how to continue."""
    from klondike_training.runs.folder import RUN_FILE, fresh_folder
    from klondike_training.runs.groups import seed_folders

    if resume and out is None:
        raise ValueError("--resume needs --out, the folder of the run to continue")
    folder = out or fresh_folder(name)
    try:
        yield folder
    except KeyboardInterrupt:
        if (folder / RUN_FILE).exists() or seed_folders(folder):
            print(
                f"Stopped. To continue, repeat the command with --out {folder} --resume",
                file=sys.stderr,
            )
        raise
    finally:
        if out is None:
            with suppress(OSError):  # these go only if they are empty, as after bad input
                folder.rmdir()
                folder.parent.rmdir()
