"""Label Studio's exports, old and new, full and minimal, as one kind of task."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from boxscore.converters.formats.coco.records import NOT_DECODED
from boxscore.converters.formats.labelled_images import quick_json
from boxscore.converters.io.decoding import parse_json
from boxscore.converters.io.source import Source
from boxscore.converters.options import ReadOptions
from boxscore.core.errors import InputError

RECORD = "boxscore"  # the key in a task's `meta` under which the writer leaves names and sizes
# Of a task's data, only keys with this prefix are attributes. The rest can be anything that its
# owner imported, such as patients' names or signed addresses, and must not reach an output.
ATTRIBUTE_PREFIX = "attribute_"
_ANSWERS = ("annotations", "completions", "predictions")  # before release 1.0: completions
_MINIMAL_KEYS = ("annotator", "annotation_id")
_BOOKKEEPING = (*_MINIMAL_KEYS, "id", "created_at", "updated_at", "lead_time", "agreement")
_GEOMETRY = {
    "sequence": "videorectangle",
    "rle": "brush",
    "radiusX": "ellipse",
    "points": "polygon",
    "height": "rectangle",
    "keypointlabels": "keypoint",
}


class Task(NamedTuple):
    where: str  # for messages
    data: dict[str, Any]
    results: list[dict[str, Any]] | None  # None if it was skipped, or is not yet labelled
    recorded: dict[str, Any]
    is_minimal: bool = False  # from JSON-MIN, which does not say what a region was drawn on


def is_export(file: Source) -> bool:
    record, head = file.first_record, file.head()
    if head.startswith("{"):  # one task, or one annotation with its task
        return bool(re.search(r'"(from|to)_name"|"completions"', head) and b'"data"' in file.data)
    if "data" in record and not record.keys().isdisjoint(_ANSWERS):
        return True
    return record.keys() >= set(_MINIMAL_KEYS) or bool(
        "id" in record and re.search(r'"(rectangle|polygon|ellipse|brush|keypoint)labels"', head)
    )


def targets_in(text: str, path: str) -> set[str]:
    """The names of the tags on which something was drawn."""
    quoted = set(re.findall(r'"to_name"\s*:\s*("[^"\\\n]*(?:\\.[^"\\\n]*)*")', text))
    return {parse_json(name, path) for name in quoted}


def records_in(text: str, path: str) -> Iterator[Any]:
    """One for each task. They are decoded in turn, since together they take ten times their text.

    JSON-MIN has a row an annotation, so there a task is a tuple of rows.
    """
    try:
        undecoded = msgspec.json.decode(text, type=list[msgspec.Raw])
        records: Iterable[Any] = (quick_json(raw, path) for raw in undecoded)
    except NOT_DECODED:
        content = parse_json(text, path)
        records = content if isinstance(content, list) else [content]
    minimal: dict[str, list[Any]] = {}
    for row, record in enumerate(records):
        if isinstance(record, dict) and dict not in map(type, map(record.get, ("data", "task"))):
            minimal.setdefault(str(record.get("id", row)), []).append(record)
        else:
            yield record
    yield from map(tuple, minimal.values())


def task_of(record: Any, where: str, options: ReadOptions) -> Task:
    is_minimal = isinstance(record, tuple)
    if is_minimal:
        data = {k: v for k, v in record[0].items() if k not in _BOOKKEEPING and not _regions(v)}
        rows = [row for row in record if row.get("annotation_id", "unstated") not in (None, "")]
        record = {"data": data, "annotations": [{"result": _minimal_results(r)} for r in rows]}
    elif isinstance(task := record.get("task"), dict):  # as cloud storage keeps an annotation
        record = {"data": task["data"], "meta": task.get("meta"), "annotations": [record]}
    results = _results(record, where, options)
    recorded = (record.get("meta") or {}).get(RECORD, {})
    return Task(where, record["data"], results, recorded, is_minimal)


def _regions(value: Any) -> list[dict[str, Any]]:
    items = value if isinstance(value, list) else []
    return [item for item in items if isinstance(item, dict) and item.keys() & _GEOMETRY.keys()]


def _minimal_results(record: dict[str, Any]) -> list[dict[str, Any]]:
    """With separate Rectangle and Labels controls, a region stands twice: bare, and labelled."""
    regions = [region for value in record.values() for region in _regions(value)]
    results = []
    for region in regions:
        if any(other is not region and other.items() > region.items() for other in regions):
            continue
        kind = next(kind for key, kind in _GEOMETRY.items() if key in region)
        size: dict[str, Any] = {
            key: region[key] for key in ("original_width", "original_height") if key in region
        }
        value = {key: item for key, item in region.items() if key not in size}
        kind += "labels" * (f"{kind}labels" in region)
        results.append({"type": kind, "value": value} | size)
    return results


def _results(task: dict[str, Any], where: str, options: ReadOptions) -> list[dict[str, Any]] | None:
    key = next((key for key in _ANSWERS if key in task), "annotations")
    if options.expects_scores or key == "predictions":
        answers = task.get("predictions") or [{"result": []}]
    else:
        answers = [
            a for a in task.get(key) or [] if not (a.get("was_cancelled") or a.get("skipped"))
        ]
    answers = [answer for answer in answers if answer.get("ground_truth")] or answers
    if len(answers) > 1:
        raise InputError(
            f"{where} was labelled {len(answers)} times. Mark one annotation as ground truth, "
            "or delete the others, and export again as JSON."
        )
    return list(answers[0]["result"]) if answers else None
