"""Angles, corners, outlines and keypoints in tables and descriptions."""

import json
import math

import numpy as np
import pytest

import boxscore
from tests.support.files import assert_mentions, boxes, make, refusal

pytestmark = pytest.mark.usefixtures("here")

# 50 x 10 round (100, 50), turned clockwise by the angle of a 3-4-5 triangle.
RADIANS = math.atan2(3, 4)
DEGREES = math.degrees(RADIANS)
CORNERS = [83, 31, 123, 61, 117, 69, 77, 39]


def assert_turned(source, **options):
    table = boxscore.read(source, **options).boxes
    np.testing.assert_allclose(table.rotated.rows.ravel(), CORNERS, atol=1e-6)
    np.testing.assert_allclose(table.xywh, [[77, 31, 46, 38]], atol=1e-6)


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("cx,cy,w,h,angle", f"100,50,50,10,{DEGREES}", {"angle": "degrees"}),
        ("cx,cy,w,h,theta", f"100,50,50,10,{RADIANS}", {"angle": "radians"}),
        ("cx,cy,w,h,Angle (deg)", f"100,50,50,10,{-DEGREES}", {"angle": "degrees-anticlockwise"}),
        ("xmin,ymin,xmax,ymax,rotation", f"75,45,125,55,{DEGREES}", {"angle": "degrees"}),
        ("x,y,w,h,angle", f"100,50,50,10,{DEGREES}", {"angle": "degrees", "box": "cxcywh"}),
        ("x,y,w,h,angle", f"75,45,50,10,{DEGREES}", {"angle": "degrees", "box": "xywh"}),
        ("cx,cy,w,h,r", f"100,50,50,10,{RADIANS}", {"angle": "radians", "format": "angle=r"}),
        ("xywhr", f'"[100, 50, 50, 10, {RADIANS}]"', {"angle": "radians"}),
        ("bbox", f"100 50 50 10 {RADIANS}", {"angle": "radians", "format": "cxcywha=bbox"}),
        ("xyxyxyxy", f'"{CORNERS}"', {}),
        ("outline", f'"{CORNERS}"', {"format": "xyxyxyxy=outline"}),
    ],
)
def test_columns(header, cells, options):
    make({"a.csv": f"image,class,{header}\na.jpg,ship,{cells}\n"})
    assert_turned("a.csv", **options)


@pytest.mark.parametrize("layout", ["class cxcywha", "class cxcywh angle", "class cx cy w h angle"])
def test_layouts(layout):
    make({"a.txt": f"ship 100 50 50 10 {-RADIANS}"})
    assert_turned("a.txt", format=layout, angle="radians-anticlockwise")
    assert_mentions(refusal(boxscore.read, "a.txt", format=layout), "--angle degrees", "clockwise")


def test_a_description_states_its_unit():
    described = 'container = "json"\nangle = "degrees"\n[fields]\nimage = "at"\ncxcywha = "shape"'
    make({"a.json": [{"at": "a.jpg", "shape": [100, 50, 50, 10, DEGREES]}], "a.toml": described})
    assert_turned("a.json", format="a.toml")


@pytest.mark.parametrize(
    ("header", "cells", "options", "words"),
    [
        ("cx,cy,w,h,angle", "100,50,50,10,30", {}, ["--angle degrees", "--box cxcywh"]),
        ("x,y,w,h,angle", "100,50,50,10,30", {"angle": "degrees"}, ["--box cxcywh", "--box xywh"]),
        ("cx,cy,w,h,angle", "100,50,50,10,", {"angle": "degrees"}, ["line 2", "angle is nan"]),
        ("cx,cy,w,h,angle", ".5,.5,.2,.1,30", {"angle": "degrees"}, ["in pixels"]),
        ("cx,cy,w,h,angle,theta", "100,50,50,10,30,2", {"angle": "degrees"}, ["'angle'"]),
        ("bbox", "100 50 50 10 30", {}, ["cxcywha"]),
    ],
)
def test_an_angle_that_is_open_to_doubt_is_refused(header, cells, options, words):
    make({"a.csv": f"image,class,{header}\na.jpg,ship,{cells}\n"})
    assert_mentions(refusal(boxscore.read, "a.csv", **options), *words)


def test_corners_are_never_turned_again():
    make({"a.txt": "ship 83 31 123 61 117 69 77 39 30"})
    message = refusal(boxscore.read, "a.txt", format="class xyxyxyxy angle", angle="degrees")
    assert "turned already" in message


@pytest.mark.parametrize("word", ["angle", "area", "segmentation", "keypoints"])
def test_a_description_keeps_a_word_that_was_its_own(word):
    described = f'version = 1\nlayout = "class xywh {word}"\nignore = [{{ field = "{word}", values = ["far"] }}]'
    make({"a.txt": "car 1 2 3 4 near\ncar 5 6 7 8 far", "a.toml": described})
    assert boxes("a.txt", "crowd", format="a.toml") == [
        ("a", "car", 1, 2, 3, 4, False),
        ("a", "car", 5, 6, 7, 8, True),
    ]


def test_outlines_and_keypoints_in_cells():
    rle = json.dumps({"size": [4, 4], "counts": [5, 2, 9]}).replace('"', '""')
    rows = ['"[[0, 0, 4, 0, 4, 4]]","[1, 2, 2]"', f'"{rle}","[[3, 1, 1]]"', ","]
    header = "image,class,xmin,ymin,xmax,ymax,segmentation,keypoints\n"
    make({"a.csv": header + "".join(f"a.jpg,cat,0,0,4,4,{row}\n" for row in rows)})
    table = boxscore.read("a.csv", sizes="4x4").boxes
    assert table.polygons.parts() == [[[0, 0, 4, 0, 4, 4]], [], []]
    assert table.masks.present.tolist() == [False, True, False]
    assert table.keypoints.lists() == [[1, 2, 2], [3, 1, 1], []]
    assert table.area[1:].tolist() == [2, 16]


@pytest.mark.parametrize("cell", ["masks/a.png", "7", "[1, 2, 30, 4, 5, 60]x", "[[]]x"])
def test_a_cell_of_another_kind_is_noted(cell):
    make({"a.csv": f'image,class,xyxy,segmentation,keypoints\na.jpg,cat,1 2 3 4,"{cell}","{cell}"'})
    dataset = boxscore.read("a.csv")
    assert not dataset.boxes.shapes
    assert "no use of 'keypoints', 'segmentation'" in " ".join(dataset.notes)


def test_an_area_beside_fractions_is_in_pixels():
    dataset = boxscore.Dataset.from_arrays(
        ["a"],
        [[0.3, 0.3, 0.4, 0.4]],
        ["c"],
        box_format="cxcywhn",
        sizes={"a": (100, 100)},
        area=[900],
    )
    assert dataset.boxes.area.tolist() == [900]
