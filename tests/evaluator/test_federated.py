"""LVIS and Open Images, against slow oracles that follow their rules step by step."""

import json
import math
from collections import Counter

import numpy as np
import pytest

import boxscore
from boxscore.core.shapes.masks import rle_of
from boxscore.evaluator.protocols import federated
from boxscore.evaluator.protocols.table import usual_protocol_notes
from tests.support.scenes import document

CLASSES = (1, 2, 3)


def shared(a, b):
    sides = (min(a[n] + a[n + 2], b[n] + b[n + 2]) - max(a[n], b[n]) for n in (0, 1))
    return math.prod(max(side, 0) for side in sides)


def iou(a, b):
    return shared(a, b) / (a[2] * a[3] + b[2] * b[3] - shared(a, b))


def envelope(outcomes, positives):
    """(recall, the best precision from there on) after each detection."""
    true = np.cumsum([hit for _, hit in sorted(outcomes, reverse=True)])
    precision = true / np.arange(1, len(true) + 1)
    return true / positives, np.maximum.accumulate(precision[::-1])[::-1]


def random_scene(seed):
    """Crowded boxes on a coarse grid, so that overlaps compete and tie."""
    rng = np.random.default_rng(seed)

    def some(count, **draws):
        return [
            {
                "image_id": int(rng.integers(1, 5)),
                "category_id": int(rng.choice(CLASSES)),
                "bbox": [
                    *(rng.integers(0, 3, 2) * 4).tolist(),
                    *(rng.integers(3, 6, 2) * 4).tolist(),
                ],
                **{key: draw() for key, draw in draws.items()},
            }
            for _ in range(count)
        ]

    def classes():
        return [label for label in CLASSES if rng.random() < 0.4]

    images = [
        {"id": n, "file_name": f"{n}.jpg", "width": 64, "height": 64}
        | {"neg_category_ids": classes(), "not_exhaustive_category_ids": classes()}
        for n in range(1, 5)
    ]
    truth = {
        "images": images,
        "categories": [{"id": n, "name": f"k{n}", "frequency": "rcf"[n - 1]} for n in CLASSES],
        "annotations": some(16, ignore=lambda: int(rng.random() < 0.3)),
    }
    return truth, some(70, score=rng.random)


def of(records, image, label):
    return [r for r in records if (r["image_id"], r["category_id"]) == (image["id"], label)]


def best_first(detections, key, cap):
    seen = Counter()
    for detection in sorted(detections, key=lambda record: -record["score"]):
        seen[detection[key]] += 1
        if seen[detection[key]] <= cap:
            yield detection


def lvis_ap(truth, detections, label):
    outcomes, positives = [], 0
    for image in truth["images"]:
        free = of(truth["annotations"], image, label)
        positives += sum(not t["ignore"] for t in free)
        if not free and label not in image["neg_category_ids"]:
            continue
        for d in of(detections, image, label):
            near = [n for n, t in enumerate(free) if iou(t["bbox"], d["bbox"]) >= 0.5]
            if near:
                best = max((-free[n]["ignore"], iou(free[n]["bbox"], d["bbox"]), n) for n in near)
                outcomes += [] if free.pop(best[2])["ignore"] else [(d["score"], True)]
            elif label not in image["not_exhaustive_category_ids"]:
                outcomes.append((d["score"], False))
    if not positives:
        return math.nan
    recall, precision = envelope(outcomes, positives)
    return np.append(precision, 0)[np.searchsorted(recall, np.linspace(0, 1, 101))].mean()


def open_images_ap(truth, detections, label):
    outcomes, positives = [], 0
    for image in truth["images"]:
        truths, taken = of(truth["annotations"], image, label), set()
        positives += len(truths)
        if not truths and label not in image["neg_category_ids"]:
            continue
        for d in of(detections, image, label):
            box, single, group = d["bbox"], (0, 0), (0, 0)
            for n, t in enumerate(truths):
                if t["ignore"]:
                    group = max(group, (shared(t["bbox"], box) / (box[2] * box[3]), -n))
                else:
                    single = max(single, (iou(t["bbox"], box), -n))
            free = [n for overlap, n in (single, group) if overlap >= 0.5 and n not in taken]
            taken.update(free[:1])
            if free or group[0] < 0.5:
                outcomes.append((d["score"], bool(free)))
    if not positives:
        return math.nan
    recall, precision = envelope(outcomes, positives)
    return (np.diff(recall, prepend=0) * precision).sum()


def aps(result):
    return pytest.approx([result.per_class[f"k{n}"]["AP"] for n in CLASSES], abs=1e-12, nan_ok=True)


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize(("protocol", "key"), [("lvis", "image_id"), ("lvis-fixed", "category_id")])
def test_lvis_follows_its_oracle(seed, protocol, key):
    truth, detections = random_scene(seed)
    result = boxscore.evaluate(truth, detections, protocol, iou=0.5, max_dets=12, as_is=True)
    expected = [lvis_ap(truth, list(best_first(detections, key, 12)), n) for n in CLASSES]
    assert expected == aps(result)
    assert [result.metrics[key] for key in ("APr", "APc", "APf")] == aps(result)


def labels_file(folder, *rows):
    path = folder / "labels.csv"
    path.write_text("\n".join(["ImageID,Source,LabelName,Confidence", *rows]))
    return path


@pytest.mark.parametrize("seed", range(15))
def test_open_images_follows_its_oracle(seed, tmp_path):
    truth, detections = random_scene(seed)
    rows = [f"{i['id']},v,k{n},0" for i in truth["images"] for n in i["neg_category_ids"]]
    labels = labels_file(tmp_path, *rows)
    result = boxscore.evaluate(truth, detections, "open-images", image_labels=labels, as_is=True)
    ranked = sorted(detections, key=lambda record: -record["score"])
    assert [open_images_ap(truth, ranked, n) for n in CLASSES] == aps(result)


def test_lvis_prints_its_own_lines():
    lines = str(boxscore.evaluate(*random_scene(0), "lvis-fixed", as_is=True)).splitlines()
    heads = [line.partition(" = ")[0] for line in lines if "catIds" in line]
    assert len(heads) == 13
    assert heads[6] == (
        " Average Precision  (AP) @[ IoU=0.50:0.95 | area=   all | maxDets= -1 catIds=  r]"
    )


def test_lvis_truth_is_scored_by_its_own_rules_unless_others_are_named(tmp_path):
    truth, detections = random_scene(0)
    (path := tmp_path / "lvis.json").write_text(json.dumps(truth))
    result = boxscore.evaluate(path, detections, as_is=True)
    assert result.protocol == boxscore.Evaluator(truth=path).rules.name == "lvis"
    assert any("lvis protocol" in note for note in result.notes)
    assert not math.isnan(result.metrics["APr"])
    assert boxscore.evaluate(path, detections, "coco", as_is=True).protocol == "coco"


def listed_names(dataset, key):
    names = dict(zip(dataset.classes.coco_ids(), dataset.classes.names, strict=True))
    return [{names[id_] for id_ in ids} for ids in dataset.images.attributes[key]]


@pytest.mark.parametrize("key", ["neg_category_ids", "not_exhaustive_category_ids"])
def test_lists_of_classes_follow_a_merge(key):
    first, second = (random_scene(seed)[0] for seed in (0, 1))
    for category in second["categories"]:
        category["name"] = f"k{5 - category['id']}"
    parts = [boxscore.read(first), boxscore.read(second)]
    expected = [names for part in parts for names in listed_names(part, key)]
    assert listed_names(boxscore.merge(parts), key) == expected


def test_a_joined_class_is_absent_where_all_its_members_are():
    truth = random_scene(0)[0]
    for image, ids in zip(truth["images"], [[1, 2], [2], [3], []], strict=True):
        image["neg_category_ids"] = image["not_exhaustive_category_ids"] = ids
    joined = boxscore.rename_classes(boxscore.read(truth), {"k2": "k1"})
    assert listed_names(joined, "neg_category_ids") == [{"k1"}, set(), {"k3"}, set()]
    assert listed_names(joined, "not_exhaustive_category_ids") == [{"k1"}, {"k1"}, {"k3"}, set()]


def test_roc_counts_only_the_images_that_were_searched():
    truth, _ = random_scene(0)
    box = {"category_id": 1, "bbox": [0, 0, 9, 9]}
    truth["annotations"] = [box | {"image_id": 1}]
    for image in truth["images"]:
        image["neg_category_ids"] = [1] * (image["id"] in (2, 3))
    detections = [box | {"image_id": n, "score": 0.9} for n in (1, 2)]
    assert boxscore.evaluate(truth, detections).roc()["k1"].fpr.tolist() == [0, 0.5, 1]
    assert any("lvis's" in note for note in boxscore.compare(truth, detections).notes)


def test_an_evaluator_needs_the_truth_and_then_gives_the_same_numbers():
    with pytest.raises(boxscore.InputError, match="as its truth"):
        boxscore.Evaluator("lvis")
    truth, detections = random_scene(0)
    evaluator = boxscore.Evaluator(truth=truth, box_format="xywh", as_is=True)
    keys = {"boxes": "bbox", "labels": "category_id", "scores": "score"}
    for image in range(1, 5):
        rows = [record for record in detections if record["image_id"] == image]
        columns = {name: [row[key] for row in rows] for name, key in keys.items()}
        evaluator.update([{"image_id": image, **columns}])
    expected = boxscore.evaluate(truth, detections, "lvis", as_is=True)
    np.testing.assert_equal(evaluator.compute().metrics, expected.metrics)


def test_lvis_needs_its_own_truth():
    truth, detections = random_scene(0)
    truth["images"] = [{"id": n, "width": 64, "height": 64} for n in range(1, 5)]
    with pytest.raises(boxscore.InputError, match="lack LVIS's neg_category_ids"):
        boxscore.evaluate(truth, detections, "lvis", as_is=True)


TREE = {
    "LabelName": "all",
    "Subcategory": [
        {
            "LabelName": "animal",
            "Subcategory": [{"LabelName": "dog", "Part": [{"LabelName": "paw"}]}],
        }
    ],
}
BOXES = "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\na,dog,0,.5,0,.5,0\n"
PREDICTIONS = (
    "ImageID,LabelName,Score,XMin,XMax,YMin,YMax\na,dog,.5,0,.5,0,.5\nb,dog,.9,0,.5,0,.5\n"
)


@pytest.fixture
def score(tmp_path):
    def class_aps(*labels, boxes=BOXES, protocol="open-images", **options):
        for name, text in {
            "b.csv": boxes,
            "p.csv": PREDICTIONS,
            "h.json": json.dumps(TREE),
        }.items():
            (tmp_path / name).write_text(text)
        options |= {"image_labels": labels_file(tmp_path, *labels)} if labels else {}
        files = tmp_path / "b.csv", tmp_path / "p.csv"
        result = boxscore.evaluate(
            *files, protocol, hierarchy=tmp_path / "h.json", skip_unknown=True, **options
        )
        return {name: row["AP"] for name, row in result.per_class.items()}

    return class_aps


def test_absence_runs_down_the_hierarchy_and_presence_does_not(score):
    assert score("b,v,animal,0") == {"animal": 0, "dog": 0.5}
    assert score("b,v,animal,1") == {"animal": 0, "dog": 1}


def test_detections_are_expanded_on_request(score):
    assert score("b,v,animal,1", expand_detections=True) == {"animal": 0.5, "dog": 1}


def test_expanded_truth_is_not_expanded_again(score):
    boxes = BOXES + "a,animal,0,.5,0,.5,0\n"
    assert score("a,v,dog,1", boxes=boxes, expand_detections=True) == {"animal": 1, "dog": 1}


@pytest.mark.parametrize(
    ("labels", "options", "words"),
    [
        ([], {}, "image_labels"),
        (["a,machine,dog,0.8"], {}, "line 2.*0 or 1"),
        (["a,v,dog,1"], {"protocol": "coco"}, "is for protocol"),
        (["a,v,dog,1"], {"boxes": BOXES.replace("dog", "paw")}, "hierarchy lacks.*paw"),
    ],
)
def test_what_would_give_another_score_is_refused(score, labels, options, words):
    with pytest.raises(boxscore.InputError, match=words):
        score(*labels, **options)


def test_a_truth_in_pixels_needs_no_sizes_for_images_that_only_the_labels_have(tmp_path):
    images = [{"id": 7, "file_name": "a.jpg", "width": 80, "height": 40}]
    dog = {"id": 1, "image_id": 7, "category_id": 5, "bbox": [0, 0, 40, 20]}
    truth = {"images": images, "categories": [{"id": 5, "name": "dog"}], "annotations": [dog]}
    labels = labels_file(tmp_path, "b,v,dog,0", "b,v,cat,0")
    (tmp_path / "p.csv").write_text(PREDICTIONS)
    for found, expected in [(tmp_path / "p.csv", 0.5), ([dog | {"score": 0.5}], 1)]:
        result = boxscore.evaluate(truth, found, "open-images", image_labels=labels)
        assert result.metrics["mAP"] == expected


@pytest.mark.parametrize("seed", range(3))
def test_choosing_classes_leaves_their_aps_under_the_cap_as_they_are(seed):
    scene, options = random_scene(seed), {"max_dets": 6, "as_is": True}
    alone = boxscore.evaluate(*scene, classes="k2", **options).per_class["k2"]["AP"]
    among_all = boxscore.evaluate(*scene, **options).per_class["k2"]["AP"]
    assert alone == pytest.approx(among_all, abs=1e-12)


def test_a_table_and_a_sort_find_the_same_searched_classes(monkeypatch):
    expected = boxscore.evaluate(*random_scene(0), as_is=True).metrics["AP"]
    monkeypatch.setattr(federated, "_MOST_CELLS", 0)
    assert boxscore.evaluate(*random_scene(0), as_is=True).metrics["AP"] == expected


@pytest.mark.parametrize("iou_type", ["segm", "boundary"])
def test_fixed_ap_puts_a_mask_in_the_band_of_its_pixels(iou_type):
    truth = random_scene(0)[0]
    dot, other_dot = (rle_of(np.eye(64) * (np.arange(64) == n)) for n in (0, 9))
    record = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 60, 60], "segmentation": dot}
    truth["annotations"] = [record | {"area": 1}]
    truth["images"][0]["not_exhaustive_category_ids"] = []
    found = [record | {"score": 0.5}, record | {"score": 0.9, "segmentation": other_dot}]
    small = [
        boxscore.evaluate(truth, found, name, iou_type=iou_type).metrics["APs"]
        for name in ("lvis", "lvis-fixed")
    ]
    assert small == pytest.approx([1, 0.5])


def test_class_ids_may_be_text():
    truth, found = random_scene(0)
    expected = boxscore.evaluate(truth, found, as_is=True).metrics["AP"]
    for image in truth["images"]:
        image["neg_category_ids"] = list(map(str, image["neg_category_ids"]))
    for renames in (None, {"k1": "k0"}):
        assert boxscore.evaluate(truth, found, as_is=True, rename=renames).metrics["AP"] == expected


@pytest.mark.parametrize(
    ("name", "keys", "named"),
    [
        ("/m/01yrx", {}, ["open-images"]),
        ("plane", {"obb": [5, 5, 4, 2, 1], "difficult": 1}, ["dota"]),
        ("plane", {"difficult": 1}, []),
    ],
)
def test_a_protocol_that_may_fit_better_is_named(name, keys, named):
    truth = document([(1, 1, (0, 0, 9, 9), keys)])
    truth["categories"] = [{"id": 1, "name": name}]
    notes = usual_protocol_notes(boxscore.read(truth))
    assert [note.split('protocol="')[1].split('"')[0] for note in notes] == named
