"""What every reader's data set still needs: pictures, sizes and order."""

import os

import numpy as np

from boxscore.converters.io.source import Source
from boxscore.converters.options import ReadOptions
from boxscore.converters.resolve.box_format import refuse_misfits
from boxscore.converters.resolve.pictures import with_pictures
from boxscore.converters.resolve.sizes import fill_sizes, measure_pictures
from boxscore.core.catalog import Classes, Images
from boxscore.core.dataset import Dataset
from boxscore.core.objects import Boxes
from boxscore.core.runtime.scratch import finish_files
from boxscore.core.shapes.boxes import CORNER_ORDERS
from boxscore.core.transforms.units import set_inclusive, with_areas


def resolve_images(dataset: Dataset, source: Source | None, options: ReadOptions) -> Dataset:
    """Pictures are sought near `source`, if there is one."""
    if options.role != "detections":
        dataset = _with_sizes(dataset, source, options).in_pixels()
        refuse_misfits(dataset, options)
        dataset = with_areas(dataset)
        if options.purpose.pictures:
            finish_files(dataset.images.pictures or ())
    if options.voc_pixels == "inclusive" and dataset.provenance.box_format.order in CORNER_ORDERS:
        dataset = dataset if dataset.relative else set_inclusive(dataset, True)
    return dataset.ordered()


def with_given_sizes(images: Images, options: ReadOptions) -> Images:
    """For images whose objects are still to be read."""
    nothing = Boxes(np.arange(0), np.arange(0), np.empty((0, 4)))
    blank = measure_pictures(Dataset(images, Classes([]), nothing), options)
    return _with_sizes(blank, None, options).images


def _with_sizes(dataset: Dataset, source: Source | None, options: ReadOptions) -> Dataset:
    source = source or (Source(options.images) if options.images else None)
    if source:
        dataset = dataset if dataset.images.pictures else with_pictures(dataset, source, options)
        dataset = measure_pictures(dataset, options)
    sizes = options.sizes
    if sizes is None or sizes == "unknown":
        return dataset if sizes is None else dataset.with_provenance(sizes_waived=True)
    given = os.fspath(sizes) if isinstance(sizes, str | os.PathLike) else "x".join(map(str, sizes))
    return fill_sizes(dataset, given, options.encoding)
