"""A COCO document of one image, for tests that care only about its objects."""

import numpy as np

from boxscore.core.shapes.masks import rle_of

SIZE = 100


def coco(*records, name="1.jpg", **category):
    first = {"image_id": 1, "category_id": 1}
    return {
        "images": [{"id": 1, "file_name": name, "width": SIZE, "height": SIZE}],
        "categories": [{"id": 1, "name": "cat"} | category],
        "annotations": [first | {"id": n} | record for n, record in enumerate(records, 1)],
    }


def block(x, y, width, height, size=SIZE):
    """A mask that fills a box."""
    bitmap = np.zeros((size, size))
    bitmap[y : y + height, x : x + width] = 1
    return rle_of(bitmap)
