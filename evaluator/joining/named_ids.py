"""Detections that give both an image id and a file name, which may mean two images."""

from boxscore.core.dataset import Dataset
from boxscore.core.errors import quote, raise_problems
from boxscore.core.names.files import stem_of
from boxscore.core.spelling import spell
from boxscore.evaluator.joining.evidence import Sample, is_convincing
from boxscore.evaluator.joining.mappings import IdMapping


def check_named_ids(truth: Dataset, detections: Dataset, in_use: IdMapping) -> list[str]:
    """Refuse ids that the truth has for other files, unless they are a numbering of their own."""
    if truth.images.ids is None or not truth.images.named:
        return []
    known = dict(zip(truth.images.ids, truth.images.names, strict=True))
    agreeing, problems = 0, []
    for id_, name in detections.provenance.named_ids:
        if id_ not in known:
            continue
        stem = stem_of(name)
        if stem.casefold() == stem_of(known[id_]).casefold():
            agreeing += 1
        elif str(id_).lstrip("0") != stem.lstrip("0"):  # Ultralytics' ids only spell the stem
            problems.append(
                f"{detections.source} gives image_id {quote(id_)} with file_name {quote(name)}, "
                f"but in the truth that id is {quote(known[id_])}."
            )
    if len(problems) > agreeing:
        sample = Sample.of_best(truth, detections)
        if is_convincing(sample.fit(sample.pairs(in_use.places))):
            return [
                f"The image_id and file_name of {detections.source} mean different images. Went by "
                f"{in_use.meaning}, which the boxes confirm."
            ]
    key = "file_name" if detections.images.named else "image_id"
    raise_problems(
        problems, f"Mend or remove the wrong key, or pass {spell('as_is', True)} to go by {key}."
    )
    return []
