"""Apply Open Images' image-level labels and hierarchy to what was read."""

import os
from collections.abc import Mapping, Sequence

from boxscore.api.options import ImageLabelOptions
from boxscore.converters.formats.open_images import read_hierarchy, read_image_labels
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError
from boxscore.core.spelling import spell
from boxscore.core.transforms.image_labels import expand_labels, expand_objects, with_image_labels


def expanded(
    truth: Dataset,
    models: Sequence[Dataset],
    options: ImageLabelOptions,
    renames: Mapping[str, str],
    encoding: str | None,
) -> tuple[Dataset, Sequence[Dataset]]:
    """The truth and each model's detections are still to get their `renames`."""
    ancestors = read_hierarchy(os.fspath(options.hierarchy), encoding) if options.hierarchy else {}
    if options.hierarchy:
        truth = expand_objects(truth, ancestors).read_from([os.fspath(options.hierarchy)])
    if options.expand_detections:
        if not options.hierarchy:
            raise InputError(f"{spell('expand_detections', True)} needs {spell('hierarchy')}.")
        models = [expand_objects(model, ancestors) for model in models]
    if options.image_labels:
        path = os.fspath(options.image_labels)
        labels = expand_labels(read_image_labels(path, encoding), ancestors)
        labels = [label._replace(name=renames.get(label.name, label.name)) for label in labels]
        truth = with_image_labels(truth, labels, path).read_from([path])
    return truth, models
