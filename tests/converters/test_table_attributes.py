"""A table's further columns become attributes of its images or objects."""

import csv
import json

import pytest

import boxscore
from tests.support.files import assert_mentions, make, refusal

pytestmark = pytest.mark.usefixtures("here")

TABLE = """filename,width,height,class,xmin,ymin,xmax,ymax,weather,occluded,colour,speed
a.jpg,99,99,car,1,1,9,9,rain,true,red,1.5
a.jpg,99,99,car,20,20,40,40,rain,true,blue,
b.jpg,99,99,car,1,1,9,9,sun,false,007,3
c.jpg,99,99,,,,,,fog,,,
"""
OF_IMAGES = {"weather": ["rain", "sun", "fog"]}
OF_OBJECTS = {
    "occluded": [True, True, False],
    "colour": ["red", "blue", "007"],
    "speed": [1.5, None, 3],
}
ROWS = [{k: v or None for k, v in row.items()} for row in csv.DictReader(TABLE.splitlines())]


def attributes(source, **options):
    dataset = boxscore.read(source, **options)
    return [
        {name: column.tolist() for name, column in table.attributes.items()}
        for table in (dataset.images, dataset.boxes)
    ]


@pytest.fixture(params=["csv", "semicolons", "json", "frame"])
def table(request):
    if request.param == "frame":
        return pytest.importorskip("pandas").DataFrame(ROWS)
    texts = {"csv": TABLE, "semicolons": TABLE.replace(",", ";"), "json": json.dumps(ROWS)}
    name = "a.json" if request.param == "json" else "a.csv"
    make({name: texts[request.param]})
    return name


def test_a_column_goes_to_the_images_if_their_rows_agree(table):
    assert attributes(table) == [OF_IMAGES, OF_OBJECTS]
    assert "'weather' as attributes of the images" in " ".join(boxscore.read(table).notes)


def test_they_slice_the_scores(table):
    found = boxscore.Dataset.from_arrays(["b.jpg"], [[1, 1, 9, 9]], ["car"], [0.9])
    by_weather = boxscore.evaluate(table, found, by="weather").slices
    assert [by_weather[name].metrics["AR100"] for name in ("rain", "sun")] == [0, 1]
    by_occlusion = boxscore.evaluate(table, found, by="occluded").slices
    assert sorted(part.metrics["AR100"] for part in by_occlusion.values()) == [0, 1]


def test_they_come_back_through_coco_and_our_own_csv():
    make({"a.csv": TABLE})
    boxscore.convert("a.csv", "b.json")
    boxscore.convert("b.json", "c.csv")
    assert attributes("c.csv") == [OF_IMAGES, OF_OBJECTS]


def test_one_whose_name_has_a_role_comes_back_too():
    document = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 9, "height": 9}],
        "categories": [{"id": 1, "name": "car"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 2, 2], "label": "old"}],
    }
    boxscore.write(boxscore.read(document), "a.csv")
    assert attributes("a.csv") == [{}, {"label": ["old"]}]


def test_skipped_columns_row_numbers_and_lists_are_not_carried():
    make({"a.csv": 'id,image,class,x1,y1,x2,y2,difficult,note,outline\n7,a.jpg,car,1,1,9,9,1,x,"[1,2]"'})  # fmt: skip
    dataset = boxscore.read("a.csv", format="_=note _=difficult")
    assert not dataset.boxes.attributes
    assert_mentions(" ".join(dataset.notes), "no use of 'id', 'outline'")


def test_a_row_may_end_before_its_attributes():
    make({"a.csv": "image,class,x1,y1,x2,y2,speed\na.jpg,car,1,1,9,9,2\na.jpg,car,1,1,8,8"})
    assert attributes("a.csv")[1] == {"speed": [2, None]}


def test_open_images_flags():
    header = "ImageID,LabelName,XMin,XMax,YMin,YMax,IsOccluded,IsGroupOf"
    make({"a.csv": f"{header}\na,/m/1,0,.5,0,.5,1,0\na,/m/1,0,.6,0,.6,1,0\nb,/m/1,0,1,0,1,0,0"})
    assert attributes("a.csv") == [{}, {"IsOccluded": [1, 1, 0]}]


def test_agreement_that_shows_nothing_leaves_a_column_with_the_objects():
    header = "image,class,x1,y1,x2,y2,parked\na.jpg,car,1,1,9,9,1\n"
    make({"one.csv": f"{header}b.jpg,car,1,1,9,9,0", "same.csv": f"{header}a.jpg,car,1,1,5,5,1"})
    assert attributes("one.csv") == [{}, {"parked": [1, 0]}]
    assert attributes("same.csv") == [{}, {"parked": [1, 1]}]


def test_keys_among_an_images_objects_are_the_objects():
    lists = {"xyxy": [[1, 1, 9, 9], [2, 2, 8, 8]], "label": ["car"] * 2, "parked": [True] * 2}
    assert attributes([{"image": "a.jpg", "objects": lists}]) == [{}, {"parked": [True, True]}]


def test_an_angle_under_an_unknown_name_is_not_taken_for_an_attribute():
    make({"a.csv": "image,class,cx,cy,w,h,yaw\na.jpg,car,50,50,40,10,30"})
    assert "angle=yaw" in refusal(boxscore.read, "a.csv", angle="degrees")
    assert boxscore.read("a.csv", format="angle=yaw", angle="degrees").boxes.rotated is not None
