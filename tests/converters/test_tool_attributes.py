"""Attributes of images and objects become columns, and go to every format that can hold them."""

import csv
from pathlib import Path

import pytest

import boxscore
from boxscore.converters.formats.labelled_attributes import flattened
from tests.support.files import assert_mentions, boxes, load, make, refusal, xml
from tests.support.scenes import document
from tests.support.tool_files import annotations, cvat, drawn, label_studio, labelme, notes, region

pytestmark = pytest.mark.usefixtures("here")

BOX = '<box label="cat" xtl="20" ytl="10" xbr="60" ybr="50" {}>{}</box>'


def listed(**values):
    return "".join(
        f'<attribute name="{name}">{value}</attribute>' for name, value in values.items()
    )


def columns(source):
    """Those of the objects, and those of the images."""
    dataset = boxscore.read(source)
    return tuple(dict(flattened(table.attributes)) for table in (dataset.boxes, dataset.images))


def test_cvats_attributes_and_tags():
    first = BOX.format('occluded="1"', listed(plate="007", age=3, wet="true", sex="__undefined__"))
    tags = f'<tag label="night"/><tag label="weather">{listed(weather="fog")}</tag>'
    path = cvat(first, BOX.format('occluded="0"', listed(age=1.5, wet="false")), tags)
    assert columns(path) == (
        {"occluded": [True, False], "plate": ["007", None], "age": [3, 1.5], "wet": [True, False]},
        {"night": [True], "weather": ["fog"]},
    )
    assert notes(path) == ""


def test_cvats_tracks():
    track = '<track id="{}" label="cat">' + BOX.format('frame="0"', "") + "</track>"
    make({"v.xml": f"<annotations>{track.format(0)}{track.format(7)}</annotations>"})
    assert columns("v.xml")[0] == {"track_id": [0, 7]}


def test_labelmes_flags():
    more = {"flags": {"wet": True}, "description": "asleep", "attributes": {"age": 3}}
    path = labelme(drawn("rectangle", (20, 10), (60, 50), **more))
    make({path: load(path) | {"flags": {"night": False}}})
    assert columns(path) == (
        {"wet": [True], "age": [3], "description": ["asleep"]},
        {"night": [False]},
    )


def test_label_studios_answers():
    box = region("rectangle", {"x": 10, "y": 10, "width": 20, "height": 40}, id="a")
    path = label_studio(
        {"id": "a", "type": "choices", "from_name": "coat", "value": {"choices": ["red", "wet"]}},
        box,
        box | {"id": "b"},
        {"id": "b", "type": "number", "from_name": "age", "value": {"number": 3}},
        {
            "id": "c",
            "type": "taxonomy",
            "from_name": "place",
            "value": {"taxonomy": [["out", "yard"]]},
        },
    )
    assert columns(path) == (
        {"coat": ["red, wet", None], "age": [None, 3]},
        {"place": ["out/yard"]},
    )


def test_vocs_tags():
    nested = "<attributes><attribute><name>age</name><value>3</value></attribute></attributes>"
    first = "cat", 1, 1, 9, 9, "<pose>Left</pose><occluded>1</occluded>", nested
    second = "cat", 2, 2, 9, 9, "<pose>Unspecified</pose><actions><jumping>1</jumping></actions>"
    make({"a.xml": xml(first, second, more="<weather>fog</weather>")})
    assert columns("a.xml") == (
        {"pose": ["Left", None], "occluded": [1, None], "age": [3, None]},
        {"weather": ["fog"]},
    )
    assert "'actions'" in notes("a.xml")


def test_an_attribute_never_stands_in_for_a_key_of_cocos():
    values = {"id": 9, "area": 5, "segmentation": "good", "confidence": "high", "ignore": "maybe"}
    [found] = annotations(cvat(BOX.format("", listed(**values))))
    assert (found["id"], found["area"], found["attributes"]) == (1, 1600, values)
    assert found.keys().isdisjoint(["segmentation", "ignore"])


def test_an_attribute_that_may_turn_the_box_is_refused():
    assert_mentions(
        refusal(boxscore.read, cvat(BOX.format("", listed(angle=30)))), "'angle'", "--box"
    )


def test_an_angle_in_words_turns_nothing():
    boxscore.write(boxscore.read(cvat(BOX.format("", listed(camera_angle="front")))), "out.json")
    assert columns("out.json")[0] == {"camera_angle": ["front"]}


def test_a_projects_own_attributes_change_no_area_or_flag():
    values = {"area_ratio": 0.2, "bounding_box": "true", "ignore": "true"}
    [found] = annotations(cvat(BOX.format("", listed(**values))))
    assert (found["area"], found["area_ratio"], found["bounding_box"]) == (1600, 0.2, True)
    assert (found.get("ignore"), found["attributes"]) == (None, {"ignore": True})


def test_a_tasks_data_is_left_out_unless_it_is_marked_as_an_attribute():
    path = label_studio(region("rectangle", {"x": 10, "y": 10, "width": 20, "height": 40}))
    [task] = load(path)
    task["data"] |= {"patient": "A. Smith", "angle": 30, "attribute_weather": "fog"}
    make({path: [task]})
    assert columns(path)[1] == {"weather": ["fog"]}
    assert "'patient of a task'" in notes(path)


OF_OBJECTS = {"occluded": [True, False], "track_id": [0, 7], "pose": ['<"a">\nb', None]}
OF_OBJECTS |= {"type": ["van", "=1+1"], "depth": [None, -2.5]}
OF_IMAGES = {"weather": ["fog", None], "night": [True, False], "frame": [3, 4]}


def described():
    content = document([(1, 1, (0, 0, 9, 9)), (1, 1, (5, 5, 9, 9))], images=2)
    for key, values in (("annotations", OF_OBJECTS), ("images", OF_IMAGES)):
        for row, record in enumerate(content[key]):
            record.update({name: column[row] for name, column in values.items()})
    for record in content["annotations"]:  # as CVAT's COCO has them
        record["attributes"] = {"track_id": record.pop("track_id")}
    return content


@pytest.mark.parametrize("format", ["coco", "cvat", "labelme", "label-studio", "voc"])
def test_attributes_come_back(format):
    assert "cannot hold" not in " ".join(boxscore.write(boxscore.read(described()), "out", format))
    assert columns("out") == (OF_OBJECTS, OF_IMAGES)


def test_a_table_gets_columns_that_no_reader_takes_for_something_else():
    assert boxscore.write(boxscore.read(described()), "out.csv") == []
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        _, second, empty = csv.DictReader(file)
    names = "occluded", "track_id", "depth", "weather", "attribute_frame"
    assert [second[name] for name in names] == ["false", "7", "-2.5", "fog", "3"]
    assert "'=1+1" in second.values()
    assert (empty["track_id"], empty["night"]) == ("", "false")
    assert boxes("out.csv") == boxes(described())


def test_a_loss_names_the_formats_that_hold_such_attributes():
    [note, *_] = boxscore.write(boxscore.read(described()), "out", "dota")
    assert_mentions(
        note, "The format dota cannot hold", "'track_id'", "'weather'", '"voc"', '"csv"'
    )
    content = described()
    content["annotations"][1]["parts"] = [1, 2]
    [note] = boxscore.write(boxscore.read(content), "out.csv")
    assert note == """The format csv cannot hold 'parts' of the objects. to="coco" can."""


def test_vocs_result_files_hold_no_attributes():
    content = described()
    for record in content["annotations"]:
        record["score"] = 0.5
    assert "'track_id'" in boxscore.write(boxscore.read(content), "out", "voc")[0]


def test_a_loss_is_counted_over_all_the_splits():
    split = boxscore.read(document([(1, 1, (0, 0, 9, 9), {"truncated": 1})]))
    [note] = boxscore.write({"train": split, "val": split}, "out", "csv")
    assert "the truncated flag of 2 boxes" in note
