"""Write files and folders so that nothing is lost: not an input, nor anyone else's work."""

import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Literal, TypeVar

from boxscore.converters.io.manifest import (
    MANIFEST,
    Manifest,
    digest_of,
    digest_of_entry,
    digest_of_file,
)
from boxscore.converters.io.source import list_files
from boxscore.converters.options import StrPath
from boxscore.core.errors import InputError, counted, examples
from boxscore.core.names.files import is_picture, suffix_of
from boxscore.core.runtime.scratch import scratch_holding
from boxscore.core.runtime.workers import map_batches
from boxscore.core.spelling import spell

Report = TypeVar("Report")
Content = bytes | list[bytes]  # large files come in pieces, which need no second copy
# Whether a folder's pictures are boxscore's own work, or stand for the user's.
Pictures = Literal["made", "copied", "linked"]

_FILES_AT_ONCE = 200


def write_file(
    path: StrPath, data: Content, inputs: Iterable[str] = (), *, overwrite: bool = False
) -> None:
    """Naming a file is leave to replace it, unless it is an input or read-only."""
    real = os.path.realpath(path)
    if os.path.exists(real):
        if not os.path.isfile(real):
            raise InputError(f"{path} is a folder or device. Name a file to write.")
        _refuse_inputs({real: os.fspath(path)}, inputs)
        if _is_read_only(real) and not overwrite:
            raise InputError(
                f"{path} is read-only. Write elsewhere, or pass {spell('overwrite', True)}."
            )
    with _staging(os.path.dirname(real), path) as stage:
        draft = os.path.join(stage, "draft")
        with open(draft, "wb") as file:
            file.writelines(_pieces(data))
        with suppress(FileNotFoundError):
            shutil.copymode(real, draft)
        os.replace(draft, real)


def _pieces(data: Content) -> list[bytes]:
    return data if isinstance(data, list) else [data]


class Folder:
    """A folder being written. Its files appear at the target only when all are done."""

    def __init__(self, root: str, pictures: Pictures) -> None:
        self.root = root
        self.pictures = pictures
        self.notes: list[str] = []
        self._made: set[str] = set()
        self._digests: dict[str, str] = {}

    def path(self, name: str) -> str:
        path = os.path.join(self.root, name)
        if (parent := os.path.dirname(path)) not in self._made:
            os.makedirs(parent, exist_ok=True)
            self._made.add(parent)
        return path

    def write(self, name: str, data: Content) -> None:
        with open(self.path(name), "xb") as file:
            file.writelines(_pieces(data))
        self._digests[name] = digest_of(*_pieces(data))

    def add(self, name: str, original: str) -> None:
        """A copy of a file, or in a folder that takes links, a link to one that will last."""
        if self.pictures == "linked" and not scratch_holding(original):
            os.symlink(os.path.realpath(original), self.path(name))
        else:
            shutil.copyfile(original, self.path(name))

    def write_batches(
        self, names: Sequence[str], contents_of: Callable[[slice], tuple[list[bytes], Report]]
    ) -> list[Report]:
        """Many files, whose names are known to differ. Helpers may share the work.

        `contents_of` gives the contents for a slice of the names, and a report to hand back.
        """

        def write(numbers: Sequence[int]) -> tuple[list[str], Report]:
            some = slice(numbers[0], numbers[-1] + 1)
            contents, report = contents_of(some)
            for name, data in zip(names[some], contents, strict=True):
                with open(self.path(name), "wb") as file:  # a failed helper may have begun it
                    file.write(data)
            return list(map(digest_of, contents)), report

        batches = map_batches(write, range(len(names)), "writing", _FILES_AT_ONCE)
        digests = (digest for some, _ in batches for digest in some)
        self._digests.update(zip(names, digests, strict=True))
        return [report for _, report in batches]

    def write_each(self, names: Sequence[str], content_of: Callable[[int], bytes]) -> None:
        numbers = range(len(names))
        self.write_batches(names, lambda some: (list(map(content_of, numbers[some])), None))

    def digests(self) -> dict[str, str]:
        """Of every file in it, however it got there."""
        return {
            name: self._digests.get(name) or digest_of_entry(os.path.join(self.root, name))
            for name in list_files(self.root)
        }


@contextmanager
def write_folder(
    path: StrPath,
    job: str,
    inputs: Iterable[str] = (),
    *,
    overwrite: bool = False,
    pictures: Pictures = "made",
) -> Iterator[Folder]:
    """Add files to a folder, all or none.

    What an earlier run of the same `job` wrote is replaced or removed, if it is unchanged.
    Replacing anything else takes `overwrite`.
    """
    target = os.path.realpath(path)
    exists = os.path.exists(target)
    if exists and not os.path.isdir(target):
        raise InputError(f"{path} is a file. Name a folder to write.")
    with _staging(target if exists else os.path.dirname(target), path) as stage:
        folder = Folder(os.path.join(stage, "new"), pictures)
        os.mkdir(folder.root)
        yield folder
        written, manifest = folder.digests(), Manifest.of(target)
        earlier = manifest.files_of(job)
        update = _Update(os.path.normpath(path), folder, written, earlier) if exists else None
        kept = update.kept_pictures if update else {}
        folder.write(MANIFEST, manifest.with_job(job, written | kept).encode())
        if update is None:
            os.rename(folder.root, target)
            return
        _refuse_inputs({path: path for path in map(update.path_of, update.displaced)}, inputs)
        if not overwrite:
            update.refuse_losses()
        update.carry_out(os.path.join(stage, "old"))
        folder.notes += update.notes()


class _Update:
    """What writing some files does to a folder that exists."""

    def __init__(
        self, root: str, new: Folder, written: dict[str, str], earlier: dict[str, str]
    ) -> None:
        self._root = root
        self._new = new
        self._written = written
        self._earlier = earlier = earlier if _have_a_label_in_common(written, earlier) else {}
        others = self._neighbours(written)
        self._present = {
            name: digest_of_entry(self.path_of(name))
            for name in {*written, *earlier}
            if os.path.lexists(self.path_of(name))
        }
        self._changed = [name for name in written if self._present.get(name) != written[name]]
        stale = {name for name in earlier if name not in written and self._is_own(name)}
        self.kept_pictures = {name: earlier[name] for name in self._last_copies(stale)}
        self.other_pictures = sorted(filter(is_picture, others - stale))
        self._strays = sorted({*self.other_pictures, *others.intersection(self.kept_pictures)})
        stale, others = stale - self.kept_pictures.keys(), others - self.kept_pictures.keys()
        replaced = self._present.keys() & self._changed
        self.displaced = sorted(replaced | stale | others.difference(self.other_pictures))

    def path_of(self, name: str) -> str:
        return os.path.join(self._root, name)

    def _is_own(self, name: str) -> bool:
        return name in self._present and self._present[name] == self._earlier.get(name)

    def _last_copies(self, stale: Collection[str]) -> list[str]:
        """A copied picture may be the only one left, so it goes only if it has moved."""
        copies = [n for n in stale if is_picture(n) and not os.path.islink(self.path_of(n))]
        if not copies or self._new.pictures == "made":
            return []
        paths = (os.path.join(self._new.root, name) for name in self._written)
        contents = {*self._written.values(), *map(digest_of_file, filter(os.path.islink, paths))}
        return [name for name in copies if self._earlier[name] not in contents]

    def _neighbours(self, written: Collection[str]) -> set[str]:
        """Other files of the same kinds in the subfolders written: they would join the data set."""
        kinds = {(name.partition("/")[0], suffix_of(name)) for name in written if "/" in name}
        return {
            f"{top}/{name}"
            for top in {top for top, _ in kinds}
            if os.path.isdir(self.path_of(top))
            for name in list_files(self.path_of(top))
            if (top, suffix_of(name)) in kinds and f"{top}/{name}" not in written
        }

    def refuse_losses(self) -> None:
        protected = [
            name
            for name in self.displaced
            if not self._is_own(name) or _is_read_only(self.path_of(name))
        ]
        if protected := protected + self.other_pictures:
            raise InputError(
                f"{self._root} holds {counted(len(protected), 'file')} in the way "
                f"({examples(protected)}), from another source or job, or changed or made "
                f"read-only since. Write to a new folder, or pass {spell('overwrite', True)}."
            )

    def notes(self) -> Iterator[str]:
        if removed := [name for name in self.displaced if name not in self._written]:
            yield f"Removed {counted(len(removed), 'file')} from {self._root}: {examples(removed)}."
        if self._strays:
            yield (
                f"{self._root} still holds {counted(len(self._strays), 'other picture')} "
                f"({examples(self._strays, 2)}), which a trainer may take for backgrounds."
            )

    def carry_out(self, old: str) -> None:
        if folders := [name for name in self.displaced if os.path.isdir(self.path_of(name))]:
            raise InputError(f"{self.path_of(folders[0])} is a folder, where a file would go.")
        aside = [*self.displaced, *[MANIFEST] * os.path.lexists(self.path_of(MANIFEST))]
        moves = [(self.path_of(name), os.path.join(old, name)) for name in aside]
        moves += [
            (os.path.join(self._new.root, n), self.path_of(n)) for n in (*self._changed, MANIFEST)
        ]
        for folder in {os.path.dirname(destination) for _, destination in moves}:
            os.makedirs(folder, exist_ok=True)
        done = 0
        try:
            for done, move in enumerate(moves):  # noqa: B007
                shutil.move(*move)  # a subfolder may be a link to another disk
        except BaseException:
            for origin, destination in reversed(moves[: done + 1]):
                if not os.path.lexists(origin):
                    shutil.move(destination, origin)
            raise
        for folder in {os.path.dirname(name) for name in self.displaced} - {""}:
            with suppress(OSError):  # it is not empty
                os.removedirs(self.path_of(folder))


def _have_a_label_in_common(written: Collection[str], earlier: Collection[str]) -> bool:
    """Another data set can come from the same place, but a rerun has some of the same images."""
    names, earlier_names = (
        {name.rpartition("/")[2] for name in files if "/" in name and "ImageSets/" not in name}
        for files in (written, earlier)
    )
    return not earlier_names or not names.isdisjoint(earlier_names)


def _is_read_only(path: str) -> bool:
    """By its mode, which also holds for root."""
    return not os.lstat(path).st_mode & stat.S_IWUSR


def _refuse_inputs(targets: Mapping[str, str], inputs: Iterable[str]) -> None:
    """`targets` gives each path as the user knows it. To replace a link harms only the link."""
    by_identity = {_identity(path): shown for path, shown in targets.items()}
    # Inputs come by the ten thousand, and only those of a target's kind are worth a system call.
    endings = tuple({os.path.splitext(path)[1] for pair in targets.items() for path in pair})
    for path in [path for path in inputs if path.endswith(endings) and os.path.exists(path)]:
        for identity in filter(by_identity.__contains__, map(_identity, _link_chain(path))):
            raise InputError(
                f"Writing {by_identity[identity]} would replace the input {path}. Write elsewhere."
            )


def _link_chain(path: str) -> Iterator[str]:
    """The path, and each that it leads to."""
    yield path
    while os.path.islink(path):
        yield (path := os.path.join(os.path.dirname(path), os.readlink(path)))


def _identity(path: str) -> tuple[int, int]:
    status = os.lstat(path)
    return status.st_dev, status.st_ino


@contextmanager
def _staging(folder: str, target: StrPath) -> Iterator[str]:
    """A hidden scratch folder on the target's own disk, so that a rename can finish the job."""
    stage = os.path.join(folder, f".boxscore-{os.urandom(6).hex()}")
    try:
        os.makedirs(stage)
        yield stage
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror or error}.") from None
    finally:
        shutil.rmtree(stage, ignore_errors=True)
