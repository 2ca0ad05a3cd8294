"""Write the API reference from the docstrings: `python docs/api.py FOLDER`, or `make docs`."""

import sys
import warnings
from pathlib import Path

import pdoc

import klondike_training

MODULES = (
    "klondike_env",
    "klondike_env.sb3",
    "klondike_env.jax",
    "klondike_env.deal_files",
    "klondike_env.compiler.jit",
    "klondike_env.compiler.records",
    "klondike_env.compiler.bits",
    "klondike_env.engine",
    "klondike_env.encoders",
    "klondike_agents",
    "klondike_agents.solver",
    "klondike_training",
)


def main(folder: Path) -> None:
    # pdoc reads a module's `__dict__`, which lacks what is imported on first use.
    exported = {name: getattr(klondike_training, name) for name in klondike_training.__all__}
    vars(klondike_training).update(exported)
    warnings.filterwarnings("error", module="pdoc")  # such as a name that it cannot find
    pdoc.render.configure(docformat="google")
    pdoc.pdoc(*MODULES, output_directory=folder)
    print(f"Wrote {folder / 'index.html'}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
