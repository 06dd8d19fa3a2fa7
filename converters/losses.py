"""Say what a data set has and a format has no place for, from what each format says it holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from boxscore.converters.formats.labelled_attributes import are_plain, flattened
from boxscore.converters.resolve.unread import is_blank
from boxscore.converters.table import FORMATS, PLAIN_ATTRIBUTES, WRITABLE, Format
from boxscore.core.catalog import Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import counted, examples
from boxscore.core.objects import FLAGS, SHAPES, Boxes
from boxscore.core.spelling import spell

_SHAPE_WORDS = {"rotated": "rotated boxes"}


def losses(splits: Sequence[Dataset], format_name: str) -> list[str]:
    """One note for all the splits, which share their classes."""
    if not splits:
        return []
    dataset = _pooled(splits) if len(splits) > 1 else splits[0]
    lost = dict(_lost(dataset, FORMATS[format_name]))
    if not lost:
        return []
    # Of the formats that hold every shape, COCO holds the most besides.
    others = [n for n in WRITABLE if n == "coco" or not FORMATS[n].holds.issuperset(SHAPES)]
    # A format that would lose a shape in turn is no remedy.
    needed = lost.keys() | dataset.boxes.shapes.keys()
    whole = [name for name in others if FORMATS[name].holds >= needed]
    kept: dict[str, list[str]] = {}  # the shapes that each choice of formats keeps
    for kind in (kind for kind in SHAPES if kind in lost):
        if names := [n for n in others if kind in FORMATS[n].holds and n not in whole]:
            kept.setdefault(_choices(names), []).append(_SHAPE_WORDS.get(kind, kind))
    note = (
        f"The format {format_name} cannot hold {'; '.join(lost.values())}. {_choices(whole)} can."
    )
    return [note + "".join(f" {to} keeps the {' and '.join(kinds)}." for to, kinds in kept.items())]


def _pooled(splits: Sequence[Dataset]) -> Dataset:
    """Only for counting: the objects no longer point to their images."""
    return replace(
        splits[0],
        images=Images.concatenate([split.images for split in splits]),
        boxes=Boxes.concatenate([split.boxes for split in splits]),
        attributes={key: value for split in splits for key, value in split.attributes.items()},
    )


def _choices(names: list[str]) -> str:
    return " or ".join(spell("to", name) for name in names)


def _lost(dataset: Dataset, format: Format) -> Iterator[tuple[str, str]]:
    """Each kind of thing that the format cannot hold, and the words for it."""
    boxes, holds = dataset.boxes, format.holds
    for flag in (*FLAGS, "truncated"):
        if flag not in holds and (count := int(boxes.flagged(flag).sum())):
            yield flag, f"the {flag} flag of {counted(count, 'box')}"
    for kind in boxes.shapes:
        if kind not in holds and (count := _count_lost(boxes, kind, holds)):
            yield kind, f"the {_SHAPE_WORDS.get(kind, kind)} of {counted(count, 'object')}"
    measures = [name for name in ("visibility", "occlusion") if name in boxes.columns]
    if measures and "measures" not in holds:
        yield "measures", " and ".join(measures)
    if "attributes" not in holds:
        yield from _lost_attributes(dataset, format)
    if "area" not in holds and _has_own_areas(boxes, holds):
        effect = "COCO's size bands" + " and keypoint AP" * (boxes.keypoints is not None)
        yield "area", f"areas other than the box's or outline's (which decide {effect})"


def _count_lost(boxes: Boxes, kind: str, holds: frozenset[str]) -> int:
    is_lost = boxes.shapes[kind].present
    twin = {"polygons": "rotated", "rotated": "polygons"}.get(kind)
    if boxes.polygons and twin in holds:  # a polygon of four points serves as either
        is_lost &= np.isnan(boxes.polygons.quadrilaterals()[:, 0, 0])
    return int(is_lost.sum())


def _lost_attributes(dataset: Dataset, format: Format) -> Iterator[tuple[str, str]]:
    """What a format must hold to keep them, and the words for them."""
    tables = {
        "objects": dataset.boxes.attributes,
        "images": dataset.images.attributes,
        "classes": dataset.classes.attributes,
    }
    is_bare = format.has_bare_results and dataset.boxes.scored
    takes_plain = PLAIN_ATTRIBUTES in format.holds and not is_bare
    lost: dict[str, list[str]] = {}
    needed = "attributes" if is_bare else PLAIN_ATTRIBUTES
    for owner, table in tables.items():
        for name, values in flattened(table):
            is_plain = owner != "classes" and are_plain(values)
            is_kept = (owner, name) in format.keeps or (is_plain and takes_plain)
            if not (is_kept or name == "num_keypoints" or all(map(is_blank, values))):
                lost.setdefault(owner, []).append(name)
                needed = needed if is_plain else "attributes"
    filled = (key for key, value in dataset.attributes.items() if value and key != "info")
    if names := [key for key in filled if ("data set", key) not in format.keeps]:
        lost["data set"], needed = names, "attributes"
    if lost:
        yield needed, "; ".join(f"{examples(names, 8)} of the {who}" for who, names in lost.items())


def _has_own_areas(boxes: Boxes, holds: frozenset[str]) -> bool:
    """Whether some area cannot be had again from what is written."""
    if "area" not in boxes.columns:
        return False
    implied = boxes.xywh[:, 2:].prod(axis=1)
    if boxes.keypoints and "keypoints" in holds:
        of_poses = boxes.keypoints.area(boxes.xywh, boxes.xywh[:, 2:])
        implied = np.where(boxes.keypoints.present, of_poses, implied)
    differs = np.abs(boxes.area - implied) > 1
    for kind in (boxes.shapes.keys() & holds) - {"keypoints"}:  # an outline is measured again
        is_outlined = boxes.shapes[kind].present
        differs &= ~is_outlined
        # Filling counts whole pixels, so it gives back no area that was found in another way.
        if kind != "rotated" and (boxes.column("area", 0)[is_outlined] % 1).any():
            return True
    return bool(differs.any())
