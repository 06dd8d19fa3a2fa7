"""Write COCO as Roboflow lays it out: SPLIT/_annotations.coco.json, beside the split's pictures."""

from collections.abc import Mapping
from dataclasses import replace

from boxscore.converters.formats.coco.writer import Encoder
from boxscore.converters.formats.destination import (
    Destination,
    copy_pictures,
    safe_names,
    safe_part,
)
from boxscore.core.dataset import Dataset
from boxscore.core.errors import examples
from boxscore.core.names.splits import usual_name
from boxscore.core.spelling import spell


def write(splits: Mapping[str, Dataset], destination: Destination) -> list[str]:
    encode, folders, notes = Encoder(splits), _folder_names(list(splits)), []
    with destination.folder() as folder:
        for split, dataset in splits.items():
            names, under = safe_names(dataset, whole_names=True), folders[split]
            if destination.options.copy_images:
                copy_pictures(dataset, names, folder, under)
            dataset = replace(dataset, images=replace(dataset.images, names=names))
            folder.write(f"{under}/_annotations.coco.json", encode(split, dataset))
    if missing := [name for name in ("train", "valid") if name not in folders.values()]:
        notes.append(
            f"Trainers also look for {examples(missing)}. {spell('val_fraction', 0.2)} makes both "
            "splits."
        )
    if not destination.options.copy_images:
        notes.append(
            f"To train, put each split's pictures in its folder, or pass "
            f"{spell('copy_images', True)}."
        )
    return folder.notes + encode.notes + notes


def _folder_names(splits: list[str]) -> dict[str, str]:
    """`train`, `valid` and `test`, unless two splits would share one."""
    usual = [usual_name(split) if split else "train" for split in splits]
    return {
        split: safe_part({"val": "valid"}.get(name, name) if usual.count(name) == 1 else split)
        for split, name in zip(splits, usual, strict=True)
    }
