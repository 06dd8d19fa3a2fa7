"""Fuzz the reader of a sample file, or an inner parser. Any exception but InputError is a fault.

pip install atheris
python scripts/fuzz.py fixtures/harbour/tfod.csv -max_total_time=120
python scripts/fuzz.py fixtures/harbour/text/dock.txt --format "class xyxy"
python scripts/fuzz.py brush -max_total_time=40    # or rle, labelme-png, voc-png, zip, tar, gz
"""

import argparse
import base64
import gzip
import io
import json
import sys
import tarfile
import tempfile
import warnings
import zipfile
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path

import atheris
import numpy as np
from pycocotools import mask as coco_mask

with atheris.instrument_imports(include=["boxscore", "PIL.PngImagePlugin"]):
    import boxscore.converters.custom.detect
    import boxscore.converters.formats.cvat.reader
    import boxscore.converters.formats.label_studio.reader
    import boxscore.converters.formats.labelme.reader
    import boxscore.converters.formats.voc.masks
    import boxscore.converters.formats.voc.reader
    import boxscore.converters.formats.yolo.reader
    import boxscore.converters.io.archives
    import boxscore.converters.reading
    from boxscore.converters.formats.label_studio.brush import brush_of
    from boxscore.converters.formats.labelled_masks import to_png
    from boxscore.core.shapes.masks import CompressedMasks, rle_of

HARBOUR = Path(__file__).parents[1] / "fixtures" / "harbour"
WIDTH, HEIGHT = 48, 40
MASK = np.pad(np.tri(20, dtype=bool), ((10, 10), (14, 14)))


def read_file(folder, data, name, format=None):
    (folder / name).write_bytes(data)
    boxscore.read(folder / name, format)


def read_rle(folder, data):
    """Masks are decoded many at once, so a bad one must also leave its neighbours alone."""
    sound, fuzzed = rle_of(MASK), {"size": [HEIGHT, WIDTH], "counts": data}
    before, found, after = CompressedMasks.of_rles([sound, fuzzed, sound]).measures
    assert before[4] == after[4] == MASK.sum()
    if not np.isnan(found).any():
        assert found[4] == coco_mask.decode(fuzzed).sum()


def read_brush(folder, data):
    region = {
        "type": "brushlabels",
        "original_width": WIDTH,
        "original_height": HEIGHT,
        "value": {"format": "rle", "rle": list(data), "brushlabels": ["cat"]},
    }
    tasks = [{"data": {"image": "a.jpg"}, "annotations": [{"result": [region]}]}]
    read_file(folder, json.dumps(tasks).encode(), "tasks.json", "label-studio")


def read_labelme_png(folder, data):
    shape = {
        "label": "cat",
        "shape_type": "mask",
        "points": [[0, 0], [WIDTH - 1, HEIGHT - 1]],
        "mask": base64.b64encode(with_chunk_checksums(data)).decode(),
    }
    labels = {"imagePath": "a.jpg", "imageWidth": WIDTH, "imageHeight": HEIGHT, "shapes": [shape]}
    read_file(folder, json.dumps(labels).encode(), "a.json", "labelme")


def read_voc_png(folder, data):
    for part in ("Annotations", "SegmentationObject"):
        (folder / part).mkdir(exist_ok=True)
    xml = "<annotation><object><name>cat</name><bndbox><xmin>14</xmin><ymin>10</ymin>"
    xml += "<xmax>34</xmax><ymax>30</ymax></bndbox></object></annotation>"
    (folder / "Annotations" / "a.xml").write_text(xml)
    (folder / "SegmentationObject" / "a.png").write_bytes(with_chunk_checksums(data))
    boxscore.read(folder, "voc")


def read_tar(folder, data):
    """A changed header is refused for its checksum, unless that is made right again."""
    header, rest = bytearray(data[: tarfile.BLOCKSIZE]), data[tarfile.BLOCKSIZE :]
    header[148:156] = b" " * 8
    header[148:155] = b"%06o\0" % sum(header)
    read_file(folder, header + rest, "export.tar")


def with_chunk_checksums(png):
    """Likewise for a PNG's chunks, each of which is a length, a type, data and a checksum."""
    png, start = bytearray(png), 8
    while (end := start + 8 + int.from_bytes(png[start : start + 4])) + 4 <= len(png):
        png[end : end + 4] = zlib.crc32(png[start + 4 : end]).to_bytes(4)
        start = end + 4
    return png


def sample_zip():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("voc/dock.xml", "voc/fog.xml"):
            archive.write(HARBOUR / name, name)
    return packed.getvalue()


def sample_tar():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.add(HARBOUR / "tfod.csv", "labels/tfod.csv")
    return packed.getvalue().rstrip(b"\0") + bytes(3 * tarfile.BLOCKSIZE)


# The bytes to start from, and the function that reads them.
PARSERS = {
    "rle": (rle_of(MASK)["counts"].encode(), read_rle),
    "brush": (bytes(brush_of(MASK, 0, 0, (WIDTH, HEIGHT))), read_brush),
    "labelme-png": (to_png(MASK), read_labelme_png),
    "voc-png": (to_png(MASK), read_voc_png),
    "zip": (sample_zip(), partial(read_file, name="export.zip")),
    "tar": (sample_tar(), read_tar),
    "gz": (gzip.compress((HARBOUR / "tfod.csv").read_bytes()), partial(read_file, name="a.csv.gz")),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", help=f"a sample file, or one of {', '.join(PARSERS)}")
    parser.add_argument("--format", help="of the sample file")
    options, for_libfuzzer = parser.parse_known_args()
    if options.target in PARSERS:
        seed, read = PARSERS[options.target]
    else:
        sample = Path(options.target)
        seed = sample.read_bytes()
        read = partial(read_file, name=sample.name, format=options.format)
    warnings.simplefilter("error", RuntimeWarning)
    scratch = Path(tempfile.mkdtemp())
    corpus, folder = scratch / "corpus", scratch / "data"
    corpus.mkdir()
    folder.mkdir()
    (corpus / "seed").write_bytes(seed)
    read(folder, seed)  # a seed that is refused would test nothing

    def read_or_refuse(data):
        with suppress(boxscore.InputError):
            read(folder, data)

    atheris.Setup([sys.argv[0], str(corpus), "-timeout=5", *for_libfuzzer], read_or_refuse)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
