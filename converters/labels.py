"""Labels with their splits, on disk or in memory. Each split is read once, when it is asked for."""

import os
from dataclasses import replace
from functools import cached_property

from boxscore.converters.formats.coco import reader as coco
from boxscore.converters.io.source import Source
from boxscore.converters.options import ReadOptions, StrPath
from boxscore.converters.reader_choice import Reads, choose_reader, has_own_splits, without_derived
from boxscore.converters.resolve.archived import as_archived
from boxscore.converters.resolve.images import resolve_images
from boxscore.converters.resolve.shards import is_sharded, shards, shards_by_split
from boxscore.converters.resolve.splits import sibling_splits, split_parts
from boxscore.converters.resolve.unread import unread_files
from boxscore.core.catalog import Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError
from boxscore.core.names.splits import EVERYTHING, find_split
from boxscore.core.runtime.process_state import collector_paused
from boxscore.core.runtime.scratch import as_named
from boxscore.core.transforms.splits import as_split, join_splits, take_split


class Labels:
    """A data set that is read already, and whose images know their splits."""

    def __init__(self, whole: Dataset) -> None:
        self.name = whole.source
        self._datasets: dict[str | None, Dataset] = {None: whole}

    @property
    def split_names(self) -> list[str]:
        return [name for name, members in self.read().images.splits.items() if members.any()]

    @property
    def lists_splits(self) -> bool:
        """Whether the splits are lists of the files of one tree."""
        return False

    def images(self, split: str) -> Images:
        return self.read(split).images

    def read(self, split: str | None = None) -> Dataset:
        """One split, or the whole with each image's splits marked."""
        if split is not None:
            is_all = split == EVERYTHING and split not in self.split_names
            split = None if is_all else find_split(split, self.split_names, self.name)
        if split not in self._datasets:
            with collector_paused:
                self._datasets[split] = self._read_anew(split)
        return self._datasets[split]

    def _read_anew(self, split: str | None) -> Dataset:
        return take_split(self.read(), split or "")


class LabelFiles(Labels):
    """A path. Its splits are those that its format lists, or its folders or COCO files."""

    def __init__(self, path: StrPath, options: ReadOptions) -> None:
        self.source = path if isinstance(path, Source) else Source(path, options.encoding)
        self.source = without_derived(self.source, options)
        self.name = as_named(self.source.path)
        self._options = replace(options, split=None)
        self._datasets = {}
        # An archive of pictures stays unpacked from one split to the next.
        self._pictures = Source(options.images) if options.images else None

    @property
    def split_names(self) -> list[str]:
        return list(self._parts or self._listed) or super().split_names

    @property
    def lists_splits(self) -> bool:
        return bool(not self._parts and self._listed)

    def images(self, split: str) -> Images:
        """Without reading the split's labels, where the format lists its files."""
        return Images.unsized(self._listed[split]) if self.lists_splits else super().images(split)

    def _read_anew(self, split: str | None) -> Dataset:
        dataset = self._read_split(split)
        return as_archived(dataset, self.source, self._options) if self.source.scratch else dataset

    def _read_split(self, split: str | None) -> Dataset:
        if self._parts and split:
            paths = self._files_of_parts  # the other splits are no less the user's data
            part = self._parts[split].read().read_from(paths)
            return as_split(part.noting(*unread_files(self.source, paths)), split)
        if self._parts:
            whole = join_splits({name: self.read(name) for name in self._parts})
            return replace(whole, source=self.name)
        if split is None:
            return self._read_files(None)
        return (
            as_split(self._read_files(split), split) if self._listed else super()._read_anew(split)
        )

    def _read_files(self, split: str | None) -> Dataset:
        (reader, notes), source = self._reader, self.source
        options = replace(self._options, split=split)
        dataset = reader.read(source, options).noting(*notes)
        if not (len(dataset.images) or options.role == "detections" or source.is_empty_list):
            raise InputError(f"{source.path} has no images in it. Check the path and format.")
        named = (options.format, options.names)
        dataset = dataset.read_from(os.fspath(p) for p in named if isinstance(p, str | os.PathLike))
        dataset = dataset.read_from(sibling_splits(source))
        description = getattr(reader, "description", None)
        if description and description.image.backgrounds and options.images:
            options = replace(options, backgrounds=True)
        # COCO names and sizes its images itself, so pictures are only sought on request.
        is_complete = reader is coco and dataset.images.sized.all() and not source.is_folder
        is_complete &= not (options.purpose.pictures or options.images)
        dataset = resolve_images(dataset, None if is_complete else source, options)
        provenance = dataset.provenance
        return dataset.noting(*unread_files(source, [*provenance.files, *provenance.orphans]))

    @cached_property
    def _files_of_parts(self) -> list[str]:
        parts = tuple(f"{part.source.path}{os.sep}" for part in self._parts.values())
        paths = map(self.source.path_of, self.source.unpictured)
        return [path for path in paths if f"{os.path.normpath(path)}{os.sep}".startswith(parts)]

    @cached_property
    def _reader(self) -> tuple[Reads, list[str]]:
        return choose_reader(self.source, self._options)

    @cached_property
    def _listed(self) -> dict[str, list[str]]:
        splits = getattr(self._reader[0], "splits", None)
        return splits(self.source, self._options) if splits else {}

    @cached_property
    def _parts(self) -> "dict[str, LabelFiles]":
        source = self.source
        if not source.is_folder or self._options.role == "detections" or has_own_splits(source):
            return {}
        if is_sharded(source):
            splits = shards_by_split(source)
            return {
                split: LabelFiles(source.without(*set(shards(source)) - set(names)), self._options)
                for split, names in splits.items()
                if len(splits) > 1
            }
        paths = split_parts(source, self._options)
        return {
            name: LabelFiles(source.path_of(path), self._options) for name, path in paths.items()
        }
