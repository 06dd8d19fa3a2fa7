"""COCO JSON: a data set, or a list of results.

{"images": [{"id": 1, "file_name": "yard.jpg", "width": 200, "height": 100}],
 "categories": [{"id": 1, "name": "cat"}],
 "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [20, 10, 40, 40]}]}

[{"image_id": 1, "category_id": 1, "bbox": [20, 10, 40, 40], "score": 0.9}]
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from boxscore.converters.formats.coco.annotations import Fields, from_annotations
from boxscore.converters.formats.coco.records import (
    ANGLE_KEYS,
    CONVERTED,
    LISTS,
    ROTATED_KEYS,
    AnnotationRecord,
    CategoryRecord,
    Document,
    ImageRecord,
    Shape,
    convert_to,
    decode_as,
    records_in,
    undecoded,
)
from boxscore.converters.formats.coco.unpacking import Unpacked, packed_document
from boxscore.converters.io.decoding import is_json_lines
from boxscore.converters.io.source import Source
from boxscore.converters.options import ReadOptions
from boxscore.converters.resolve.unread import is_blank
from boxscore.core.arrays import Array
from boxscore.core.catalog import Catalog, Classes, Id, Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, examples, raise_problems
from boxscore.core.names.classes import as_id, tidy
from boxscore.core.names.files import clean_path, stem_of
from boxscore.core.transforms.units import MASK_AREAS

_SECOND_OPINION = re.compile(r"(?i)(pred[a-z]*|gt|true|det)_?(cat|class|label|b?box|score)")
_SHAPE_KINDS = {"segmentation": "masks", "keypoints": "keypoints"}
_MOST_FILES_IN_A_FOLDER = 40  # more JSON files than this are one file an image


def is_result(record: Any) -> bool:
    shapes = ("bbox", "segmentation", "keypoints", *ROTATED_KEYS)
    if any(_SECOND_OPINION.match(str(key)) for key in record):
        return False  # the table reader weighs such keys against each other
    return "image_id" in record and "category_id" in record and any(k in record for k in shapes)


def _is_coco_file(source: Source) -> bool:
    head = source.head()
    if head.startswith("["):
        return is_result(source.first_record) or source.is_empty_list
    if not head.startswith("{") or is_json_lines(head):
        return False
    if '"images"' in head and ('"categories"' in head or '"file_name"' in head):
        return '"annotations"' in head or '"id"' in head
    data = source.data
    return b'"annotations"' in data and (b'"category_id"' in data or b'"categories"' in data)


def coco_files(source: Source) -> list[str]:
    names = source.data_files("json")
    if len(names) > _MOST_FILES_IN_A_FOLDER:
        return []
    # COCO's own download also has captions and keypoints for the same images.
    if any("instances_" in name for name in names):
        names = [
            name for name in names if not re.search("captions_|keypoints_|stuff_|panoptic_", name)
        ]
    files = {name: source.child(name) for name in names}
    # Among other files, an empty list is an image on which nothing was detected.
    return [
        name
        for name, file in files.items()
        if _is_coco_file(file) and not (file.is_empty_list and len(files) > 1)
    ]


def is_converted_by_boxscore(path: str) -> bool:
    return Source(path).head().startswith(f'{{"info":{{"description":"{CONVERTED}"')


def recognises(source: Source, options: ReadOptions) -> bool:
    return bool(coco_files(source))


def read(source: Source, options: ReadOptions) -> Dataset:
    if source.is_folder:
        names = coco_files(source)
        if len(names) != 1:
            raise InputError(f"{source.path} must hold one COCO file, not {examples(names)}.")
        source = source.child(names[0])
    is_list = source.head().startswith("[")
    if is_list and options.role == "truth":
        raise InputError(
            f"{source.path} is a results list, which names no images, so it cannot be the truth. "
            "Give the truth first and the detections second."
        )
    packed = packed_document(source, every_key=options.purpose.shapes)
    document, fields = _decoded(source, packed, is_list=is_list)
    abridged = cache(partial(undecoded, source, packed.rest if packed else None))
    whole = partial(undecoded, source) if packed else abridged
    dataset = _from_document(
        document, fields, whole, abridged, source.path, options, is_list=is_list
    )
    return _offering_shapes(dataset, source.first_record).read_from([source.path])


def _offering_shapes(results: Dataset, first: Any) -> Dataset:
    shapes = [kind for key, kind in _SHAPE_KINDS.items() if not is_blank(first.get(key))]
    return results.with_provenance(offered_shapes=shapes)


def _decoded(source: Source, packed: Unpacked | None, *, is_list: bool) -> tuple[Document, Fields]:
    keys = None
    if packed:
        document, fields, keys = packed.document, Fields(packed.known, packed.further), packed.keys
    else:
        document = (
            Document(annotations=decode_as(source, list[AnnotationRecord]))
            if is_list
            else decode_as(source, Document)
        )
        fields = Fields.of(document.annotations or [])

    def has(key: str) -> bool:
        return f'"{key}"'.encode() in source.data if keys is None else key in keys

    # CVAT keeps its angle among a record's attributes.
    angle_keys = [key for key in ANGLE_KEYS if has(key) or has("attributes")]
    return document, replace(
        fields,
        reshaping=[key for key in angle_keys if _has_an_angle(source.data, key)],
        may_be_rotated=any(map(has, ROTATED_KEYS)),
    )


def _fields_of_dicts(decoded: list[AnnotationRecord], records: list[Any]) -> Fields:
    dicts = [record for record in records if isinstance(record, dict)]
    keys = set().union(*dicts)
    if "attributes" in keys:
        dicts += [inner for r in dicts if isinstance(inner := r.get("attributes"), dict)]
    angle_keys = (key for key in ANGLE_KEYS if key in keys or "attributes" in keys)
    return replace(
        Fields.of(decoded),
        reshaping=[key for key in angle_keys if not all(is_blank(r.get(key)) for r in dicts)],
        may_be_rotated=not keys.isdisjoint(ROTATED_KEYS),
    )


def from_result_dicts(records: list[Any], options: ReadOptions) -> Dataset:
    fields = _fields_of_dicts(_converted(records, list[AnnotationRecord], "the list"), records)
    results = from_annotations(fields, lambda: records, None, None, "the list", options)
    return _offering_shapes(results, records[0] if records else {})


def _converted(content: Any, shape: type[Shape], source: str) -> Shape:
    try:
        return convert_to(content, shape, source)
    except InputError:
        return convert_to(_plain(content), shape, source)


def _plain(value: Any) -> Any:
    """Python's own numbers and lists in place of NumPy's or a tensor's."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _has_an_angle(data: bytes, key: str) -> bool:
    """Whether the key gives some record an angle other than 0."""
    return re.search(rf'"{key}"\s*:\s*"?-?[0.]*[1-9]'.encode(), data) is not None


def from_document_dict(content: dict[str, Any], options: ReadOptions) -> Dataset:
    document = _converted(content, Document, "the dict")
    fields = _fields_of_dicts(document.annotations or [], content.get("annotations") or [])
    return _from_document(document, fields, lambda: content, lambda: content, "the dict", options)


def _from_document(
    document: Document,
    fields: Fields,
    whole: Callable[[], dict[str, Any]],
    abridged: Callable[[], dict[str, Any]],
    source: str,
    options: ReadOptions,
    *,
    is_list: bool = False,
) -> Dataset:
    """`whole` gives the document with every key, and `abridged` may lack annotations."""

    is_lvis = any(image.neg_category_ids is not None for image in document.images or ())
    needs_attributes = options.purpose.shapes or is_lvis  # whose rules go by them

    def records(listing: str) -> list[Any]:
        return records_in(whole() if listing == "annotations" else abridged(), listing)

    def further(listing: str, *known: str) -> dict[str, Array]:
        if not needs_attributes:
            return {}

        from boxscore.converters.formats.coco.further_keys import further_columns

        return further_columns(records(listing), ("id", *known))

    images = classes = None
    if document.images is not None:
        images = _images(document.images)
        images = replace(images, attributes=further("images", "file_name", "width", "height"))
        images = images.take(_distinct_rows(images, "image", source))
    if document.categories:
        ids = [as_id(category.id) for category in document.categories]
        names = [c.id if c.name in (None, "") else c.name for c in document.categories]
        classes = Classes(
            [tidy(str(name)) for name in names], ids, attributes=further("categories", "name")
        )
        classes = classes.take(_distinct_rows(classes, "category", source))
        classes = replace(classes, has_umbrella=_has_umbrella(document.categories, fields))
    info = document.info if isinstance(document.info, dict) else {}
    dataset = from_annotations(
        fields,
        partial(records, "annotations"),
        images,
        classes,
        source,
        options,
        keeps_areas=info.get(MASK_AREAS) is True,
    )
    if is_list:
        return dataset
    if document.annotations is None:
        dataset = dataset.noting(f'{source} has no "annotations", so its images have no boxes.')
    others = (
        {k: v for k, v in abridged().items() if k not in LISTS} if options.purpose.shapes else {}
    )
    return replace(dataset, attributes=others, inclusive=info.get("voc_pixels") == "inclusive")


def _has_umbrella(categories: list[CategoryRecord], fields: Fields) -> bool:
    """Roboflow starts with an unused category 0, of which all the others are children."""
    if len(categories) < 2 or categories[0].id != 0 or 0 in fields.ids("category_id")[0]:
        return False
    return all(category.supercategory == categories[0].name for category in categories[1:])


def _images(records: list[ImageRecord]) -> Images:
    given = [
        record.file_name or record.im_name or record.filename or _last_part(record.coco_url)
        for record in records
    ]
    pairs = list(zip(records, given, strict=True))
    return Images(
        [clean_path(str(name or record.id)) for record, name in pairs],
        [as_id(stem_of(str(name)) if r.id is None else r.id) for r, name in pairs],
        named=any(given),
        positions=list(range(len(records))),
        sizes=np.array([(r.width, r.height) for r in records], np.float64).reshape(-1, 2),
    )


def _last_part(url: str | None) -> str | None:
    return url and url.rpartition("/")[2]


def _distinct_rows(catalog: Catalog, what: str, source: str) -> list[int]:
    """An entry listed twice counts once, but two entries cannot share an id."""
    first: dict[Id, int] = {}
    problems = []
    for row, id_ in enumerate(catalog.ids or []):
        name, earlier = catalog.names[row], catalog.names[first.setdefault(id_, row)]
        if name != earlier:
            problems.append(f"{source}: {what} id {id_!r} is both {earlier!r} and {name!r}.")
    raise_problems(problems, f"Give each {what} an id of its own.")
    return list(first.values())
