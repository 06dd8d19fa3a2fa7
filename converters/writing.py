"""Write any data set."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from boxscore.converters.formats.destination import Destination, count_flagged, is_file_path
from boxscore.converters.losses import losses
from boxscore.converters.options import ImageOptions, ReadOptions, StrPath, WriteOptions
from boxscore.converters.resolve.images import resolve_images
from boxscore.converters.resolve.pictures import with_nearby_pictures
from boxscore.converters.table import FORMATS, WRITABLE
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted, examples, quote
from boxscore.core.names.files import suffix_of
from boxscore.core.options import Keywords
from boxscore.core.spelling import spell
from boxscore.core.transforms.merging import share_classes
from boxscore.core.transforms.splits import WHOLE, as_unsplit, join_splits, part_splits
from boxscore.core.transforms.units import require_sizes, with_sizes_of_masks


def format_for(path: StrPath, given: str | None) -> str:
    if given is None:
        suffix = suffix_of(os.fspath(path))
        if suffix == "xml":
            raise InputError(
                f"{os.fspath(path)} would hold COCO's JSON. For XML, pass {spell('to', 'cvat')}, "
                f"or {spell('to', 'voc')} with a folder."
            )
        return "csv" if suffix == "csv" else "coco"
    if given not in WRITABLE:
        raise InputError(f"Cannot write {given!r}. Use one of {', '.join(WRITABLE)}.")
    return given


def keeps_splits(path: StrPath, format: str | None) -> bool:
    return FORMATS[format_for(path, format)].is_folder or not is_file_path(os.fspath(path))


def holdable(dataset: Dataset, format: str) -> Dataset:
    """With only the objects that the format gets."""
    if not FORMATS[format].drops_crowds:
        return dataset
    crowd = dataset.boxes.flagged("crowd")
    return replace(dataset, boxes=dataset.boxes.take(~crowd)) if crowd.any() else dataset


def write(
    data: Dataset | Mapping[str, Dataset],
    path: StrPath,
    format: str | None = None,
    *,
    results_list: bool = False,
    **options: Any,
) -> list[str]:
    """Write a data set, all of it or none.

    Args:
        data: A data set, or a dict of splits.
        path: A file, or a folder, which keeps splits apart.
        format: One that `boxscore convert --to` takes; by default `coco`, or `csv` for a .csv file.
        results_list: Write detections as COCO's bare list of results.
        **options: `overwrite`, and `copy_images` or `link_images`; and `read`'s `images` and
            `sizes`, for a data set that was read without them.

    Returns:
        Notes on what the format could not hold.

    Raises:
        InputError: If writing would replace an input, or without `overwrite` someone's own file.

    Example:
        >>> write(read("data.yaml"), "coco/", copy_images=True)
    """
    keywords = Keywords(options)
    writing, of_images = keywords.take(WriteOptions), keywords.values_for(ImageOptions)
    keywords.refuse_unclaimed()
    if not isinstance(data, Dataset | Mapping):
        raise InputError(f"write takes a Dataset, which read returns, unlike {quote(data)}.")
    name, path = format_for(path, format), os.fspath(path)
    if FORMATS[name].is_folder and suffix_of(path) in ("json", "csv", "xml", "txt", "yaml"):
        raise InputError(f"The format {name} is a folder of files, but {path} names a file.")
    copying, linking = spell("copy_images", True), spell("link_images", True)
    if writing.copy_images and writing.link_images:
        raise InputError(f"Pass {copying} or {linking}, not both.")
    if writing.with_pictures and not keeps_splits(path, name):
        given = linking if writing.link_images else copying
        raise InputError(f"{given} needs a folder to write, unlike {path}.")
    writing = replace(writing, copy_images=writing.with_pictures)  # only the folder knows of links

    def complete(dataset: Dataset) -> Dataset:
        if of_images:
            dataset = resolve_images(dataset, None, ReadOptions(**of_images))
        dataset = with_sizes_of_masks(dataset)
        if dataset.relative and not FORMATS[name].takes_fractions:
            require_sizes(dataset, dataset.has_boxes, "turning fractions into pixels")
        return with_nearby_pictures(dataset) if writing.copy_images else dataset

    splits, notes = _splits_to_write(data, apart=keeps_splits(path, name))
    if FORMATS[name].drops_crowds and (count := count_flagged(splits, "crowd")):
        notes.append(
            f"The format {name} has no ignore regions: left out {counted(count, 'crowd box')}."
        )
    completed = [complete(holdable(dataset, name)) for dataset in splits.values()]
    splits = dict(zip(splits, share_classes(completed), strict=True))
    sources = sorted({dataset.source for dataset in splits.values()})
    destination = Destination(
        path,
        job=repr([name, *sources, *(splits if len(splits) == 1 else ())]),
        inputs=[file for dataset in splits.values() for file in dataset.inputs],
        options=writing,
        results_list=results_list,
    )
    notes += losses(list(splits.values()), name)
    return list(dict.fromkeys([*notes, *FORMATS[name].writer.write(splits, destination)]))


def _splits_to_write(
    data: Dataset | Mapping[str, Dataset], *, apart: bool
) -> tuple[dict[str, Dataset], list[str]]:
    if apart:
        return part_splits(data) if isinstance(data, Dataset) else (dict(data), [])
    whole = data if isinstance(data, Dataset) else join_splits(data)
    splits, notes = whole.images.splits, []
    if any(rows.any() and not rows.all() for rows in splits.values()):
        notes.append(
            f"Wrote the splits {examples(splits, 8)} together. A folder as output keeps them "
            f"apart, and reading with {spell('split')} picks one."
        )
    return {WHOLE: as_unsplit(whole)}, notes
