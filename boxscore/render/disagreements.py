"""Where two label sets differ, as CSV files and as pictures."""

from pathlib import Path

import numpy as np
from PIL import Image

from boxscore.converters.io.output import write_folder
from boxscore.converters.io.spreadsheet import csv_bytes
from boxscore.converters.options import StrPath
from boxscore.core.arrays import Array, Columns, objects, take_columns
from boxscore.core.errors import counted
from boxscore.core.objects import FLAGS
from boxscore.evaluator.analysis.agreement import OUTCOMES, ClassDisagreement, Pairing
from boxscore.render.drawing import SAMPLES, jpeg, numbered_name, picture_of, require_pictures
from boxscore.render.overlay import CAPTION_HEIGHT, caption, draw_objects
from boxscore.render.style import BLUE, GREY, INK, PINK, VERMILION

_COLOURS = {"alike": BLUE, "other flags": GREY, "other class": PINK, "only here": VERMILION}
_GAP = 6
_NARROWEST_PANEL = 400  # in which the legend fits


def export_pairing(pairing: Pairing, path: StrPath, *, overwrite: bool) -> None:
    a = pairing.sides[0]
    differing = pairing.differing_images()
    order = np.append(differing, np.delete(np.arange(len(a.images)), differing))
    images = {"image": objects(a.images.names), **a.images.attributes, **pairing.by_image()}
    disagreements = pairing.class_disagreements()
    tables: dict[str, Columns] = {
        "classes": {"class": objects(a.classes.names), **pairing.by_class()},
        "images": take_columns(images, order),
        "objects": _object_columns(pairing),
        "class_disagreements": {
            key: np.array([row[n] for row in disagreements], int if key == "objects" else object)
            for n, key in enumerate(ClassDisagreement._fields)
        },
    }
    with write_folder(path, "export agreement", a.inputs, overwrite=overwrite) as folder:
        for name, columns in tables.items():
            folder.write(f"{name}.csv", csv_bytes(columns))


def _object_columns(pairing: Pairing) -> Columns:
    """A row for each pair and for each object without a partner, image by image."""
    columns: dict[str, Array] = {
        "image": objects(pairing.sides[0].images.names)[pairing.image],
        "outcome": objects(OUTCOMES)[pairing.outcome],
        "iou": pairing.overlap,
    }
    for letter, side, rows in zip("ab", pairing.sides, (pairing.a, pairing.b), strict=True):
        boxes = side.boxes
        own = {
            "class": objects(side.classes.names)[boxes.label],
            "id": _texts(boxes.columns.get("id", np.full(len(boxes), None))),
            **dict(zip("xywh", boxes.xywh.T, strict=True)),
            **{flag: boxes.flagged(flag).astype(float) for flag in FLAGS if flag in boxes.columns},
        }
        for key, column in own.items():  # a row of -1 takes the blank at the end
            blank = None if column.dtype == object else np.nan
            columns[f"{key}_{letter}"] = np.append(column, np.array([blank]))[rows]
    return take_columns(columns, np.argsort(pairing.image, kind="stable"))


def _texts(ids: Array) -> Array:
    return objects([None if id_ is None else str(id_) for id_ in ids.tolist()])


def draw_differences(pairing: Pairing, path: StrPath, *, overwrite: bool) -> str:
    """The images that differ most, in that order."""
    a, drawn = pairing.sides[0], 0
    rows = pairing.differing_images()
    rows = rows[require_pictures(a)[rows]][:SAMPLES]
    with write_folder(path, "draw", a.inputs, overwrite=overwrite) as folder:
        for row in rows.tolist():
            if (picture := picture_of(a, row)) is not None:
                drawn += 1
                sheet = _side_by_side(pairing, row, picture)
                folder.write(numbered_name(drawn, a.images.names[row]), jpeg(sheet, 90))
    return f"Drew the differences on {counted(drawn, 'picture')} in {path}."


def _side_by_side(pairing: Pairing, image: int, picture: Image.Image) -> Image.Image:
    width, top = max(picture.width, _NARROWEST_PANEL) + _GAP, 2 * CAPTION_HEIGHT + _GAP
    sheet = Image.new("RGB", (2 * width - _GAP, top + picture.height), INK)
    entries = np.flatnonzero(pairing.image == image)
    kinds = objects(["alike", "other class", "only here", "only here"])[pairing.outcome[entries]]
    kinds[pairing.other_flags[entries]] = "other flags"
    for place, (side, rows) in enumerate(zip(pairing.sides, (pairing.a, pairing.b), strict=True)):
        is_own, panel = rows[entries] >= 0, picture.copy()
        draw_objects(panel, side, rows[entries[is_own]], [_COLOURS[k] for k in kinds[is_own]])
        sheet.paste(panel, (place * width, top))
        left: float = place * width
        caption(sheet, (left, 0), f"{'AB'[place]}: {Path(side.source).name[:50]}", INK)
        for kind, colour in _COLOURS.items():
            if count := np.count_nonzero(kinds[is_own] == kind):
                left = caption(sheet, (left, CAPTION_HEIGHT), f"{count} {kind}", colour)
    return sheet
