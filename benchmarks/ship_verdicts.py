"""Pack finished runs of `klondike solve` on named sets into the verdicts that the package ships.

    python benchmarks/ship_verdicts.py RUN...

Each run replaces the shipped verdicts for its set of deals and its rules.
"""

import json
import sys
from pathlib import Path
from typing import Any

from klondike_agents.solver.shipped import DOLLAR_LETTERS, FORMAT_VERSION, LETTERS, VERDICTS_FILE
from klondike_env.deals import DEAL_SETS
from klondike_env.rules import Rules
from klondike_training.runs.deal_lists import parse_deals
from klondike_training.runs.folder import read_run, write_atomically
from klondike_training.solving import DOLLAR_COLUMNS, read_verdicts


def pack(folder: Path) -> dict[str, Any]:
    info = read_run(folder, "solve")
    name, rules, limits = info["deals"].partition(":")[0], Rules(**info["rules"]), info["limits"]
    if not info["finished"] or name not in DEAL_SETS:
        sys.exit(f"{folder} is not a finished run on a named set")
    deals = parse_deals(info["deals"])
    rows = {row["deal"]: row for row in read_verdicts(folder, deals, rules)}
    options = {**info["rules"], "deals": info["deals"], **limits}
    flags = {key.replace("_", "-"): value for key, value in options.items()}
    words = (
        f"--no-{flag}" if value is False else f"--{flag} {value}"
        for flag, value in flags.items()
        if value is not None and value is not True
    )
    return {
        "set": name,
        "rules": info["rules"],
        "command": " ".join(["klondike solve", *words]),
        "verdicts": "".join(LETTERS[rows[deal]["verdict"]] for deal in deals),
    } | {
        column: "".join(DOLLAR_LETTERS[rows[deal][column]] for deal in deals)
        for column in (DOLLAR_COLUMNS if rules.passes else ())
    }


if __name__ == "__main__":
    new = [pack(Path(folder)) for folder in sys.argv[1:]] or sys.exit(__doc__)
    both = json.loads(VERDICTS_FILE.read_bytes())["runs"] + new
    runs = {(run["set"], Rules(**run["rules"])): run for run in both}
    text = json.dumps({"format": FORMAT_VERSION, "runs": list(runs.values())}, indent=1)
    write_atomically(VERDICTS_FILE, f"{text}\n".encode())
