"""Writing a page or a picture to the file that the user names."""

from collections.abc import Collection
from pathlib import Path

from klondike_training.runs.folder import StrPath, write_atomically


def check_output(path: StrPath, suffixes: Collection[str]) -> Path:
    """Refusing other names keeps a slip from replacing results or weights."""
    file = Path(path)
    if file.suffix.lower() not in suffixes or file.is_dir():
        raise ValueError(f"cannot write {file}: name a file that ends in {' or '.join(suffixes)}")
    return file


def write_output(file: Path, content: bytes) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, content)
    return file
