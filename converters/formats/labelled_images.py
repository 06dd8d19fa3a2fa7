"""Per-image labels, as annotation tools save them, gathered into a `Dataset`."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, TypeVar

import msgspec
import numpy as np

from boxscore.converters.building import build_dataset
from boxscore.converters.formats.coco.records import NOT_DECODED
from boxscore.converters.formats.labelled_attributes import (
    columns_of,
    image_attributes,
    with_attributes,
)
from boxscore.converters.formats.labelled_shapes import AREA_RATIO, LabelledImage, Shape
from boxscore.converters.io.decoding import parse_json
from boxscore.converters.io.rows import locate_in_files
from boxscore.converters.options import ReadOptions
from boxscore.converters.resolve.sizes import fixed_size
from boxscore.core import limits
from boxscore.core.arrays import Array, Floats, objects
from boxscore.core.catalog import Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, Locate, counted, examples, raise_problems
from boxscore.core.names.classes import tidy_classes
from boxscore.core.objects import Boxes
from boxscore.core.shapes.boxes import extent
from boxscore.core.shapes.column import PIXEL_DECIMALS
from boxscore.core.shapes.masks import Masks
from boxscore.core.shapes.polygons import Polygons
from boxscore.core.shapes.rotated import RotatedBoxes
from boxscore.core.spelling import spell
from boxscore.core.transforms.splits import with_splits
from boxscore.core.transforms.units import with_areas

_NOISE = 1e-11  # of a difference between coordinates

Item = TypeVar("Item")
Parsed = TypeVar("Parsed")


def quick_json(text: str | msgspec.Raw, path: str) -> Any:
    """The standard parser is slower, but takes NaN and names the line of an error."""
    try:
        return msgspec.json.decode(text)
    except NOT_DECODED:
        return parse_json(text if isinstance(text, str) else bytes(text).decode(), path)


def parse_each(
    parse: Callable[[Item], Parsed], items: Iterable[Item], where: Callable[[int], str]
) -> list[Parsed]:
    """Parse all the items, and report all the bad ones together."""
    parsed, problems = [], []
    for row, item in enumerate(items):
        try:
            parsed.append(parse(item))
        except InputError as error:
            problems.append(str(error))
        except KeyError as error:
            problems.append(f"{where(row)} lacks {error}. Export it again, or add that.")
        except (ValueError, TypeError, IndexError, AttributeError, OverflowError) as error:
            problems.append(f"{where(row)} has a malformed value ({error}). Mend it.")
    raise_problems(problems)
    return parsed


def gather(
    labelled: Sequence[LabelledImage],
    source: str,
    options: ReadOptions,
    declared_classes: Sequence[str] = (),
    *,
    unused: Collection[str] = (),
    relative: bool = False,
    has_corners: bool = True,
) -> Dataset:
    """`has_corners` says that the tool stores a box by its corners, and not with its size."""
    shapes = [shape for image in labelled for shape in image.shapes]
    counts = [len(image.shapes) for image in labelled]
    classes, label = tidy_classes([*(shape.label for shape in shapes), *declared_classes])
    described = {row: shape.attributes for row, shape in enumerate(shapes) if shape.attributes}
    attributes = columns_of(described, len(shapes))
    columns, unused = {}, set(unused)
    scores = np.array([shape.score for shape in shapes], np.float64)
    if options.expects_scores and not np.isnan(scores).all():
        columns["score"] = scores
    elif not np.isnan(scores).all():  # pre-labels that somebody has accepted are truth
        unused.add("score")
    sizes = np.array([image.size for image in labelled], np.float64).reshape(-1, 2)
    of_images = image_attributes([image.attributes for image in labelled])
    images = Images([image.name for image in labelled], attributes=of_images, sizes=sizes)
    locate = locate_in_files(counts, lambda n, row: f"{labelled[n].where}, shape {row + 1}")
    image_rows = np.repeat(np.arange(len(labelled)), counts)
    drawn = {row: s for row, s in enumerate(shapes) if s.kind != "box" or s.parts}
    masks, notes = _masks(drawn, sizes[image_rows], locate, options)
    ratios = attributes.pop(AREA_RATIO, None)
    label, keypoints = label[: len(shapes)], None
    if poses := {row: shape.pose for row, shape in drawn.items() if shape.pose}:
        from boxscore.converters.formats.labelled_keypoints import keypoint_columns

        keypoints, classes, on_order = keypoint_columns(
            poses, label, classes, source, scored="score" in columns
        )
        if "score" not in columns and any(
            joint.score is not None for pose in poses.values() for joint in pose.joints.values()
        ):
            unused.add("score")
        notes += on_order if options.purpose.shapes else []
    boxes, reshaping = with_attributes(
        Boxes(
            image_rows,
            label,
            _extents(shapes),
            columns,
            attributes,
            masks=masks,
            polygons=_polygons(drawn, len(shapes)),
            rotated=_rotated(drawn, len(shapes)),
            keypoints=keypoints,
        )
    )
    dataset = build_dataset(
        with_splits(images, [image.split for image in labelled]),
        classes,
        boxes,
        box_format="xyxy" + "n" * relative,
        source=source,
        locate=locate,
        options=options,
        order_is_certain=True,
        unused=unused | reshaping,
    )
    dataset = _with_short_sizes(dataset, list(drawn) if has_corners else slice(None))
    if ratios is not None:
        dataset = _with_area_ratios(dataset, ratios, locate)
    if skipped := [kind for image in labelled for kind in image.skipped]:
        kinds = examples(dict.fromkeys(skipped))
        notes.append(f"Left out {counted(len(skipped), 'shape')} with no box or no class: {kinds}.")
    return dataset.noting(*notes)


def _extents(shapes: Sequence[Shape]) -> Floats:
    """(N, 4) xyxy. Two corners may be any opposite ones."""
    corners = (s.points if len(s.points) == 4 else extent(s.points) for s in shapes)
    pairs = np.fromiter(chain.from_iterable(corners), np.float64).reshape(-1, 2, 2)
    return np.hstack([np.minimum(pairs[:, 0], pairs[:, 1]), np.maximum(pairs[:, 0], pairs[:, 1])])


def _with_short_sizes(dataset: Dataset, rows: list[int] | slice) -> Dataset:
    """60.3 - 20.1 misses 40.2 by a bit, which can decide an IoU that is just at its threshold."""
    xywh = dataset.boxes.xywh.copy()
    sizes = xywh[rows, 2:]
    short = sizes.round(PIXEL_DECIMALS)
    xywh[rows, 2:] = np.where(np.abs(short - sizes) < _NOISE, short, sizes)
    return replace(dataset, boxes=replace(dataset.boxes, xywh=xywh))


def areas_of_shapes(dataset: Dataset) -> Floats:
    """(N,): the areas that the objects would have as truth, if none were stated."""
    unstated = dataset.boxes.without_columns("area", "score")
    return with_areas(replace(dataset, boxes=unstated)).boxes.area


def _with_area_ratios(dataset: Dataset, given: Array, locate: Locate) -> Dataset:
    def ratio(value: Any) -> float:
        if value is None:
            return np.nan
        if not 0 <= (number := float(value)) <= limits.MAGNITUDE:
            raise ValueError(f"{AREA_RATIO} is {value}")
        return number

    areas = areas_of_shapes(dataset) * np.array(parse_each(ratio, given, locate))
    return replace(dataset, boxes=dataset.boxes.with_columns(area=areas.round(PIXEL_DECIMALS)))


def _masks(
    drawn: dict[int, Shape], sizes: Floats, locate: Locate, options: ReadOptions
) -> tuple[Masks | None, list[str]]:
    """`drawn` are the shapes that are more than a box, by row; `sizes` (N, 2) are the images'."""
    rows = [row for row, shape in drawn.items() if shape.masks]
    if not rows:
        return None, []

    from boxscore.converters.formats.labelled_masks import encoded

    sizes = np.where(
        (sizes > 0).all(axis=1, keepdims=True), sizes, fixed_size(options.sizes) or np.nan
    )
    sized = [row for row in rows if sizes[row, 0] > 0]
    masks = Masks.blank(len(sizes))
    masks.rows[sized] = parse_each(
        lambda row: encoded(drawn[row], sizes[row]), sized, lambda n: locate(sized[n])
    )
    if len(sized) == len(rows):
        return masks, []
    return masks if sized else None, [
        f"Kept only the box of {counted(len(rows) - len(sized), 'mask')} on images with no "
        f"recorded size. Give it as in {spell('sizes', '1920x1080')}."
    ]


def _polygons(drawn: dict[int, Shape], count: int) -> Polygons | None:
    """Where an object has a mask too, its polygons are part of that."""
    outlines = {row: rings for row, s in drawn.items() if (rings := s.rings) and not s.masks}
    return Polygons(objects(list(map(outlines.get, range(count))))) if outlines else None


def _rotated(drawn: dict[int, Shape], count: int) -> RotatedBoxes | None:
    turned = {row: corners for row, shape in drawn.items() if (corners := shape.corners)}
    if not turned:
        return None
    column = RotatedBoxes.blank(count)
    column.rows[list(turned)] = np.reshape(list(turned.values()), (-1, 4, 2))
    return column
