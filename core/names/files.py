"""What a file's name says of it."""

import os
import re
from collections.abc import Sequence

PICTURE_SUFFIXES = (
    *("jpg", "png", "jpeg", "bmp", "tif", "tiff", "webp"),
    *("avif", "dng", "gif", "heic", "heif", "jfif", "jp2", "mpo", "pfm", "pgm", "ppm"),
)
_PICTURE_ENDINGS = tuple(f".{suffix}" for suffix in PICTURE_SUFFIXES)
_IN_MASK_FOLDER = re.compile(r"(?i)(^|/)(\w+_)?(masks?|segmentation(class|object|s)?|depth)/")


def suffix_of(name: str) -> str:
    """The extension in lower case, without its dot."""
    return name.rpartition(".")[2].lower()


def is_picture(name: str) -> bool:
    return name[-5:].lower().endswith(_PICTURE_ENDINGS)


def without_suffix(name: str) -> str:
    return os.path.splitext(name)[0]


def is_video(name: str) -> bool:
    return name.lower().endswith((".mp4", ".avi", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".m4v"))


def without_picture_suffix(name: str) -> str:
    """`a.b.jpg` gives `a.b`, and `a.b` stays."""
    return name.rpartition(".")[0] if is_picture(name) else name


def stem_of(name: str) -> str:
    return without_picture_suffix(name).rpartition("/")[2]


def clean_path(name: str) -> str:
    return name.strip().replace("\\", "/").removeprefix("./")


def shared_folder(paths: Sequence[str]) -> str:
    """The leading folders that all the paths have, with the last `/`."""
    start = os.path.commonprefix(paths)  # noqa: RUF071
    return start[: start.rfind("/") + 1]


def below_shared_folder(paths: Sequence[str]) -> list[str]:
    """The paths, with `/`, less the leading folders that they all have."""
    paths = paths if os.sep == "/" else [path.replace(os.sep, "/") for path in paths]
    shared = len(shared_folder(paths))
    return [path[shared:] for path in paths]


def is_in_mask_folder(name: str) -> bool:
    return "/" in name and _IN_MASK_FOLDER.search(name) is not None
