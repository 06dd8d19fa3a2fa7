"""PASCAL VOC XML: a folder of files, or a devkit tree with ImageSets.

    <annotation>
      <size><width>200</width><height>100</height></size>
      <object><name>cat</name><difficult>0</difficult>
        <bndbox><xmin>21</xmin><ymin>11</ymin><xmax>60</xmax><ymax>50</ymax></bndbox></object>
    </annotation>

As in the devkit, the XML file's own name identifies the image, and a `<part>` is no object.
roLabelImg writes a `<robndbox>` in place of `<bndbox>`.
"""

from __future__ import annotations

import os
import re
from dataclasses import replace

import numpy as np

from boxscore.converters.building import build_dataset
from boxscore.converters.formats.labelled_attributes import image_attributes, with_attributes
from boxscore.converters.formats.voc.lists import is_pair_list, read_lists
from boxscore.converters.formats.voc.parsing import locator, parse_files
from boxscore.converters.io.source import Source
from boxscore.converters.options import ImageOptions, ReadOptions
from boxscore.converters.resolve.classes import list_classes
from boxscore.converters.resolve.pictures import PICTURE_FOLDERS, pictures_for
from boxscore.core.arrays import Bools
from boxscore.core.catalog import Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted, examples, raise_problems
from boxscore.core.names.classes import tidy_classes
from boxscore.core.names.files import below_shared_folder, clean_path, is_picture, stem_of
from boxscore.core.names.images import match_names
from boxscore.core.objects import Boxes
from boxscore.core.runtime.workers import map_batches


def recognises(source: Source, options: ReadOptions) -> bool:
    heads = (source.head(name) for name in source.data_files("xml")[:20])
    return any(re.search(r"(?i)<annotation[\s>]", head) for head in heads) or is_pair_list(
        source.head()
    )


def _xml_files(source: Source) -> dict[str, str]:
    """The files by the name of their image: their path below the folder that they share."""
    files = source.data_files("xml")
    names = [name.rpartition(".")[0] for name in below_shared_folder(files)]
    if any("/" in name for name in names):
        names = [
            _beside_annotations(n, source.path_of(f)) for n, f in zip(names, files, strict=True)
        ]
    return dict(zip(names, map(source.path_of, files), strict=True))


def _beside_annotations(name: str, path: str) -> str:
    """In a folder of several trees, `day/Annotations/a` labels `day/JPEGImages/a`."""
    tree, separator, rest = name.rpartition("/Annotations/")
    if not separator:
        return name
    folder = path[: path.rindex(f"Annotations/{rest}")]
    pictures = next(
        (usual for usual in PICTURE_FOLDERS if os.path.isdir(folder + usual)), "JPEGImages"
    )
    return f"{tree}/{pictures}/{rest}"


def splits(source: Source, options: ReadOptions) -> dict[str, list[str]]:
    return read_lists(source, options.encoding).splits


def read(source: Source, options: ReadOptions) -> Dataset:
    lists = read_lists(source, options.encoding)
    files = everything = _xml_files(source) if source.is_folder or not lists.files else lists.labels
    if not files:
        raise InputError(f"{source.path} holds no XML files. Name the Annotations folder.")
    if options.split:
        files = _files_of_split(files, lists.splits, options.split, source)
    paths = list(files.values())
    batches = map_batches(lambda some: parse_files(some, options), paths, "XML files")
    raise_problems([problem for batch in batches for problem in batch.problems])
    classes, label = tidy_classes([name for batch in batches for name in batch.classes])
    parts, images_before, classes_before = [], 0, 0
    for batch in batches:
        image, class_row = (
            batch.boxes.image + images_before,
            label[batch.boxes.label + classes_before],
        )
        parts.append(replace(batch.boxes, image=image, label=class_row))
        images_before += len(batch.file_names)
        classes_before += len(batch.classes)
    boxes, reshaping = with_attributes(Boxes.concatenate(parts))
    recorded = [name for batch in batches for name in batch.file_names]
    names, stale = _image_names(list(files), recorded, source, options)
    if lists.pictures:
        names = [lists.pictures.get(stem, name) for stem, name in zip(files, names, strict=True)]
        stale = [name for name in stale if name.removesuffix(".xml") not in lists.pictures]
    splits, notes = _members(list(files), {} if options.split else lists.splits)
    dataset = build_dataset(
        Images(
            names,
            attributes=image_attributes([v for batch in batches for v in batch.image_values]),
            sizes=np.vstack([batch.sizes for batch in batches]),
            splits=splits,
        ),
        classes,
        boxes,
        box_format="xyxy",
        source=source.path,
        locate=locator(paths, np.bincount(boxes.image).tolist()),
        options=options,
        order_is_certain=True,
        unused=reshaping.union(*(batch.unused for batch in batches)),
    )
    if options.purpose.shapes and options.role != "detections" and (pngs := _mask_files(paths)):
        from boxscore.converters.formats.voc.masks import with_masks

        dataset = with_masks(dataset, pngs, options)
    if lists.classes and options.names is None:
        order = list(dict.fromkeys([*lists.classes, *classes.names]))
        dataset = list_classes(dataset, order, options)
    if stale:
        dataset = dataset.noting(
            f"In {counted(len(stale), 'file')} ({examples(stale, 2)}) <filename> names another "
            "image, so the XML file's own name was used."
        )
    return dataset.read_from([*everything.values(), *lists.files]).noting(*notes)


def _mask_files(paths: list[str]) -> dict[int, str]:
    """By image: `SegmentationObject/a.png` goes with `Annotations/a.xml`."""
    trees = {path.rpartition("Annotations")[0] for path in paths}
    if not any(os.path.isdir(f"{tree}SegmentationObject") for tree in trees):
        return {}
    pngs = {}
    for image, path in enumerate(paths):
        tree, found, name = path.replace(os.sep, "/").rpartition("Annotations/")
        png = f"{tree}SegmentationObject/{name.rpartition('.')[0]}.png"
        if found and os.path.isfile(png):
            pngs[image] = png
    return pngs


def _files_of_split(
    files: dict[str, str], splits: dict[str, list[str]], split: str, source: Source
) -> dict[str, str]:
    stems = list(files)
    places, missing = _find_listed(splits[split], stems)
    if missing:
        raise InputError(
            f"{source.path}: the split {split!r} lists {_lacking(missing)}. Add them, or take them "
            "off the list."
        )
    return {stems[place]: files[stems[place]] for place in places}


def _members(stems: list[str], splits: dict[str, list[str]]) -> tuple[dict[str, Bools], list[str]]:
    """Which files each split lists, and notes: a devkit lists images that have no public XML."""
    members, notes = {}, []
    for split, listed in splits.items():
        places, missing = _find_listed(listed, stems)
        if places:
            members[split] = np.isin(np.arange(len(stems)), places)
        if missing:
            notes.append(f"The split {split!r} lists {_lacking(missing)}.")
    return members, notes


def _find_listed(listed: list[str], stems: list[str]) -> tuple[list[int], list[str]]:
    """The places of the files listed, and the lines that are neither a file nor a comment."""
    places = match_names([name.removesuffix(".xml") for name in listed], stems)
    pairs = zip(listed, places, strict=True)
    missing = [name for name, place in pairs if place < 0 and not name.startswith(("#", "%"))]
    return [place for place in places if place >= 0], missing


def _lacking(missing: list[str]) -> str:
    return f"{counted(len(missing), 'image')} with no single XML file ({examples(missing)})"


def _image_names(
    stems: list[str], recorded: list[str], source: Source, options: ImageOptions
) -> tuple[list[str], list[str]]:
    """Each image's file name, and the files whose `<filename>` was set aside."""
    names, stale = [], []
    for stem, name in zip(stems, recorded, strict=True):
        if name.rpartition(".")[0] == stem and is_picture(name):
            names.append(name)
            continue
        name = recorded[len(names)] = clean_path(name).rpartition("/")[2]
        if name and stem_of(name) != stem_of(stem):
            stale.append(len(names))
        has_suffix = is_picture(stem) or not is_picture(name)
        names.append(stem if has_suffix else f"{stem}.{name.rpartition('.')[2]}")
    folder = pictures_for(source, options) if stale else None
    if folder is not None:
        # The XML files may be the ones that were renamed: then only <filename> finds a picture.
        by_stem = match_names([names[row] for row in stale], folder.pictures)
        by_tag = match_names([recorded[row] for row in stale], folder.pictures)
        if max(by_stem) < 0 <= min(by_tag) and len(set(by_tag)) == len(by_tag):
            for row in stale:
                names[row] = recorded[row]
            return names, []
    return names, [stems[row] + ".xml" for row in stale]
