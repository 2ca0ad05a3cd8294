"""Draws games as an animated GIF, or as one still picture."""

from collections.abc import Sequence
from io import BytesIO
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from klondike_env.game import Game
from klondike_env.rendering.layout import HEIGHT, WIDTH
from ..pages.short_names import short_names
from .playthrough import Playthrough

_BAND, _MARGIN, _GUTTER = 40, 18, 4
_DARK, _LIGHT, _DIM, _GOLD = "#143d2b", "#ffffff", "#a9cdbb", "#ffd966"
_FIRST_MS, _MOVE_MS, _FINISH_MS, _LAST_MS = 1200, 450, 120, 2500


class _Scene(NamedTuple):
    """One game's part of a frame: a position, with a label and a note above it."""

    label: str
    game: Game
    note: str


def as_gif(playthroughs: Sequence[Playthrough], reveal: bool) -> bytes:
    """Return a GIF with a frame for each move of a card.

    Draws get no frame, and the GIF speeds up once every card in the columns is face up.
    """
    games = _scene_lists(playthroughs)
    steps = [
        [scenes[min(step, len(scenes) - 1)] for scenes in games]
        for step in range(max(map(len, games)))
    ]
    durations = [_FINISH_MS if all(map(_is_finishing, scenes)) else _MOVE_MS for scenes in steps]
    durations[0], durations[-1] = _FIRST_MS, _LAST_MS
    palette = _palette(steps, reveal)
    first, *rest = (
        _picture(scenes, reveal).quantize(palette=palette, dither=Image.Dither.NONE)
        for scenes in steps
    )
    content = BytesIO()
    first.save(content, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return content.getvalue()


def still(playthroughs: Sequence[Playthrough]) -> bytes:
    """Return a PNG of the position a third of the way through the games."""
    games = _scene_lists(playthroughs)
    picture = _picture([scenes[len(scenes) // 3] for scenes in games], reveal=False)
    content = BytesIO()
    picture.quantize(128, Image.Quantize.FASTOCTREE).save(content, "PNG", optimize=True)
    return content.getvalue()


def _scene_lists(playthroughs: Sequence[Playthrough]) -> list[list[_Scene]]:
    return list(map(_scenes, playthroughs, short_names([each.label for each in playthroughs])))


def _scenes(playthrough: Playthrough, label: str) -> list[_Scene]:
    measure, estimates = playthrough.estimates()
    scenes = []
    for index, game in enumerate(playthrough.positions()):
        if index == len(playthrough.game.moves):
            scenes.append(_Scene(label, game, playthrough.outcome()))
        elif game.moves[-1:] != ["draw"]:
            estimate = estimates.get(index)
            note = "" if estimate is None else f"{measure.name} {measure.text(estimate, 0)}"
            scenes.append(_Scene(label, game, note))
    return scenes


def _is_finishing(scene: _Scene) -> bool:
    return not any(scene.game.piles.face_down)


def _palette(steps: list[list[_Scene]], reveal: bool) -> Image.Image:
    """Return one palette for all frames, so that a GIF stores only what changes in each."""
    samples = [_picture(scenes, reveal) for scenes in steps[:: len(steps) // 6 + 1]]
    return _side_by_side(samples).quantize(96, Image.Quantize.MEDIANCUT, kmeans=1)


def _picture(scenes: Sequence[_Scene], reveal: bool) -> Image.Image:
    return _side_by_side([_captioned(scene, reveal) for scene in scenes])


def _side_by_side(pictures: Sequence[Image.Image]) -> Image.Image:
    width, height = pictures[0].size
    row = Image.new("RGB", (len(pictures) * (width + _GUTTER) - _GUTTER, height), _DARK)
    for index, picture in enumerate(pictures):
        row.paste(picture, (index * (width + _GUTTER), 0))
    return row


def _captioned(scene: _Scene, reveal: bool) -> Image.Image:
    move = scene.game.moves[-1] if scene.game.moves else ""
    card = move.partition("-")[0] if "-" in move else None
    picture = Image.new("RGB", (WIDTH, _BAND + HEIGHT), _DARK)
    picture.paste(scene.game.picture(reveal=reveal, highlight=card), (0, _BAND))
    draw, font, middle = ImageDraw.Draw(picture), ImageFont.load_default(17), _BAND / 2
    draw.text((_MARGIN, middle), scene.label, _LIGHT, font, anchor="lm")
    if font.getlength(scene.label + move + scene.note) < WIDTH - 4 * _MARGIN:
        left = 2 * _MARGIN + font.getlength(scene.label)
        draw.text((left, middle), move, _DIM, font, anchor="lm")
    draw.text((WIDTH - _MARGIN, middle), scene.note, _GOLD, font, anchor="rm")
    return picture
