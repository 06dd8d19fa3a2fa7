"""Unpack a .zip, .tar or .gz file into a temporary folder, within limits and never outside it."""

import gzip
import io
import os
import re
import shutil
import stat
import tarfile
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import IO, NamedTuple
from weakref import WeakValueDictionary

from boxscore.core import limits
from boxscore.core.errors import InputError, quote
from boxscore.core.names.files import is_in_mask_folder, is_picture, suffix_of
from boxscore.core.names.splits import is_split_name
from boxscore.core.runtime.progress import tracked
from boxscore.core.runtime.scratch import Scratch
from boxscore.core.spelling import spell

_CHUNK_BYTES = 1 << 20
_HEADER_BYTES = 4096
_BY_HAND = "If you trust it, unpack it yourself."
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, ValueError)
_LEAVES_FOLDER = re.compile(r"^/|^[A-Za-z]:|(^|/)\.\.[. ]*(/|$)").search

_by_version: WeakValueDictionary[tuple[str, int, int, int], Scratch] = WeakValueDictionary()


class _Member(NamedTuple):
    name: str
    size: int  # as declared, beyond which neither library reads
    is_folder: bool
    fault: str | None
    open: Callable[[], IO[bytes] | None]


def unpacked(archive: str, member: str, encoding: str | None) -> tuple[Scratch, str]:
    """The folder that holds an archive's content, and the path of `member` or else of the data."""
    version = (archive, *_version_of(archive))
    if (scratch := _by_version.get(version)) is None:
        scratch = _by_version[version] = _unpack(archive, encoding)
    return scratch, os.path.join(scratch.path, member) if member else _unwrapped(scratch.path)


def _version_of(path: str) -> tuple[int, int, int]:
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns


def _unwrapped(path: str) -> str:
    """Below the folders that hold just one thing, unless that is a split."""
    while os.path.isdir(path):
        names = [name for name in os.listdir(path) if not name.startswith((".", "__MACOSX"))]
        if len(names) != 1 or is_split_name(names[0]) or is_picture(names[0]):
            break
        path = os.path.join(path, names[0])
    return path


def _unpack(archive: str, encoding: str | None) -> Scratch:
    # Some formats take a name from the folders above a file, so those keep theirs.
    *folders, name = os.path.splitdrive(os.path.abspath(archive))[1].split(os.sep)[1:][-3:]
    stem = re.sub(r"(?i)(?<=.)(\.tar)?\.\w+$", "", name)
    scratch = Scratch(archive, os.path.join(*folders, stem))
    try:
        with _worded(archive):
            os.makedirs(os.path.dirname(scratch.path), exist_ok=True)
            if suffix_of(name) == "zip":
                _unzip(archive, scratch, encoding)
            elif suffix_of(name) == "tar":
                _untar(archive, scratch, encoding)
            elif name.lower().endswith((".tar.gz", ".tgz")):
                # In two steps, so that the limit holds for the headers too.
                _gunzip(archive, tar := f"{scratch.path}.tar")
                _untar(tar, scratch, encoding)
                os.remove(tar)
            else:
                _gunzip(archive, scratch.path)
    except BaseException:
        scratch.remove()
        raise
    return scratch


@contextmanager
def _worded(archive: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*_DAMAGE, RuntimeError) as error:
        raise InputError(f"{archive} cannot be unpacked: {_reason(error)}") from None


def _reason(error: BaseException) -> str:
    if isinstance(error, UnicodeError):
        return f"its names are not UTF-8. Name their encoding, as in {spell('encoding', 'gbk')}."
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror} ({error.filename})."
    return f"{str(error)[:200] or 'it ends early'}. Export or download it again."


def _gunzip(archive: str, path: str) -> None:
    with gzip.open(archive) as packed, open(path, "xb") as file:
        while chunk := packed.read(_CHUNK_BYTES):
            _refuse_size(archive, packed.tell())
            file.write(chunk)


def _unzip(archive: str, scratch: Scratch, encoding: str | None) -> None:
    """Of a photograph, only the start is unpacked until more than its size is asked for."""
    with _opened_zip(archive, encoding) as packed:
        files = _checked_files(_members_of_zip(packed), archive)
        photos = set(filter(_has_size_at_start, files))
        _require_room([files[name] for name in files.keys() - photos], scratch.root, archive)
        _extract(files, scratch.path, photos)
    unfinished = {os.path.join(scratch.path, name): name for name in photos}
    folder, path, version = scratch.path, os.path.abspath(archive), _version_of(archive)

    def finish(paths: list[str]) -> None:
        wanted = unfinished.keys() & set(map(os.path.normpath, paths))
        if not wanted:
            return
        if not os.path.isfile(path) or _version_of(path) != version:
            raise InputError(f"{archive} has changed or gone since it was read. Read it again.")
        with _worded(archive), _opened_zip(path, encoding) as packed:
            files = _files_by_path(list(_members_of_zip(packed)), archive)
            files = {unfinished[photo]: files[unfinished[photo]] for photo in sorted(wanted)}
            _require_room(files.values(), folder, archive)
            _extract(files, folder, mode="wb")
        for photo in wanted:
            unfinished.pop(photo, None)

    scratch.finish = finish


def _opened_zip(path: str, encoding: str | None) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path, metadata_encoding="utf-8")  # macOS does not say so
    except UnicodeError:
        return zipfile.ZipFile(path, metadata_encoding=encoding or "utf-8")


def _members_of_zip(packed: zipfile.ZipFile) -> Iterator[_Member]:
    for entry in packed.infolist():
        fault = None
        if stat.S_ISLNK(entry.external_attr >> 16):
            fault = "is a link"
        elif entry.flag_bits & 1:
            fault = "is encrypted"
        elif entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            fault = "is compressed in an unusual way"  # which Python expands without a bound
        is_folder, opened = entry.filename.endswith(("/", "\\")), partial(packed.open, entry)
        yield _Member(entry.filename, entry.file_size, is_folder, fault, opened)


def _has_size_at_start(name: str) -> bool:
    """Masks are labels, of which every pixel counts."""
    return suffix_of(name) in ("jpg", "jpeg", "png") and not is_in_mask_folder(name)


def _start_of(picture: IO[bytes]) -> bytes:
    """Enough to hold the header of a JPEG or PNG, with its EXIF. Of anything else, all."""
    from PIL.JpegImagePlugin import JpegImageFile
    from PIL.PngImagePlugin import PngImageFile

    start = b""
    while more := picture.read(len(start) or _HEADER_BYTES):
        start += more
        kind = PngImageFile if start.startswith(b"\x89PNG") else JpegImageFile
        with suppress(OSError, SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            kind(io.BytesIO(start))
            break
    return start


def _untar(path: str, scratch: Scratch, encoding: str | None) -> None:
    def member(entry: tarfile.TarInfo) -> _Member:
        fault = None if entry.isfile() or entry.isdir() else "is a link or device"
        opened = partial(packed.extractfile, entry)
        return _Member(entry.name, abs(entry.size), entry.isdir(), fault, opened)

    with tarfile.open(path, "r:", encoding=encoding or "utf-8", errors="strict") as packed:
        files = _checked_files(map(member, packed), scratch.origin)
        _require_room(files.values(), scratch.root, scratch.origin)
        _extract(files, scratch.path)
        # tarfile takes a damaged or missing header for the end, which is marked by zeros.
        with open(path, "rb") as file:
            file.seek(packed.offset)
            if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError


def _checked_files(listed: Iterable[_Member], archive: str) -> dict[str, _Member]:
    members = list(islice(listed, limits.ARCHIVE_MEMBERS + 1))
    if len(members) > limits.ARCHIVE_MEMBERS:
        raise InputError(
            f"{archive} has more than the limit of {limits.ARCHIVE_MEMBERS:,} members. {_BY_HAND}"
        )
    files = _files_by_path(members, archive)
    _refuse_size(archive, sum(member.size for member in files.values()))
    return files


def _require_room(members: Iterable[_Member], folder: str, archive: str) -> None:
    size = sum(member.size for member in members)
    if size > shutil.disk_usage(folder).free:
        raise InputError(
            f"{archive} unpacks to {size >> 20:,} MB, for which {tempfile.gettempdir()} has no "
            "room. Set TMPDIR to a folder that has."
        )


def _extract(
    files: dict[str, _Member], folder: str, only_start: Container[str] = (), mode: str = "xb"
) -> None:
    for inner in {"", *map(os.path.dirname, files)}:
        os.makedirs(os.path.join(folder, inner), exist_ok=True)
    for name, member in tracked(files.items(), len(files), "unpacking"):
        if content := member.open():
            with content, open(os.path.join(folder, name), mode) as file:
                if name in only_start:
                    file.write(_start_of(content))
                else:
                    shutil.copyfileobj(content, file)


def _files_by_path(members: list[_Member], archive: str) -> dict[str, _Member]:
    files: dict[str, _Member] = {}
    for member in members:
        if member.is_folder:
            continue
        name = member.name.replace("\\", "/")
        path, fault = os.path.normpath(name), member.fault
        if _LEAVES_FOLDER(name):
            fault = "would lie outside it"
        elif name.count("/") > limits.FOLDER_DEPTH:
            fault = f"is beyond the limit of {limits.FOLDER_DEPTH} levels"
        elif files.setdefault(path, member) is not member:
            fault = "is there twice"
        if fault:
            raise InputError(f"{archive}: its member {quote(member.name)} {fault}. {_BY_HAND}")
    return files


def _refuse_size(archive: str, size: int) -> None:
    by_ratio = limits.UNPACKED_RATIO * os.path.getsize(archive)
    limit = min(limits.UNPACKED_BYTES, max(limits.UNPACKED_BYTES_AT_ANY_RATIO, by_ratio))
    if size > limit:
        raise InputError(
            f"{archive} unpacks to more than {limit >> 20:,} MB, the limit for an archive of its "
            f"size. {_BY_HAND}"
        )
