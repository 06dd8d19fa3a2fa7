"""Time every reader, writer, protocol and command, from the shell and from Python, at three sizes.

python scripts/time_features.py [--sizes 200 5000 50000] [--only yolo]
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import Entry, peak_megabytes, program
from workloads import Workload, make_detections, make_truth

import boxscore

TIMED = (
    "import boxscore as b, time, json; b.evaluate, b.write; began = time.perf_counter(); {}; "
    "print(json.dumps({{'seconds': time.perf_counter() - began}}))"
)


def make_files(images):
    """In the working folder: a shape that nothing was tuned on, in every kind of format."""
    shape = Workload(images, 30, 10, 50, sides=(20, 200), order="shuffled", seed=9)
    ids, image, label, xywh = make_truth(shape)
    names = np.array([f"{n}.jpg" for n in ids])
    classes = {n: f"class{n}" for n in range(1, shape.classes + 1)}
    sizes = dict.fromkeys(names.tolist(), (640, 480))
    truth = boxscore.Dataset.from_arrays(
        names[image], xywh, label, box_format="xywh", sizes=sizes, names=classes
    )
    for target, path in (
        ("coco", "truth.json"),
        ("voc", "voc"),
        ("yolo", "yolo"),
        ("csv", "truth.csv"),
    ):
        boxscore.write(truth, path, target)
    for model, path in enumerate(["found.json", "other.json"]):
        found = boxscore.evaluate(
            truth, make_detections(shape, model), match_images="name"
        ).scene.detections()
        boxscore.write(found, path, results_list=True)
    for target, path in (("voc", "found-voc"), ("yolo", "found-yolo"), ("csv", "found.csv")):
        boxscore.write(found, path, target)
    records = json.loads(Path("found.json").read_text())
    stems = [
        {**r, "image_id": f"x{r['image_id']}", "file_name": truth.images.names[r["image_id"] - 1]}
        for r in records
    ]
    Path("predictions.json").write_text(json.dumps(stems))
    Path("semicolons.csv").write_text(Path("truth.csv").read_text().replace(",", ";"))

    os.mkdir("labelme"), os.mkdir("kitti")
    cvat, tasks, odgt, keras = [], [], [], []
    starts = np.searchsorted(image, np.arange(images + 1))
    for row, name in enumerate(names.tolist()):
        rows = slice(starts[row], starts[row + 1])
        own = [
            (classes[c], x, y, x + w, y + h)
            for c, (x, y, w, h) in zip(label[rows], xywh[rows].tolist(), strict=True)
        ]
        shapes = [
            {"label": c, "shape_type": "rectangle", "points": [box[:2], box[2:]]} for c, *box in own
        ]
        Path(f"labelme/{name[:-4]}.json").write_text(json.dumps({"shapes": shapes}))
        Path(f"kitti/{name[:-4]}.txt").write_text(
            "".join("{} 0 0 0 {} {} {} {} 1 1 1 1 1 1 0\n".format(*b) for b in own)
        )
        boxes = "".join(
            '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'.format(*b) for b in own
        )
        cvat.append(f'<image name="{name}">{boxes}</image>')
        size = {"type": "rectanglelabels", "original_width": 640, "original_height": 480}
        values = [
            {"x": x / 6.4, "y": y / 4.8, "width": 9, "height": 9, "rectanglelabels": [c]}
            for c, x, y, *_ in own
        ]
        tasks.append(
            {
                "data": {"image": name},
                "annotations": [{"result": [size | {"value": v} for v in values]}],
            }
        )
        odgt.append(
            json.dumps(
                {
                    "ID": name,
                    "gtboxes": [{"tag": "person", "fbox": box} for box in xywh[rows].tolist()],
                }
            )
        )
        keras.append(" ".join([name, *("{1},{2},{3},{4},0".format(*b) for b in own)]))
    Path("cvat.xml").write_text(f"<annotations>{''.join(cvat)}</annotations>")
    Path("studio.json").write_text(json.dumps(tasks))
    Path("truth.odgt").write_text("\n".join(odgt))
    Path("keras.txt").write_text("\n".join(keras))


def features():
    """Each feature's command line, and the same from Python."""
    truths = "truth.json voc yolo truth.csv semicolons.csv cvat.xml labelme studio.json"
    truths += " kitti truth.odgt keras.txt"
    for source in truths.split():
        line = f"convert {source} --sizes 640x480 -o out/a.json"
        yield (
            f"convert {source}",
            line,
            f"b.write(b.read('{source}', sizes='640x480'), 'out/a.json')",
        )
    for target in ("voc", "yolo", "csv"):
        yield (
            f"convert to {target}",
            f"convert truth.json --to {target} -o out",
            f"b.write(b.read('truth.json'), 'out', '{target}')",
        )
    for found in ("found.json", "predictions.json", "found-voc", "found-yolo", "found.csv"):
        yield f"eval {found}", f"eval truth.json {found}", f"b.evaluate('truth.json', '{found}')"
    pair, called = "truth.json found.json", "'truth.json', 'found.json'"
    yield "convert --like", "convert found.json --like truth.json -o out/a.json", None
    for name in (
        "voc07",
        "voc12",
        "ultralytics",
        "mr2",
        "caltech",
        "citypersons",
        "kaist",
        "crowdhuman",
    ):
        yield f"eval, {name}", f"eval {pair} --protocol {name}", f"b.evaluate({called}, '{name}')"
    yield (
        "eval --analysis",
        f"eval {pair} --analysis --roc --beta 2",
        f"b.evaluate({called}).errors()",
    )
    yield "eval --export", f"eval {pair} --export out", f"b.evaluate({called}).export('out')"
    yield "eval --plots", f"eval {pair} --plots out", None
    yield "check", f"check {pair}", f"b.check({called})"
    yield "compare", f"compare {pair}", f"b.compare({called})"
    yield (
        "diff, 100 resamples",
        f"diff {pair} other.json --resamples 100",
        f"b.diff({called}, 'other.json', resamples=100)",
    )
    yield "report", f"report {pair} -o out/a.html", f"b.write_report({called}, 'out/a.html')"


def measure(name, line, call):
    """Watching memory takes time, so that run only warms the caches."""
    command = Entry(name, [program("boxscore"), *line.split()], output=Path("out"))
    _, _, (largest, _) = command.run(peak_megabytes)
    called = [sys.executable, "-c", TIMED.format(call)]
    python = Entry(name, called, times_itself=True, output=Path("out"))
    return [f"{command.run()[0]:.2f}", f"{python.run()[0]:.2f}" if call else "", f"{largest:.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[200, 5000, 50_000], help="images")
    parser.add_argument("--only", default="", help="features whose name has this")
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "boxscore-bench"))
    options = parser.parse_args()
    folders = [options.data.absolute() / f"features{size}" for size in options.sizes]
    for folder, size in zip(folders, options.sizes, strict=True):
        if not (folder / "keras.txt").exists():
            folder.mkdir(parents=True)
            os.chdir(folder)
            make_files(size)
    columns = [
        f"{size:,}: {what}" for size in options.sizes for what in ("command", "Python", "MB")
    ]
    print(f"| feature | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, line, call in features():
        if options.only in name:
            cells = []
            for folder in folders:
                os.chdir(folder)
                cells += measure(name, line, call)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
