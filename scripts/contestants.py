"""One tool doing one job in this process. `benchmark.py` starts it; its last line is JSON.

python scripts/contestants.py JOB TOOL ARGUMENT...
"""

import json
import sys
import time
from functools import partial
from importlib import import_module
from itertools import groupby
from operator import itemgetter

# Where each tool keeps its COCO and COCOeval.
COCO_APIS = {
    "pycocotools": ("pycocotools.coco:COCO", "pycocotools.cocoeval:COCOeval"),
    "ultrafast": ("ultrafast_pycocotools:COCO", "ultrafast_pycocotools:COCOeval"),
    "hotcoco": ("hotcoco:COCO", "hotcoco:COCOeval"),
    "faster-coco-eval": ("faster_coco_eval:COCO", "faster_coco_eval:COCOeval_faster"),
    "vernier": ("pycocotools.coco:COCO", "vernier:COCOeval"),
    "boxscore.coco": ("boxscore.coco:COCO", "boxscore.coco:COCOeval"),
}


def _api(tool):
    places = (place.split(":") for place in COCO_APIS[tool])
    return [getattr(import_module(module), name) for module, name in places]


def _coco_api_stats(evaluator, truth, detections, iou_type="bbox", **options):
    evaluation = evaluator(truth, truth.loadRes(detections), iou_type, **options)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return [float(value) for value in evaluation.stats]


def files(tool, truth, detections, iou_type="bbox"):
    if tool == "vernier":  # its own interface reads the files much faster than its drop-in
        from pathlib import Path

        from vernier.instance import Evaluator

        data = (Path(path).read_bytes() for path in (truth, detections))
        return {"answer": list(Evaluator().evaluate(*data).stats)}
    index, evaluator = _api(tool)
    return {"answer": _coco_api_stats(evaluator, index(truth), detections, iou_type)}


def _boxscore_job(variant, truth_path, array):
    import boxscore

    truth = boxscore.read(truth_path)
    evaluate, evaluator = boxscore.evaluate, boxscore.Evaluator
    if variant in ("streamed", "streamed-with-targets"):
        return _streaming_job(evaluator, truth, array, variant == "streamed-with-targets")

    def job():
        result = evaluate(truth, array, variant if variant in boxscore.PROTOCOLS else None)
        if variant == "full-arrays":
            assert result.precision.size == result.scores.size
        return list(result.metrics.values())

    return job


def _streaming_job(evaluator_class, truth, array, with_targets):
    import numpy as np

    boxes, class_ids = truth.boxes, np.array(truth.classes.ids)
    area, crowd = boxes.area, boxes.flagged("crowd")
    predictions, targets, array = [], [], np.asfortranarray(array)
    for row, id_ in enumerate(truth.images.ids):
        own = array[slice(*np.searchsorted(array[:, 0], [id_, id_ + 1]))]
        rows = np.flatnonzero(boxes.image == row)
        found = {
            "boxes": own[:, 1:5].copy(),
            "scores": own[:, 5].copy(),
            "labels": own[:, 6].astype(int),
        }
        predictions.append({"image_id": id_, **found})
        labels = class_ids[boxes.label[rows]]
        targets.append(
            {
                "boxes": boxes.xywh[rows],
                "labels": labels,
                "area": area[rows],
                "iscrowd": crowd[rows],
            }
        )

    def job():
        evaluator = evaluator_class(truth=None if with_targets else truth, box_format="xywh")
        for start in range(0, len(predictions), 16):
            batch = slice(start, start + 16)
            evaluator.update(predictions[batch], targets[batch] if with_targets else None)
        return list(evaluator.compute().metrics.values())

    return job


def arrays(tool, truth_path, array_path):
    """The truth is loaded and the array is in memory before the clock starts."""
    import numpy as np

    array = np.load(array_path)
    if tool.partition(" ")[0] == "boxscore":
        job = _boxscore_job(tool.partition(" ")[2], truth_path, array)
    else:
        index, evaluator = _api(tool)
        truth = index(truth_path)
        is_lvis = "frequency" in truth.loadCats(truth.getCatIds()[:1])[0]
        job = partial(_coco_api_stats, evaluator, truth, array, lvis_style=True)
        job = job if is_lvis else partial(_coco_api_stats, evaluator, truth, array)
    began = time.perf_counter()
    answer = job()
    return {"seconds": time.perf_counter() - began, "answer": answer}


def _bitmap_predictions(path):
    """For each image, as a model gives them: N x H x W booleans, row by row."""
    import numpy as np
    from pycocotools import mask

    with open(path, "rb") as file:
        records = json.load(file)
    for image_id, own in groupby(records, itemgetter("image_id")):
        rles, scores, labels = zip(
            *map(itemgetter("segmentation", "score", "category_id"), own), strict=True
        )
        bitmaps = np.ascontiguousarray(mask.decode(list(rles)).transpose(2, 0, 1)).view(bool)
        yield {"image_id": image_id, "masks": bitmaps, "scores": scores, "labels": labels}


def _bitmap_steps(tool, truth_path):
    """What a training loop calls for each image, and at the end."""
    if tool == "boxscore":
        import boxscore

        evaluator = boxscore.Evaluator(truth=boxscore.read(truth_path), iou_type="segm")
        return lambda p: evaluator.update([p]), lambda: list(evaluator.compute().metrics.values())
    index, evaluator = _api(tool)
    truth, records = index(truth_path), []
    encode = import_module(COCO_APIS[tool][0].partition(":")[0]).mask.encode

    def update(prediction):
        rles = encode(prediction["masks"].view("uint8").transpose(1, 2, 0))
        records.extend(
            {"image_id": prediction["image_id"], "category_id": c, "score": s, "segmentation": rle}
            for rle, s, c in zip(rles, prediction["scores"], prediction["labels"], strict=True)
        )

    return update, partial(_coco_api_stats, evaluator, truth, records, "segm")


def bitmaps(tool, truth_path, detections_path):
    """The clock stops while each image's bitmaps are made."""
    (update, compute), seconds = _bitmap_steps(tool, truth_path), 0
    for prediction in _bitmap_predictions(detections_path):
        began = time.perf_counter()
        update(prediction)
        seconds += time.perf_counter() - began
    began = time.perf_counter()
    answer = compute()
    return {"seconds": seconds + time.perf_counter() - began, "answer": answer}


def convert(tool, kind, source, output):
    if tool == "hotcoco":
        from hotcoco import COCO

        data = (
            COCO.from_voc(source)
            if kind == "voc"
            else COCO.from_yolo(f"{source}/labels", f"{source}/images")
        )
        data.save(output)
    else:
        from pathlib import Path

        from globox import AnnotationSet

        root = Path(source)
        if kind == "voc":
            data = AnnotationSet.from_pascal_voc(root / "Annotations")
        else:
            data = AnnotationSet.from_yolo_v5(root / "labels", image_folder=root / "images")
        data.save_coco(Path(output), auto_ids=True)
    return {}


def polygons(tool, target, source, output):
    """`source` holds coco/ and yolo/. Ultralytics converts only towards YOLO."""
    from pathlib import Path

    source, output = Path(source), Path(output)
    if tool == "ultralytics":
        from ultralytics.data.converter import convert_coco

        convert_coco(str(source / "coco"), str(output), use_segments=True, cls91to80=False)
        return {}
    from labelformat import formats

    if target == "yolo-seg":
        labels = formats.COCOInstanceSegmentationInput(source / "coco/instances_train.json")
        formats.YOLOv8InstanceSegmentationOutput(output / "data.yaml", "train").save(labels)
    else:
        labels = formats.YOLOv8InstanceSegmentationInput(source / "yolo/data.yaml", "train")
        formats.COCOInstanceSegmentationOutput(output / "instances.json").save(labels)
    return {}


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (files, arrays, bitmaps, convert, polygons)}
    job, *arguments = sys.argv[1:]
    print("\n" + json.dumps(jobs[job](*arguments)))
