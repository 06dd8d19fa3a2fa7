"""Find the pictures that labels belong to."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from boxscore.converters.io.source import Source, child_named, parent_of
from boxscore.converters.options import ImageOptions, ReadOptions
from boxscore.core.catalog import Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, counted, examples
from boxscore.core.names.files import (
    below_shared_folder,
    is_in_mask_folder,
    is_picture,
    without_picture_suffix,
)
from boxscore.core.names.images import match_names
from boxscore.core.names.splits import split_in
from boxscore.core.runtime.scratch import finish_files, held
from boxscore.core.spelling import spell

PICTURE_FOLDERS = ("JPEGImages", "images", "image_2", "imgs", "img")

_IN_PICTURE_FOLDER = re.compile(f"(?i)(^|/)({'|'.join(PICTURE_FOLDERS)})/")


def with_pictures(dataset: Dataset, source: Source, options: ImageOptions) -> Dataset:
    """Attach the pictures in the folder given, or else wherever they lie near the labels."""
    if not (options.images or options.backgrounds or source.is_folder):
        dataset = _by_own_path(dataset, source.home)
    folder = None if dataset.images.pictures else pictures_for(source, options)
    if folder is None:
        return dataset
    attached = _attach(dataset, folder, options)
    if any((attached.images.pictures or [])[: len(dataset.images)]) or not len(dataset.images):
        return attached
    if options.images and not dataset.images.named:
        return dataset.noting(
            f"{dataset.source} has no file names, so {spell('images')} does not apply to it."
        )
    if options.images:
        raise InputError(
            f"{folder.path} holds none of the images of {dataset.source}, such as "
            f"{dataset.images.names[0]!r}. Give the right folder with {spell('images')}."
        )
    return dataset


def with_nearby_pictures(dataset: Dataset) -> Dataset:
    """For a data set whose reading had no need of its pictures, or only of their sizes."""
    if not dataset.images.pictures and os.path.exists(dataset.source):
        split = next(iter(dataset.images.splits), None)
        dataset = with_pictures(dataset, Source(dataset.source), ReadOptions(split=split))
    finish_files(dataset.images.pictures or ())
    return dataset


def pictures_for(source: Source, options: ImageOptions) -> Source | None:
    """The folder given, or one near the labels; within it, the labels' own split if it has one."""
    if not options.images and source.is_folder and source.pictures:
        return source
    given = Source(options.images) if options.images else None
    near = [given.path] if given else [source.home, parent_of(source.home)]
    usual = [] if given else [child_named(folder, *PICTURE_FOLDERS) for folder in near]
    split = options.split or split_in(source.path)
    of_split = (
        [child_named(folder, split) for folder in filter(None, usual + near)] if split else []
    )
    for folder in filter(None, [*of_split, *usual]):
        if os.path.isdir(folder) and (pictured := Source(folder)).pictures:
            return pictured
    return given


def photos_in(folder: Source) -> list[str]:
    """Where there is a folder such as JPEGImages, the masks and plots beside it do not count."""
    photos = [name for name in folder.pictures if not is_in_mask_folder(name)]
    return list(filter(_IN_PICTURE_FOLDER.search, photos)) or photos


def _attach(dataset: Dataset, folder: Source, options: ImageOptions) -> Dataset:
    images, photos = dataset.images, photos_in(folder)
    matched = [photos[place] if place >= 0 else None for place in match_names(images.names, photos)]
    images = replace(
        images,
        names=list(map(with_suffix_of, images.names, matched)),
        pictures=[picture and held(folder.path_of(picture)) for picture in matched],
    )
    dataset = replace(dataset, images=images)
    unused = sorted(set(photos) - set(matched))
    if options.backgrounds:
        shown = below_shared_folder([*unused, *filter(None, matched)])[: len(unused)]
        return _with_backgrounds(dataset, shown, [held(folder.path_of(name)) for name in unused])
    if unused and not options.split and not dataset.boxes.scored:
        return dataset.noting(
            f"Left out {counted(len(unused), 'picture')} in {folder.path} that the labels do not "
            f"mention ({examples(unused, 2)}). If they show no objects, add "
            f"{spell('backgrounds', True)}."
        )
    return dataset


def with_suffix_of(name: str, picture: str | None) -> str:
    """The name with its picture's extension."""
    if not (picture and is_picture(picture)):
        return name
    return f"{without_picture_suffix(name)}.{picture.rpartition('.')[2]}"


def _with_backgrounds(
    dataset: Dataset, names: list[str], pictures: Sequence[str | None]
) -> Dataset:
    images, added = dataset.images, replace(Images.unsized(names), pictures=list(pictures))
    if images.ids is not None:
        last = max((id_ for id_ in images.ids if isinstance(id_, int)), default=0)
        added = replace(added, ids=list(range(last + 1, last + 1 + len(names))), named=images.named)
    return replace(dataset, images=Images.concatenate([images, added]))


def _by_own_path(dataset: Dataset, folder: str) -> Dataset:
    """Attach the pictures whose names are paths that work from `folder`."""
    paths = [os.path.join(folder, name) for name in dataset.images.names]
    pictures = [held(path) if is_picture(path) and os.path.isfile(path) else None for path in paths]
    if not any(pictures):
        return dataset
    return replace(dataset, images=replace(dataset.images, pictures=pictures))
