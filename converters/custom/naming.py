"""Which image each row of a custom source belongs to."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from boxscore.converters.custom.cells import Cells
from boxscore.converters.custom.columns import plain_name, spell_columns
from boxscore.converters.custom.description import Description, ImageRules
from boxscore.converters.custom.rivals import determines
from boxscore.converters.custom.sequences import VideoSequence, sequence_of
from boxscore.converters.options import SourceOptions
from boxscore.core.arrays import Floats, Ints, factorize, factorize_ints
from boxscore.core.catalog import Id, Images
from boxscore.core.errors import InputError, Locate, quote, refuse_rows
from boxscore.core.names.classes import as_id
from boxscore.core.names.files import below_shared_folder, clean_path, is_video, without_suffix
from boxscore.core.names.images import name_of_frame
from boxscore.core.transforms.splits import with_splits

Column = tuple[list[str], Ints]  # the distinct texts, and each row's place among them


@dataclass
class ImageNaming:
    cells: Cells
    paths: Sequence[str]
    description: Description
    options: SourceOptions

    def images(self, sizes: Floats) -> tuple[Images, Ints]:
        """The images, and each row's place among them. `sizes` are the rows' own."""
        keys, place, declared = self._keys()
        splits, split = self.cells.text("split")
        if len(splits) > 1:  # one name in two splits is two images
            pairs, place = factorize_ints(split * len(keys) + place)
            entries = [(splits[n // len(keys)], keys[n % len(keys)]) for n in pairs.tolist()]
        else:
            entries = [("".join(splits), key) for key in keys]
        distinct, merged = factorize([*entries, *(("", key) for key in declared)])
        image, keys = merged[place], [key for _, key in distinct]
        images = Images.unsized(keys, are_ids=all(isinstance(key, int) for key in keys))
        usual_size = self.description.image.size or (np.nan, np.nan)
        known = np.array([declared.get(key, usual_size) for key in keys], np.float64).reshape(-1, 2)
        images = replace(images, sizes=_with_row_sizes(known, image, sizes, self.cells.locate))
        if self.description.boxes:  # a record an image, so the file has an order of its own
            images = replace(images, positions=list(range(len(images))))
        return with_splits(images, [name for name, _ in distinct]) if any(splits) else images, image

    def _keys(self) -> tuple[list[Id], Ints, dict[Id, tuple[float, float]]]:
        """Names or ids, each row's place among them, and the sizes of declared video frames."""
        description, rules = self.description, self.description.image
        file = np.repeat(np.arange(len(self.paths)), self.cells.frame.counts)
        if "image" not in self.cells and not _has_image_column(description):
            return [without_suffix(name) for name in below_shared_folder(self.paths)], file, {}
        texts, place = self._whole_names() if "image" in self.cells else ([], file)
        keys: list[Id] = [clean_path(text) for text in texts]
        if rules.name:
            sequences = [sequence_of(path, rules.sequence_info) for path in self.paths]
            pairs, place = factorize_ints(file * len(texts) + place)
            files, cells = np.divmod(pairs, max(len(texts), 1))
            keys = [
                _templated(rules, self.paths[n], sequences[n], keys[cell])
                for n, cell in zip(files.tolist(), cells.tolist(), strict=True)
            ]
            declared: dict[Id, tuple[float, float]] = {
                _templated(rules, path, sequence, frame): sequence.size
                for path, sequence in zip(self.paths, sequences, strict=True)
                for frame in range(1, sequence.length + 1)
            }
            return keys, place, declared
        if self._holds_ids and all(isinstance(as_id(key), int) for key in keys):
            keys = [int(as_id(key)) - rules.base for key in keys]
        return keys, place, {}

    @property
    def _holds_ids(self) -> bool:
        column = plain_name(self.description.fields.get("image", ""))
        return self.description.image.are_ids or column.endswith("id")

    def _whole_names(self) -> Column:
        """Frames and folders join the names where those alone would make two images one."""
        names, place = self.cells.text("image")
        refuse_rows(
            np.array([not name for name in names], bool)[place],
            lambda row: f"{self.cells.locate(row)} names no image.",
            "Fill it in, or remove the row.",
        )
        has_videos = any(map(is_video, names))
        for frames in self._columns_of("frame"):
            if has_videos or not determines(place, frames[1]):
                pairs, place = _paired((names, place), frames)
                names, has_videos = [name_of_frame(*pair) for pair in pairs], False
        if has_videos and "image" in self.description.fields:
            raise InputError(
                f"{self.cells.locate(0)}: {quote(next(filter(is_video, names)))} is a video, and "
                "no column is known to give the frame. Name it, as in "
                f"{spell_columns({'frame': 'NAME'}, self.options)}."
            )
        # Detections may lack the very image that shows a name to be taken twice.
        always = self.options.role == "detections" and not self._holds_ids
        for folders in self._columns_of("folder"):
            if not determines(place, folders[1]) or (always and len(folders[0]) > 1):
                pairs, place = _paired((names, place), folders)
                names = [_in_folder(name, folder) for name, folder in pairs]
        return names, place

    def _columns_of(self, role: str) -> list[Column]:
        return [self.cells.text(key) for key in self.cells.frame.cells if key.split()[0] == role]


def _paired(first: Column, second: Column) -> tuple[list[tuple[str, str]], Ints]:
    count = len(second[0])
    pairs, place = factorize_ints(first[1] * count + second[1])
    return [(first[0][n // count], second[0][n % count]) for n in pairs.tolist()], place


def _in_folder(name: str, folder: str) -> str:
    folder = without_suffix(folder) if is_video(folder) else folder
    return name if not folder or f"/{folder}/" in f"/{clean_path(name)}" else f"{folder}/{name}"


def _has_image_column(description: Description) -> bool:
    in_layout = any("image" in layout for layout in description.layouts)
    return (
        in_layout or "image" in description.fields or description.container in ("lines", "blocks")
    )


def _with_row_sizes(known: Floats, image: Ints, sizes: Floats, locate: Locate) -> Floats:
    given = (sizes[:, 0] > 0) & (sizes[:, 1] > 0)
    if given.any():
        differs = np.zeros(len(image), bool)
        for known_side, side in zip(known.T, sizes.T, strict=True):
            known_side[image[given]] = side[given]
            differs |= known_side.take(image) != side
        refuse_rows(
            given & differs,
            lambda row: "{}: the image is {:g}x{:g} here but {:g}x{:g} in a later row.".format(
                locate(row), *sizes[row], *known[image[row]]
            ),
            "Mend the size. If these are the box's width and height, say so in a layout.",
        )
    return known


def _templated(rules: ImageRules, path: str, sequence: VideoSequence, cell: Id) -> str:
    *_, folder, name = ["", *os.path.abspath(path).split(os.sep)]
    number = as_id(cell)
    image = number - rules.base if isinstance(number, int) else cell
    words = {
        "image": image,
        "file": without_suffix(name),
        "folder": folder,
        "sequence": sequence.name,
    }
    if isinstance(image, int):
        words["frame_file"] = sequence.frame_file(image)
    try:
        return re.sub(
            r"\{(\w+)(?::(0\d{1,2}d))?\}",
            lambda word: format(words[word[1]], word[2] or ""),
            rules.name or "",
        )
    except (KeyError, ValueError):
        raise InputError(
            f"{path}: the image {quote(cell)} does not fit the name {rules.name!r}, which can use "
            "{image}, {file}, {folder}, {sequence}, and for a number {image:06d} or {frame_file}."
        ) from None
