"""Temporary folders that stand in for a user's file, such as an archive that was unpacked."""

import os
import signal
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Self

_in_use: "weakref.WeakValueDictionary[str, Scratch]" = weakref.WeakValueDictionary()

# By default these end a process without its exit handlers.
_ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


class Scratch:
    """A private folder, which goes when the last reference to it does, or else with the process.

    Attributes:
        path: Where to put the file or folder. It does not exist yet.
        origin: What messages call `path`.
        finish: Writes the rest of any of the given files of which there is only the start.
    """

    def __init__(self, origin: str, name: str) -> None:
        import tempfile

        _swap_handlers(signal.SIG_DFL, _remove_and_end)
        self.root = tempfile.mkdtemp(prefix="boxscore-")
        self.remove = weakref.finalize(self, _remove, self.root, os.getpid())
        self.path, self.origin = os.path.join(self.root, name), origin
        self.finish: Callable[[list[str]], None] = lambda paths: None
        _in_use[self.root] = self


def _swap_handlers(old: Any, new: Any) -> None:
    """A program's own handlers stay as they are."""
    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) == old:
            with suppress(ValueError):  # only the main thread may
                signal.signal(number, new)


def _remove_and_end(number: int, frame: object) -> None:
    remove_scratch()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def _remove(root: str, owner: int) -> None:
    import shutil

    if os.getpid() == owner:  # and not a forked copy of it
        shutil.rmtree(root, ignore_errors=True)
    if all(other == root for other in list(_in_use)):
        _swap_handlers(_remove_and_end, signal.SIG_DFL)


class _HeldPath(str):
    """A path that keeps its temporary folder in being."""

    scratch: Scratch | None

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (as_named(str(self)),)


def held(path: str) -> str:
    """The path. If it lies in a temporary folder, that lasts as long as the result does."""
    if (scratch := scratch_holding(path)) is None:
        return path
    holder = _HeldPath(path)
    holder.scratch = scratch
    return holder


def scratch_holding(path: str) -> Scratch | None:
    """The temporary folder in which a path lies, if it does."""
    if not _in_use:
        return None
    return next((s for s in list(_in_use.values()) if path.startswith(s.root + os.sep)), None)


def finish_files(paths: Iterable[str | None]) -> None:
    """Call this before reading more of some pictures than their sizes."""
    if _in_use:
        wanted = list(filter(None, paths))
        for scratch in list(_in_use.values()):
            scratch.finish(wanted)


def as_named(text: str) -> str:
    """The text with each temporary path as its user knows it, such as `export.zip/data.yaml`."""
    for scratch in list(_in_use.values()):
        text = text.replace(scratch.path, scratch.origin)
    return text


def remove_scratch() -> None:
    """For a process that ends without running its exit handlers."""
    for scratch in list(_in_use.values()):
        scratch.remove()
