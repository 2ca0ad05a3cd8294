"""Fills the templates of self-contained HTML pages, and writes those pages to files."""

import base64
import functools
from collections.abc import Collection
from io import BytesIO
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from PIL import Image

from klondike_env.checks import InputError
from klondike_env.engine.cards import CARDS, RANKS, SUITS
from klondike_env.rendering import cards
from ..runs.folder import StrPath, write_atomically


def check_output(path: StrPath, suffixes: Collection[str]) -> Path:
    """Return `path` if it ends in one of `suffixes`, and raise `InputError` if not.

    The check keeps a mistyped name from replacing a file of results or weights.
    """
    file = Path(path)
    if file.suffix.lower() not in suffixes or file.is_dir():
        raise InputError(f"cannot write {file}: name a file that ends in {' or '.join(suffixes)}")
    return file


def write_output(file: Path, content: bytes) -> Path:
    """Write a file atomically, creating its folder if need be, and return its path."""
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, content)
    return file


_SHEET_SCALE = 2  # twice the usual size, so that cards are sharp on high-density screens


def render(folder: str, template: str, **values: Any) -> str:
    """Fill a template in `folder`/templates. Values are escaped, so users' names stay text."""
    return _templates(folder).get_template(template).render(**values)


def data_url(content: bytes, media_type: str) -> str:
    """Return a URL that holds `content` itself, for embedding a picture in a page."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


@functools.cache
def _templates(folder: str) -> Environment:
    """Return the templates of one folder of this package, and the shared ones in `pages`."""
    loaders = [PackageLoader(f"klondike_training.{name}") for name in (folder, "pages")]
    templates = Environment(
        loader=ChoiceLoader(loaders),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.globals["card_sheet"] = _card_sheet
    return templates


@functools.cache
def _card_sheet() -> str:
    """Return one picture of all the cards, as a data URL.

    Ranks run across and suits run down. A fifth row holds the four empty foundations, an empty
    column and the back of a card.
    """
    scale = _SHEET_SCALE
    width, height = cards.WIDTH * scale, cards.HEIGHT * scale
    places = [cards.empty_place(scale, suit) for suit in (*range(SUITS), None)]
    tiles = {divmod(card, SUITS): cards.face(card, cards.PAPER, scale) for card in range(CARDS)}
    tiles |= {(x, SUITS): tile for x, tile in enumerate([*places, cards.back(scale)])}
    sheet = Image.new("RGBA", (RANKS * width, (SUITS + 1) * height))
    for (x, y), tile in tiles.items():
        sheet.paste(tile, (x * width, y * height))
    content = BytesIO()
    sheet.quantize(dither=Image.Dither.NONE).save(content, "WEBP", lossless=True)
    return data_url(content.getvalue(), "image/webp")
