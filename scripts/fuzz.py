"""Fuzz the reader of one fixture: any exception but InputError is a fault.

pip install atheris
python scripts/fuzz.py fixtures/harbour/tfod.csv -max_total_time=120
python scripts/fuzz.py fixtures/harbour/text/dock.txt --format "class xyxy"
"""

import argparse
import shutil
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["boxscore"]):
    import boxscore.converters.custom.detect
    import boxscore.converters.formats.cvat.reader
    import boxscore.converters.formats.label_studio.reader
    import boxscore.converters.formats.labelme.reader
    import boxscore.converters.formats.voc.reader
    import boxscore.converters.formats.yolo.reader
    import boxscore.converters.reading


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", type=Path)
    parser.add_argument("--format")
    options, for_libfuzzer = parser.parse_known_args()
    warnings.simplefilter("error", RuntimeWarning)
    scratch = Path(tempfile.mkdtemp())
    corpus, victim = scratch / "corpus", scratch / "data" / options.sample.name
    for folder in (corpus, victim.parent):
        folder.mkdir()
    shutil.copy(options.sample, corpus)

    def read(data):
        victim.write_bytes(data)
        with suppress(boxscore.InputError):
            boxscore.read(victim, options.format)

    atheris.Setup([sys.argv[0], str(corpus), "-timeout=5", *for_libfuzzer], read)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
