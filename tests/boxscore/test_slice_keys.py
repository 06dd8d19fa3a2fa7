"""What `by` can name, how numbers are binned, and the table of image attributes."""

import json

import numpy as np
import pytest

import boxscore
from tests.support.scenes import document

NAMES = ["data/cam2/a.jpg", "data/cam10/a.jpg", "data/cam10/b.jpg", "data/c.jpg"]


def labelled(values=(), names=NAMES):
    """One box an image, and the `values` as each image's `v`."""
    truth = document([(n, 1, (0, 0, 10, 10 * n)) for n in range(1, len(names) + 1)], len(names))
    for image, name in zip(truth["images"], names, strict=True):
        image["file_name"] = name
    for image, value in zip(truth["images"], values, strict=False):
        image |= {} if value is None else {"v": value}
    return truth


def sizes(truth, by="v", **options):
    slices = boxscore.evaluate(truth, [], by=by, **options).slices
    return [(name, part.truths) for name, part in slices.items()]


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("folder", [(".", 1), ("cam2", 1), ("cam10", 2)]),
        (r"cam\d+", [("cam2", 1), ("cam10", 2), ("(none)", 1)]),
        (r"cam(\d+)/(\w)", [("2/a", 1), ("10/a", 1), ("10/b", 1), ("(none)", 1)]),
        ("objects", [("1", 4)]),
        (
            "Aspect_Ratio",
            [("under 0.333", 1), ("0.333 to under 0.5", 1), ("0.5 to under 1", 1), ("1 and up", 1)],
        ),
    ],
)
def test_keys(by, expected):
    assert sizes(labelled(), by) == expected


@pytest.mark.parametrize(
    ("values", "bins", "expected"),
    [
        ([10, 9.0, 9, None], None, [("9", 2), ("10", 1), ("(none)", 1)]),
        ([1, "1", "x", ""], None, [("1", 2), ("x", 1), ("(none)", 1)]),
        ([True, None, None, True], None, [("false", 2), ("true", 2)]),
        ([1, 2, 3, 4], 2, [("under 3", 2), ("3 and up", 2)]),
        ([0, 0, 0, 7], [0, 5, 7], [("0 to under 5", 3), ("7 and up", 1)]),
        ([0] * 40 + [*range(1, 14)], None, [("under 1", 40), ("1 and up", 13)]),
    ],
)
def test_values_and_bins(values, bins, expected):
    truth = labelled(values, [f"{n}.jpg" for n in range(len(values))])
    assert sizes(truth, bins=bins) == expected


def test_an_image_can_be_in_two_splits(here):
    (here / "JPEGImages").mkdir()
    boxscore.write(boxscore.read(labelled(names=["a.jpg", "b.jpg", "c.jpg"])), "voc", "voc")
    lists = here / "voc/ImageSets/Main"
    lists.mkdir(parents=True, exist_ok=True)
    for name, images in {"train": "a\nb", "trainval": "a\nb\nc"}.items():
        (lists / f"{name}.txt").write_text(images)
    assert {("train", 2), ("trainval", 3)} <= set(sizes("voc", "split", split="all"))


def test_slices_by_an_attribute_of_the_class_are_those_classes(reference):
    pair = [
        reference / "lvis_val_100" / name for name in ("lvis_val_100.json", "results_bbox.json")
    ]
    result = boxscore.evaluate(*pair, by="frequency")
    by_frequency = {f"AP{name}": part.metrics["AP"] for name, part in result.slices.items()}
    assert by_frequency == pytest.approx(
        {key: result.metrics[key] for key in ("APr", "APc", "APf")}
    )


def test_a_key_with_two_meanings():
    truth = labelled("aabb")
    truth["categories"][0]["v"] = "c"
    with pytest.raises(boxscore.InputError, match='by="image:v" or by="class:v"'):
        sizes(truth)
    assert sizes(truth, "class:v") == [("c", 4)]


def test_a_note_says_when_slices_share_false_positives():
    truth = labelled()
    truth["annotations"][0]["attributes"] = {"occluded": True}
    found = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10], "score": 1}]
    result = boxscore.evaluate(truth, found, by="occluded")
    assert "every false positive" in result.notes[-1]
    assert result.sliced("height").notes == result.notes[:-1]


RECORDS = [{"image": "cam2/a", "v": 1.5}, {"image": "b.jpg", "v": 2}, {"image": "z.jpg", "v": 3}]


@pytest.mark.parametrize(
    "text",
    [
        "v,File Name\n1.5,cam2/a.jpg\n2,b.jpg\n3,z.jpg\nNA,c.jpg",
        "image;v\r\ncam2\\a.jpg;1,5\r\nb;2\r\nb;2",
        'Sizes\nimage,v\ncam2/a,"1,5"\nb,2',
        "image_id\tv\n1\t1.5\n3\t2",
        json.dumps(RECORDS),
        "\n".join(map(json.dumps, RECORDS)),
        json.dumps({"cam2/a.jpg": {"v": 1.5}, "b.jpg": {"v": 2}}),
        json.dumps({"image": ["cam2/a.jpg", "b.jpg"], "v": [1.5, 2]}),
    ],
)
def test_tables(text, here):
    (here / "table").write_text(text)
    result = boxscore.evaluate(labelled("wxyz"), [], by="v", image_attributes="table")
    members = {name: part.scene.truth.images.ids for name, part in result.slices.items()}
    assert members == {"1.5": [1], "2": [3], "(none)": [2, 4]}
    assert any("table lacks" in note for note in result.notes)
    assert "table" in result.scene.files


def test_names_and_codes_keep_their_digits(here):
    (here / "table.csv").write_text("image,v\n1.10,007\n1.1,7")
    truth = labelled(names=["1.1.jpg", "1.10.jpg"])
    slices = boxscore.evaluate(truth, [], by="v", image_attributes="table.csv").slices
    assert {name: s.scene.truth.images.ids for name, s in slices.items()} == {"7": [1], "007": [2]}


def test_a_data_frame():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"image": NAMES, "v": pandas.array([1, 1, None, 2], "Int64")})
    assert sizes(labelled(), image_attributes=frame) == [("1", 2), ("2", 1), ("(none)", 1)]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"by": "weather"}, "Choose from 'folder'"),
        ({"by": "(a"}, "no regular expression"),
        ({"by": "(night)"}, "matches no image"),
        ({"by": "split"}, "has no splits"),
        ({"by": "folder", "only_images": "cam10/*"}, "all in one folder"),
        ({"by": "folder", "bins": 3}, "is for numbers"),
        ({"by": "height", "bins": [9, 3]}, "rising edges"),
        ({"by": "height", "bins": 1}, "rising edges"),
        ({"by": None, "bins": 3}, "goes with"),
        ({"image_attributes": [{"picture_": "a", "v": 1}]}, "needs a column called"),
        ({"image_attributes": {"a.jpg": {"v": 1}}}, "does not name one image"),
        ({"image_attributes": {"z.jpg": {"v": 1}}}, "no image of"),
        ({"image_attributes": {"image": ["b", "b.jpg"], "v": [1, 2]}}, "two values"),
        ({"image_attributes": {"b.jpg": "rain"}}, "no table of images"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(boxscore.InputError, match=words):
        sizes(labelled(), **options)


def test_bins_from_numpy():
    truth = labelled([1, 2, 3, 4])
    assert sizes(truth, bins=np.array([2, 4])) == sizes(truth, bins=[2, 4])
    assert sizes(truth, bins=np.int64(2)) == [("under 3", 2), ("3 and up", 2)]


def test_a_key_that_is_no_text():
    with pytest.raises(boxscore.InputError, match="one key"):
        sizes(labelled(), ["folder", "objects"])


def test_truth_values_and_lists_in_a_table(here):
    truth = labelled(names=["a.jpg", "b.jpg", "c.jpg"])
    (here / "v.csv").write_text("image,v\na,True\nb,TRUE\nc,false\n")
    assert sizes(truth, image_attributes="v.csv") == [("false", 1), ("true", 2)]
    tags = {"a": {"v": ["rain", "dusk"]}, "b": {"v": ["dusk", "rain"]}, "c": {"v": []}}
    assert sizes(truth, image_attributes=tags) == [("dusk, rain", 2), ("(none)", 1)]


@pytest.mark.parametrize("drop", [True, False])
def test_a_data_frame_indexed_by_image(drop):
    frame = pytest.importorskip("pandas").DataFrame({"image": NAMES, "v": [*"xyyy"]})
    table = frame.set_index("image", drop=drop)
    assert sizes(labelled(), image_attributes=table) == [("x", 1), ("y", 3)]


def test_numbers_that_could_be_names_or_ids():
    truth, values = labelled(names=["2.jpg", "3.jpg", "4.jpg"]), [*"xyz"]  # their ids are 1 to 3
    with pytest.raises(boxscore.InputError, match="the names or the ids"):
        sizes(truth, image_attributes={"image": [1, 2, 3], "v": values})
    by_id = sizes(truth, image_attributes={"image_id": [1, 2, 3], "v": values})
    assert by_id == [("x", 1), ("y", 1), ("z", 1)]
