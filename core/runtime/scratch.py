"""Temporary folders that stand in for a user's file, such as an archive that was unpacked."""

import os
import weakref

_in_use: "weakref.WeakValueDictionary[str, Scratch]" = weakref.WeakValueDictionary()
_kept: set["Scratch"] = set()


class Scratch:
    """A private folder, which goes when the last reference to it does, or else with the process.

    Attributes:
        path: Where to put the file or folder. It does not exist yet.
        origin: What messages call `path`.
    """

    def __init__(self, origin: str, name: str) -> None:
        import tempfile

        self.root = tempfile.mkdtemp(prefix="boxscore-")
        self.path, self.origin = os.path.join(self.root, name), origin
        self.remove = weakref.finalize(self, _remove, self.root, os.getpid())
        _in_use[self.root] = self

    def keep(self) -> None:
        """Until the process ends: a data set refers to its pictures by their paths alone."""
        _kept.add(self)


def _remove(root: str, owner: int) -> None:
    import shutil

    if os.getpid() == owner:  # and not a forked copy of it
        shutil.rmtree(root, ignore_errors=True)


def scratch_holding(path: str) -> Scratch | None:
    """The temporary folder in which a path lies, if it does."""
    return next((s for s in list(_in_use.values()) if path.startswith(s.root + os.sep)), None)


def as_named(text: str) -> str:
    """The text with each temporary path as its user knows it, such as `export.zip/data.yaml`."""
    for scratch in list(_in_use.values()):
        text = text.replace(scratch.path, scratch.origin)
    return text


def remove_scratch() -> None:
    """For a process that ends without running its exit handlers."""
    for scratch in list(_in_use.values()):
        scratch.remove()
