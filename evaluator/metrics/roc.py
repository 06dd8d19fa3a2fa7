"""ROC at the level of images, since boxes have no true negatives."""

from dataclasses import dataclass

import numpy as np

from boxscore.core.arrays import Bools, Floats, Ints, ratio, trapezoid_area
from boxscore.evaluator.engine.matching import Matches
from boxscore.evaluator.metrics.curves import Curve

DEFINITION = (
    "ROC is per class over images: an image is positive if it holds the class, and its score is "
    "its best detection's, or the lowest if it has none."
)


@dataclass(frozen=True, eq=False)
class Roc:
    """Undefined (NaN) where all images are positive, or none is."""

    score: Floats  # from infinity, at (0, 0), down to minus infinity for "no detection"
    tpr: Floats
    fpr: Floats
    auc: float
    threshold: float
    tpr_at_threshold: float
    fpr_at_threshold: float
    accuracy: float

    def rates_at(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """FPR and TPR where an image is called positive from each of these scores up."""
        points = np.searchsorted(-self.score, -thresholds, "right") - 1
        return self.fpr[points], self.tpr[points]


def class_rocs(
    matches: Matches, threshold: float, verified: tuple[Ints, Ints] | None = None
) -> list[Roc]:
    """An image whose only boxes of a class are ignore regions is neither, and is left out.

    So is one without such boxes, if there are `verified` images and classes and it is not one.
    """
    truth, starts = matches.selection.scene.truth, matches.class_starts
    counted, rocs = matches.counted[0], []
    by_class = np.argsort(truth.boxes.label, kind="stable")
    truth_starts = np.searchsorted(truth.boxes.label[by_class], np.arange(len(starts)))
    for label in range(matches.class_count):
        truths = by_class[truth_starts[label] : truth_starts[label + 1]]
        kind = np.full(len(truth.images), 0 if verified is None else -1, np.int8)
        if verified is not None:
            kind[verified[0][verified[1] == label]] = 0
        kind[truth.boxes.image[truths]] = -1
        kind[truth.boxes.image[truths[counted[truths]]]] = 1
        best, of_class = np.full(len(kind), -np.inf), slice(starts[label], starts[label + 1])
        np.maximum.at(best, matches.detection_image[of_class], matches.detection_score[of_class])
        rocs.append(image_roc(best[kind >= 0], kind[kind >= 0] == 1, threshold))
    return rocs


def image_roc(score: Floats, is_positive: Bools, threshold: float) -> Roc:
    order, positives = np.argsort(-score), int(is_positive.sum())
    negatives = len(score) - positives
    curve = Curve.of(score[order], is_positive[order], positives, len(score))
    tpr = ratio(np.append(0, curve.true), positives)
    fpr = ratio(np.append(0, curve.false), negatives)
    true, false = curve.counts_at(threshold)
    return Roc(
        score=np.append(np.inf, curve.score),
        tpr=tpr,
        fpr=fpr,
        auc=float(trapezoid_area(tpr, fpr)) if positives and negatives else np.nan,
        threshold=threshold,
        tpr_at_threshold=float(ratio(true, positives)),
        fpr_at_threshold=float(ratio(false, negatives)),
        accuracy=float(ratio(true + negatives - false, len(score))),
    )
