"""Merge data sets, by class name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boxscore.core.arrays import Array, Columns
from boxscore.core.catalog import Classes, Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, examples, quote
from boxscore.core.names.splits import usual_name
from boxscore.core.objects import Boxes
from boxscore.core.spelling import spell
from boxscore.core.transforms.class_lists import NEGATIVE, with_lists_moved
from boxscore.core.transforms.licences import share_documents
from boxscore.core.transforms.skeletons import points_differ
from boxscore.core.transforms.units import require_sizes


def share_classes(datasets: Sequence[Dataset]) -> list[Dataset]:
    """Give all the data sets one class table, joined by name."""
    tables = [dataset.classes for dataset in datasets]
    if all((t.names, t.ids) == (tables[0].names, tables[0].ids) for t in tables):
        shared = replace(tables[0], attributes=_class_attributes(datasets, tables[0].names))
        return [replace(dataset, classes=shared) for dataset in datasets]
    filled = [table for table in tables if len(table)]
    if len({table.named for table in filled}) > 1:
        unnamed = next(d for d in datasets if len(d.classes) and not d.classes.named)
        raise InputError(
            f"{unnamed.source} numbers its classes ({examples(unnamed.classes.names)}) where "
            f"other sources name them, so they cannot be merged. Name them with {spell('names')}."
        )
    entries = [(t, row) for t in filled for row in range(len(t))]
    first = {table.names[row]: (table, row) for table, row in reversed(entries)}
    numbered = {(t.names[row], t.ids and t.ids[row], t.numbering) for t, row in entries}
    ids = {id_ for _, id_, _ in numbered}
    ids_agree = len(numbered) == len(first) == len(ids) and None not in ids
    shared = replace(
        filled[0],
        names=list(first),
        ids=[(t.ids or [])[row] for t, row in first.values()] if ids_agree else None,
        attributes=_class_attributes(datasets, list(first)),
    )
    shared = shared.take(shared.order())
    if any(NEGATIVE in dataset.images.attributes for dataset in datasets):
        shared = replace(shared, ids=shared.coco_ids(), numbering="id")  # for the lists to name
    return [with_classes(dataset, shared, dataset.classes.names) for dataset in datasets]


def _class_attributes(datasets: Sequence[Dataset], names: list[str]) -> Columns:
    """For each of the `names`, each attribute from the first source that gives it."""
    columns: dict[str, Array] = {}
    for dataset in datasets:
        classes = dataset.classes
        is_same = classes.names == names  # then two classes of one name stay apart
        place = {name: row for row, name in enumerate(names)}
        rows = range(len(names)) if is_same else [place[name] for name in classes.names]
        for key, values in classes.attributes.items():
            column = columns.setdefault(key, np.full(len(names), None))
            for row, value in zip(rows, values.tolist(), strict=True):
                if column[row] is None or column[row] == []:
                    column[row] = column[row] if value is None else value
                elif key == "keypoints" and points_differ(value, column[row]):
                    raise InputError(
                        f"{dataset.source} names the keypoints of {names[row]!r} otherwise than an "
                        f"earlier source: {quote(value)} against {quote(column[row])}. Give them "
                        "the same names in the same order, or rename the class in one source."
                    )
    return columns


def with_classes(dataset: Dataset, classes: Classes, new_names: Sequence[str]) -> Dataset:
    place = {name: row for row, name in enumerate(classes.names)}
    label = np.array([place[name] for name in new_names], np.int64)
    images = with_lists_moved(dataset.images, dataset.classes, classes, label)
    boxes = dataset.boxes.renumbered(label=label)
    return replace(dataset, images=images, classes=classes, boxes=boxes)


def merge(datasets: Sequence[Dataset], prefixes: Sequence[str] | None = None) -> Dataset:
    """Make one data set from several, with classes united by name.

    Args:
        datasets: All truth or all detections. They are not changed.
        prefixes: A folder name for each, by default its number. If file names clash, every name
            starts with its source's.

    Example:
        >>> merge([read("day.json"), read("night.json")], ["day", "night"])
    """
    if len(datasets) == 1:
        return datasets[0]
    datasets = share_classes(datasets)
    _refuse_mixed_kinds(datasets)
    datasets, attributes, notes = share_documents(datasets)
    tables = _with_one_name_for_each_split([dataset.images for dataset in datasets])
    images = Images.concatenate(tables)
    if clashes := [name for name, uses in Counter(images.names).items() if uses > 1]:
        if prefixes is None or len(set(prefixes)) < len(prefixes):
            prefixes = [str(number) for number in range(1, len(datasets) + 1)]
        images = _prefixed(images, np.repeat(prefixes, list(map(len, tables))).tolist())
        notes.append(
            f"Sources share file names ({examples(clashes, 2)}), so where they stand together each "
            f"name starts with its source's: {examples(prefix + '/' for prefix in prefixes)}."
        )
    parts, start = [], 0
    for dataset in datasets:
        parts.append(replace(dataset.boxes, image=dataset.boxes.image + start))
        start += len(dataset.images)
    return replace(
        datasets[0],
        images=images,
        boxes=Boxes.concatenate(parts),
        source=" + ".join(dict.fromkeys(dataset.source for dataset in datasets)),
        notes=tuple(dict.fromkeys([*(n for dataset in datasets for n in dataset.notes), *notes])),
        relative=any(dataset.relative for dataset in datasets),
        attributes=attributes,
        provenance=replace(
            datasets[0].provenance,
            orphans=[path for dataset in datasets for path in dataset.provenance.orphans],
            files=[path for dataset in datasets for path in dataset.provenance.files],
        ),
    ).ordered()


def _with_one_name_for_each_split(tables: Sequence[Images]) -> list[Images]:
    """One source's `valid` is another's `val`, but `val2014` is not `val2017`."""
    names = {name for table in tables for name in table.splits}
    spellings = Counter(usual_name(name) for name in names if not name[-1].isdigit())

    def shared(name: str) -> str:
        return usual_name(name) if spellings[usual_name(name)] > name.isalpha() else name

    renamed = [{shared(name): rows for name, rows in table.splits.items()} for table in tables]
    return [
        replace(table, splits=splits) if len(splits) == len(table.splits) else table
        for table, splits in zip(tables, renamed, strict=True)
    ]


def _prefixed(images: Images, prefixes: list[str]) -> Images:
    names = [f"{prefix}/{name}" for prefix, name in zip(prefixes, images.names, strict=True)]
    pairs = zip(prefixes, images.in_split or [], strict=False)
    in_split = [entry._replace(prefix=f"{prefix}/{entry.prefix}") for prefix, entry in pairs]
    return replace(images, names=names, in_split=in_split or None)


def _refuse_mixed_kinds(datasets: Sequence[Dataset]) -> None:
    filled = [dataset for dataset in datasets if len(dataset.boxes)]
    sources = examples(dataset.source for dataset in filled)
    if len({dataset.boxes.scored for dataset in filled}) > 1:
        raise InputError(f"Only some of {sources} have scores. Convert each kind by itself.")
    if len({dataset.inclusive for dataset in filled}) > 1:
        raise InputError(
            f"Only some of {sources} hold VOC's extra pixel. Use one {spell('voc_pixels')}."
        )
    if len({dataset.relative for dataset in filled}) > 1:
        for dataset in filled:
            require_sizes(dataset, np.array(dataset.relative), "merging with boxes in pixels")
