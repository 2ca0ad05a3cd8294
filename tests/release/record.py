"""Write tests/data/release-0.1.0. Only that release may run this: see tests/data/README.md."""

import contextlib
import io
import json
import shutil
import zipfile
from pathlib import Path

from sb3_contrib import MaskablePPO

import klondike_agents
from klondike_agents.solver import winnable_deals
from klondike_env.sb3 import KlondikeVecEnv
from klondike_training import CardPolicy
from klondike_training.cli import app
from release.features import column_digest, feature_columns
from release.stored import COMMANDS, PLAYERS, STORED, game_digests
from release.surface import command_surface, python_surface


def write_runs():
    shipped = Path(klondike_agents.__file__).parent / "learned" / "shipped"
    for kind in ("ppo", "value"):
        shutil.copy(shipped / f"{kind}-draw3.safetensors", ".")
    for out, command in COMMANDS.items():
        stop_early = ["--minutes", "1e-9"] if command.startswith("train") else []
        app([*command.split(), *stop_early, "--jobs", "1", "--out", out], standalone_mode=False)
        Path(out, ".lock").unlink(missing_ok=True)


def write_model():
    envs = KlondikeVecEnv("KlondikePlanning-Draw3-v0", 2)
    model = MaskablePPO(
        CardPolicy, envs, n_steps=32, n_epochs=1, seed=0, policy_kwargs={"rounds": 2}
    )
    model.policy.network.start_from("ppo-draw3.safetensors")
    model.learn(64).save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as whole, zipfile.ZipFile("card-policy.zip", "w") as kept:
        for name in whole.namelist():
            if name != "system_info.txt":
                kept.writestr(name, whole.read(name), zipfile.ZIP_DEFLATED)


def write_winnable():
    deals = {f"draw-{draw}": winnable_deals("validation", draw=draw)[:1000] for draw in (1, 3)}
    write_json("winnable", deals)


def write_json(name, entries):
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    Path(f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    STORED.mkdir()
    with contextlib.chdir(STORED):
        write_json("names", python_surface())
        write_json("commands", command_surface())
        write_json("features", {name: column_digest(x) for name, x in feature_columns().items()})
        write_winnable()
        write_runs()
        write_model()
        write_json("moves", {player: game_digests(player) for player in PLAYERS})
