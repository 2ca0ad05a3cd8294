"""Pack finished runs of `klondike solve` on named sets into the verdicts that the package ships.

python benchmarks/ship_verdicts.py RUN...
"""

import json
import sys
from pathlib import Path
from typing import Any

from klondike_agents.solver.shipped import FORMAT_VERSION, LETTERS, VERDICTS_FILE
from klondike_env.deals import DEAL_SETS
from klondike_env.rules import Rules
from klondike_training.runs.deal_lists import parse_deals
from klondike_training.runs.folder import read_run, write_atomically
from klondike_training.solving import read_verdicts


def pack(folder: Path) -> dict[str, Any]:
    info = read_run(folder, "solve")
    name, rules, limits = info["deals"].partition(":")[0], Rules(**info["rules"]), info["limits"]
    if not info["finished"] or name not in DEAL_SETS or rules != Rules(rules.draw):
        sys.exit(f"{folder} is not a finished run on a named set under the default rules")
    deals = parse_deals(info["deals"])
    verdicts = {row["deal"]: row["verdict"] for row in read_verdicts(folder, deals, rules)}
    options = {"draw": rules.draw, "deals": info["deals"], **limits}
    words = (f"--{key.replace('_', '-')} {value}" for key, value in options.items() if value)
    return {
        "set": name,
        "rules": info["rules"],
        "command": " ".join(["klondike solve", *words]),
        "verdicts": "".join(LETTERS[verdicts[deal]] for deal in deals),
    }


if __name__ == "__main__":
    runs = [pack(Path(folder)) for folder in sys.argv[1:]] or sys.exit(__doc__)
    text = json.dumps({"format": FORMAT_VERSION, "runs": runs}, indent=1)
    write_atomically(VERDICTS_FILE, f"{text}\n".encode())
