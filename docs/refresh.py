"""Remake what shows the shipped players at work: the notebooks' outputs and the README's GIF.

    python docs/refresh.py [DIR]

Given a folder of runs, such as that of `make run`, it also photographs their report.
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from PIL import Image
from playwright.sync_api import sync_playwright

from klondike_env import Game
from klondike_training import evaluate, replay, write_report

IMAGES = Path(__file__).parent / "images"
NOTEBOOKS = Path(__file__).parent.parent / "notebooks"


def execute(path: Path) -> None:
    """Standard error is dropped: it tells of compiling, and may name local files."""
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=600, record_timing=False).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    nbformat.write(notebook, path)
    print(f"{path.name}: {path.stat().st_size // 1000} kB")


def film(path: Path) -> None:
    """The shortest of `lookahead`'s wins on the first twenty deals."""
    games = evaluate("lookahead", draw=3, deals="0:20").games
    shown = replay(games[games["won"]].nsmallest(1, "move_count").iloc[0])
    print(f"{path.name}: {shown.save(path).stat().st_size // 1000} kB. {shown}")


def enlarge_pixels(path: Path) -> None:
    game = Game.deal(3, draw=3)
    for move in evaluate("expert", draw=3, deals=[3]).games["moves"][0].split()[:44]:
        game.play(move)
    Image.fromarray(game.observation("pixels")[:, :, 0].repeat(3, 0).repeat(3, 1)).save(path)


def photograph(runs: Path, path: Path) -> None:
    """The report's first section."""
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = write_report(runs, out=Path(folder, "report.html"))
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1080, "height": 800})
        page.goto(report.as_uri())
        bottom = page.locator("section").first.evaluate("s => s.offsetTop + s.offsetHeight")
        clip = {"x": 0, "y": 0, "width": 1080, "height": bottom + 16}
        page.screenshot(path=path, full_page=True, clip=clip)
    print(f"{path.name}: {path.stat().st_size // 1000} kB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("runs", nargs="?", type=Path, metavar="DIR")
    runs = parser.parse_args().runs
    if runs:
        photograph(runs, IMAGES / "report.png")
    film(IMAGES / "replay.gif")
    enlarge_pixels(IMAGES / "pixels.png")
    for path in sorted(NOTEBOOKS.glob("*.ipynb")):
        execute(path)


if __name__ == "__main__":
    main()
