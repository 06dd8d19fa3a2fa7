"""LVIS lists class ids in each image. Those lists must follow the classes."""

from collections import defaultdict
from dataclasses import replace

from boxscore.core.arrays import Ints, objects
from boxscore.core.catalog import Classes, Id, Images
from boxscore.core.names.classes import as_id

NEGATIVE, NOT_EXHAUSTIVE = "neg_category_ids", "not_exhaustive_category_ids"


def lists_classes(images: Images) -> bool:
    """Whether every image says which classes it lacks."""
    lists = images.attributes.get(NEGATIVE)
    return lists is not None and all(isinstance(ids, list) for ids in lists)


def with_lists_moved(images: Images, old: Classes, new: Classes, places: Ints) -> Images:
    """`places` has each old class's row among the new, which must have ids.

    A class made of several is absent where all of them are, and incomplete where any is.
    """
    if images.attributes.keys().isdisjoint([NEGATIVE, NOT_EXHAUSTIVE]):
        return images
    new_ids = new.coco_ids()
    new_id = {id_: new_ids[row] for id_, row in zip(old.coco_ids(), places.tolist(), strict=True)}
    members: dict[Id, set[Id]] = defaultdict(set)
    for id_, target in new_id.items():
        members[target].add(id_)

    def moved(ids: object, key: str) -> object:
        if not isinstance(ids, list):
            return ids
        ids = list(map(as_id, ids))
        targets = dict.fromkeys(new_id[id_] for id_ in ids if id_ in new_id)
        return [n for n in targets if key == NOT_EXHAUSTIVE or members[n].issubset(ids)]

    columns = {
        key: objects([moved(ids, key) for ids in images.attributes[key]])
        for key in (NEGATIVE, NOT_EXHAUSTIVE)
        if key in images.attributes
    }
    return replace(images, attributes={**images.attributes, **columns})
