"""Tables, JSON records, layouts and descriptions."""

import numpy as np
import pytest

import boxscore
from tests.support.files import assert_mentions, boxes, make, picture, refusal

pytestmark = pytest.mark.usefixtures("here")
CAR = [("my photo", "red car", 10.5, 20, 40, 60)]


@pytest.mark.parametrize(
    "table",
    [
        "image,class,xmin,ymin,xmax,ymax\nmy photo.jpg,red car,10.5,20,50.5,80\n",
        "Labels of May,,\n\nFile Name;LABEL;X_Min;Y_Min;X_Max;Y_Max\nmy photo.jpg;red car;10,5;20;50,5;80\n;;;;;\n",
        'sep=,\nfilename,name,x1,y1,x2,y2,\n"my photo.jpg"," red car ","10,5",20,"50,5",80,\n',
        "path\tcategory\tleft\ttop\twidth\theight\n.\\my photo.jpg\tred car\t10.5\t20\t40\t60\n",
        "name|label|cx|cy|w|h|labeller\nmy photo.jpg|red car|30.5|50|40|60|a model\n",
        ",image,class_id,class_name,x0,y0,x1,y1\n0,my photo.jpg,3,red car,10.5,20,50.5,80\n",
        "image class xmin ymin xmax ymax\nmy photo.jpg red car 10.5 20 50.5 80\n",
        "filename,width,height,class,xmin,ymin,xmax,ymax\nmy photo.jpg,100,100,red car,0.105,0.2,0.505,0.8\n",
        'image,label,width,height,bbox\nmy photo.jpg,red car,55,100,"(10.5, 20, 50.5, 80)"\n',
        '[{"file": "my photo.jpg", "label": "red car", "box": {"x1": "10.5", "y1": 20, "x2": 50.5, "y2": 80}}]',
        "image,type,name,xmin,ymin,xmax,ymax\nmy photo.jpg,rect,red car,10.5,20,50.5,80\n",
        '[{"image": "my photo.jpg", "width": 200, "height": 100, "label": "red car", "bbox": {"x": 10.5, "y": 20, "width": 40, "height": 60}}]',
        '{"empty.jpg": [], "my photo.jpg": [{"label": "red car", "xyxy": [10.5, 20, 50.5, 80]}]}',
        '[{"image": "empty.jpg", "xyxy": [], "labels": []}, {"image": "my photo.jpg", "xyxy": [[10.5, 20, 50.5, 80]], "labels": ["red car"]}]',
        '{"data": [{"image": "my photo.jpg", "objects": [{"name": "red car", "x": 10.5, "y": 20, "w": 40, "h": 60}]}]}',
        '{"file_name": "my photo.jpg", "objects": {"xyxy": [[10.5, 20, 50.5, 80]], "category": ["red car"]}}\n'
        '{"file_name": "empty.jpg", "objects": {"xyxy": [], "category": []}}\n',
    ],
)
def test_recognisable_names_need_no_description(table):
    name = "labels.json" if table[0] in "[{" else "labels.CSV"
    make({name: table})
    assert boxes(name) == CAR


@pytest.mark.parametrize(
    ("layout", "row"),
    [
        ("class xyxy", "red car 10.5 20 50.5 80"),
        ("class xyxy", "label left top right bottom\nred car\t10,5\t20\t50,5\t80"),
        ("class xyxy difficult", "red car 10.5 20 50.5 80"),
        ("xywh _ class", '10.5 20 40 60 x "red car"'),
        ("class cxcywh", "red car, 30.5, 50, 40, 60,"),
        ("class xmin xmax ymin ymax", "red car;10.5;50.5;20;80"),
        ("class image_width image_height cxcywhn", "red car 100 200 0.305 0.25 0.4 0.3"),
        ("class yxyx", "red car 20 10.5 80 50.5"),
    ],
)
def test_layouts(layout, row):
    make({"labels/my photo.txt": row, "labels/empty.txt": ""})
    assert boxes("labels", format=layout) == CAR
    assert boxscore.read("labels", layout).images.names == ["empty", "my photo"]


def test_a_trailing_word_marks_difficult_and_ignore_marks_a_region():
    make(
        {
            "x/a.txt": "cat 1 1 5 5 difficult\ncat 2 2 6 6\n",
            "y/a.txt": "cat 1 1 5 5 1\ncat 2 2 6 6 0\n",
        }
    )
    assert boxes("x", "difficult", format="class xyxy") == boxes(
        "y", "crowd", format="class xyxy ignore"
    )
    assert [row[-1] for row in boxes("x", "difficult", format="class xyxy")] == [True, False]


def test_an_unknown_format_shows_its_first_row_and_layouts():
    make({"found/a.txt": "cat 0.9 10 20 50 60\n"})
    assert_mentions(
        refusal(boxscore.read, "found"),
        "cat 0.9 10 20 50 60",
        '"class score xyxy"',
        '"class score xywh"',
    )


HEADER = "image,class,xmin,ymin,xmax,ymax\n"


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (HEADER + "a.jpg,cat,1,2,3,4\n\na.jpg,cat,1,2,3\n", {}, ["line 4", "5 columns"]),
        (HEADER + "a.jpg,cat,1,,3,4\n", {}, ["line 2", "nan"]),
        (HEADER + "a.jpg,cat,,,,\n", {}, ["line 2"]),
        (HEADER + "a.jpg,,1,2,3,4\n", {}, ["line 2", "no class"]),
        (HEADER + "a.jpg,cat,1,2,3,4\n,cat,1,2,3,4\n", {}, ["line 3", "no image"]),
        (HEADER + "a.jpg,cat,1,2,3,4\nExported on Monday\n", {}, ["line 3", "no image"]),
        (HEADER + 'a.jpg,cat,1,2,"1,024",4\n', {}, ["'1,024'", "--decimal"]),
        (HEADER.replace(",", ";") + "a.jpg;cat;1;2;1.024;4\n", {}, ["'1.024'", "--decimal"]),
        (HEADER.encode() + "a.jpg,行人,1,2,3,4\n".encode("gbk"), {}, ["line 2", "--encoding"]),
        (HEADER.replace("class", "kind") + "a.jpg,cat,1,2,3,4\n", {}, ["'kind'", "class"]),
        (HEADER.replace("\n", ",xmin\n") + "a.jpg,cat,1,2,3,4,5\n", {}, ["two columns"]),
        ('image,label,bbox\na.jpg,cat,"1 2 30 40"\n', {}, ["--box xywh", "--box xyxy"]),
        (
            "image,class,width,height,xmin,ymin,xmax,ymax\na.jpg,c,9,9,1,2,3,4\na.jpg,c,8,9,1,2,3,4\n",
            {},
            ["9x9", "8x9"],
        ),
        ("cat 0.9 1 2 3 4\n", {"format": "class xywh"}, ["line 1", "6 columns"]),
        ("cat 50 50 9 9\n" * 3, {"format": "class xyxy"}, ["--box xywh"]),
        ("cat 1 2 3 4\n", {"format": "class corners"}, ["'corners'"]),
        ("cat 1 2 3 4\n", {"format": "class x y w"}, ["one whole box"]),
    ],
)
def test_refusals_name_the_cause(table, options, words):
    make({"t.csv": table})
    assert_mentions(refusal(boxscore.read, "t.csv", **options), *words)


def test_options_settle_what_is_open():
    make(
        {
            "a.csv": HEADER + 'a.jpg,cat,1,2,"1,024",4\n',
            "b.csv": HEADER.encode() + "a.jpg,行人,1,2,3,4\n".encode("gbk"),
        }
    )
    assert boxes("a.csv", decimal=".")[0][4] == 1023
    assert boxes("a.csv", decimal=",")[0][4] == pytest.approx(0.024)
    assert boxes("b.csv", encoding="gbk")[0][1] == "行人"


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("names.txt", "bus\ncar\n", {"class_base": 1}),
        ("names.csv", "bus,1\ncar,2\n", {}),
        ("names.csv", "id,name\n1,bus\n2,car\n", {}),
        ("names.json", {"bus": 1, "car": 2}, {}),
        ("names.yaml", "names: {1: bus, 2: car}", {}),
        (
            "names.pbtxt",
            'item {\n id: 1\n name: \'bus\'\n}\nitem { name: "/m/0" display_name: "car" id: 2 }',
            {},
        ),
    ],
)
def test_files_of_class_names(name, content, options):
    make({name: content, "t.csv": HEADER + "a.jpg,2.0,1,2,3,4\n"})
    assert boxes("t.csv", names=name, **options)[0][1] == "car"


def test_a_description_can_say_it_all():
    description = """
        version = 1
        separator = ":"
        layout = "image state class xywh"
        origin = 1
        ignore = [{ field = "state", values = ["blurred"] }]
        empty = [{ field = "state", values = ["clear"] }]
        image = { name = "{file}/{image:03d}.png", base = 1, sizes = "sizes.csv" }
        classes = { names = ["ant", "bee", "wasp"], base = 1, rename = { wasp = "bee" } }
    """
    rows = "1:ok:3:11:21:5:5\n2:blurred:1:1:1:9:9\n3:clear:1:0:0:1:1\n"
    make({"mine.toml": description, "hive.txt": rows, "sizes.csv": "hive/000.png,64,48\n"})
    dataset = boxscore.read("hive.txt", "mine.toml")
    assert boxes(dataset, "crowd") == [
        ("hive/000", "bee", 10, 20, 5, 5, False),
        ("hive/001", "ant", 0, 0, 9, 9, True),
    ]
    assert (len(dataset.images), dataset.images.sizes[0].tolist()) == (3, [64, 48])


def test_a_map_of_images_in_percent():
    description = 'container = "json"\nimages = "*"\nboxes = "@value"\nlayout = "xyxy class"\nunit = "percent"\nfields = { image = "@key" }\nimage = { size = [200, 100] }'
    make(
        {"mine.toml": description, "labels.json": {"a.jpg": [[10, 10, 50, 50, "cat"]], "b.jpg": []}}
    )
    assert boxes("labels.json", format="mine.toml") == [("a", "cat", 20, 10, 80, 40)]


@pytest.mark.parametrize(
    ("description", "word"),
    [
        ("layuot = 'class xyxy'", "layuot"),
        ("version = 2", "version"),
        ("layout = ", "mine.toml"),
        ("container = 'json'\nfields = {image = 'nope', xywh = 'b'}", "'nope'"),
    ],
)
def test_a_bad_description_is_refused(description, word):
    make({"mine.toml": description, "labels.json": [{"b": [1, 2, 3, 4]}]})
    assert word in refusal(boxscore.read, "labels.json", "mine.toml")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (
            "video_id,image_id,annotations\n0,a,\"[{'x': 1, 'y': 2, 'width': 3, 'height': 4}]\"\n0,b,[]\n",
            {},
        ),
        ("patientId,x,y,width,height,Target\na,1.0,2.0,3.0,4.0,1\nb,,,,,0\n", {}),
        (
            "image_id,class_name,class_id,rad_id,x_min,y_min,x_max,y_max\na,Nodule,8,R1,1,2,4,6\nb,No finding,14,R1,,,,\n",
            {},
        ),
        ("image_id,PredictionString\na,0.9 1 2 3 4\nb,\n", {"format": "kaggle-wheat-results"}),
    ],
)
def test_kaggle_tables_keep_their_empty_images(content, options):
    make({"train.csv": content})
    dataset = boxscore.read("train.csv", **options)
    assert (dataset.images.names, dataset.boxes.xywh.tolist()) == (["a", "b"], [[1, 2, 3, 4]])


def test_keras_paths_may_hold_spaces_and_find_their_pictures():
    make(
        {
            "train.txt": "my photos/a 1.jpg 1,2,4,6,0\nmy photos/b.jpg\n",
            "my photos/a 1.jpg": picture(),
            "my photos/b.jpg": picture(8, 8),
        }
    )
    assert boxes("train.txt") == [("my photos/a 1", "0", 1, 2, 3, 4)]
    assert boxscore.read("train.txt").images.sizes.tolist() == [[320, 200], [8, 8]]


def test_arrays_and_records():
    truth = boxscore.Dataset.from_arrays(
        ["a.jpg"], np.array([[1, 2, 4, 6]]), [1], names=["ant", "bee"], sizes={"b.jpg": (9, 9)}
    )
    assert (boxes(truth), truth.images.names) == ([("a", "bee", 1, 2, 3, 4)], ["a.jpg", "b.jpg"])
    found = boxscore.Dataset.from_records(
        [{"image": "a", "class": "bee", "score": 0.5, "xyxy": (1, 2, 4, 6)}]
    )
    assert boxscore.evaluate(truth, found, "voc12").metrics["mAP"] == 1
    assert "N x 4" in refusal(boxscore.Dataset.from_arrays, ["a", "b"], [[1, 2, 3, 4]], [1])


def test_a_folder_column_keeps_images_apart():
    make({"t.csv": "folder," + HEADER + "x,a.jpg,cat,1,2,3,4\ny,a.jpg,cat,1,2,3,4\n"})
    assert boxscore.read("t.csv").images.names == ["x/a.jpg", "y/a.jpg"]


def test_a_width_and_height_that_repeat_the_box_are_not_the_images():
    make({"t.csv": HEADER[:-1] + ",width,height\na.jpg,cat,20,10,60,50,40,40\n"})
    assert not boxscore.read("t.csv").images.sized.any()


def test_no_table_in_a_folder_of_splits_is_passed_over():
    make(
        {f"{name}.csv": HEADER + f"{name}.jpg,cat,1,2,3,4\n" for name in ("train", "val", "extra")}
    )
    assert len(boxscore.read(".").boxes) == 3


def test_create_ml_is_known_even_if_it_starts_with_empty_images():
    box = {"label": "cat", "coordinates": {"x": 40, "y": 30, "width": 40, "height": 40}}
    make(
        {"t.json": [{"image": f"{n}.jpg", "annotations": [box] * (n == 2999)} for n in range(3000)]}
    )
    assert boxes("t.json") == [("2999", "cat", 20, 10, 40, 40)]


def test_names_as_a_list_or_as_a_table_of_new_names():
    make(
        {
            "a.csv": HEADER + "a.jpg,1,1,2,3,4\n",
            "b.csv": HEADER + "a.jpg,/m/01,1,2,3,4\n",
            "names.csv": "/m/01,bee\n",
        }
    )
    assert (
        boxes("a.csv", names=["ant", "bee"])
        == boxes("b.csv", names="names.csv")
        == [("a", "bee", 1, 2, 2, 2)]
    )


@pytest.mark.parametrize("blank", ["\x0b", "\x0c", "\N{IDEOGRAPHIC SPACE}", "\N{EM SPACE} \t"])
def test_a_row_of_any_kind_of_space_is_blank(blank):
    make({"set/a.txt": f"boat 1 2 30 40\n{blank}\nlife boat 1 2 30 40"})
    assert len(boxes("set", format="class xmin ymin xmax ymax")) == 2


def test_a_rule_compares_numbers_by_their_value():
    described = 'layout = "class xywh seen"\nignore = [{ field = "seen", values = [0.5] }]'
    make({"a.txt": "car 1 2 3 4 0.50\ncar 5 6 7 8 0.55", "a.toml": described})
    assert [row[-1] for row in boxes("a.txt", "crowd", format="a.toml")] == [True, False]
