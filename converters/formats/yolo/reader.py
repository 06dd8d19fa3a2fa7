"""YOLO text labels: an Ultralytics, Roboflow, Darknet, CVAT or labelImg tree, or predictions.

One file an image and one row a box, in fractions of the image: class, centre x, centre y, width,
height, and for a prediction the score.

    0 0.2 0.3 0.2 0.4
"""

import os
import re
from collections import Counter
from dataclasses import replace
from weakref import WeakKeyDictionary, proxy

import numpy as np

from boxscore.converters.building import build_dataset
from boxscore.converters.formats.yolo.detection_settings import as_first_given
from boxscore.converters.formats.yolo.files import (
    has_dota_labels,
    label_files,
    settings_file,
)
from boxscore.converters.formats.yolo.meaning import interpret
from boxscore.converters.formats.yolo.pairing import Entry
from boxscore.converters.formats.yolo.pose_settings import with_pose_settings
from boxscore.converters.formats.yolo.rows import Rows, read_rows
from boxscore.converters.formats.yolo.scores import with_score_column
from boxscore.converters.formats.yolo.tree import Tree
from boxscore.converters.io.rows import (
    data_lines,
    guess_separator,
    is_number,
    locate_in_files,
    locate_line,
    split_cells,
)
from boxscore.converters.io.source import Source, child_named
from boxscore.converters.options import Names, ReadOptions
from boxscore.converters.resolve.classes import name_classes
from boxscore.converters.resolve.sizes import SIZE_TABLE, fill_sizes
from boxscore.core import limits
from boxscore.core.arrays import Ints, factorize_ints
from boxscore.core.catalog import Classes, Images, InSplit
from boxscore.core.checks import LARGEST_FRACTION
from boxscore.core.dataset import Dataset
from boxscore.core.errors import (
    InputError,
    Locate,
    collecting,
    counted,
    examples,
    refuse_rows,
)
from boxscore.core.names.files import below_shared_folder, shared_folder
from boxscore.core.runtime.scratch import held
from boxscore.core.shapes.boxes import from_xywh, to_xywh
from boxscore.core.spelling import spell
from boxscore.core.transforms.units import MASK_AREAS

_trees: WeakKeyDictionary[Source, Tree] = WeakKeyDictionary()

_FORMAT_OF_TASK = {"segment": "yolo-seg", "obb": "yolo-obb", "pose": "yolo-pose"}
_SLIGHT_OVERSHOOT = 0.02
_NO_POINTS = re.compile(r"\d+( [\d.]+){1,3}")
_DIGITS_WRITTEN = 2e-6  # six decimals can put an edge this far outside


def recognises(source: Source, options: ReadOptions) -> bool:
    if settings_file(source):
        return True
    if has_dota_labels(source):
        return False
    names = label_files(source)
    if not names and source.pictures:
        return any(entry.label for entry in _tree(source, options).entries(None))
    heads = (_telling_lines(source.head(name)) for name in names)
    sample = [lines for lines, _ in zip(filter(None, heads), range(8), strict=False)]
    if not sample:  # nothing but backgrounds
        return bool(names) and source.is_folder
    return sum(map(_look_like_rows, sample)) * 2 >= len(sample)


def _telling_lines(head: str) -> list[str]:
    """A prediction whose mask is empty has too few numbers to tell a format by."""
    lines = data_lines(head)[:3]
    return lines[1:] + lines[:1] if lines and _NO_POINTS.fullmatch(lines[0]) else lines


def _look_like_rows(lines: list[str]) -> bool:
    cells = split_cells(lines[:1], guess_separator(lines), "")[0]
    cells = [cell.replace(",", ".") for cell in cells if cell]
    if len(cells) < 5 or not all(is_number(cell) and cell.count(".") < 2 for cell in cells):
        return False
    return float(cells[0]) % 1 == 0 and sum(float(c) > LARGEST_FRACTION for c in cells[1:5]) < 2


def _tree(source: Source, options: ReadOptions) -> Tree:
    """One for each source, whose splits are listed first and then read one by one."""
    if source not in _trees:
        _trees[source] = Tree(proxy(source), options)
    return _trees[source]


def splits(source: Source, options: ReadOptions) -> dict[str, list[str]]:
    groups = _tree(source, options).splits
    return {name: [e.path.replace(os.sep, "/") for e in group] for name, group in groups.items()}


def read(source: Source, options: ReadOptions) -> Dataset:
    tree = _tree(source, options)
    entries, orphans, notes = _with_pictures(tree.entries(options.split), source)
    paths = [entry.label for entry in entries]
    if not any(paths) and not source.is_folder and has_dota_labels(Source(source.folder or ".")):
        raise InputError(f"{source.path} has DOTA's labels beside it. Name its folder instead.")
    rows = read_rows(paths, options)
    locate = locate_in_files(
        rows.counts, lambda file, row: locate_line(paths[file] or "", row, options.encoding)
    )
    names = None if options.names is not None else tree.names(paths)
    options = replace(options, kpt_shape=options.kpt_shape or tree.kpt_shape())
    options = for_task(tree.settings.get("task"), options)
    images = _images(entries, {} if options.split else tree.splits)
    dataset = dataset_of(rows, images, names, source.path, locate, options, tree.unused_settings())
    dataset = with_pose_settings(dataset, tree.settings)
    tables = (child_named(folder, SIZE_TABLE) for folder in tree.nearby_folders())
    if table := next(filter(None, tables), None):
        tree.files.append(table)
    if table and (not dataset.images.pictures or MASK_AREAS in tree.settings):
        dataset = fill_sizes(dataset, table, options.encoding, [entry.path for entry in entries])
    dataset = as_first_given(dataset, tree.settings) if dataset.boxes.scored else dataset
    of_splits = (entry.label for group in tree.splits.values() for entry in group)
    files = [*tree.files, *filter(None, of_splits if options.split else paths)]
    return dataset.read_from(files).with_provenance(orphans=orphans).noting(*tree.notes, *notes)


def for_task(task: object, options: ReadOptions) -> ReadOptions:
    """The settings' `task` says what rows are, unless the caller has."""
    given = str(options.format or "").strip().lower().replace("_", "-")
    stated = given if given in _FORMAT_OF_TASK.values() else _FORMAT_OF_TASK.get(str(task))
    return replace(options, format=stated) if stated else options


def dataset_of(
    rows: Rows,
    images: Images,
    names: Names | None,
    source: str,
    locate: Locate,
    options: ReadOptions,
    unused: set[str],
) -> Dataset:
    kpt_shape = options.kpt_shape or _kpt_shape_of_truth(rows.lengths, options)
    indices, boxes = interpret(rows, kpt_shape, locate, options, unused)
    count = len(names) if isinstance(names, list) else limits.MAGNITUDE
    is_class = (indices >= 0) & (indices < count) & (indices == np.floor(indices))
    with collecting(rows.problems):
        refuse_rows(
            ~is_class,
            lambda row: f"{locate(row)}: {indices[row]:g} is not one of the classes.",
            f"They are numbered 0 to {count - 1:g}. Mend the row, or the class names.",
        )
    used, label = factorize_ints(np.where(is_class, indices, 0).astype(np.int64))
    dataset = build_dataset(
        images,
        Classes.numbered(used.tolist(), "index"),
        replace(boxes, label=label),
        box_format="cxcywhn",
        source=source,
        locate=locate,
        options=options,
        earlier_problems=rows.problems,
        unused=unused,
    )
    if names is not None:
        dataset = name_classes(dataset, names, None, options, locate)
    elif options.names is None and options.role != "detections":
        dataset = dataset.noting(
            f"Found no class names, so classes go by number; see {options.spell('names')}."
        )
    if boxes.rotated and boxes.polygons and options.role != "detections":
        dataset = dataset.noting(
            f"Every row of {source} has four points, so each is both a polygon and a rotated box. "
            f"{options.spell('format', 'yolo-seg')} or {options.spell('format', 'yolo-obb')} "
            "says which."
        )
    if not dataset.boxes.scored:  # a rotated box at the edge rightly has a corner outside
        return _clip_overshoot(dataset) if dataset.relative and not boxes.rotated else dataset
    if boxes.polygons and not (boxes.rotated or options.purpose.shapes):
        dataset = dataset.noting(
            f"The rows of {source} have no boxes, so their polygons' extents are scored. "
            "Ultralytics' predictions.json (save_json=True) has the model's own boxes."
        )
    is_open = not (options.box or boxes.polygons) and (rows.lengths == 6).all()
    return with_score_column(dataset, locate(0), options) if is_open else dataset


def _with_pictures(
    entries: list[Entry], source: Source
) -> tuple[list[Entry], list[str], list[str]]:
    """The entries to read, those left out, and notes. Pictures, if any, are the data set."""
    pictured = [entry for entry in entries if entry.has_picture]
    if not pictured:
        return entries, [], []
    uses = Counter(entry.label for entry in pictured)
    unlabelled = uses.pop(None, 0)
    orphans = [entry.label or entry.path for entry in entries if not entry.has_picture]
    if not uses and any(entry.label for entry in entries):
        raise InputError(
            f"{source.path}: no label file ({examples(orphans, 2)}) has a picture of its name "
            f"({examples((e.path for e in pictured), 2)}). Give the right folder with "
            f"{spell('images')}."
        )
    if shared := [label for label, count in uses.items() if count > 1]:
        raise InputError(
            f"{examples(shared)} could label several pictures, which differ only in their "
            "extension. Rename or remove one of them."
        )
    notes = []
    if orphans:
        count = counted(len(orphans), "label file")
        notes.append(f"Left out {count} with no picture, as a trainer does: {examples(orphans)}.")
    if unlabelled:
        notes.append(f"Kept {counted(unlabelled, 'picture')} with no label file as background.")
    return pictured, orphans, notes


def _images(entries: list[Entry], splits: dict[str, list[Entry]]) -> Images:
    paths = [entry.path for entry in entries]
    images = Images.unsized(below_shared_folder(paths))
    if entries and entries[0].has_picture:
        images = replace(images, pictures=[path and held(path) for path in paths])
    members = {name: {entry.path for entry in group} for name, group in splits.items()}
    if len(members) > 1 and all(len(group) >= len(paths) for group in members.values()):
        return images  # an unsplit set names its one folder for both train and val
    # By itself, a split has no need of the folder that its images share.
    in_split = [InSplit("", None)] * len(paths)
    rows = {
        name: np.array([path in group for path in paths], bool) for name, group in members.items()
    }
    for is_member in rows.values():
        names = [images.names[row] for row in np.flatnonzero(is_member)]
        entry = InSplit(shared_folder(names), None)
        for row in np.flatnonzero(is_member).tolist():
            in_split[row] = entry
    return replace(images, splits=rows, in_split=in_split if rows else None)


def _kpt_shape_of_truth(lengths: Ints, options: ReadOptions) -> tuple[int, int] | None:
    """Predictions carry no settings, but have as many keypoints as their truth.

    Rows that differ in length by more than a track id are polygons.
    """
    count, long = options.purpose.truth_keypoints, lengths[lengths > 6]
    if not (count and len(long)) or np.ptp(long) > 1:
        return None
    return count, 3 if lengths.max(initial=0) >= 5 + 3 * count else 2


def _clip_overshoot(dataset: Dataset) -> Dataset:
    """Pull in the edges that rounding or a slip of the mouse left just outside the image."""
    x, y, w, h = dataset.boxes.xywh.T
    excess = np.maximum(-np.minimum(x, y), np.maximum(x + w, y + h) - 1)
    rows = np.flatnonzero((excess > 1e-12) & (excess <= _SLIGHT_OVERSHOOT))
    xywh = dataset.boxes.xywh  # its own array, fresh from the reader
    xywh[rows] = to_xywh(from_xywh(xywh[rows], "xyxy").clip(0, 1), "xyxy")
    if count := int((excess[rows] > _DIGITS_WRITTEN).sum()):
        return dataset.noting(f"Clipped {counted(count, 'box')} that left the image by up to 2%.")
    return dataset
