"""Data frames, Parquet files and Hugging Face's data sets read as the same records do elsewhere."""

import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import boxscore
from boxscore.core.shapes.masks import bitmap_of, rle_of
from tests.support.files import (
    HARBOUR,
    HARBOUR_BOXES,
    assert_mentions,
    boxes,
    make,
    picture,
    refusal,
)
from tests.support.per_image import by_image, every_shape, rle_of_record, scene_of

pytestmark = pytest.mark.usefixtures("here")
BOX = {"xmin": [1, 5], "ymin": [2, 6], "xmax": [3, 7], "ymax": [4, 8]}


@pytest.fixture
def arrow():
    pytest.importorskip("pyarrow.parquet")
    return sys.modules["pyarrow"]


@pytest.fixture
def datasets():
    return pytest.importorskip("datasets")


@pytest.fixture(params=["pandas", "polars", "pyarrow", "parquet", "datasets"])
def table(request):
    """Makes each kind of table from records."""
    kind = request.param
    library = request.getfixturevalue("arrow") if kind == "parquet" else pytest.importorskip(kind)

    def made(records, name="table.parquet"):
        if kind == "parquet":
            library.parquet.write_table(library.Table.from_pylist(records), name)
            return name
        if kind == "pyarrow":
            return library.Table.from_pylist(records)
        return (library.Dataset.from_list if kind == "datasets" else library.DataFrame)(records)

    return made


def rows(**columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def nested(truth, records):
    """One row an image, whose `objects` are parallel lists."""
    keys = [key for key in records[0] if key not in ("image_id", "id")]
    if "obb" in keys:
        keys.remove("bbox")

    def cell(record, key, image):
        if key == "segmentation":  # a column has one type
            return rle_of(bitmap_of(rle_of_record(record, image)))
        return [float(n) for n in record[key]] if isinstance(record[key], list) else record[key]

    return [
        {"image_id": image["id"], "file_name": image["file_name"], "width": 240, "height": 200}
        | {"objects": {key: [cell(record, key, image) for record in own] for key in keys}}
        for image, own in by_image(truth, records)
    ]


@every_shape
def test_a_row_an_image(table, iou_type):
    truth, found, expected = scene_of(iou_type)
    labels = table(nested(truth, truth["annotations"]), "truth.parquet")
    options = {"iou_type": iou_type, "gt_angle": "radians"}
    options |= {} if iou_type == "rotated" else {"gt_box": "xywh"}
    assert boxscore.evaluate(labels, found, **options).metrics == expected


@every_shape
def test_results_lists(table, iou_type):
    truth, found, expected = scene_of(iou_type)
    assert boxscore.evaluate(truth, table(found), iou_type=iou_type).metrics == expected


def test_a_row_a_box_with_blanks(table):
    blank = {key: [*values, None] for key, values in BOX.items()}
    source = table(rows(filename=["a.jpg", "a.jpg", "b.jpg"], label=["cat", "dog", None], **blank))
    assert boxes(source) == [("a", "cat", 1, 2, 2, 2), ("a", "dog", 5, 6, 2, 2)]
    assert boxscore.read(source).images.names == ["a.jpg", "b.jpg"]


def test_a_column_called_dataset(table):
    source = table(rows(image=["a.jpg"] * 2, dataset=["train", "val"], label=["cat"] * 2, **BOX))
    assert boxes(source, split="val") == [("a", "cat", 5, 6, 2, 2)]


@pytest.mark.parametrize(
    "objects", [{"label": ["cat", "dog"], **BOX}, rows(label=["cat", "dog"], **BOX)]
)
def test_other_nestings_and_an_images_attributes(table, objects):
    source = table([{"file_name": "a.jpg", "weather": "fog", "objects": objects}])
    assert boxes(source) == [("a", "cat", 1, 2, 2, 2), ("a", "dog", 5, 6, 2, 2)]
    assert boxscore.read(source).images.attributes["weather"].tolist() == ["fog"]


def test_bad_and_unused_cells_are_named(table):
    start = {"image": ["a.jpg"] * 2, "label": ["cat"] * 2}
    source = table(rows(**start, **BOX | {"xmax": [3.0, float("inf")]}))
    assert "record 2" in refusal(boxscore.read, source)
    assert "'speed'" in " ".join(boxscore.read(table(rows(**start, **BOX, speed=[1, 2]))).notes)


def test_pandas_index_blanks_and_repeats():
    pandas = pytest.importorskip("pandas")
    frame = pandas.read_csv(HARBOUR / "tfod.csv")
    for variant in (frame.set_index("filename"), frame.convert_dtypes(), frame.astype("category")):
        assert boxes(variant) == HARBOUR_BOXES
    assert "two columns" in refusal(boxscore.read, pandas.concat([frame, frame["xmin"]], axis=1))
    assert boxscore.evaluate(frame, frame[:0]).metrics["AP"] == 0


def harbour(datasets, with_paths=False):
    """As the Hub's detection sets are: pictures, ids, and numbered classes with names."""
    truth = boxscore.read(HARBOUR / "coco.json")
    label, number = datasets.ClassLabel(names=["boat", "buoy"]), datasets.Value("float32")
    features = {"image_id": datasets.Value("int64"), "image": datasets.Image()}
    features["objects"] = {"bbox": [[number]], "category": [label]}
    records = [
        {
            "image_id": id_,
            "image": {
                "bytes": (HARBOUR / "images" / name).read_bytes(),
                "path": name if with_paths else None,
            },
            "objects": {"bbox": own.xywh.tolist(), "category": own.label.tolist()},
        }
        for row, (id_, name) in enumerate(zip(truth.images.ids, truth.images.names, strict=True))
        for own in [truth.boxes.take(truth.boxes.image == row)]
    ]
    return datasets.Dataset.from_list(records, datasets.Features(features))


def test_class_labels_and_pictures(datasets):
    data = harbour(datasets, with_paths=True)
    data.to_parquet("harbour.parquet")
    data.save_to_disk("saved")
    transformed = data.shuffle(0).with_transform(lambda batch: {"pixels": [0]})
    for source in (data, transformed, "harbour.parquet", "saved"):
        assert boxes(source) == HARBOUR_BOXES
        assert boxscore.read(source).images.sizes.tolist() == [[320, 200]] * 3
        assert boxscore.read(source).notes == ()
    assert boxes(data.filter(lambda row: len(row["objects"]["bbox"]) == 1)) == HARBOUR_BOXES[2:]
    assert "streaming" in refusal(boxscore.read, data.to_iterable_dataset())


def test_pictures_without_names_go_by_their_ids(datasets, cli):
    harbour(datasets).to_parquet("harbour.parquet")
    cli("convert", "harbour.parquet", "--to", "voc", "-o", "out", "--copy-images")
    first = boxscore.read(HARBOUR / "coco.json").images
    copied = Path(f"out/JPEGImages/{first.ids[0]}.jpg").read_bytes()
    assert copied == (HARBOUR / "images" / first.names[0]).read_bytes()
    found = HARBOUR / "found/results.json"
    expected = cli("eval", HARBOUR / "coco.json", found).stdout
    assert (
        cli("eval", "harbour.parquet", found, "--dt-names", HARBOUR / "coco.json").stdout
        == expected
    )


def test_splits(datasets):
    data = harbour(datasets, with_paths=True).sort("image_id")
    pier = [n for n, row in enumerate(data["objects"]) if len(row["bbox"]) == 1]
    splits = datasets.DatasetDict(
        train=data.select(sorted({0, 1, 2} - {*pier})), validation=data.select(pier)
    )
    splits.save_to_disk("saved")
    splits["validation"].to_parquet("hub/data/validation-00000-of-00001.parquet")
    for n in range(2):
        splits["train"].select([n]).to_parquet(f"hub/data/train-0000{n}-of-00002.parquet")
    for source in (splits, "saved", "hub"):
        assert boxes(source) == HARBOUR_BOXES
        assert boxes(source, split="val") == HARBOUR_BOXES[2:]
        assert list(boxscore.read(source).images.splits) == ["train", "validation"]
        assert boxscore.read(source).notes == ()
    splits["train"].to_parquet("hub/mini/train-00000-of-00001.parquet")
    assert_mentions(refusal(boxscore.read, "hub"), "hub/data", "hub/mini")


def test_rows_of_boxes_share_their_picture(arrow):
    cells = [{"bytes": picture(shade=shade), "path": "upload.jpg"} for shade in (0, 0, 255)]
    source = arrow.Table.from_pylist(rows(image=cells, label=["cat"] * 3, xyxy=[[1, 2, 3, 4]] * 3))
    assert sorted(boxscore.read(source).boxes.image.tolist()) in ([0, 0, 1], [0, 1, 1])


def test_parquet_without_pyarrow_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    make({"a.parquet": b"PAR1"})
    assert "pip install pyarrow" in refusal(boxscore.read, "a.parquet")


@settings(max_examples=settings().max_examples // 2)
@given(place=st.integers(0, 10**6), intruder=st.none() | st.binary(min_size=1, max_size=2))
def test_damage_gives_a_result_or_our_own_error(arrow, place, intruder):
    records = [{"file_name": "a.jpg", "objects": {"label": ["cat", "dog"], **BOX}}]
    arrow.parquet.write_table(arrow.Table.from_pylist(records), "a.parquet")
    data = Path("a.parquet").read_bytes()
    at = place * 7919 % len(data)
    make(
        {
            "a.parquet": data[:at]
            + (b"" if intruder is None else intruder + data[at + len(intruder) :])
        }
    )
    try:
        outcome = boxscore.read("a.parquet").source
    except boxscore.InputError as error:
        outcome = str(error)
    assert "a.parquet" in outcome


@pytest.mark.parametrize("nothing", [{"xyxy": [], "label": []}, [], None])
def test_an_unlabelled_split(arrow, nothing):
    for split, held in {
        "train": {"xyxy": [[1, 2, 3, 4]], "label": ["cat"]},
        "test": nothing,
    }.items():
        table = arrow.Table.from_pylist([{"file_name": f"{split}.jpg", "objects": held}])
        arrow.parquet.write_table(table, f"{split}.parquet")
    dataset = boxscore.read(".")
    assert dataset.describe() == "2 images, 1 class, 1 box"
    assert boxes(dataset) == [("train", "cat", 1, 2, 2, 2)]


def test_what_pandas_writes_in_partitions_and_as_feather(arrow):
    frame = pytest.importorskip("pandas").DataFrame(
        {"image": ["a.jpg", "b.jpg"], "label": ["cat", "sea/lion"], **BOX}
    )
    frame.to_parquet("parts", partition_cols=["label"])
    frame.to_feather("a.feather")
    assert boxes("parts") == boxes("a.feather") == boxes(frame)
    assert boxscore.read("parts/label=cat").classes.names == ["cat"]


def test_a_decoded_picture_names_no_image():
    from PIL import Image

    records = rows(image=[Image.new("L", (9, 9))] * 2, label=["cat"] * 2, **BOX)
    assert "one name or number" in refusal(boxscore.read, records)
