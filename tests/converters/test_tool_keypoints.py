"""The labelling tools' keypoints reach COCO with their names, skeleton and visibility."""

from xml.sax.saxutils import escape

import pytest

import boxscore
from tests.support.files import assert_mentions, boxes, load, make, refusal
from tests.support.tool_files import (
    annotations,
    as_coco,
    cvat,
    drawn,
    label_studio,
    labelme,
    notes,
    region,
)

pytestmark = pytest.mark.usefixtures("here")


def categories(path):
    found = as_coco(path).dataset["categories"]
    return {c["name"]: (c.get("keypoints"), c.get("skeleton")) for c in found}


def declared(name, *points, svg=""):
    sublabels = "".join(
        f"<label><name>{p}</name><type>points</type><parent>{name}</parent></label>" for p in points
    )
    return f"<label><name>{name}</name><type>skeleton</type><svg>{escape(svg)}</svg></label>{sublabels}"


class TestCvat:
    SVG = (
        '<line data-type="edge" data-node-from="9" data-node-to="7"></line>'
        '<circle data-node-id="7" data-label-name="paw"></circle>'
        '<circle data-node-id="8" data-label-name="nose"></circle>'
        '<circle data-node-id="9" data-label-name="tail"></circle>'
    )
    LABELS = declared("pose", "tail", "nose", "paw", svg=SVG)
    POINTS = (
        '<points label="nose" outside="0" occluded="0" points="30,20"/>'
        '<points label="paw" outside="0" occluded="1" points="70,40"/>'
        '<points label="tail" outside="1" occluded="0" points="95,95"/>'
    )
    ROW = (0, 0, 0, 30, 20, 2, 70, 40, 1)
    BOX = '<box label="cat" xtl="20" ytl="10" xbr="60" ybr="50" group_id="1"/>'

    def skeleton(self, label="pose", group=1, points=POINTS):
        return f'<skeleton label="{label}" group_id="{group}">{points}</skeleton>'

    def test_a_skeleton_alone_is_an_object(self):
        [found] = annotations(path := cvat(self.skeleton(group=0), labels=self.LABELS))
        assert (tuple(found["keypoints"]), found["num_keypoints"]) == (self.ROW, 2)
        assert found["bbox"] == [30, 20, 40, 20]
        assert categories(path) == {"pose": (["tail", "nose", "paw"], [[1, 3]])}
        assert notes(path) == ""

    def test_a_grouped_skeleton_takes_the_box_and_its_class(self):
        [found] = annotations(path := cvat(self.skeleton(), self.BOX, labels=self.LABELS))
        assert (found["bbox"], tuple(found["keypoints"])) == ([20, 10, 40, 40], self.ROW)
        assert categories(path) == {"cat": (["tail", "nose", "paw"], [[1, 3]])}

    def test_without_a_header_the_names_are_sorted(self):
        assert categories(cvat(self.skeleton())) == {"pose": (["nose", "paw", "tail"], [])}

    def test_a_track_ends_where_every_point_is_outside(self):
        gone = self.POINTS.replace('outside="0"', 'outside="1"')
        frames = (
            f'<skeleton frame="0">{self.POINTS}</skeleton><skeleton frame="1">{gone}</skeleton>'
        )
        make({"v.xml": f'<annotations><track label="pose">{frames}</track></annotations>'})
        assert boxes("v.xml") == [("frame_000000", "pose", 30, 20, 40, 20)]
        assert "Left out" not in notes("v.xml")
        assert "without points" in notes(cvat(self.skeleton(points=gone)))

    def test_each_point_may_have_a_track_of_its_own(self):
        inner = '<track label="{}"><points frame="0" outside="0" points="{}"/></track>'
        points = inner.format("nose", "30,20") + inner.format("paw", "70,40")
        track = f'<track label="pose"><skeleton frame="0" points="30,20;70,40"/>{points}</track>'
        make({"v.xml": f"<annotations>{track}</annotations>"})
        assert boxscore.read("v.xml").boxes.keypoints.lists() == [[30, 20, 2, 70, 40, 2]]

    def test_single_points_are_named_and_several_are_counted(self):
        points = '<points label="{}" points="{}" group_id="1" occluded="{}"/>'
        path = cvat(self.BOX, points.format("paw", "70,40", 1), points.format("nose", "30,20", 0))
        assert annotations(path)[0]["keypoints"] == [30, 20, 2, 70, 40, 1]
        path = cvat(self.BOX, first := points.format("cat", "70,40;30,20", 0))
        assert annotations(path)[0]["keypoints"] == [70, 40, 2, 30, 20, 2]
        longer = (self.BOX + points.format("cat", "1,1;2,2;3,3", 0)).replace('id="1"', 'id="2"')
        assert "number differs" in notes(path := cvat(self.BOX, first, longer))
        assert [a.get("keypoints") for a in annotations(path)] == [None, None]

    def test_a_points_own_attributes_are_noted(self):
        point = '<points label="nose" points="1,2"><attribute name="wet">yes</attribute></points>'
        assert "'wet'" in notes(cvat(self.skeleton(points=point)))

    def test_what_has_no_single_reading_is_refused(self):
        def message(*shapes):
            labels = self.LABELS + declared("other", "nose", "paw", "tail")
            return refusal(boxscore.read, cvat(*shapes, labels=labels))

        assert "several objects" in message(self.BOX, self.BOX, self.skeleton())
        assert "several skeletons" in message(self.BOX, self.skeleton(), self.skeleton("other"))
        second = self.BOX.replace('id="1"', 'id="2"'), self.skeleton("other", 2)
        assert "several kinds" in message(self.BOX, self.skeleton(), *second)
        assert "lacks: 'ear'" in message(self.skeleton(points=self.POINTS.replace("paw", "ear")))
        assert "two points" in message(self.skeleton(points=self.POINTS * 2))


class TestLabelMe:
    def box(self, group, label="cat"):
        return drawn("rectangle", (20, 10), (60, 50), label=label, group_id=group)

    def point(self, name, group, x=30, **more):
        return drawn("point", (x, 20), label=name, group_id=group, **more)

    def test_points_belong_to_the_object_of_their_group(self):
        path = labelme(
            *(self.point("paw", 0, 70, difficult=True), self.box(0), self.point("nose", 0)),
            *(self.box(1), self.point("paw", 1, 40), self.box(None), self.box(2, "dog")),
        )
        found = annotations(path)
        assert [a.get("keypoints") for a in found] == [
            [30, 20, 2, 70, 20, 1],
            [0, 0, 0, 40, 20, 2],
            [0] * 6,
            None,
        ]
        assert (found[0]["bbox"], found[0].get("difficult")) == ([20, 10, 40, 40], None)
        assert categories(path)["cat"] == (["nose", "paw"], [])
        assert categories(path)["dog"][0] is None
        assert_mentions(notes(path), "no order", "'nose', 'paw'")

    def test_each_class_has_its_own_points(self):
        cat = self.box(1), self.point("nose", 1), self.point("paw", 1)
        found = annotations(labelme(*cat, self.box(2, "fish"), self.point("fin", 2, 40)))
        assert [a["keypoints"] for a in found] == [[30, 20, 2, 30, 20, 2], [40, 20, 2]]

    @pytest.mark.parametrize(
        "names", [["p2", "p10", "q"], ["nose", "left_eye", "Right Eye", "left_ear", "left_ankle"]]
    )
    def test_the_order_does_not_depend_on_the_drawing(self, names):
        path = labelme(self.box(1), *(self.point(name, 1) for name in reversed(names)))
        assert categories(path)["cat"][0] == names

    @pytest.mark.parametrize("group", [None, 5])
    def test_a_point_that_only_lies_in_a_box_is_not_its_keypoint(self, group):
        path = labelme(self.box(None), self.point("nose", group))
        [found] = annotations(path)
        assert (found.get("keypoints"), found["area"]) == (None, 1600)
        assert "not grouped" in notes(path)

    def test_the_word_false_hides_no_point(self):
        path = labelme(self.box(1), self.point("nose", 1) | {"difficult": "false"})
        assert annotations(path)[0]["keypoints"] == [30, 20, 2]

    def test_a_point_that_is_new_to_the_recorded_skeleton_comes_last(self):
        path = labelme(self.box(1), self.point("ear", 1), self.point("nose", 1))
        recorded = {"cat": {"keypoints": ["tail", "nose"], "skeleton": [[1, 2]]}}
        make({path: load(path) | {"skeletons": recorded}})
        assert categories(path) == {"cat": (["tail", "nose", "ear"], [[1, 2]])}

    def test_an_unclear_group_is_refused_unless_only_boxes_are_scored(self):
        path = labelme(self.box(1), self.box(1, "dog"), self.point("nose", 1))
        assert_mentions(refusal(boxscore.read, path), "a.json", "'cat', 'dog'")
        path = labelme(self.box(1), self.point("paw", 1), self.point("paw", 1))
        assert_mentions(refusal(boxscore.read, path), "named 'paw'")
        found = [{"image_id": "a.jpg", "category_id": "cat", "bbox": [20, 10, 40, 40], "score": 1}]
        result = boxscore.evaluate(path, found)
        assert result.metrics["AP"] == pytest.approx(1)
        assert "unclear group" in " ".join(result.notes)

    def test_an_absurd_point_is_refused_though_no_box_depends_on_it(self):
        path = labelme(self.box(1), self.point("nose", 1, 1e300))
        assert_mentions(refusal(boxscore.read, path), "a.json", "keypoint beyond")

    def test_endless_names_are_refused(self):
        path = labelme(self.box(1), *(self.point(f"p{n}", 1) for n in range(2001)))
        assert "limit" in refusal(boxscore.read, path)


class TestLabelStudio:
    def box(self, id_, x=10, **more):
        return region("rectangle", {"x": x, "y": 10, "width": 20, "height": 40}, id=id_, **more)

    def point(self, name, x, parent):
        return region("keypoint", {"x": x, "y": 20, "width": 0.5}, name, id=name, parentID=parent)

    def test_points_belong_to_their_parent(self):
        points = self.point("paw", 15, "a"), self.point("nose", 55, "b"), self.point("ear", 1, None)
        path = label_studio(self.box("a"), *points, self.box("b", 50))
        assert [(a["bbox"][0], a["keypoints"]) for a in annotations(path)] == [
            (20, [0, 0, 0, 30, 20, 2]),
            (100, [110, 20, 2, 0, 0, 0]),
        ]
        assert categories(path) == {"cat": (["nose", "paw"], [])}
        assert "Left out 1 shape" in notes(path)
        assert "parentID" not in notes(path)

    def test_json_min_has_no_parents_so_its_points_are_left_out(self):
        size = {"original_width": 200, "original_height": 100}
        box, point = self.box("a")["value"] | size, self.point("paw", 15, "a")["value"] | size
        make({"e.json": [{"id": 1, "image": "a.jpg", "box": [box], "points": [point]}]})
        assert "keypoints" not in annotations("e.json")[0]
        assert "not grouped" in notes("e.json")

    def test_another_regions_parent_is_noted(self):
        path = label_studio(self.box("a"), self.box("b", 50, parentID="a"))
        assert len(boxes(path)) == 2
        assert "'parentID'" in notes(path)
