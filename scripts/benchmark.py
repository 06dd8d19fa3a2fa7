"""Time boxscore beside its peers, and check that the answers agree. Linux only.

pip install ".[bench]"
python scripts/benchmark.py                  # everything, which takes a while
python scripts/benchmark.py arrays --only dense --fast-peers
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from measuring import Entry, last_line, program, race
from shape_workloads import polygon_files, shape_files
from workloads import WORKLOADS, evaluation_files, label_files

FAST_PEERS = ["ultrafast", "hotcoco"]
SLOW_PEERS = ["vernier", "faster-coco-eval", "pycocotools"]
CONTESTANTS = [sys.executable, Path(__file__).with_name("contestants.py")]


def _answer(output):
    return last_line(output)["answer"]


def _eval(name, *arguments):
    command = [program("boxscore"), "eval", *arguments, "--json"]
    return Entry(name, command, lambda output: list(last_line(output)["metrics"].values()))


def _from_files(tool, *arguments):
    return Entry(tool, [*CONTESTANTS, "files", tool, *arguments], _answer)


def _from_arrays(tool, folder, agrees=True):
    command = [*CONTESTANTS, "arrays", tool, folder / "truth.json", folder / "found.npy"]
    return Entry(tool, command, _answer if agrees else None, times_itself=True)


def _chosen(names, options):
    return [name for name in names if not options.only or name in options.only]


def arrays(options):
    names = [name for name in WORKLOADS if name != "small"]
    for name in _chosen(names, options):
        folder = evaluation_files(options.data, name)
        entries = [_from_arrays(tool, folder) for tool in ["boxscore", *FAST_PEERS]]
        if name in ("val", "many", "dense"):
            entries.append(_from_arrays("boxscore full-arrays", folder))
            entries += [
                _from_arrays(f"boxscore {p}", folder, False) for p in ("voc07", "voc12", "mr2")
            ]
        if name == "val":
            entries += [
                _from_arrays(f"boxscore streamed{s}", folder) for s in ("", "-with-targets")
            ]
        race(f"N x 7 array to metrics: {name}", entries, options.rounds)


def files(options):
    for name in _chosen(
        ["val", "sampled", "untidy", "tied", "many", "dense", "small", "val10"], options
    ):
        folder = evaluation_files(options.data, "val" if name == "untidy" else name)
        paths = (
            folder / "truth.json",
            folder / ("untidy.json" if name == "untidy" else "found.json"),
        )
        tools = FAST_PEERS + ["boxscore.coco"] * (name == "val")
        tools += SLOW_PEERS * (name in ("val", "small") and not options.fast_peers)
        entries = [_eval("boxscore", *paths), *(_from_files(tool, *paths) for tool in tools)]
        if name == "small":
            entries.append(Entry("import numpy", [sys.executable, "-c", "import numpy"]))
        race(f"JSON files to printed metrics, whole process: {name}", entries, options.rounds)


def shapes(options):
    iou_types = {"masks": "segm", "keypoints": "keypoints", "rotated": "rotated"}
    for name in _chosen([*iou_types, "bitmaps", "lvis"], options):
        folder = shape_files(options.data, name)
        paths = folder / "truth.json", folder / "found.json"
        tools = ["hotcoco"] if options.fast_peers or name == "rotated" else FAST_PEERS
        if name == "lvis":
            entries = [_from_arrays(tool, folder) for tool in ["boxscore", *tools]]
        elif name == "bitmaps":
            entries = [
                Entry(tool, [*CONTESTANTS, name, tool, *paths], _answer, times_itself=True)
                for tool in ["boxscore", *tools]
            ]
        else:
            theirs = "obb" if name == "rotated" else iou_types[name]
            entries = [_eval("boxscore", *paths, "--iou-type", iou_types[name])]
            entries += [_from_files(tool, *paths, theirs) for tool in tools]
        race(f"Shapes to metrics: {name}", entries, options.rounds)


def polygons(options):
    """supervision is left out: it draws every mask at full size, and runs out of memory."""
    folder, output = polygon_files(options.data), options.data / "converted"

    def objects(_):
        if labels := list(output.glob("labels/**/*.txt")) + list(output.glob("train/**/*.txt")):
            return [len({path.name for path in labels if path.stat().st_size})]
        annotations = json.loads(next(output.glob("*.json")).read_bytes())["annotations"]
        return [len(annotations)]

    for target, source, written, tools in (
        ("yolo-seg", "coco/instances_train.json", output, ["ultralytics", "labelformat"]),
        ("coco", "yolo", output / "instances.json", ["labelformat"]),
    ):
        ours = [program("boxscore"), "convert", folder / source, "--to", target, "-o", written]
        commands = {
            tool: [*CONTESTANTS, "polygons", tool, target, folder, output] for tool in tools
        }
        entries = [
            Entry(tool, command, objects, output=output)
            for tool, command in {"boxscore": ours, **commands}.items()
        ]
        race(f"20,000 images of polygons to {target}, whole process", entries, options.rounds)


def voc2007(options):
    """The real test set, from the folder that the tests' public reference sets are in."""
    folder = Path(os.environ.get("BOXSCORE_REFERENCE", ""), "voc2007_test_tinyyolo")
    if not folder.is_dir():
        print("\nSkipped VOC2007: BOXSCORE_REFERENCE is not set.")
        return
    sources = folder / "Annotations", folder / "results"
    paths = options.data / "voc2007.json", options.data / "voc2007-results.json"
    for arguments in (
        [sources[0], "-o", paths[0]],
        [sources[1], "--like", paths[0], "-o", paths[1]],
    ):
        Entry("convert", [program("boxscore"), "convert", *arguments]).run()
    entries = [_eval("boxscore", *paths), *(_from_files(tool, *paths) for tool in FAST_PEERS)]
    entries.append(_eval("boxscore, from XML and result files", *sources))
    race("Files to printed metrics, whole process: VOC2007", entries, options.rounds)


def convert(options):
    folder, output = label_files(options.data), options.data / "converted.json"

    def contents(_):
        """Tools number things differently, and some add VOC's pixel; box centres survive that."""
        document = json.loads(output.read_bytes())
        boxes = [annotation["bbox"] for annotation in document["annotations"]]
        return [
            len(document["images"]),
            len(boxes),
            sum(x + w / 2 for x, _, w, _ in boxes) / len(boxes),
        ]

    for kind in _chosen(["voc", "yolo"], options):
        source = folder / kind
        panlabel = [
            "convert",
            "-f",
            kind,
            "-t",
            "coco",
            "-i",
            source,
            "-o",
            output,
            "--allow-lossy",
        ]
        entries = [
            Entry("boxscore", [program("boxscore"), "convert", source, "-o", output], contents),
            Entry("panlabel", [program("panlabel"), *panlabel], contents),
        ]
        for tool in ["hotcoco"] + ["globox"] * (not options.fast_peers):
            entries.append(
                Entry(tool, [*CONTESTANTS, "convert", tool, kind, source, output], contents)
            )
        race(f"20,000 {kind.upper()} files to COCO, whole process", entries, options.rounds, 0.501)


def commands(options):
    folder = evaluation_files(options.data, "val")
    truth, found, other = (folder / f"{name}.json" for name in ("truth", "found", "other"))
    lines = {
        "eval": ["eval", truth, found],
        "eval --analysis": ["eval", truth, found, "--analysis"],
        "eval --verify": ["eval", truth, found, "--verify"],
        "compare": ["compare", truth, found],
        "diff": ["diff", truth, found, other],
        "report": ["report", truth, found, "-o", options.data / "report.html"],
    }
    entries = [Entry(name, [program("boxscore"), *line]) for name, line in lines.items()]
    entries += [] if options.fast_peers else [_from_files("pycocotools", truth, found)]
    race("The other commands, whole process: val", entries, options.rounds)
    print(f"\nThe report has {(options.data / 'report.html').stat().st_size / 1e6:.1f} MB.")


def main():
    every = arrays, files, shapes, voc2007, convert, polygons, commands
    suites = {suite.__name__: suite for suite in every}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(suites)}")
    parser.add_argument("--only", nargs="+", help="workloads, by name")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--fast-peers", action="store_true", help="leave out the slow peers")
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "boxscore-bench"))
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)
    for name in options.suites or suites:
        suites[name](options)


if __name__ == "__main__":
    main()
