"""Score detections against truth."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from boxscore.api.inputs import Inputs
from boxscore.api.result import Result
from boxscore.api.slice_options import SliceOptions
from boxscore.converters.options import Purpose
from boxscore.converters.reading import Readable
from boxscore.core.errors import InputError
from boxscore.core.options import Keywords
from boxscore.core.spelling import spell
from boxscore.evaluator.options import EngineOptions, OverlapOptions, RuleOptions, asked_for
from boxscore.evaluator.protocols.customising import customise
from boxscore.evaluator.protocols.protocol import Protocol
from boxscore.evaluator.protocols.table import usual_protocol, usual_protocol_notes
from boxscore.evaluator.scene import Scene


def evaluate(
    truth: Readable, detections: Readable, protocol: str | Protocol | None = None, **options: Any
) -> Result:
    """Score detections against ground truth by a benchmark's official rules.

    Args:
        truth: A path in any format, a `Dataset`, or COCO JSON as a dict.
        detections: The same, a list of dicts, or pycocotools' (N, 7) array of image id, x, y, w,
            h, score and category id.
        protocol: A name in `PROTOCOLS`, or a `Protocol` of your own. By default it is `lvis` for
            LVIS's truth, and else `coco`.
        **options: The options of `boxscore eval` on reading, joining, subsets and rules, such as
            `split`, `dt_format`, `classes` and `max_dets`; `iou_type`, `sigmas`, `engine` and
            `verify`; and for slices, `by`, `image_attributes` and `bins`.

    Returns:
        The protocol's numbers, overall and for each class, with curves and analyses on request.

    Raises:
        InputError: If an input is bad, or could be read in two ways. The message has the remedy.

    Example:
        >>> evaluate("instances_val.json", "results.json").metrics["AP50"]
    """
    if isinstance(detections, list) and detections and isinstance(detections[0], str | PathLike):
        raise InputError("`evaluate` scores one model. For a list of paths, use `rank`.")
    return evaluate_each(truth, [detections], protocol, options)[0]


def evaluate_each(
    truth: Readable,
    detections: Sequence[Readable],
    protocol: str | Protocol | None,
    options: dict[str, Any],
) -> list[Result]:
    keywords = Keywords(options)
    engine, slicing = keywords.take(EngineOptions), keywords.take(SliceOptions)
    scenes, rules = load_scenes(truth, detections, keywords, protocol, engine, slicing=slicing)
    return results_of(scenes, rules, engine, slicing)


def load_scenes(
    truth: Readable,
    detections: Sequence[Readable],
    keywords: Keywords,
    protocol: str | Protocol | None,
    options: OverlapOptions,
    *,
    pictures: bool = False,
    slicing: SliceOptions | None = None,
) -> tuple[list[Scene], Protocol]:
    """A scene for each of `detections`, and the rules to score them by."""
    changes = keywords.take(RuleOptions)
    rules = customise(protocol or "coco", changes)
    # Shapes are read only where they may be scored, for boxes alone are read far faster.
    needs_shapes = asked_for(options, rules.overlap).name != "bbox"
    inputs = Inputs.of(
        keywords, Purpose(shapes=needs_shapes, pictures=pictures, benchmark=rules.name)
    )
    scenes = inputs.load(truth, detections, slicing)
    if protocol:
        return scenes, rules
    labelled = scenes[0].truth
    notes = usual_protocol_notes(labelled)
    scenes = [replace(scene, notes=(*scene.notes, *notes)) for scene in scenes]
    return scenes, customise(usual_protocol(labelled), changes)


def results_of(
    scenes: Sequence[Scene],
    rules: Protocol,
    options: EngineOptions,
    slicing: SliceOptions | None = None,
) -> list[Result]:
    """Of models that are to be compared, and so must be scored on one kind of shape."""
    results = [Result.of(scene, rules, options) for scene in scenes]
    if len({result.iou_type for result in results}) > 1:
        raise InputError(
            f"Not all the models have rotated boxes. Pass {spell('iou_type', 'bbox')} to compare "
            "upright extents."
        )
    if slicing is None or slicing.by is None:
        return results
    return [result.with_slices(slicing.by, slicing.bins) for result in results]
