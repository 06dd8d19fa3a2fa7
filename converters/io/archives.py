"""Unpack a .zip, .tar or .gz file into a temporary folder, within limits and never outside it."""

import gzip
import os
import re
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import IO, NamedTuple
from weakref import WeakValueDictionary

from boxscore.core import limits
from boxscore.core.errors import InputError, quote
from boxscore.core.names.files import is_picture, suffix_of
from boxscore.core.names.splits import is_split_name
from boxscore.core.runtime.progress import tracked
from boxscore.core.runtime.scratch import Scratch
from boxscore.core.spelling import spell

_CHUNK_BYTES = 1 << 20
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
    status = os.stat(archive)
    version = (archive, status.st_ino, status.st_size, status.st_mtime_ns)
    if (scratch := _by_version.get(version)) is None:
        scratch = _by_version[version] = _unpack(archive, encoding)
    return scratch, os.path.join(scratch.path, member) if member else _unwrapped(scratch.path)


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
    except BaseException as error:
        scratch.remove()
        if isinstance(error, (*_DAMAGE, RuntimeError)) and not isinstance(error, InputError):
            raise InputError(f"{archive} cannot be unpacked: {_reason(error)}") from None
        raise
    return scratch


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
    def member(entry: zipfile.ZipInfo) -> _Member:
        fault = None
        if stat.S_ISLNK(entry.external_attr >> 16):
            fault = "is a link"
        elif entry.flag_bits & 1:
            fault = "is encrypted"
        elif entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            fault = "is compressed in an unusual way"  # which Python expands without a bound
        is_folder = entry.filename.endswith(("/", "\\"))
        return _Member(
            entry.filename, entry.file_size, is_folder, fault, partial(packed.open, entry)
        )

    try:
        packed = zipfile.ZipFile(archive, metadata_encoding="utf-8")  # macOS does not say so
    except UnicodeError:
        packed = zipfile.ZipFile(archive, metadata_encoding=encoding or "utf-8")
    with packed:
        _extract(map(member, packed.infolist()), scratch)


def _untar(path: str, scratch: Scratch, encoding: str | None) -> None:
    def member(entry: tarfile.TarInfo) -> _Member:
        fault = None if entry.isfile() or entry.isdir() else "is a link or device"
        opened = partial(packed.extractfile, entry)
        return _Member(entry.name, abs(entry.size), entry.isdir(), fault, opened)

    with tarfile.open(path, "r:", encoding=encoding or "utf-8", errors="strict") as packed:
        _extract(map(member, packed), scratch)
        # tarfile takes a damaged or missing header for the end, which is marked by zeros.
        with open(path, "rb") as file:
            file.seek(packed.offset)
            if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError


def _extract(listed: Iterable[_Member], scratch: Scratch) -> None:
    archive, members = scratch.origin, list(islice(listed, limits.ARCHIVE_MEMBERS + 1))
    if len(members) > limits.ARCHIVE_MEMBERS:
        raise InputError(
            f"{archive} has more than the limit of {limits.ARCHIVE_MEMBERS:,} members. {_BY_HAND}"
        )
    files = _files_by_path(members, archive)
    size = sum(member.size for member in files.values())
    _refuse_size(archive, size)
    if size > shutil.disk_usage(scratch.root).free:
        raise InputError(
            f"{archive} unpacks to {size >> 20:,} MB, for which {os.path.dirname(scratch.root)} "
            "has no room. Set TMPDIR to a folder that has."
        )
    for folder in {"", *map(os.path.dirname, files)}:
        os.makedirs(os.path.join(scratch.path, folder), exist_ok=True)
    for name, member in tracked(files.items(), len(files), "unpacking"):
        if content := member.open():
            with content, open(os.path.join(scratch.path, name), "xb") as file:
                shutil.copyfileobj(content, file)
    if any(map(is_picture, files)):
        scratch.keep()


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
