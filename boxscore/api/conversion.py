"""Convert: read sources, reshape them, and write the result."""

import os
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, NamedTuple

from boxscore.api.options import ReshapeOptions
from boxscore.converters.formats.coco.reader import is_converted_by_boxscore
from boxscore.converters.io.manifest import MANIFEST
from boxscore.converters.io.source import Source
from boxscore.converters.labels import LabelFiles
from boxscore.converters.options import Purpose, ReadOptions, StrPath, WriteOptions
from boxscore.converters.reading import Readable
from boxscore.converters.table import FORMATS
from boxscore.converters.writing import format_for, holdable, keeps_splits, write
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError
from boxscore.core.objects import Boxes
from boxscore.core.options import Keywords
from boxscore.core.spelling import spell
from boxscore.core.transforms.merging import merge
from boxscore.core.transforms.pseudo_labels import as_plain_labels, scoring_at_least
from boxscore.core.transforms.repairs import noting_faults, repaired
from boxscore.core.transforms.splits import WHOLE, as_unsplit, part_splits, split_images
from boxscore.core.transforms.subsets import check_renames, drop_classes, rename_classes


class Conversion(NamedTuple):
    splits: dict[str, Dataset]  # what was written; the one key is "" if splits were not kept apart
    notes: list[str]


def convert(
    sources: StrPath | Sequence[StrPath],
    output: StrPath,
    to: str | None = None,
    *,
    like: Readable | None = None,
    **options: Any,
) -> Conversion:
    """Do what `boxscore convert` does.

    Args:
        sources: One path or several, which merge by class name.
        output: A file, or a folder, which keeps splits apart.
        to: The format to write; by default `coco`, or `csv` for a .csv file.
        like: A truth. The sources are then detections, which get its images and classes, and take
            `evaluate`'s options, such as `dt_format`. In COCO they form a results list, unless
            `min_score` and `to` ask for labels.
        **options: Those of `read` and `write`, and `rename`, `drop`, `fix`, `min_score`,
            `val_fraction` and `seed`. See docs/training-sets.md.

    Example:
        >>> convert("VOC2007", "yolo/", "yolo", val_fraction=0.2).notes
    """
    keywords, path = Keywords(options), os.fspath(output)
    is_list = isinstance(sources, Sequence | Iterator | Set) and not isinstance(sources, str)
    paths: list[Any] = list(sources) if is_list else [sources]  # type: ignore[arg-type]
    if like is None and not all(isinstance(each, str | os.PathLike) for each in paths):
        raise InputError("convert takes paths. For data in memory, call write(read(data), output).")
    writing, reshaping = keywords.take(WriteOptions), keywords.take(ReshapeOptions)
    has_folder = keeps_splits(path, to)
    purpose = Purpose(
        pictures=writing.with_pictures, scores=like is None and reshaping.min_score is not None
    )
    is_results_list = like is not None and (
        to is None or (to == "coco" and reshaping.min_score is None)
    )
    if is_results_list:
        _refuse_more_than_results(writing, reshaping)
    elif reshaping.val_fraction is not None and not has_folder:
        raise InputError(
            f"{spell('val_fraction')} writes two files, so the output must be a folder, unlike "
            f"{path}."
        )
    if like is None:
        reading = ReadOptions.of(keywords, purpose=purpose)
        keywords.refuse_unclaimed()
        whole = _merged(paths, path, reading, reshaping.rename or {})
    else:
        whole = _on_truths_images(paths, like, keywords, purpose)
    whole = drop_classes(whole, reshaping.drop)
    whole = _for_training(whole, format_for(path, to), reshaping, is_results_list=is_results_list)
    if is_results_list:
        notes = write(as_unsplit(whole), path, "coco", results_list=True, **vars(writing))
        return Conversion({WHOLE: whole}, list(dict.fromkeys([*whole.notes, *notes])))
    splits, notes = part_splits(whole) if has_folder else ({WHOLE: whole}, [])
    if reshaping.val_fraction is not None:
        splits, notes = split_images(whole, reshaping.val_fraction, reshaping.seed), []
    notes += write(splits if has_folder else whole, path, to, **vars(writing))
    splits = {split: holdable(dataset, format_for(path, to)) for split, dataset in splits.items()}
    return Conversion(splits, list(dict.fromkeys([*whole.notes, *notes])))


def _refuse_more_than_results(writing: WriteOptions, reshaping: ReshapeOptions) -> None:
    if writing.with_pictures or reshaping.drop or reshaping.val_fraction:
        raise InputError(
            f"{spell('like')} writes one COCO results list, whole and without pictures. With "
            f"{spell('min_score')} and {spell('to')}, it writes labels instead."
        )


def _merged(
    paths: Sequence[StrPath], output: str, reading: ReadOptions, renames: Mapping[str, str]
) -> Dataset:
    sources = (_without_earlier_output(os.fspath(path), output, reading.encoding) for path in paths)
    datasets = [LabelFiles(source, reading).read(reading.split) for source in sources]
    check_renames(renames, datasets)
    return merge([rename_classes(dataset, renames) for dataset in datasets])


def _on_truths_images(
    paths: Sequence[StrPath], truth: Readable, keywords: Keywords, purpose: Purpose
) -> Dataset:
    from boxscore.api.inputs import Inputs

    scenes = Inputs.of(keywords, purpose).load(truth, paths)
    boxes = Boxes.concatenate([scene.detected for scene in scenes])
    notes = tuple(note for scene in scenes for note in scene.notes)
    detections = replace(scenes[0].detections(), boxes=boxes, notes=notes)
    return detections.read_from(file for scene in scenes for file in scene.files)


def _for_training(
    dataset: Dataset, to: str, options: ReshapeOptions, *, is_results_list: bool
) -> Dataset:
    if options.min_score is not None:
        dataset = scoring_at_least(dataset, options.min_score)
        is_results_list |= to == "coco" and not dataset.images.named
        if not (is_results_list or FORMATS[to].is_labelling_tool):
            dataset = as_plain_labels(dataset)
    if options.fix:
        return repaired(dataset, needs_outlines="polygons" in FORMATS[to].holds)
    return noting_faults(dataset)


def _without_earlier_output(path: str, output: str, encoding: str | None) -> Source:
    """A rerun must not take what it wrote inside the source's folder for more labels."""
    source, real = Source(path, encoding), os.path.realpath(output)
    inside = os.path.join(os.path.realpath(source.folder), "")
    if not (source.is_folder and real.startswith(inside) and os.path.exists(real)):
        return source
    rest = source.without(real.removeprefix(inside).replace(os.sep, "/"))
    if os.path.isdir(real):
        return rest if os.path.exists(os.path.join(real, MANIFEST)) else source
    has_other_labels = bool(rest.unpictured)
    is_derived = is_converted_by_boxscore(real) and not any(
        is_converted_by_boxscore(rest.path_of(name)) for name in rest.with_suffix("json")[:20]
    )
    return rest if has_other_labels and is_derived else source
