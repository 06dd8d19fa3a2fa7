"""The pictures in a table's cells, which Hugging Face stores as their `bytes` or their `path`."""

import hashlib
import io
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from boxscore.converters.resolve.sizes import picture_size
from boxscore.core.arrays import Array, Floats, objects
from boxscore.core.errors import InputError
from boxscore.core.names.files import clean_path, is_picture, suffix_of
from boxscore.core.runtime.scratch import Scratch, held


def is_embedded(cell: Any) -> bool:
    return isinstance(cell, dict) and cell.keys() == {"bytes", "path"}


class EmbeddedPictures:
    """Takes them out of a column batch by batch, so that they are never all in memory."""

    def __init__(self, source: str, folder: str, *, are_wanted: bool) -> None:
        """Paths start at `folder`. Unless the pictures `are_wanted`, they are only measured."""
        self._source, self._folder, self._are_wanted = source, folder, are_wanted
        self._scratch: Scratch | None = None
        self._own_names: list[str] = []
        self._contents: list[str] = []  # file names that are equal where the pictures are
        self._sizes: list[tuple[float, float]] = []
        self.paths: list[str | None] = []

    def add(self, cells: Array) -> None:
        for cell in cells:
            data, path = (cell["bytes"], cell["path"] or "") if is_embedded(cell) else (None, "")
            self._own_names.append(clean_path(path).rpartition("/")[2])
            if data:
                self._add_bytes(data, suffix_of(path) if is_picture(path) else self._kind_of(data))
                continue
            path = os.path.join(self._folder, path)
            is_there = is_picture(path) and os.path.isfile(path)
            self._contents.append(f"{_digest(os.fsencode(path))}.{suffix_of(path)}")
            self._sizes.append(picture_size(path) if is_there else (np.nan, np.nan))
            self.paths.append(held(path) if is_there else None)

    def _add_bytes(self, data: bytes, suffix: str) -> None:
        if self._scratch is None:
            self._scratch = Scratch(self._source, "pictures")
            os.mkdir(self._scratch.path)
        self._contents.append(f"{_digest(data)}.{suffix}")
        path = os.path.join(self._scratch.path, self._contents[-1])
        with open(path, "wb") as file:
            file.write(data)
        self._sizes.append(picture_size(path))
        self.paths.append(held(path) if self._are_wanted else None)
        if not self._are_wanted:
            os.remove(path)

    def _kind_of(self, data: bytes) -> str:
        from PIL import Image

        try:
            with Image.open(io.BytesIO(data)) as picture:
                return str(picture.format).lower().replace("jpeg", "jpg")
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            raise InputError(
                f"{self._source}, record {len(self.paths) + 1}: the picture cannot be read. Mend "
                "or remove it."
            ) from None

    @property
    def sizes(self) -> Floats:
        return np.array(self._sizes, np.float64)

    def names(self, ids: Sequence[object] | None = None) -> Array:
        """Their own, where those tell them apart. With `ids`, each row is an image of its own."""
        own, contents = self._own_names, self._contents
        wanted = len(ids) if ids else len(set(zip(own, contents, strict=True)))
        if all(own) and len(set(own)) == wanted:
            return objects(own)
        if ids is None:
            return objects(contents)
        return objects([f"{n}.{suffix_of(c)}" for n, c in zip(ids, contents, strict=True)])


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]
