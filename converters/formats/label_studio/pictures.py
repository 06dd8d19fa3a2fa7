"""Which pictures a task shows, which of them a result is on, and what they are called."""

import re
from typing import Any
from urllib.parse import unquote

from boxscore.converters.formats.label_studio.tasks import Task
from boxscore.converters.formats.labelled_shapes import LabelledImage
from boxscore.converters.io.source import Source
from boxscore.core.errors import InputError, examples
from boxscore.core.names.files import clean_path, is_picture, is_video
from boxscore.core.names.images import name_of_frame

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-(?![0-9a-f]{4}-)")


def shown_in(task: Task, targets: set[str]) -> dict[str, list[str]]:
    """The addresses of the pictures or video that were labelled, by their key in the data.

    `targets` are the tags on which something was drawn, in any task.
    """
    texts = {
        key: [_address(item) for item in items]
        for key, value in task.data.items()
        if (items := value if isinstance(value, list) else [value])
        and all(isinstance(item, str) for item in items)
    }
    media = {k: v for k, v in texts.items() if is_picture(v[0]) or is_video(v[0])}
    keys = [key for key in texts if key in targets] or list(media) or list(texts)[:1]
    if len(keys) > 1 and not targets.issuperset(keys):
        if task.is_minimal:
            raise InputError(f"{task.where} has several pictures. Export it as JSON, not JSON-MIN.")
        if len(targets) > 1 or "image" not in keys:
            raise InputError(
                f"{task.where} has several pictures ({examples(keys)}), and the export does "
                f"not say which were drawn on as {examples(sorted(targets))}. Give those "
                "keys of the data the same names."
            )
        keys = ["image"]
    if not keys:
        raise InputError(f"{task.where} names no picture. Export it again.")
    return {key: texts[key] for key in keys}


def is_about(answer: Any, place: tuple[str, int], shown: dict[str, list[str]]) -> bool:
    """An answer that names none of a task's pictures is about them all."""
    (key, page), target = place, answer.get("to_name")
    return (target == key or target not in shown) and answer.get("item_index") in (None, page)


def _address(url: str) -> str:
    return clean_path(unquote(re.sub(r"\?(?!d=).*", "", url).replace("?d=", "")))


def place_of(result: Any, shown: dict[str, list[str]], task: Task) -> tuple[str, int]:
    key = result["to_name"] if len(shown) > 1 else next(iter(shown))
    page = result.get("item_index")
    if page is None and len(shown[key]) > 1:
        raise InputError(
            f"{task.where} has several pictures, and a shape does not say which it is on. Export "
            "it as JSON, not JSON-MIN."
        )
    return key, int(page or 0)


def shorten_names(images: list[LabelledImage], addresses: set[str], folder: Source | None) -> None:
    """Drop the server's folders, and the prefix that uploads get, as far as names stay apart."""
    bare = {address: address.rpartition("/")[2] for address in addresses}
    original = {
        a: _UPLOAD_PREFIX.sub("", name) if "/upload/" in a else name for a, name in bare.items()
    }
    on_disk = {name.rpartition("/")[2] for name in folder.pictures} if folder else set()
    choices = [bare] if on_disk.intersection(bare.values()) else [original, bare]
    short = next((names for names in choices if len(set(names.values())) == len(names)), {})
    for image in images:
        name = short.get(image.name, image.name)
        image.name = name if image.frame is None else name_of_frame(name, image.frame)
