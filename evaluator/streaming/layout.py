"""Lay out the batches of all the evaluators with each image once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore.core.arrays import Array
from boxscore.core.catalog import Id
from boxscore.core.errors import InputError
from boxscore.evaluator.streaming.batches import Batch


def lay_out(shards: Sequence[Sequence[Batch]]) -> Batch:
    """Each image once, in the order of the ids."""
    whole = Batch.concatenate([batch for shard in shards for batch in shard])
    ids = [id_ for id_ in whole.ids if id_ is not None]
    if not ids:
        return replace(whole, ids=list(range(len(whole.ids))))
    if len(ids) < len(whole.ids) or len(set(map(type, ids))) > 1:
        raise InputError("Give every image an image_id of the same kind, or give none any.")
    row_of = dict(zip(ids, range(len(ids)), strict=True))
    if len(row_of) < len(ids):
        shard_of = [n for n, shard in enumerate(shards) for batch in shard for _ in batch.ids]
        row_of |= _choose_among_repeats(whole, ids, shard_of, row_of)
    distinct: list[Any] = sorted(row_of)
    rows = np.array([row_of[id_] for id_ in distinct])
    sizes = [whole.sizes[row] for row in rows.tolist()]
    return Batch(distinct, sizes, whole.predictions.take(rows), whole.targets.take(rows))


def _choose_among_repeats(
    whole: Batch, ids: list[Id], shard_of: list[int], last_row: dict[Id, int]
) -> dict[Id, int]:
    """Padding repeats an image on another rank, where its predictions may differ a little."""
    repeated = {id_ for row, id_ in enumerate(ids) if last_row[id_] != row}
    rows = [row for row, id_ in enumerate(ids) if id_ in repeated]
    predictions, targets = (
        dict(zip(rows, side.per_image(rows), strict=True))
        for side in (whole.predictions, whole.targets)
    )
    chosen: dict[Id, int] = {}
    # The fullest first, then by content, so that the order of the ranks plays no part.
    for row in sorted(rows, key=lambda n: (-whole.predictions.counts[n], _content(predictions[n]))):
        first = chosen.setdefault(ids[row], row)
        if _content(targets[row]) != _content(targets[first]):
            raise InputError(
                f"image_id {ids[row]!r} came twice with different targets. Ids must be unique."
            )
        is_same = _content(predictions[row]) == _content(predictions[first])
        if not is_same and (
            shard_of[row] == shard_of[first] or not _is_rerun(predictions[row], predictions[first])
        ):
            raise InputError(
                f"image_id {ids[row]!r} came twice with different predictions. Give an image's "
                "predictions all at once and to one evaluator, and call reset() between epochs."
            )
    return chosen


def _content(columns: dict[str, Array]) -> list[bytes]:
    """The bytes of a column of objects would be their addresses."""
    return [
        repr(column.tolist()).encode() if column.dtype == object else column.tobytes()
        for column in columns.values()
    ]


def _is_rerun(fewer: dict[str, Array], more: dict[str, Array]) -> bool:
    """Whether the best box of one is also in the other, as it is not when rows were shared out."""
    if not len(fewer["scores"]):
        return len(more["scores"]) <= 2
    best = fewer["boxes"][fewer["scores"].argmax()].astype(np.float64)
    is_shared = (np.abs(more["boxes"] - best).max(axis=1) <= 0.02 * np.abs(best).max()).any()
    return bool(
        (is_shared or not np.isfinite(best).all())
        and len(fewer["scores"]) >= len(more["scores"]) / 2 - 1
    )
