"""What the writers share: their interface, safe file names, pictures, and counts for notes."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from boxscore.converters.io.output import Content, Folder, write_file, write_folder
from boxscore.converters.options import WriteOptions
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted, examples, raise_problems
from boxscore.core.names.files import below_shared_folder, without_picture_suffix
from boxscore.core.runtime.scratch import scratch_holding
from boxscore.core.spelling import spell

_ROOTED = re.compile(r"/|\w+:|\.\./")
_UNSAFE = re.compile(r'[\x00-\x1f<>:"|?*/\\]|^\.|^~(?=\$)')


@dataclass(frozen=True)
class Destination:
    """Where and how to write."""

    path: str
    job: str  # the same for a rerun
    inputs: Sequence[str]
    options: WriteOptions
    results_list: bool

    def folder(self) -> AbstractContextManager[Folder]:
        return write_folder(
            self.path,
            self.job,
            self.inputs,
            overwrite=self.options.overwrite,
            pictures="linked" if self.options.link_images else "copied",
        )


def write_one_file_a_split(
    splits: Mapping[str, Dataset],
    destination: Destination,
    encode: Callable[[str, Dataset], Content],
    suffix: str,
    beside_pictures: str = "{}",
) -> list[str]:
    """A path with an extension gets the file. In a folder, each split can have its pictures.

    `beside_pictures` is the pattern of the file's name then.
    """
    if is_file_path(destination.path):
        [(split, dataset)] = splits.items()
        data = encode(split, dataset)
        write_file(
            destination.path, data, destination.inputs, overwrite=destination.options.overwrite
        )
        return []
    with destination.folder() as folder:
        for split, dataset in splits.items():
            stem = safe_part(split or "annotations")
            if destination.options.copy_images:
                under, names = safe_part(split or "images"), safe_names(dataset, whole_names=True)
                copy_pictures(dataset, names, folder, under)
                dataset = replace(dataset, images=replace(dataset.images, names=names))
                stem = beside_pictures.format(under)
            folder.write(f"{stem}.{suffix}", encode(split, dataset))
    return folder.notes


def is_file_path(path: str) -> bool:
    has_suffix = os.path.splitext(path)[1][1:].isalpha()
    return not os.path.isdir(path) and (has_suffix or os.path.exists(path))


def safe_part(name: str) -> str:
    """A file or folder name that is visible, and valid on every system."""
    return _UNSAFE.sub("_", name)


def safe_names(dataset: Dataset, *, whole_names: bool = False) -> list[str]:
    """For each image, a relative path that stays inside a folder and that no other image has.

    Unless `whole_names` will do, they must also differ without their extensions.
    """
    names = dataset.images.names
    is_rooted = any(map(_ROOTED.match, names))
    paths = (path.split("/") for path in (below_shared_folder(names) if is_rooted else names))
    safe = [
        "/".join(safe_part(part) for part in path if part not in ("", ".", "..")) or "_"
        for path in paths
    ]
    keys = safe if whole_names else map(without_picture_suffix, safe)
    owner: dict[str, int] = {}
    clashes = [
        f"{names[first]!r} and {names[row]!r} would share one "
        f"{'file' if whole_names else 'label file'}."
        for row, key in enumerate(keys)
        if (first := owner.setdefault(key.casefold(), row)) != row
    ]
    raise_problems(clashes, "Rename one of them, or write COCO without the pictures.")
    return safe


def copy_pictures(dataset: Dataset, names: list[str], folder: Folder, under: str) -> None:
    """A set that lacks some pictures would stop its trainer, or train on less than it should."""
    pictures = dataset.images.pictures or [None] * len(names)
    if missing := [name for name, picture in zip(names, pictures, strict=True) if not picture]:
        raise InputError(
            f"Found no picture for {counted(len(missing), 'image')} of {dataset.source} "
            f"({examples(missing)}). Give their folder with {spell('images')}, or write the "
            "labels alone."
        )
    for name, picture in zip(names, filter(None, pictures), strict=True):
        folder.add(f"{under}/{name}", picture)
    if folder.pictures == "linked" and any(map(scratch_holding, filter(None, pictures))):
        folder.notes.append("Copied the pictures of an archive, since no link can lead into one.")


def count_flagged(splits: Mapping[str, Dataset], *flags: str) -> int:
    return sum(int(dataset.boxes.flagged(*flags).sum()) for dataset in splits.values())


def notes_on_regions(splits: Mapping[str, Dataset], format_title: str) -> list[str]:
    """For a format whose only flag is `difficult`."""
    truth = {split: dataset for split, dataset in splits.items() if not dataset.boxes.scored}
    if count := count_flagged(truth, "crowd", "ignore"):
        return [
            f"{format_title} has no ignore regions: wrote {counted(count, 'box')} as difficult."
        ]
    return []


def notes_on_objects(counts: Mapping[str, int]) -> list[str]:
    """From how many objects each note is true of. In a note, `{}` stands for them."""
    return [note.format(counted(count, "object")) for note, count in counts.items() if count]


def rows_by_image(dataset: Dataset, lines: list[str]) -> list[list[str]]:
    grouped: list[list[str]] = [[] for _ in range(len(dataset.images))]
    for image, line in zip(dataset.boxes.image.tolist(), lines, strict=True):
        grouped[image].append(line)
    return grouped
