"""Read any source: what the converters know, and a model's outputs for each image."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from boxscore.converters import reading
from boxscore.converters.labels import Labels
from boxscore.converters.options import ReadOptions, StrPath
from boxscore.converters.reading import Readable
from boxscore.converters.resolve.images import resolve_images
from boxscore.core.dataset import Dataset
from boxscore.core.options import Keywords
from boxscore.core.runtime.scratch import finish_files


def read(source: Readable, format: StrPath | None = None, **options: Any) -> Dataset:
    """Read ground truth or detections.

    Args:
        source: A file, folder or archive; COCO JSON as a dict; a list of dicts; a data frame;
            a Hugging Face data set; pycocotools' (N, 7) array; or a model's outputs, one an
            image. See docs/inputs.md.
        format: A format's name, a TOML description or a layout. By default it is detected.
        **options: The options of `boxscore convert` on reading, such as `split`, `names`,
            `images` and `sizes`.

    Returns:
        The whole source unless `split` names a part. Its `notes` say what was mended or left out.

    Raises:
        InputError: If the source is bad, or could be read in two ways.

    Example:
        >>> read("VOC2007", split="test").boxes.xywh.shape
    """
    keywords = Keywords({"format": format, **options})
    reading = ReadOptions.of(keywords)
    keywords.refuse_unclaimed()
    dataset = open_labels(source, reading).read(reading.split)
    finish_files(dataset.images.pictures or ())
    return dataset


def open_labels(source: Readable, options: ReadOptions) -> Labels:
    if _is_in_memory(source):
        from boxscore.api.per_image import PerImage, per_image, read_per_image

        if isinstance(source := per_image(source, options), PerImage):
            return Labels(resolve_images(read_per_image(source, options), None, options))
    return reading.open_labels(source, options)


def paired(
    truth: Readable, models: Sequence[Readable], of_truth: ReadOptions, of_models: ReadOptions
) -> tuple[Readable, Sequence[Readable]]:
    """Where targets and predictions are lists with an entry an image, each completes the other."""
    if not _is_in_memory(truth):
        return truth, models

    from boxscore.api.per_image import in_step, per_image

    return in_step(per_image(truth, of_truth), [per_image(model, of_models) for model in models])


def _is_in_memory(source: Readable) -> bool:
    """And not read already, or a plain array."""
    return not isinstance(source, str | os.PathLike | Dataset | np.ndarray)
