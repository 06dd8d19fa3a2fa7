"""Give a data set's images the further attributes that a table lists."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore.converters.formats.image_table import image_title, read_image_table
from boxscore.core.arrays import objects
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted, examples, quote
from boxscore.core.names.images import AMBIGUOUS, MISSING, match_names
from boxscore.core.transforms.subsets import match_ids
from boxscore.evaluator.scene import Scene


class ImageTable:
    """It is read once, and may list more images than a data set has, or fewer."""

    def __init__(self, table: Any, encoding: str | None = None) -> None:
        self.files = [os.fspath(table)] if isinstance(table, str | os.PathLike) else []
        self.source = self.files[0] if self.files else "The table of image attributes"
        self._columns = read_image_table(table, self.source, encoding)
        title = image_title(self._columns)
        if title is None or len(self._columns) < 2:
            raise InputError(
                f"{self.source} starts {examples(self._columns, 8)}. It needs a column called "
                "'image', and one for each attribute."
            )
        self._keys = [str(key) for key in self._columns.pop(title)]
        self._holds_ids = title.lower().endswith("id")

    def added_to(self, scene: Scene) -> Scene:
        """The table's columns replace any attributes of the same name."""
        images, origins = scene.truth.images, self._rows_of(scene.truth)
        columns = {
            title: objects([*map(_plain, cells), None])[origins]
            for title, cells in self._columns.items()
        }
        images = replace(images, attributes={**images.attributes, **columns})
        unlisted = [name for name, row in zip(images.names, origins, strict=True) if row < 0]
        note = f"{self.source} lacks {counted(len(unlisted), 'image')} ({examples(unlisted)})."
        return replace(
            scene,
            truth=replace(scene.truth, images=images),
            notes=(*scene.notes, note) if unlisted else scene.notes,
            files=[*scene.files, *self.files],
        )

    def _rows_of(self, dataset: Dataset) -> list[int]:
        """For each image, its row in the table, or -1."""
        images, rows = dataset.images, [-1] * len(dataset.images)
        for row, (key, place) in enumerate(zip(self._keys, self._places(dataset), strict=True)):
            if place == AMBIGUOUS:
                raise InputError(
                    f"{self.source}: {key!r} does not name one image of {dataset.source}. Write "
                    f"the names in full, like {examples(images.names, 2)}."
                )
            if place != MISSING:
                self._check_repeat(rows[place], row)
                rows[place] = row
        if rows and max(rows) < 0:
            raise InputError(
                f"{self.source} lists {examples(self._keys)}, and no image of {dataset.source}. "
                f"List names such as {examples(images.names, 2)}, or ids."
            )
        return rows

    def _places(self, dataset: Dataset) -> list[int]:
        """Each row's image, by name or by id. The title says which, where the two conflict."""
        by_name = match_names(self._keys, dataset.images.names)
        by_id = match_ids(self._keys, dataset.images)
        titled, other = (by_id, by_name) if self._holds_ids else (by_name, by_id)
        if titled.count(MISSING) <= other.count(MISSING):
            return titled
        if all(place in (MISSING, rival) for place, rival in zip(titled, other, strict=True)):
            return other
        raise InputError(
            f"{self.source}: {examples(self._keys)} could be the names or the ids of the images of "
            f"{dataset.source}. Write the names in full, like {examples(dataset.images.names, 2)}"
            + ("." if self._holds_ids else ", or call the column 'image_id'.")
        )

    def _check_repeat(self, earlier: int, row: int) -> None:
        for title, cells in self._columns.items() if earlier >= 0 else ():
            if str(cells[earlier]) != str(cells[row]):
                raise InputError(
                    f"{self.source} gives {self._keys[row]!r} two values of {title!r}: "
                    f"{quote(cells[earlier])} and {quote(cells[row])}. Keep one row an image."
                )


def _plain(cell: Any) -> Any:
    """A list, such as one of tags, becomes one text."""
    if isinstance(cell, list | tuple | np.ndarray):
        return ", ".join(sorted(map(str, cell)))
    return cell.item() if isinstance(cell, np.generic) else cell
