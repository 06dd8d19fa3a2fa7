"""A plain JPEG's size in one read. Pictures come by the ten thousand, and most are such."""

import os

_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_HEAD_BYTES = 4096
_START, _MARK = b"\xff\xd8", 0xFF
_FRAMES = frozenset([0xC0, 0xC1, 0xC2])  # baseline, extended and progressive
# JFIF, colour profiles and the like, comments and tables. EXIF, which may turn a picture, is 0xE1.
_SKIPPED = frozenset([0xE0, *range(0xE2, 0xF0), 0xFE, 0xDB, 0xC4, 0xDD])


def plain_jpeg_size(path: str) -> tuple[int, int] | None:
    """Width and height, or None for any other picture, or one with EXIF or a long header."""
    try:
        descriptor = os.open(path, _READ_ONLY)
        try:
            head = os.read(descriptor, _HEAD_BYTES)
        finally:
            os.close(descriptor)
        at = len(_START)
        while head[at] == _MARK and head[at + 1] in _SKIPPED:
            at += 2 + (head[at + 2] << 8 | head[at + 3])
        is_frame = head.startswith(_START) and head[at] == _MARK and head[at + 1] in _FRAMES
        # EXIF belongs before the frame, but some writers put it after.
        if is_frame and b"Exif\0\0" not in head:
            return head[at + 7] << 8 | head[at + 8], head[at + 5] << 8 | head[at + 6]
    except (OSError, IndexError):
        pass
    return None
