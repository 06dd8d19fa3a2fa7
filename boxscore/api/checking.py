"""Count what a data set holds, and find its faults."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boxscore.api import findings
from boxscore.api.findings import Finding
from boxscore.api.inputs import Inputs
from boxscore.api.reading import open_labels
from boxscore.converters.options import OutputOptions, Purpose, StrPath
from boxscore.converters.reading import Readable
from boxscore.core.dataset import Dataset
from boxscore.core.errors import counted
from boxscore.core.options import Keywords
from boxscore.core.spelling import spell
from boxscore.core.transforms.splits import take_split
from boxscore.evaluator.protocols.coco import COCO
from boxscore.render.json_data import json_data
from boxscore.render.tables import printable, table


@dataclass(frozen=True, repr=False)
class CheckReport:
    """What a data set holds, and its faults. It is `ok` if none of those is an error."""

    source: str
    images: int
    empty_images: int
    boxes: int
    splits: dict[str, int]  # the images in each
    per_class: dict[str, dict[str, int]]
    findings: list[Finding]
    notes: list[str]

    @property
    def ok(self) -> bool:
        return not any(finding.level == "error" for finding in self.findings)

    def to_dict(self) -> dict[str, Any]:
        """What `check --json` prints."""
        return dict(json_data(self), ok=self.ok)

    def __str__(self) -> str:
        splits = ", ".join(f"{name} {count:,}" for name, count in self.splits.items())
        lines = [
            f"{self.source}: {counted(self.images, 'image')} ({self.empty_images:,} without "
            f"objects), {counted(self.boxes, 'box')}" + f"; splits: {splits}" * bool(splits)
        ]
        keys = next(iter(self.per_class.values()), {})
        counts = table(["class", *keys], [[n, *row.values()] for n, row in self.per_class.items()])
        for finding in self.findings:
            lines.append(f"{finding.level}: {finding.kind} ({finding.count:,})")
            lines += [f"    {example}" for example in finding.examples]
        head, *rest = map(printable, lines)
        return "\n\n".join([head, counts, "\n".join(rest) or "No faults found."])

    __repr__ = __str__


def check(
    truth: Readable,
    detections: Readable | None = None,
    *,
    draw: StrPath | None = None,
    **options: Any,
) -> CheckReport:
    """Count a data set's objects and find its faults.

    Args:
        truth: All its splits are checked, unless `split` names one.
        detections: If given, they must join the truth.
        draw: A folder for sample pictures with their labels drawn on.
        **options: `evaluate`'s options on reading and joining, and `overwrite`.

    Returns:
        Counts and `findings`. It is `ok` if none of those is an error.
    """
    keywords = Keywords(options)
    output, inputs = keywords.take(OutputOptions), Inputs.of(keywords, Purpose())
    if inputs.truth.size_conflict == "refuse":  # here it is a finding, and no reason to stop
        inputs = replace(inputs, truth=replace(inputs.truth, size_conflict="keep"))
    reading = replace(inputs.truth, purpose=Purpose(pictures=True))
    whole = open_labels(truth, reading).read(reading.split)
    splits = {name: take_split(whole, name) for name in whole.images.splits if not reading.split}
    report = check_dataset(whole, decode=True)
    faults = [*report.findings, *findings.split_findings(splits)]
    notes = report.notes
    if detections is not None:
        [scene] = inputs.load(truth, [detections])
        faults += findings.object_findings(scene.detections())
        notes = list(dict.fromkeys([*notes, *scene.notes]))
    if draw is not None:
        from boxscore.render.drawing import draw_samples

        notes.append(draw_samples(whole, draw, overwrite=output.overwrite))
    sizes = {name: len(dataset.images) for name, dataset in splits.items()}
    return replace(report, splits=sizes, findings=faults, notes=notes)


def check_dataset(dataset: Dataset, *, decode: bool) -> CheckReport:
    """With `decode`, every picture is read in full. Without, none is opened."""
    boxes, count = dataset.boxes, len(dataset.classes)
    images = np.unique(boxes.label * len(dataset.images) + boxes.image) // max(
        len(dataset.images), 1
    )
    labels = {"boxes": boxes.label, "images": images}
    if not dataset.relative:
        band = np.searchsorted([band.low for band in COCO.bands[2:]], boxes.area, "right")
        labels |= {b.name: boxes.label[band == n] for n, b in enumerate(COCO.bands[1:])}
    labels |= {f: boxes.label[on] for f in ("difficult", "crowd") if (on := boxes.flagged(f)).any()}
    columns = {key: np.bincount(label, minlength=count).tolist() for key, label in labels.items()}
    notes = list(dataset.notes)
    if not dataset.images.pictures:
        notes.append(f"Found no pictures, so only the labels were checked; see {spell('images')}.")
    return CheckReport(
        source=dataset.source,
        images=len(dataset.images),
        empty_images=int((~dataset.has_boxes).sum()),
        boxes=len(boxes),
        splits={},
        per_class={
            name: {key: column[row] for key, column in columns.items()}
            for row, name in enumerate(dataset.classes.distinct_names())
        },
        findings=[
            *findings.object_findings(dataset),
            *findings.picture_findings(dataset, decode=decode),
            *findings.class_findings(dataset),
        ],
        notes=notes,
    )
