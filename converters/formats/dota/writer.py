"""Write DOTA's labelTxt/ for each split, or for detections its task 1 results."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from boxscore.converters.formats.corners import corners_to_write
from boxscore.converters.formats.destination import (
    Destination,
    copy_pictures,
    notes_on_objects,
    notes_on_regions,
    rows_by_image,
    safe_names,
    safe_part,
)
from boxscore.converters.formats.dota.reader import HEADER_KEYS
from boxscore.converters.io.output import Folder
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, examples
from boxscore.core.names.files import without_picture_suffix
from boxscore.core.spelling import spell
from boxscore.core.transforms.units import set_inclusive


def write(splits: Mapping[str, Dataset], destination: Destination) -> list[str]:
    notes, counts = notes_on_regions(splits, "DOTA"), Counter[str]()
    with destination.folder() as folder:
        for split, dataset in splits.items():
            dataset, under = set_inclusive(dataset, False), f"{safe_part(split)}/" if split else ""
            dataset = dataset.take_classes(dataset.classes.real_rows)
            dataset, renamed = _with_one_word_classes(dataset)
            corners, upright = corners_to_write(dataset.boxes)
            rows = corners.reshape(-1, 8).tolist()
            cells = [" ".join(f"{number:.15g}" for number in row) for row in rows]
            notes += renamed
            counts += upright
            if dataset.boxes.scored:
                _write_results(dataset, cells, folder, under)
            else:
                _write_labels(dataset, cells, folder, under)
            if destination.options.copy_images:
                copy_pictures(dataset, safe_names(dataset), folder, f"{under}images")
    return notes + notes_on_objects(counts) + folder.notes


def _with_one_word_classes(dataset: Dataset) -> tuple[Dataset, list[str]]:
    """A space would end the name, so it becomes a hyphen, as in DOTA's own `small-vehicle`."""
    old = dataset.classes.distinct_names()
    new = ["-".join(name.split()) for name in old]
    changed = [name for name, word in zip(old, new, strict=True) if name != word]
    if len(set(new)) < len(new):
        raise InputError(
            f"DOTA's class names have no spaces, and with hyphens one of {examples(changed)} would "
            f"be another class. Give it a new name with {spell('rename')}."
        )
    notes = [f"Wrote hyphens for the spaces in {examples(changed)}."] if changed else []
    return replace(dataset, classes=replace(dataset.classes, names=new)), notes


def _write_labels(dataset: Dataset, cells: list[str], folder: Folder, under: str) -> None:
    boxes, classes, attributes = dataset.boxes, dataset.classes.names, dataset.images.attributes
    flags = boxes.flagged("difficult", "crowd", "ignore").tolist()
    lines = [
        f"{corners} {classes[label]} {difficult:d}\n"
        for corners, label, difficult in zip(cells, boxes.label.tolist(), flags, strict=True)
    ]
    files = zip(safe_names(dataset), rows_by_image(dataset, lines), strict=True)
    for image, (name, rows) in enumerate(files):
        values = ((key, attributes[key][image]) for key in HEADER_KEYS if key in attributes)
        header = [f"{key}:{' '.join(str(v).split())}\n" for key, v in values if v is not None]
        text = "".join(header + rows)
        folder.write(f"{under}labelTxt/{without_picture_suffix(name)}.txt", text.encode())


def _write_results(dataset: Dataset, cells: list[str], folder: Folder, under: str) -> None:
    boxes, classes = dataset.boxes, dataset.classes.names
    stems = [without_picture_suffix(name) for name in dataset.images.names]
    bad = [name for name in classes if safe_part(name) != name]
    if bad := bad + [stem for stem in stems if stem.split() != [stem]]:
        raise InputError(f"DOTA's result files cannot hold the name {examples(bad)}. Rename it.")
    lines: list[list[str]] = [[] for _ in classes]
    columns = (column.tolist() for column in (boxes.label, boxes.image, boxes.score))
    for label, image, score, corners in zip(*columns, cells, strict=True):
        lines[label].append(f"{stems[image]} {score} {corners}\n")
    for name, of_class in zip(classes, lines, strict=True):
        folder.write(f"{under}Task1_{name}.txt", "".join(of_class).encode())
