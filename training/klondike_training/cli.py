"""The `klondike` command."""

import codecs
import io
import os
import sys
import warnings
from typing import Annotated

import typer

from klondike_training.commands import (
    benchmark,
    demo,
    evaluate,
    hint,
    play,
    replay,
    report,
    solve,
    train,
)

_INTERRUPTED = 130  # the status after Ctrl-C
_LONGEST_ERROR = 1000
_STAND_INS = str.maketrans("♥♦♣♠░·", "HDCS#-")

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
app.command()(benchmark.benchmark)
app.command()(report.report)
app.command()(replay.replay)
app.command()(play.play)
app.command()(hint.hint)
app.command()(solve.solve)
app.command()(solve.hindsight)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"klondike-env {version('klondike-env')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends in one line; KLONDIKE_TRACEBACK=1 shows the traceback."""
    _replace_what_cannot_be_encoded()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _print_warning
            app(arguments, prog_name="klondike")
    except (ValueError, OSError, ImportError, MemoryError) as error:
        if os.environ.get("KLONDIKE_TRACEBACK"):
            raise
        print(f"error: {_one_line(error)}", file=sys.stderr)
        sys.exit(1)
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:
            _exit_at_once()
        raise


def _print_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _replace_what_cannot_be_encoded() -> None:
    """A pipe on Windows is cp1252, which has no suit symbols. Standard error never raises."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        codecs.register_error("klondike", _in_ascii)
        sys.stdout.reconfigure(errors="klondike")


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end]
    return text.translate(_STAND_INS).encode("ascii", "replace").decode(), error.end


def _exit_at_once() -> None:
    """Files are closed by now. Tearing down LLVM under a thread that compiles would crash."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(_INTERRUPTED)


def _one_line(error: Exception) -> str:
    text = str(error)
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        size = text.partition(" and data type")[0]  # NumPy goes on to list a record's fields
        cause = f" ({size})" if size else ""
        text = f"out of memory{cause}; try smaller settings, or fewer --jobs"
    text = " ".join(text.split())
    if len(text) > _LONGEST_ERROR:  # libraries and users' agents quote without limit
        text = f"{text[: _LONGEST_ERROR // 2]} ... {text[-_LONGEST_ERROR // 2 :]}"
    return "".join(char if char.isprintable() else "?" for char in text)
