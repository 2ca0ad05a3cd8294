"""An agent's spec on its way to a worker in another process, which may share no folder with us.

The spec travels with the files that it names: its weights, its `.py` file, and any file in an
option. The worker loads the agent once, from its own copy of a file where it has the same one.
"""

import functools
import sys
import threading
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from klondike_agents.adapter import decider_of
from klondike_agents.fitting import at_the_table
from klondike_agents.interface import BatchedAgent
from klondike_agents.loading import create
from klondike_agents.specs import absolute_spec, paths_of, split_options, weights_file
from klondike_env.checks import InputError
from klondike_env.rules import Rules
from ..runs.folder import file_digest

Digests = tuple[tuple[str, str], ...]  # pairs of an option's name and its file's digest

_LARGEST_FILE = 64 << 20  # files go with every task, so a larger one must be on the worker already
_one_loader = threading.Lock()
_imported: dict[str, tuple[Path, str]] = {}  # on a worker: each user's module's file and digest


def digests_of(text: str, agent: BatchedAgent) -> tuple[str | None, Digests]:
    """Return the digest of an agent's weights, and those of its code and its options' files."""
    paths = paths_of(text)
    files = tuple((name, file_digest(path)) for name, path in paths.items() if path.is_file())
    file = weights_file(split_options(text)[0])
    return file_digest(file) if file else decider_of(agent).weights_digest(), files


@dataclass(frozen=True)
class _File:
    """A file of the caller's, with its contents unless they are too large to send."""

    path: Path
    digest: str
    content: bytes | None = field(compare=False, repr=False)

    @classmethod
    def read(cls, path: Path) -> Self:
        is_small = path.stat().st_size <= _LARGEST_FILE
        return cls(path.absolute(), file_digest(path), path.read_bytes() if is_small else None)

    def on_worker(self) -> Path:
        """Return where this worker has the file, after writing a temporary copy if it must."""
        if self.content is None or (self.path.is_file() and file_digest(self.path) == self.digest):
            return self.path
        copy = Path(_scratch().name, self.digest, self.path.name)
        if not copy.exists():
            copy.parent.mkdir(exist_ok=True)
            copy.write_bytes(self.content)
        return copy


@dataclass(frozen=True)
class PortableSpec:
    """What a worker has in place of an `AgentSpec`.

    Attributes:
        digests: Those of `digests_of` when the run began, which the worker's agent must match.
        source: The file of the agent's weights or code, if it was named by one.
        options: The files that options name, each after its option's name.
    """

    label: str
    text: str
    rules: Rules
    digests: tuple[str | None, Digests]
    source: _File | None
    options: tuple[tuple[str, _File], ...]

    @classmethod
    def pack(cls, label: str, text: str, rules: Rules, digests: tuple[str | None, Digests]) -> Self:
        """Read the files that a spec names. This runs in the caller's process."""
        source, options = split_options(absolute_spec(text))
        code = source.rpartition(":")[0]
        file = weights_file(source) or (Path(code) if code.endswith(".py") else None)
        paths = {name: path for name, path in paths_of(text).items() if name in options}
        named = tuple((name, _File.read(path)) for name, path in paths.items() if path.is_file())
        return cls(label, text, rules, digests, _File.read(file) if file else None, named)

    @property
    def agent(self) -> BatchedAgent:
        """The agent. It is loaded on first use, so that an error in loading fails a task."""
        with _one_loader:
            return _load_once(self)


@functools.lru_cache(maxsize=8)
def _load_once(spec: PortableSpec) -> BatchedAgent:
    text = _text_on_worker(spec)
    try:
        agent = at_the_table(create(text, spec.rules, {}))
    except InputError as error:
        raise InputError(f"on a worker: {error}") from None
    if digests_of(text, agent) != spec.digests:
        raise InputError(
            f"on a worker: {spec.text} holds other weights or code than when the run began"
        )
    return agent


def _text_on_worker(spec: PortableSpec) -> str:
    """Return the spec's text, with the paths at which this worker has its files."""
    source, _ = split_options(spec.text)
    written = spec.text.removeprefix(source).removeprefix(":")
    options = dict(pair.split("=", 1) for pair in written.split(",") if pair)
    options |= {name: str(file.on_worker()) for name, file in spec.options}
    if spec.source:
        path = spec.source.on_worker()
        if path.suffix == ".py":
            _forget_other_version(path, spec.source.digest)
        source = f"{path}:{source.rpartition(':')[2]}" if path.suffix == ".py" else str(path)
    return f"{source}:{','.join(map('='.join, options.items()))}" if options else source


def _forget_other_version(file: Path, digest: str) -> None:
    """Let a worker that outlives a run import a user's module afresh, once it has been edited."""
    old_file, old_digest = _imported.get(file.stem, (file, digest))
    if (old_file, old_digest) != (file, digest):
        sys.modules.pop(file.stem, None)
        sys.path[:] = [folder for folder in sys.path if folder != str(old_file.resolve().parent)]
    _imported[file.stem] = file, digest


@functools.cache
def _scratch() -> TemporaryDirectory[str]:
    """Return this process's folder for copies, which is removed when the process ends."""
    return TemporaryDirectory(prefix="klondike-")
