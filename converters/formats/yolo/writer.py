"""Write an Ultralytics tree: data.yaml, labels/ and, on request, images/."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np
import yaml

from boxscore.converters.formats.destination import (
    Destination,
    copy_pictures,
    notes_on_objects,
    safe_names,
    safe_part,
)
from boxscore.converters.formats.yolo.cells import CellsOf, box_cells
from boxscore.converters.formats.yolo.detection_settings import NUMBERING
from boxscore.converters.io.output import Folder
from boxscore.converters.io.spreadsheet import csv_bytes
from boxscore.converters.resolve.sizes import SIZE_TABLE, exif_orientation, picture_sizes
from boxscore.core.dataset import Dataset
from boxscore.core.errors import counted
from boxscore.core.names.files import without_picture_suffix
from boxscore.core.names.splits import usual_name
from boxscore.core.shapes.column import Transform
from boxscore.core.spelling import spell
from boxscore.core.transforms.splits import WHOLE
from boxscore.core.transforms.units import require_sizes

_NO_SPLITS = "With no splits, train and val are the same pictures, so val scores will be too high."


def write(
    splits: Mapping[str, Dataset],
    destination: Destination,
    cells_of: CellsOf = box_cells,
    task_settings: Mapping[str, object] | None = None,
) -> list[str]:
    notes: list[str] = []
    counts = Counter[str]()
    sizes: dict[str, list[float]] = {}
    settings: dict[str, object] = {}
    with destination.folder() as folder:
        for split, dataset in splits.items():
            dataset = _as_trainers_see_it(dataset, notes)
            under = f"{safe_part(split)}/" if split else ""
            names = [under + name for name in safe_names(dataset)]
            counts += _write_labels(dataset, names, folder, cells_of)
            if dataset.inclusive:
                notes.append("YOLO cannot record that boxes hold VOC's extra pixel.")
            if destination.options.copy_images:
                copy_pictures(dataset, names, folder, "images")
            known = zip(names, dataset.images.sizes.tolist(), strict=True)
            sizes |= {name: size for name, size in known if size[0] > 0 and size[1] > 0}
            for key in [usual_name(split)] if split else ["train", "val"]:
                settings[key if key not in settings else split] = f"images/{under}".rstrip("/")
            settings["names"] = dict(enumerate(dataset.classes.distinct_names()))
        settings["names"] = settings.pop("names")
        if dataset.boxes.scored and not dataset.classes.named:
            settings[NUMBERING] = dataset.classes.numbering
        settings |= task_settings or {}
        text = yaml.safe_dump(settings, allow_unicode=True, sort_keys=False)
        if WHOLE in splits and not splits[WHOLE].boxes.scored:
            text = f"# {_NO_SPLITS}\n{text}"
            notes.append(f"{_NO_SPLITS} {spell('val_fraction', 0.2)} holds some out.")
        folder.write("data.yaml", text.encode())
        if sizes:
            # Fractions need sizes to become pixels again, also where the pictures are not at hand.
            width, height = np.array(list(sizes.values())).T
            folder.write(
                SIZE_TABLE, csv_bytes({"file_name": list(sizes), "width": width, "height": height})
            )
    return (
        notes + notes_on_objects(counts) + _notes_on_training(dataset, destination) + folder.notes
    )


def _notes_on_training(dataset: Dataset, destination: Destination) -> list[str]:
    has_pictures = destination.options.copy_images
    if dataset.boxes.scored and has_pictures:
        return [
            f"The rows end in scores, which no trainer reads. {spell('min_score', 0.5)} writes "
            "the detections that reach it as plain labels."
        ]
    if dataset.boxes.scored or has_pictures:
        return []
    return [
        f"To train, put the pictures in {os.path.join(destination.path, 'images')}, or pass "
        f"{spell('copy_images', True)} or {spell('link_images', True)}."
    ]


def _as_trainers_see_it(dataset: Dataset, notes: list[str]) -> Dataset:
    """Without a parent category, and turned as EXIF says where it was labelled unturned."""
    dataset = dataset.take_classes(dataset.classes.real_rows)
    images = dataset.images
    if not images.pictures or dataset.relative:
        return dataset
    is_turned = (picture_sizes(images)[:, ::-1] == images.sizes).all(axis=1)
    orientation = np.ones(len(images), np.int64)
    for row in np.flatnonzero(is_turned & (images.sizes[:, 0] != images.sizes[:, 1])):
        orientation[row] = exif_orientation(images.pictures[row] or "")
    is_turned = orientation >= 5  # the rows and columns swap, and then either may run backwards
    if not is_turned.any():
        return dataset
    notes.append(
        f"Turned the boxes of {counted(is_turned.sum(), 'picture')} by their EXIF rotation."
    )
    sizes = np.where(is_turned[:, None], images.sizes[:, ::-1], images.sizes)
    backwards = np.column_stack([np.isin(orientation, (6, 7)), np.isin(orientation, (7, 8))])
    return dataset.transform(Transform(np.where(backwards, -1.0, 1.0), sizes, is_turned))


def _write_labels(
    dataset: Dataset, names: list[str], folder: Folder, cells_of: CellsOf
) -> Counter[str]:
    """Returns how many objects each note is true of."""
    rows = np.argsort(dataset.boxes.image, kind="stable")
    firsts = np.searchsorted(dataset.boxes.image[rows], np.arange(len(names) + 1))
    if not dataset.relative:
        require_sizes(dataset, np.diff(firsts) > 0, "YOLO")

    def contents(images: slice) -> tuple[list[bytes], Counter[str]]:
        """Polygons' text is large, so only that of some images exists at a time."""
        cuts = firsts[images.start : images.stop + 1]
        some = replace(dataset, boxes=dataset.boxes.take(rows[cuts[0] : cuts[-1]]))
        lines, counts = _lines(some, cells_of)
        spans = pairwise((cuts - cuts[0]).tolist())
        return ["".join(lines[start:end]).encode() for start, end in spans], counts

    files = [f"labels/{without_picture_suffix(name)}.txt" for name in names]
    return sum(folder.write_batches(files, contents), Counter[str]())


def _lines(dataset: Dataset, cells_of: CellsOf) -> tuple[list[str], Counter[str]]:
    """Each object's row, and how often each note applies."""
    boxes = dataset.boxes
    if not len(boxes):
        return [], Counter()
    units = np.ones((len(boxes), 2)) if dataset.relative else dataset.images.sizes[boxes.image]
    cells = cells_of(dataset, units)
    if not boxes.scored:
        note = f"Trainers may reject {{}} outside the image. {spell('fix', True)} clips them."
        cells.notes[note] = int(cells.is_outside.sum())
    ends = [f" {score}\n" for score in boxes.score.tolist()] if boxes.scored else "\n" * len(boxes)
    rows = zip(boxes.label.tolist(), cells.texts(), ends, strict=True)
    return [f"{label} {text}{end}" for label, text, end in rows], cells.notes
