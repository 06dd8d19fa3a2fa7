"""The reader of tidy tables gives what splitting line by line gives, or declines."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boxscore
from boxscore.converters.custom import table_reader
from boxscore.converters.custom.described import Described
from boxscore.converters.io import plain_rows
from boxscore.converters.io.plain_rows import distinct_texts, plain_columns
from boxscore.core.arrays import factorize
from tests.support.files import boxes, make, refusal

KINDS = [bytes, float, None, float, bytes]
numbers = st.floats(allow_nan=False, allow_infinity=False).map(repr) | st.sampled_from(
    ["", "7", " 1e3"]
)
texts = st.text("ab 猫.1[]", max_size=12)
tidy_rows = st.lists(st.tuples(texts.map("x{}".format), numbers, texts, numbers, texts), min_size=1)


def line_by_line(text, separator):
    rows = [line.split(separator) for line in text.rstrip("\r\n").splitlines()]
    assert {len(row) for row in rows} == {len(KINDS)}
    return [
        [row[n].encode() if kind is bytes else float(row[n] or "nan") for row in rows]
        for n, kind in enumerate(KINDS)
        if kind
    ]


@given(
    rows=tidy_rows,
    separator=st.sampled_from(",\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    intruder=st.just("") | st.sampled_from([*',\t|\n\r" ]x', ",1", "\n,,,,\n"]),
    place=st.integers(0, 10**6),
)
def test_columns(rows, separator, ending, intruder, place):
    text = ending.join(map(separator.join, rows))
    at = place % (len(text) + 1)
    text = text[:at] + intruder + text[at:] + ending * (place % 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plain_rows, "_PIECE_BYTES", 1 << 18 if intruder else 40)
        columns = plain_columns(f"head\n{text}".encode(), 5, separator, KINDS)
    if columns is None:
        assert intruder or any(row[1] == row[3] == "" for row in rows)
    else:
        np.testing.assert_equal([c.tolist() for c in columns], line_by_line(text, separator))


@pytest.mark.parametrize(
    "factor", [plain_rows._HASH_FACTOR, np.uint64(0)], ids=["own", "colliding"]
)
@given(cells=st.lists(texts, min_size=1))
def test_distinct_texts(factor, cells):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plain_rows, "_HASH_FACTOR", factor)
        distinct, place = distinct_texts(np.array([cell.encode() for cell in cells], "S40"))
    assert (distinct, place.tolist()) == (factorize(cells)[0], factorize(cells)[1].tolist())


@pytest.mark.parametrize("layout", [None, "image class xyxy"])
def test_a_large_file_reads_alike_and_names_its_lines(here, layout):
    lines = ["image,class,xmin,ymin,xmax,ymax"] * (layout is None)
    lines += [f"{n % 7}.jpg,c{n % 3},{n / 7},2,{n + 9},40" for n in range(3000)]
    make({"plain.csv": "\n".join(lines), "quoted.csv": "\n".join(lines).replace("c1", '"c1"')})
    assert boxes("plain.csv", format=layout) == boxes("quoted.csv", format=layout)
    lines[2500] = "a.jpg,c1,1,2,3,"
    make({"plain.csv": "\n".join(lines)})
    assert "plain.csv, line 2501" in refusal(boxscore.read, "plain.csv", format=layout)


@pytest.mark.parametrize(
    "odd",
    [
        "a.jpg c1 1 2 3 4",
        "a.jpg  1 2 3 4",
        "a.jpg\tb c1 1 2 3 4",
        "# c1 1 2 3 4",
        "a\xa0b c 1 2 3 4",
        " c 1 2 3 4",
    ],
)
def test_large_files_parted_by_spaces_read_as_small_ones_do(here, odd, monkeypatch):
    rows = [f"{n % 7}.jpg c{n % 3} {n / 7} 2 {n + 9} 40" for n in range(30)]
    make({"in/a.txt": "\n".join([*rows, odd, *rows[:3]]), "in/b.txt": "\n".join(rows[::-1][:9])})

    def outcome():
        try:
            return boxes("in", format="image class xyxy")
        except boxscore.InputError as error:
            return str(error)

    expected = outcome()
    monkeypatch.setattr(table_reader, "_LARGE_FILE", 0)
    monkeypatch.setattr(Described, "_are_large", staticmethod(lambda paths: True))
    assert outcome() == expected


def test_single_spaces_part_cells():
    columns = plain_columns(b"007 0.5 x 2 a\r\n008 1e3 y -3 b\r\n", 0, " ", KINDS)
    assert [c.tolist() for c in columns] == [[b"007", b"008"], [0.5, 1000], [2, -3], [b"a", b"b"]]
