"""However a stored mask is damaged, it is read or refused by name, in bounded memory."""

import base64
import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import boxscore
from boxscore.converters.formats.label_studio.brush import brush_of
from boxscore.converters.formats.labelled_masks import to_png
from tests.support.tool_files import HEIGHT, WIDTH, cvat, drawn, label_studio, labelme, region

pytestmark = pytest.mark.usefixtures("here")

WINDOW = np.array([[1, 0, 0], [1, 1, 1]], bool)
ABSURD = [-1, 0, 1, 2, 3, 6, 65_536, 10**6, 2**31, 2**32 - 1]
numbers = st.sampled_from([*ABSURD, 10**30, "", "x", "1e999", "nan", 2.5])
changes = st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), max_size=3)


def changed(data, edits, cut):
    data = bytearray(data)
    for place, byte in edits:
        data[place % len(data)] = byte
    return bytes(data[: len(data) - cut])


def assert_read_or_refused(path):
    tracemalloc.start()
    try:
        masks = boxscore.read(path).boxes.masks
    except boxscore.InputError as error:
        assert path in str(error)  # noqa: PT017
    else:
        assert all(rle["size"] == [HEIGHT, WIDTH] for rle in (masks.rles() if masks else ()))
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 50 << 20


@given(st.lists(numbers, max_size=4), st.tuples(numbers, numbers, numbers, numbers))
@example([0, 10**12], (0, 0, 10**6, 10**6))
@example([0, 6], (2**31, 0, 3, 2))
@example([2**31, 6 - 2**31], (0, 0, 3, 2))
def test_cvats_runs(runs, window):
    place = 'left="{}" top="{}" width="{}" height="{}"'.format(*window)
    assert_read_or_refused(cvat(f'<mask label="cat" rle="{", ".join(map(str, runs))}" {place}/>'))


@given(changes, st.integers(0, 3), st.sampled_from([WIDTH] * 9 + ABSURD))
@example([(place, 255) for place in range(4)], 0, WIDTH)
def test_label_studios_bits(edits, cut, width):
    rle = list(changed(brush_of(WINDOW, 20, 10, (WIDTH, HEIGHT)), edits, cut))
    assert_read_or_refused(label_studio(region("brush", {"rle": rle}, original_width=width)))


@given(
    changes,
    st.integers(0, 30),
    st.sampled_from([(3, 2), (2**31 - 1, 2), (40_000, 40_000), (0, 2), (12, 2)]),
)
@example([], 0, (40_000, 40_000))
def test_labelmes_png(edits, cut, size):
    png = to_png(WINDOW)
    header = b"IHDR" + struct.pack(">II", *size) + png[24:29]
    png = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    text = base64.b64encode(changed(png, edits, cut)).decode()
    assert_read_or_refused(labelme(drawn("mask", (20, 10), (22, 11), mask=text)))
