"""Truth or detections that come one image at a time, read by the `Evaluator`'s own code."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, ValuesView
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np

from boxscore.api.libraries import add_names, as_record, is_labelled_set, is_output, unlisted
from boxscore.converters.custom.columns import other_columns
from boxscore.converters.options import ReadOptions
from boxscore.converters.reading import Readable
from boxscore.converters.resolve.classes import numbered_names
from boxscore.converters.resolve.images import with_given_sizes
from boxscore.converters.resolve.sizes import measure_pictures
from boxscore.core.catalog import Classes, Id, Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, examples, quote
from boxscore.core.names.files import below_shared_folder, is_picture
from boxscore.core.shapes.boxes import BoxFormat
from boxscore.evaluator.streaming.batches import SHAPE_KEYS, Size
from boxscore.evaluator.streaming.datasets import detections_of, truth_of, unused_key_notes
from boxscore.evaluator.streaming.layout import lay_out
from boxscore.evaluator.streaming.records import RecordReader
from boxscore.evaluator.streaming.shapes import masks_of
from boxscore.evaluator.streaming.tensors import as_array, as_image_id

Record = dict[str, Any]

_SHAPES = tuple(dict.fromkeys(SHAPE_KEYS.values()))


@dataclass(frozen=True)
class PerImage:
    records: list[Record]
    ids: list[Id] | None  # None where only their order says which images they are
    names: dict[int, str]  # of the labels, as the library had them
    box_format: BoxFormat
    numbering: str  # what labels without names are; see `Classes`
    predicted: Classes = field(default_factory=lambda: Classes.numbered([]))  # for a truth

    def __iter__(self) -> Iterator[Record]:
        return iter(self.records)


def per_image(source: Any, options: ReadOptions) -> Any:
    """A `PerImage` if the source is of that kind, or else the source."""
    if is_labelled_set(source):
        pairs = [(path, source.annotations[path]) for path in source.image_paths]
        labelled = _gathered(pairs, options)
        return replace(labelled, names=dict(enumerate(source.classes)))
    if isinstance(source, ValuesView):
        source = list(source)
    if isinstance(source, Iterator):
        if (first := next(source, None)) is None:
            raise InputError("The iterator is empty, perhaps from an earlier use. Pass a list.")
        source = chain([first], source)
        is_ours = _is_of_one_image(first)
        return _gathered(((None, one) for one in source), options) if is_ours else list(source)
    if isinstance(source, Mapping) and any(map(_is_of_one_image, source.values())):
        return _gathered(source.items(), options)
    outputs = [source] if _is_of_one_image(source) else source
    if isinstance(outputs, list | tuple) and outputs and _is_of_one_image(outputs[0]):
        return _gathered(((None, one) for one in outputs), options)
    return source


def _is_of_one_image(value: Any) -> bool:
    if not (isinstance(value, Mapping) and "labels" in value):
        return is_output(unlisted(value))
    if np.isscalar(value["labels"]):  # one object
        return False
    has_shapes = not value.keys().isdisjoint(_SHAPES)
    # Plain lists under an image's name are JSON's records, whose boxes may be in any order.
    if isinstance(value.get("boxes"), list) and (key := _image_key(value)):
        return has_shapes and key == "image_id"
    return has_shapes or "boxes" in value


def _image_key(record: Mapping[str, Any]) -> str | None:
    if "image_id" in record:
        return "image_id"
    return other_columns({k: v for k, v in record.items() if isinstance(v, str)}).get("image")


def _gathered(outputs: Iterable[tuple[Any, Any]], options: ReadOptions) -> PerImage:
    """From each image's key, or None, and its output. Only one image's bitmaps are held at once."""
    records, ids, names, are_dicts = list[Record](), list[Id](), dict[int, str](), True
    for key, given in outputs:
        output = unlisted(given)
        if is_output(output):
            record, are_dicts = as_record(output, with_masks=options.purpose.shapes), False
            add_names(names, record.pop("names", {}).items())
        elif isinstance(output, Mapping):
            record = dict(output)
        else:
            raise InputError(
                f"The entry for image {len(records) if key is None else key!r} is {quote(output)}, "
                "unlike the others. Give each image one output, also where nothing was found."
            )
        own_key = record.pop(_image_key(record) or "image_id", None)
        key = own_key if key is None else key
        key = os.fspath(key) if isinstance(key, os.PathLike) else key
        ids += [] if key is None else [as_image_id(key)]
        records.append(_lightened(record, options))
    if 0 < len(ids) < len(records):
        raise InputError("Give every image an image_id, or give none any.")
    if twice := [id_ for id_, count in Counter(ids).items() if count > 1]:
        raise InputError(
            f"{examples(twice)} came more than once, as a video's frames do. Pass a dict from each "
            "image's name or id to its output."
        )
    box = options.box if are_dicts else "xyxy"
    written = BoxFormat.parse(box or "xyxy", is_stated=bool(box))
    return PerImage(records, ids or None, names, written, "id" if are_dicts else "number")


def _lightened(record: Record, options: ReadOptions) -> Record:
    """Without the shapes that will not be scored, and with masks as run lengths."""
    if "boxes" in record and not options.purpose.shapes:
        return {key: value for key, value in record.items() if key not in ("masks", "keypoints")}
    if len(masks := record.get("masks", ())):
        what = "predictions" if "scores" in record else "targets"
        record["masks"] = list(masks_of(masks, what).rows)
    return record


def in_step(truth: Readable, models: Sequence[Readable]) -> tuple[Readable, list[Readable]]:
    """Lists that name no images go together by position, and their labels are the same numbers."""
    if not isinstance(truth, PerImage):
        return truth, list(models)
    listed = [model for model in models if isinstance(model, PerImage)]
    for model in listed:
        if None in (truth.ids, model.ids) and len(model.records) != len(truth.records):
            raise InputError(
                f"There are predictions for {len(model.records):,} images and targets for "
                f"{len(truth.records):,}. Give as many, in one order, or name each one's image."
            )
    if truth.ids is None and len(listed) < len(models):
        raise _unnamed("targets")
    ids = truth.ids or listed[0].ids or list(range(len(truth.records)))
    completed = [
        replace(model, ids=model.ids or ids, numbering="id")
        if isinstance(model, PerImage)
        else model
        for model in models
    ]
    listed = [model for model in completed if isinstance(model, PerImage)]
    return _knowing(replace(truth, ids=ids), listed), list(completed)


def _knowing(truth: PerImage, models: list[PerImage]) -> PerImage:
    """With what only the predictions show: further classes, and the sizes of images."""
    predictions = {
        id_: record for model in models for id_, record in zip(model.ids or (), model, strict=True)
    }
    records = [
        _size_shown_by(predictions.get(id_, {}), record) | record
        for id_, record in zip(truth.ids or (), truth, strict=True)
    ]
    labels = [as_array(r["labels"]).ravel() for model in models for r in model if "labels" in r]
    numbers = np.unique(np.concatenate([[], *(n for n in labels if n.dtype.kind in "fiu")]))
    predicted = Classes.numbered(numbers[np.isfinite(numbers)].astype(np.int64).tolist())
    return replace(truth, records=records, predicted=predicted)


def _size_shown_by(prediction: Record, target: Record) -> Record:
    if _is_empty(target) and len(prediction.get("masks", ())):
        return {"orig_size": prediction["masks"][0]["size"]}
    # Without it, an area in pixels could not be stored beside a box in fractions.
    is_needed = "area" in target and "orig_size" in prediction
    return {"orig_size": prediction["orig_size"]} if is_needed else {}


def _unnamed(what: str) -> InputError:
    return InputError(
        f"The {what} do not say which image each is for. Pass a dict from each image's name or id "
        f"to its {what}, or give each dict an image_id."
    )


def read_per_image(source: PerImage, options: ReadOptions) -> Dataset:
    if source.ids is None and options.role not in ("source", "truth"):
        raise _unnamed("predictions" if options.role == "detections" else "labels")
    filled = [record for record in source if not _is_empty(record)]
    is_scored = any("scores" in record for record in filled or source)
    are_predictions = options.role == "detections" or (is_scored and options.role == "source")
    keys = [key for key in _SHAPES if any(key in record for record in source)]
    kinds: Sequence[str | None] = keys  # the reader takes one kind of shape at a time
    dataset, *others = (
        _with_one_shape(source, key, keys, are_predictions, options) for key in kinds or [None]
    )
    shapes: dict[str, Any] = {k: s for other in others for k, s in other.boxes.shapes.items()}
    dataset = replace(dataset, boxes=replace(dataset.boxes, **shapes))
    if are_predictions and not dataset.classes.named:
        dataset = replace(dataset, classes=replace(dataset.classes, numbering=source.numbering))
    return dataset if options.role == "detections" else _with_pictures(dataset, options)


def _with_one_shape(
    source: PerImage, key: str | None, keys: list[str], are_predictions: bool, options: ReadOptions
) -> Dataset:
    kept = ["boxes", "labels", *filter(None, [key]), *["scores"] * are_predictions]
    records = [
        {name: value for name, value in record.items() if name == key or name not in keys}
        | (_blank(kept) if _is_empty(record) else {})
        | {"image_id": id_}
        for record, id_ in zip(source, source.ids or range(len(source.records)), strict=True)
    ]
    what = "predictions" if are_predictions else "targets"
    reader = RecordReader(dict.fromkeys(["predictions", "targets"], source.box_format), key)
    predictions = records if are_predictions else [_blank([*kept, "scores"])] * len(records)
    targets = None if are_predictions else records
    sizes = cache(partial(_sizes_of, [record["image_id"] for record in records], options))
    batch = lay_out([[reader.read(predictions, targets, lambda id_: sizes().get(id_))]])
    names, box_format = numbered_names(options) or source.names or None, reader.stored_format(what)
    if are_predictions:
        dataset = detections_of(batch, box_format, names)
    else:
        dataset = truth_of(batch, box_format, names, source.predicted)
    return dataset.noting(*unused_key_notes(batch))


def _sizes_of(ids: list[Id], options: ReadOptions) -> dict[Id | None, Size]:
    """As far as the options or the pictures tell."""
    names = list(map(str, ids))
    images = with_given_sizes(replace(Images.unsized(names), pictures=_pictures_at(names)), options)
    return {ids[row]: tuple(images.sizes[row]) for row in np.flatnonzero(images.sized)}


def _is_empty(record: Record) -> bool:
    """An image on which nothing was found has no masks, and may have no scores."""
    return not any(len(record.get(key, ())) for key in ("boxes", "labels", *_SHAPES))


def _blank(keys: list[str]) -> Record:
    return dict.fromkeys(keys, np.empty(0, np.int64))


def _pictures_at(paths: Sequence[str]) -> list[str | None] | None:
    pictures = [path if is_picture(path) and os.path.isfile(path) else None for path in paths]
    return pictures if any(pictures) else None


def _with_pictures(dataset: Dataset, options: ReadOptions) -> Dataset:
    """Images that go by their pictures' paths."""
    paths = dataset.images.names
    if not (pictures := _pictures_at(paths)):
        return dataset
    images = replace(dataset.images, names=below_shared_folder(paths), pictures=pictures)
    return measure_pictures(replace(dataset, images=images), options)
