"""What solvers print around a deal: their verdicts, their moves and their replays."""

import re
from collections.abc import Sequence

from klondike_env.deal_files.written import SourceLine

# Lines have single spaces by now, and none is blank.
_COMMENTARY = re.compile(
    r"""^(?:
      # Klondike-Solver
        Minimum\ Moves\ Needed:\ \d+
      | (?:Minimal\ solution\ in|Solved\ in|(?:Impossible|Unknown)\.\ Max\ cards)\ .*\ ms\.
      | -{40}\n(?:Move|Draw)\ .*(?:\n(?:\d*|Foundations|Talon):.*){9,13}  # a move of the replay
      | -{40}
      | (?=.*\bF7\b)(?:(?:DR\d+|NEW|F\d|[1-7WCDSH]{2}(?:-\d+)?)\ ?)++  # a winning line
      # MinimalKlondike
      | A\ B\ C\ D\ E(?:\n[-+\w\ ]{1,30}){1,30}\nMoves:.*  # the board, and a winning line
      | \(Deal\ State:\ .*\)
      | Done\ [\d:.]+
    )$""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_NO_CARDS = {
    re.compile(r"game\b:? ?-?\d", re.IGNORECASE): (
        "a 'Game' is another program's numbering, which is not ours; "
        "have that program print the cards"
    ),
    re.compile(r"--- Foundations -", re.IGNORECASE): (
        "Solvitaire's board hides the face-down cards; give the deal as JSON"
    ),
}


def without_commentary(lines: Sequence[SourceLine]) -> list[SourceLine]:
    """The lines that can hold deals. Refuses those that name a deal without its cards."""
    text = "\n".join(line.text for line in lines)
    left = _COMMENTARY.sub(lambda found: "\n" * found[0].count("\n"), text).split("\n")
    kept = [line for line, text in zip(lines, left, strict=False) if text]
    for line in kept:
        for pattern, message in _NO_CARDS.items():
            if pattern.match(line.text):
                raise ValueError(f"line {line.number}: {message}")
    return kept
