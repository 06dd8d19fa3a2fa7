"""The hidden record of which files in a folder boxscore wrote, and what they held."""

import os
import re
from contextlib import suppress

import msgspec

MANIFEST = ".boxscore"
_DIGITS = 20
_LEAVES_FOLDER = re.compile(r"^/|[\\:\0]|(^|/)\.\.(/|$)")


def digest_of(*pieces: bytes) -> str:
    import hashlib  # it loads OpenSSL, which reading a manifest does not need

    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()[:_DIGITS]


def digest_of_entry(path: str) -> str:
    """A link goes by where it leads, so that it never passes for a copy."""
    if os.path.islink(path):
        return digest_of(b"link to " + os.fsencode(os.readlink(path)))
    return digest_of_file(path)


def digest_of_file(path: str) -> str:
    """Empty for what is no readable file."""
    import hashlib

    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGITS]


def _key(job: str) -> str:
    """A job names its sources, whose paths need not travel with the folder."""
    return digest_of(os.fsencode(job))


class Manifest(msgspec.Struct):
    jobs: dict[str, dict[str, str]] = {}  # for each job, the digest of each file

    @staticmethod
    def of(folder: str) -> "Manifest":
        """Without a readable record, no file counts as boxscore's."""
        with suppress(OSError, ValueError), open(os.path.join(folder, MANIFEST), "rb") as file:
            return msgspec.json.decode(file.read(), type=Manifest)
        return Manifest()

    def files_of(self, job: str) -> dict[str, str]:
        files = self.jobs.get(_key(job), {})
        return {name: d for name, d in files.items() if d and not _LEAVES_FOLDER.search(name)}

    def with_job(self, job: str, files: dict[str, str]) -> "Manifest":
        """A file belongs to the job that wrote it last."""
        others = {
            key: {name: digest for name, digest in listed.items() if name not in files}
            for key, listed in self.jobs.items()
        }
        return Manifest({key: rest for key, rest in others.items() if rest} | {_key(job): files})

    def encode(self) -> bytes:
        return msgspec.json.encode(self, order="sorted")
