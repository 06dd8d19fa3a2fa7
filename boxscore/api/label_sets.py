"""From what a caller names as two label sets to two data sets on one table."""

from dataclasses import dataclass, replace

import numpy as np

from boxscore.api.agreement_options import CounterpartOptions
from boxscore.api.inputs import only_classes, only_images
from boxscore.api.options import SubsetOptions
from boxscore.api.reading import open_labels, paired
from boxscore.converters.options import Purpose, ReadOptions
from boxscore.converters.reading import Readable
from boxscore.core.dataset import Dataset
from boxscore.core.errors import counted, examples
from boxscore.core.options import Keywords
from boxscore.core.spelling import spell
from boxscore.core.transforms.subsets import check_renames, rename_classes
from boxscore.evaluator.joining.sides import IS_IN, joined_sides
from boxscore.evaluator.scene import Scene


@dataclass(frozen=True, eq=False, repr=False)
class LabelSets:
    """How to read and join the two sides of `agree`."""

    a: ReadOptions
    b: ReadOptions
    joining: CounterpartOptions
    subset: SubsetOptions

    @staticmethod
    def of(keywords: Keywords, purpose: Purpose) -> "LabelSets":
        """From the last of a call's keywords: any that are left then are mistakes."""
        sets = LabelSets(
            ReadOptions.of(keywords, "first set", purpose),
            ReadOptions.of(keywords, "second set", purpose),
            keywords.take(CounterpartOptions),
            keywords.take(SubsetOptions),
        )
        keywords.refuse_unclaimed()
        return sets

    def load(self, a: Readable, b: Readable) -> tuple[tuple[Dataset, Dataset], list[str]]:
        """The two sides, and notes. Each side lists the inputs of both."""
        read, renames, joining = self._read(a, b), self.subset.rename or {}, self.joining
        check_renames(renames, read)
        a, b = (rename_classes(side, renames) for side in read)
        a, b = joined_sides(a, b, joining.match_images, joining.match_classes, self.a.size_conflict)
        scene = only_images(Scene(a, b.boxes), self.subset, self.a.encoding)
        notes = [*a.notes, *b.notes, *self._on_lone_images(scene.truth, a.source, b.source)]
        notes += [f"{s.source} has scores. They play no part." for s in read if s.boxes.scored]
        if joining.shared_images:
            in_a, in_b = (scene.truth.images.attributes[key] for key in IS_IN)
            scene = scene.take_images(np.flatnonzero(in_a & in_b).tolist())
        inputs = [*scene.files, *read[0].inputs, *read[1].inputs]
        a, b = scene.truth, replace(b, images=scene.truth.images, boxes=scene.detected)
        a, b = (only_classes(Scene(side, side.boxes), self.subset).truth for side in (a, b))
        return (a.read_from(inputs), b.read_from(inputs)), list(dict.fromkeys(notes))

    def _read(self, a: Readable, b: Readable) -> list[Dataset]:
        """A side without splits is taken whole, so that one file can be held against one split."""
        a, [b] = paired(a, [b], self.a, self.b)
        sides, split = [open_labels(a, self.a), open_labels(b, self.b)], self.a.split
        has_splits = [bool(split and labels.split_names) for labels in sides]
        return [
            labels.read(split if is_split or not any(has_splits) else None)
            for labels, is_split in zip(sides, has_splits, strict=True)
        ]

    def _on_lone_images(self, joined: Dataset, *sources: str) -> list[str]:
        fate = (
            "They are left out."
            if self.joining.shared_images
            else f"Objects in them count as differences; {spell('shared_images', True)} leaves "
            "them out."
        )
        images, notes = joined.images, []
        for source, in_other in zip(sources, IS_IN[::-1], strict=True):
            if lone := [images.names[row] for row in np.flatnonzero(~images.attributes[in_other])]:
                count = counted(len(lone), "image")
                notes.append(f"Only {source} has {count} ({examples(lone, 2)}). {fate}")
        return notes
