"""Put two label sets on one table of images and classes, in one unit. Neither set comes first."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boxscore.core.arrays import Array, Bools, Floats, Ints, objects
from boxscore.core.catalog import Catalog, Classes, Images
from boxscore.core.dataset import Dataset
from boxscore.core.errors import refuse_rows
from boxscore.core.shapes.column import Transform
from boxscore.core.spelling import spell
from boxscore.core.transforms.units import require_sizes, rescaled, with_areas
from boxscore.evaluator.joining.counterparts import Links, class_links, image_links

IS_IN = ("in_a", "in_b")  # the image attributes that say which sides have an image


class _Union(NamedTuple):
    """All the images or classes of both sides, in the order of their names."""

    names: list[str]
    places: tuple[Ints, Ints]  # for each side, where its rows went

    @staticmethod
    def of(a: Catalog, b: Catalog, links: Links) -> "_Union":
        """Of two names for one thing it takes a name before a number, and then the longer."""

        def keys(table: Catalog) -> list[tuple[bool, int, str]]:
            is_blank = not table.named or getattr(table, "implied", False)
            return [(is_blank, -len(name), name) for name in table.names]

        of_a, of_b, partners = keys(a), keys(b), dict(links)
        entries = [(min(of_a[i], of_b[j])[2], i + j, i, j) for i, j in links]
        entries += [(a.names[i], i, i, -1) for i in range(len(a)) if i not in partners]
        entries += [(b.names[j], j, -1, j) for j in set(range(len(b))) - set(partners.values())]
        entries.sort()
        rows = np.array([entry[2:] for entry in entries], np.int64).reshape(-1, 2).T
        # Sorting puts each -1 first, and then a side's own rows in their order.
        in_a, in_b = (np.argsort(own)[(own < 0).sum() :] for own in rows)
        return _Union([entry[0] for entry in entries], (in_a, in_b))

    def spread(self, side: int, values: Array, blank: object) -> Array:
        """A side's column on the rows of the union."""
        column = np.full((len(self.names), *values.shape[1:]), blank, values.dtype)
        column[self.places[side]] = values
        return column


def joined_sides(
    a: Dataset, b: Dataset, match_images: str | None, match_classes: str | None, size_conflict: str
) -> tuple[Dataset, Dataset]:
    """Both, with the same images and the same classes in the same order.

    Each keeps its own class attributes, since the two may order their keypoints differently.
    """
    a, b = _with_distinct_classes(a), _with_distinct_classes(b)
    images = _Union.of(a.images, b.images, image_links(a, b, match_images))
    links, notes = class_links(a, b, match_classes)
    classes = _Union.of(a.classes, b.classes, links)
    a, b = (_moved(dataset, side, images, classes) for side, dataset in enumerate((a, b)))
    a, b = _in_one_unit(a, b, size_conflict)
    pictures = zip(a.images.pictures or [], b.images.pictures or [], strict=True)
    table = replace(
        a.images,
        pictures=[min(filter(None, paths), default=None) for paths in pictures],
        attributes={**a.images.attributes, **b.images.attributes},
    )
    return replace(a, images=table).noting(*notes), replace(b, images=table)


def _with_distinct_classes(dataset: Dataset) -> Dataset:
    """Without an unused umbrella class, and with a second `crane` as `crane (2)`."""
    if not (dataset.boxes.label < dataset.classes.real_rows.start).any():
        dataset = dataset.take_classes(dataset.classes.real_rows)
    classes = replace(dataset.classes, names=_distinct(dataset.classes.names), has_umbrella=False)
    return replace(dataset, classes=classes)


def _distinct(names: list[str]) -> list[str]:
    uses: Counter[str] = Counter()
    distinct = []
    for name in names:
        uses[name] += 1
        distinct.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
    return distinct


def _moved(dataset: Dataset, side: int, images: _Union, classes: _Union) -> Dataset:
    own = dataset.images
    table = Images(
        images.names,
        attributes={IS_IN[side]: images.spread(side, np.ones(len(own), bool), False)},
        sizes=images.spread(side, np.where(own.sized[:, None], own.sizes, np.nan), np.nan),
        pictures=images.spread(side, objects(own.pictures or [None] * len(own)), None).tolist(),
    )
    return replace(
        dataset,
        images=table,
        classes=dataset.classes.moved_to(Classes(_distinct(classes.names)), classes.places[side]),
        boxes=dataset.boxes.renumbered(images.places[side], classes.places[side]),
    )


def _in_one_unit(a: Dataset, b: Dataset, on_conflict: str) -> tuple[Dataset, Dataset]:
    """An image has the size that either side knows, or where they differ the larger one."""
    sizes: Floats = np.fmax(a.images.sizes, b.images.sizes)
    is_compared = a.has_boxes & b.has_boxes
    conflict = a.images.sized & b.images.sized & (a.images.sizes != b.images.sizes).any(axis=1)
    if on_conflict == "refuse" and not (a.relative or b.relative):
        refuse_rows(
            conflict & is_compared,
            lambda row: f"{a.images.names[row]} is {_size(a, row)}, but {_size(b, row)}.",
            f"If the pictures were resized, pass {spell('size_conflict', 'rescale')}; to compare "
            f"the coordinates as they are, {spell('size_conflict', 'keep')}.",
        )
    if on_conflict == "rescale" and conflict.any():
        a, b = rescaled(a, sizes), rescaled(b, sizes)
    a, b = (replace(side, images=replace(side.images, sizes=sizes)) for side in (a, b))
    if a.relative and b.relative and not a.images.sized[a.has_boxes | b.has_boxes].all():
        return a, b
    return _in_pixels(a, is_compared), _in_pixels(b, is_compared)


def _size(side: Dataset, row: int) -> str:
    width, height = side.images.sizes[row]
    return f"{width:g}x{height:g} in {side.source}"


def _in_pixels(side: Dataset, is_compared: Bools) -> Dataset:
    """Objects that have nothing to be compared with need no size, and then stay fractions."""
    if side.relative:
        require_sizes(side, is_compared, "comparing fractions with pixels")
        scale = np.nan_to_num(side.images.sizes, nan=1)
        side = replace(side.transform(Transform(scale, side.images.sizes)), relative=False)
    return with_areas(side)
