"""The `klondike` command."""

import io
import os
import re
import sys
import warnings
from importlib import metadata
from typing import Annotated

import typer

from .commands import demo, evaluate, play, review, solve, train, viewing

_INTERRUPTED = 130  # the status after Ctrl-C
_LONGEST_ERROR = 1000

app = typer.Typer(
    help="Train, compare and watch Klondike players, and solve deals.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo.demo)
app.add_typer(train.app, name="train")
app.command()(evaluate.evaluate)
app.command()(evaluate.benchmark)
app.command()(review.review)
app.command()(viewing.report)
app.command()(viewing.replay)
app.command()(play.play)
app.command()(play.hint)
app.command()(solve.solve)
app.command()(solve.hindsight)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version:
        print(f"klondike-env {metadata.version('klondike-env')}")
        raise typer.Exit


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends in one line; KLONDIKE_TRACEBACK=1 shows the traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows has no suit symbols otherwise
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _print_warning
            app(arguments, prog_name="klondike")
    except Exception as error:
        if not _explains_itself(error) or os.environ.get("KLONDIKE_TRACEBACK"):
            raise
        print(f"error: {_one_line(error)}", file=sys.stderr)
        sys.exit(1)
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:
            _exit_at_once()
        raise


def _explains_itself(error: Exception) -> bool:
    """Whether the cause is the input or the machine. A bug needs its traceback."""
    from klondike_env.checks import InputError  # here, so that --help does not load Numba

    return isinstance(error, InputError | OSError | ImportError) or _is_out_of_memory(error)


def _print_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _exit_at_once() -> None:
    """Files are closed by now. Tearing down LLVM under a thread that compiles would crash."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(_INTERRUPTED)


def _is_out_of_memory(error: Exception) -> bool:
    """PyTorch says so in a RuntimeError."""
    said = re.search("out of memory|allocate memory", str(error)) is not None
    return isinstance(error, MemoryError) or (said and isinstance(error, RuntimeError))


def _one_line(error: Exception) -> str:
    text = str(error)
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if _is_out_of_memory(error):
        size = re.search(r"allocate [\d.]+ \w+", text)
        cause = f" (Unable to {size[0]})" if size else ""
        text = f"out of memory{cause}; try smaller settings, or fewer --jobs"
    text = " ".join(text.split())
    if len(text) > _LONGEST_ERROR:  # libraries and users' agents quote without limit
        text = f"{text[: _LONGEST_ERROR // 2]} ... {text[-_LONGEST_ERROR // 2 :]}"
    return "".join(char if char.isprintable() else "?" for char in text)
