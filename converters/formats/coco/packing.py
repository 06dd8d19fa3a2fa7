"""Decode a long COCO results list in pieces: see layout.py.

That needs no NumPy, so helpers can start while the command is still importing it.
"""

import os
from itertools import pairwise

from boxscore.converters.formats.coco import layout
from boxscore.converters.formats.coco.layout import Layout, Piece
from boxscore.converters.formats.coco.records import NOT_DECODED
from boxscore.converters.io.source import Source
from boxscore.core import limits
from boxscore.core.runtime.workers import MOST_TASKS, Job

_TASK_BYTES = 1 << 20


class PackedResults:
    """Iterating over `job` gives each task's pieces, or None if it met anything unusual."""

    def __init__(self, source: Source, *, every_key: bool) -> None:
        first = source.first_record
        every_key = every_key or layout.needs_shapes(first)
        self.layout = Layout(first, "results", every_key=every_key)
        self._path = source.path
        self._size = os.path.getsize(source.path)
        self._task_bytes = max(_TASK_BYTES, -(-self._size // MOST_TASKS))
        self.job = Job(self._pack_task, -(-self._size // self._task_bytes))

    @staticmethod
    def suits(source: Source) -> bool:
        first = source.first_record
        return (
            layout.suits(first)
            and "score" in first
            and os.path.getsize(source.path) <= limits.FILE_BYTES
        )

    def _pack_task(self, task: int) -> list[Piece] | None:
        offset = task * self._task_bytes
        with open(self._path, "rb") as file:
            file.seek(offset)
            data = file.read(self._task_bytes + layout.PIECE_BYTES)
        at_end = offset + len(data) >= self._size
        # A task runs from the first cut in its own bytes to the first cut in the next task's.
        cuts = [
            self.layout.cut(data, start)
            for start in range(0, self._task_bytes + 1, layout.PIECE_BYTES)
        ]
        cuts[-1] = self.layout.cut(data, self._task_bytes)
        if task == 0:
            cuts[0] = -1
        if cuts[-1] == len(data) and not at_end:
            return None
        view, pieces = memoryview(data), []
        try:
            for start, stop in pairwise(cuts):
                if start < stop:
                    opening, closing = b"[" * (start >= 0), b"]" * (stop < len(data))
                    pieces.append(self.layout.decoded(opening, view[start + 1 : stop], closing))
        except NOT_DECODED:
            return None
        return pieces


class PrefetchedSource(Source):
    """A results list that helpers decode while the command imports NumPy and reads the truth."""

    def __init__(self, source: Source, *, every_key: bool) -> None:
        super().__init__(source.path, source.encoding)
        self.packed: PackedResults | None = PackedResults(source, every_key=every_key)


def prefetched(path: str, encoding: str | None, iou_type: str | None = None) -> Source:
    source = Source(path, encoding)
    if not PackedResults.suits(source):
        return source
    return PrefetchedSource(source, every_key=iou_type not in (None, "bbox"))
