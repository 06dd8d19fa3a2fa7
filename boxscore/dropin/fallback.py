"""When the drop-in leaves the work to pycocotools' own code, and how it says so."""

import warnings
from pathlib import Path
from typing import Any

# The `warnings` module forgets what it has shown whenever a library changes its filters.
SHOWN: set[str] = set()


class Unusual(ValueError):
    """Only pycocotools' own code gives pycocotools' answer. The message says why."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Unusual(otherwise)


def require_stock(owner: Any, *methods: str) -> None:
    """That no subclass or patch has replaced these methods of pycocotools'."""
    for name in methods:
        code = getattr(getattr(owner, name), "__code__", None)
        folder = Path(code.co_filename if code else "").parent
        require(
            folder.name == "pycocotools" or folder == Path(__file__).parent,
            f"{type(owner).__name__} replaces {name}",
        )


def warn_once(message: str, detail: str = "") -> None:
    if message not in SHOWN:
        SHOWN.add(message)
        warnings.warn(f"{message} {detail}".strip(), stacklevel=2)
