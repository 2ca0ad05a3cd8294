"""Pages that stand alone: their templates, the pictures inside them, and their files."""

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
    """Refusing other names keeps a slip from replacing results or weights."""
    file = Path(path)
    if file.suffix.lower() not in suffixes or file.is_dir():
        raise InputError(f"cannot write {file}: name a file that ends in {' or '.join(suffixes)}")
    return file


def write_output(file: Path, content: bytes) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, content)
    return file


_SHEET_SCALE = 2  # sharp on dense screens


def render(folder: str, template: str, **values: Any) -> str:
    """Fill a template of `folder`. Every value is escaped, so users' names stay text."""
    return _templates(folder).get_template(template).render(**values)


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


@functools.cache
def _templates(folder: str) -> Environment:
    """Those of one folder of this package, which may build on the shared ones."""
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
    """Ranks across and suits down; then a row of the four foundations, a gap and the back."""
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
