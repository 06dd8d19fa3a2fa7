"""Read any source: what the converters know, and a model's outputs for each image."""

from collections.abc import Sequence
from typing import Any

from boxscore.converters import reading
from boxscore.converters.labels import Labels
from boxscore.converters.options import ReadOptions, StrPath
from boxscore.converters.reading import Readable
from boxscore.core.dataset import Dataset
from boxscore.core.options import Keywords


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
    return open_labels(source, reading).read(reading.split)


def open_labels(source: Readable, options: ReadOptions) -> Labels:
    return reading.open_labels(source, options)


def paired(
    truth: Readable, models: Sequence[Readable], of_truth: ReadOptions, of_models: ReadOptions
) -> tuple[Readable, Sequence[Readable]]:
    return truth, models
