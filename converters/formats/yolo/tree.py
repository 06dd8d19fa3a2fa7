"""Find a YOLO data set's pictures, label files, splits and class names."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from boxscore.converters.formats.yolo.detection_settings import NUMBERING
from boxscore.converters.formats.yolo.files import (
    kpt_shape_in,
    label_files,
    longest_list,
    names_file_in,
    read_settings,
    settings_file,
    settings_in,
)
from boxscore.converters.formats.yolo.pairing import (
    KIND_FOLDER,
    PICTURE_KINDS,
    Entry,
    pair,
    pairing_keys,
    twin_of,
)
from boxscore.converters.formats.yolo.pose_settings import POSE_KEYS
from boxscore.converters.io.decoding import read_text
from boxscore.converters.io.rows import data_lines
from boxscore.converters.io.source import Source, child_named, parent_of
from boxscore.converters.options import Names, ReadOptions
from boxscore.converters.resolve.class_lists import names_from, read_names
from boxscore.converters.resolve.pictures import pictures_for
from boxscore.converters.resolve.unread import unused_keys
from boxscore.core.errors import InputError, counted, raise_problems
from boxscore.core.names.files import clean_path, suffix_of, without_picture_suffix
from boxscore.core.names.splits import is_split_name
from boxscore.core.spelling import spell
from boxscore.core.transforms.units import MASK_AREAS

_SPLIT_KEYS = ("train", "val", "valid", "validation", "test", "minival")
_SETTINGS_KEYS = (
    *(*_SPLIT_KEYS, "path", "names", "nc", "task", "download", "roboflow"),
    *(*POSE_KEYS, MASK_AREAS, NUMBERING),
    *("classes", "backup", "eval"),  # Darknet's
)


@dataclass
class Tree:
    source: Source
    options: ReadOptions
    notes: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # settings and lists that were read
    _scanned: dict[str, dict[str, list[Entry]]] = field(default_factory=dict)

    @cached_property
    def settings_path(self) -> str | None:
        return settings_file(self.source)

    def nearby_folders(self) -> Iterator[str]:
        """The source's folder, its `labels`, and parents as long as they belong to the layout."""
        folder = self.source.folder or "."
        yield folder
        yield from filter(None, [child_named(folder, "labels")])
        for _ in range(3):
            name = os.path.basename(os.path.abspath(folder))
            if not (is_split_name(name) or re.match(r"(?i)labels|images|obj(_|$)", name)):
                return
            folder = parent_of(folder)
            yield folder

    @cached_property
    def _settings(self) -> tuple[str, dict[str, Any]]:
        paths = (settings_in(folder) for folder in self.nearby_folders() if os.path.isdir(folder))
        path = self.settings_path or next(filter(None, paths), None)
        self.files += [path] if path else []
        return (path, read_settings(path, self.options.encoding)) if path else ("", {})

    def names(self, label_paths: list[str | None]) -> Names | None:
        path, settings = self._settings
        listed, count = settings.get("names"), settings.get("nc")
        count = count if isinstance(count, str) else ""  # aliases can make any other value huge
        if isinstance(listed, str) and listed:  # Darknet names a file
            names_file = self._resolve(listed, os.path.isfile)
            if names_file is None:
                raise InputError(
                    f"{path}: the names file {listed!r} is missing. Pass "
                    f"{self.options.spell('names')}."
                )
            return self._read_names(names_file)
        if listed:
            names = names_from(listed, path)
            if count.isdecimal() and count != str(len(names)):
                raise InputError(f"{path} says nc: {count} but has {len(names)} names. Mend one.")
            in_order = list(names.values() if isinstance(names, Mapping) else names)
            for other, others in self._name_lists(label_paths).items():
                if others != in_order and set(others) == set(in_order):
                    raise InputError(
                        f"{path} and {other} list the same classes in different orders. Remove the "
                        f"wrong one, or give the right one with {self.options.spell('names')}."
                    )
            return names
        if lists := self._name_lists(label_paths):
            return longest_list(lists)
        is_count = count.isdecimal() and len(count) < 7 and int(count) > 0
        return [str(index) for index in range(int(count))] if is_count else None

    def _name_lists(self, label_paths: list[str | None]) -> dict[str, Names]:
        """The nearest list for the source, and any that labelImg left among the labels."""
        folders = {path[: path.rfind("/") + 1] for path in label_paths if path}
        paths = [
            next(filter(None, map(names_file_in, self.nearby_folders())), None),
            *map(names_file_in, sorted(folders)),
        ]
        return {path: self._read_names(path) for path in paths if path}

    def _read_names(self, path: str) -> Names:
        self.files.append(path)
        return read_names(path, self.options.encoding)

    def kpt_shape(self) -> tuple[int, int] | None:
        path, settings = self._settings
        return kpt_shape_in(settings, path)

    @property
    def settings(self) -> Mapping[str, object]:
        return self._settings[1]

    def unused_settings(self) -> set[str]:
        return unused_keys([self.settings], _SETTINGS_KEYS)

    @cached_property
    def splits(self) -> dict[str, list[Entry]]:
        if self.settings_path and self.options.role != "detections":
            declared = {key: self._declared_split(key) for key in _SPLIT_KEYS}
            if any(declared.values()):
                # One folder of pictures may serve all the splits.
                claimed = (
                    {e.path for group in declared.values() for e in group if e.label}
                    if self.options.images
                    else ()
                )
                return {
                    key: [entry for entry in entries if entry.label or entry.path not in claimed]
                    for key, entries in declared.items()
                    if entries
                }
        groups: dict[str, list[Entry]] = {}
        for key, entries in self._scan(self._own_folder).items():
            groups.setdefault(key.partition("/")[0] if "/" in key else "", []).extend(entries)
        return groups if all(map(is_split_name, groups)) else {}

    @cached_property
    def _own_folder(self) -> Source:
        is_settings = self.settings_path and not self.source.is_folder
        return Source(self.source.folder or ".") if is_settings else self.source

    def entries(self, split: str | None) -> list[Entry]:
        if split:
            return self.splits[split]
        groups = self.splits or self._scan(self._own_folder)
        return list(dict.fromkeys(entry for entries in groups.values() for entry in entries))

    def _declared_split(self, key: str) -> list[Entry]:
        path, settings = self._settings
        declared = settings.get(key) or []
        entries = []
        for place in declared if isinstance(declared, list) else [declared]:
            if not isinstance(place, str) or place in ("null", "~", "None"):
                continue
            if suffix_of(place) == "txt" and (listing := self._resolve(place, os.path.isfile)):
                entries += self._listed(listing)
            elif folder := self._resolve_folder(place):
                entries += [
                    e
                    for group in self._scan(self.source.other_folder(folder)).values()
                    for e in group
                ]
            else:
                self.notes.append(f"{path}: the {key} split, {place!r}, does not exist.")
        return entries

    def _resolve(self, written: str, exists: Any, *first_bases: str) -> str | None:
        """Paths are often stale, so try each base, then with leading folders dropped."""
        path, settings = self._settings
        here, root = os.path.dirname(path), settings.get("path")
        bases = [*first_bases, here]
        if isinstance(root, str) and root:
            root = root.replace("\\", "/")
            bases = [*first_bases, os.path.join(here, root), here, root]
        written = clean_path(written)
        parts = written.split("/")
        droppable = next((n for n, part in enumerate(parts) if is_split_name(part)), len(parts) - 1)
        inside = [os.path.join(b, *parts[n:]) for n in range(1, droppable + 1) for b in bases[:3]]
        as_written = [os.path.join(base, written) for base in bases]
        # Roboflow writes ../train/images for a folder that lies beside the file.
        tries = inside[: len(bases)] * written.startswith("../") + as_written + inside + [written]
        return next((os.path.normpath(path) for path in tries if exists(path or ".")), None)

    def _resolve_folder(self, written: str, *first_bases: str) -> str | None:
        """The folder of pictures or, in an export without pictures, of labels."""
        labels = KIND_FOLDER.sub(r"\1labels/", clean_path(written) + "/", count=1).rstrip("/")
        paths = (self._resolve(w, os.path.isdir, *first_bases) for w in (written, labels))
        return next(filter(None, paths), None)

    def _listed(self, listing: str) -> list[Entry]:
        self.files.append(listing)
        folders: dict[str, str | None] = {}
        entries, problems = [], []
        for line in data_lines(read_text(listing, self.options.encoding)):
            written, _, name = clean_path(line).rpartition("/")
            if written not in folders:
                folders[written] = self._resolve_folder(written, os.path.dirname(listing))
            if (folder := folders[written]) is None:
                problems.append(f"{listing}: the folder of {line!r} is missing.")
                continue
            scanned = self._scanned.get(folder) or self._scan(self.source.other_folder(folder))
            named = scanned.get(without_picture_suffix(name), [])
            if pictures := [entry for entry in named if entry.has_picture]:
                entries += [e for e in pictures if e.path.endswith(name)] or pictures
            else:
                label = named[0].label if named else None
                entries.append(Entry(os.path.join(folder, name), False, label))
        raise_problems(problems, "Mend the list's paths.")
        return entries

    def _scan(self, folder: Source) -> dict[str, list[Entry]]:
        """The pictures and labels in a folder and its twin, by the key that pairs them."""
        if folder.path in self._scanned:
            return self._scanned[folder.path]
        labelled = pictured = folder
        if folder.is_folder and not folder.pictures:
            pictured = (
                self.source.other_folder(twin)
                if (twin := twin_of(folder.path, PICTURE_KINDS))
                else folder
            )
        # Settings that find their own pictures know best which belong to which split.
        elsewhere = bool(self.options.images) and not (self.settings_path and pictured.pictures)
        if elsewhere:
            pictured = pictures_for(folder, replace(self.options, split=None)) or pictured
        if folder.is_folder and (twin := twin_of(folder.path, ("labels",))):
            labelled = (
                other if (other := self.source.other_folder(twin)).with_suffix("txt") else folder
            )

        names = label_files(labelled)
        labels = dict(zip(pairing_keys(names), map(labelled.path_of, names), strict=True))
        if len(labels) < len(names):
            raise InputError(
                f"{labelled.path} has label files both beside the pictures and in a labels folder. "
                "Name the folder to read."
            )
        pictures = [] if self.options.role == "detections" else pictured.pictures
        by_key = pair(
            labels, pictures, pictured, elsewhere=elsewhere, every=self.options.backgrounds
        )
        entries = (entry for group in by_key.values() for entry in group)
        if elsewhere and (taken := sum(entry.has_picture for entry in entries)) < len(pictures):
            self.notes.append(
                f"Left out {counted(len(pictures) - taken, 'picture')} in folders of "
                f"{pictured.path} that no label names. If they show no objects, add "
                f"{spell('backgrounds', True)}."
            )
        return self._scanned.setdefault(folder.path, by_key)
