"""XML, with errors that name the file. No entity is expanded, and nothing is fetched."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from boxscore.converters.io.decoding import decode, read_bytes
from boxscore.core.errors import InputError, examples
from boxscore.core.spelling import spell

if TYPE_CHECKING:
    from lxml.etree import XMLParser
    from lxml.etree import _Element as Element

_SETTINGS: dict[str, Any] = {
    "resolve_entities": False,
    "no_network": True,
    "remove_comments": True,
    "remove_pis": True,
    "remove_blank_text": True,
    "collect_ids": False,
}
_PIECE = 1 << 16  # bytes
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"} | {c: f"&#{ord(c)};" for c in "\t\n\r"}
)


@cache
def _shared_parser() -> tuple[Any, XMLParser]:
    from lxml import etree

    return etree, etree.XMLParser(**_SETTINGS)


def read_xml(path: str, encoding: str | None = None) -> Element:
    """The root element. The file's own declaration names its encoding, or else the caller does."""
    etree, parser = _shared_parser()
    data = _bytes_to_parse(path, encoding)
    try:
        root: Element = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        raise _broken(path, error.msg) from None
    return _without_entities(root, path) if b"&" in data else root


def stream_xml(path: str, encoding: str | None, tag: str) -> Iterator[Element]:
    """Each of the root's children called `tag`, and last the root, from which those are gone.

    A whole tree would take over ten times the memory of its file.
    """
    from lxml import etree

    data, parser = _bytes_to_parse(path, encoding), etree.XMLPullParser(tag=tag, **_SETTINGS)
    may_have_entities = b"&" in data
    try:
        for start in range(0, len(data), _PIECE):
            parser.feed(data[start : start + _PIECE])
            events: Any = parser.read_events()
            for _, element in events:
                if (parent := element.getparent()) is not None and parent.getparent() is None:
                    yield _without_entities(element, path) if may_have_entities else element
                    element.clear()
                    parent.remove(element)
        yield _without_entities(parser.close(), path)
    except etree.XMLSyntaxError as error:
        raise _broken(path, error.msg) from None


def _bytes_to_parse(path: str, encoding: str | None) -> bytes:
    data = read_bytes(path)
    if encoding and not re.match(rb"\s*<\?xml[^>]*encoding", data):
        data = decode(data, path, encoding).encode()
    return data.lstrip()


def _broken(path: str, reason: str) -> InputError:
    is_of_encoding = "ncoding" in reason
    remedy = f"Name its encoding with {spell('encoding')}" if is_of_encoding else "Mend the file"
    return InputError(f"{path}: broken XML ({reason.strip()}). {remedy}.")


def _without_entities(element: Element, path: str) -> Element:
    from lxml import etree

    if next(element.iter(etree.Entity), None) is not None:
        raise InputError(f"{path} uses an XML entity, which is never expanded. Write the text out.")
    return element


def escaped(text: str) -> str:
    """As it can stand between tags or in double quotes."""
    if _NOT_XML.search(text):
        raise InputError(f"XML cannot hold the control characters in {examples([text])}. Mend it.")
    return text.translate(_ESCAPES)
