"""The fast ways to YOLO's numbers and a JPEG's size agree with the general ones."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from boxscore.converters.formats.yolo.rows import read_rows
from boxscore.converters.io.jpeg import plain_jpeg_size
from boxscore.converters.options import TextOptions
from tests.support.files import make, picture

pytestmark = pytest.mark.usefixtures("here")

NUMBERS = st.sampled_from(["0", "12", "0.25", "-1e-3"] * 8 + [".5", "07", "1,2", "[3]", "x"])
GAPS = st.sampled_from([" ", " ", "\n"] * 8 + ["\r\n", " \n", " \r", "\n\n", "  ", "\t", " \t"])
FILES = st.lists(st.tuples(NUMBERS, GAPS).map("".join), max_size=8).map("".join)


@given(st.lists(FILES, max_size=3))
def test_rows_are_those_of_the_general_reader(texts):
    files = {f"{number}.txt": text for number, text in enumerate(texts)}
    make(files)
    # A stated encoding rules out the fast way.
    fast, general = (read_rows([None, *files], TextOptions(encoding=e)) for e in (None, "utf-8"))
    assert fast.values.tobytes() == general.values.tobytes()
    assert fast.lengths.tolist() == general.lengths.tolist()
    assert (fast.counts, fast.problems) == (general.counts, general.problems)


def jpeg(**options):
    out = io.BytesIO()
    Image.new("RGB", (300, 17)).save(out, "JPEG", **options)
    return out.getvalue()


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"icc_profile": b"\xff\xc0" * 99}])
def test_a_plain_jpeg(options):
    make({"a.jpg": jpeg(**options)})
    assert plain_jpeg_size("a.jpg") == (300, 17)


def test_other_pictures_are_left_to_the_general_reader():
    others = [picture(orientation=6), picture(kind="PNG"), jpeg(icc_profile=b"x" * 9000)]
    for content in [*others, jpeg()[:160], b""]:
        make({"a.jpg": content})
        assert plain_jpeg_size("a.jpg") is None
    assert plain_jpeg_size("missing.jpg") is None
