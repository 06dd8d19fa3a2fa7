"""The figures that `--plots` saves."""

from collections.abc import Iterator

from matplotlib.axes import Axes

from boxscore.report import analysis_figures, curve_figures, wording
from boxscore.report.model import Model


def figures_of(model: Model) -> Iterator[tuple[str, Axes]]:
    """Each by its key, under a title that says at which thresholds it was taken."""

    def titled(key: str, axes: Axes, *title: str) -> tuple[str, Axes]:
        axes.set_title(", ".join(title))
        return key, axes

    at_iou = wording.at_iou(model).replace("\N{NO-BREAK SPACE}", " ")
    for key, text in wording.curve_figures(model).items():
        axes = curve_figures.draw(key, text, model)
        yield titled(key, axes, text.title, *[at_iou] * (key != "roc"))
    yield titled("errors", analysis_figures.errors(model), "What each kind of error costs", at_iou)
    yield titled("calibration", analysis_figures.calibration(model), "Calibration", at_iou)
    at_score = f"score ≥ {model.threshold}"
    yield titled("confusion", analysis_figures.confusion(model), "Confusions", at_iou, at_score)
    if model.ladder:
        title = "From VOC07 to COCO AP, one rule a step"
        yield titled("ladder", analysis_figures.ladder(model), title)
