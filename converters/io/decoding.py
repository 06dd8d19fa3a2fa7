"""Bytes to text, JSON and YAML, with errors that name the file."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from typing import Any

import msgspec

from boxscore.core import limits
from boxscore.core.errors import InputError, quote
from boxscore.core.spelling import spell

_SMALL_FILE = 1 << 16
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def read_bytes(path: str, limit: int = limits.FILE_BYTES) -> bytes:
    """Label files come by the ten thousand, so a small one costs three system calls."""
    try:
        descriptor = os.open(path, _READ_ONLY)
        try:
            data = os.read(descriptor, _SMALL_FILE)
        finally:
            os.close(descriptor)
        if len(data) < _SMALL_FILE:
            return data
        if os.path.getsize(path) > limit:
            raise InputError(f"{path} is larger than the limit of {limit >> 20:,} MB.")
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def decode(data: bytes, path: str, encoding: str | None = None) -> str:
    """UTF-8, or what a byte order mark or the caller says."""
    try:
        return data.decode(encoding or json.detect_encoding(data)).removeprefix("\ufeff")
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{path}, line {line}: the text is not {encoding or 'UTF-8'}. Save it as UTF-8, or "
            f"name its encoding, as in {spell('encoding', 'gbk')} or {spell('encoding', 'cp1252')}."
        ) from None
    except LookupError:
        raise InputError(f"{encoding!r} is no encoding that Python knows.") from None


def read_text(path: str, encoding: str | None = None, limit: int = limits.FILE_BYTES) -> str:
    return decode(read_bytes(path, limit), path, encoding)


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves form feeds and the like inside their line."""
    return (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).split("\n")


def parse_json(text: str, path: str, first_line: int = 1) -> Any:
    """The standard parser takes NaN, as pycocotools does; readers refuse it where it matters."""
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        return msgspec.json.decode(text)  # three times as fast
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        near = text[max(error.pos - 20, 0) : error.pos + 20]
        raise InputError(
            f"{path}, line {error.lineno + first_line - 1}: broken JSON ({error.msg}) near "
            f"{quote(near)}. Mend the file, or export it again if it was cut short."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: the JSON nests too deeply or has an endless number.") from None


def load_json(path: str, encoding: str | None) -> Any:
    """A JSON document, or the list of the records in JSON Lines."""
    text = read_text(path, encoding)
    if not is_json_lines(text):
        return parse_json(text, path)
    lines = enumerate(split_lines(text), 1)
    return [parse_json(line.lstrip("\ufeff"), path, n) for n, line in lines if line.strip()]


def is_json_lines(text: str) -> bool:
    return re.match(r"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{", text) is not None


def read_yaml(path: str, encoding: str | None = None) -> dict[str, Any]:
    """Every scalar stays text, so a class named `no` or `010` survives and no tag is run."""
    import yaml

    text = read_text(path, encoding, limits.SETTINGS_BYTES)
    try:
        settings = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        reason = " ".join(str(error).replace('in "<unicode string>", ', "").split())
        raise InputError(f"{path}: broken YAML ({reason[:300]}). Mend the file.") from None
    return settings if isinstance(settings, dict) else {}
