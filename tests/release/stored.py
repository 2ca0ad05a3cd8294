"""The files that each release wrote, the commands that wrote them, and how play is compared."""

import hashlib
import json
from pathlib import Path

from klondike_training import evaluate

DATA = Path(__file__).parents[1] / "data"
RELEASES = ("0.1.0", "0.2.0", "0.3.0")
STORED = DATA / "release-0.1.0"


def recorded(name, release="0.1.0"):
    return json.loads((DATA / f"release-{release}" / f"{name}.json").read_text())


def digest(content):
    return hashlib.sha256(content).hexdigest()[:8]


def game_digests(player, **rules):
    """A digest of the moves of each of 20 games."""
    games = evaluate(player, deals="validation:20", jobs=1, **rules).games
    return [digest(moves.encode()) for moves in games["moves"]]
