"""The figures that `--plots` saves."""

from collections.abc import Iterator

from matplotlib.axes import Axes

from boxscore.report import analysis_figures, curve_figures, wording
from boxscore.report.model import Model


def figures_of(model: Model) -> Iterator[tuple[str, Axes]]:
    """Each by its key, under a title that says by which rules and thresholds it was taken."""

    def titled(key: str, axes: Axes, title: str, *basis: str) -> tuple[str, Axes]:
        axes.set_title(f"{title} ({', '.join(basis)})" if basis else title)
        return key, axes

    at_iou = wording.at_iou(model).replace("\N{NO-BREAK SPACE}", " ")
    rules = f"{model.result.protocol}, {at_iou}"
    for key, text in wording.curve_figures(model).items():
        axes = curve_figures.draw(key, text, model)
        if key == "roc":
            yield titled(key, axes, text.title)
        elif key == "miss-rate" and model.miss_rate:
            yield titled(key, axes, text.title, model.miss_rate.protocol, at_iou)
        else:
            yield titled(key, axes, text.title, rules)
    yield titled("errors", analysis_figures.errors(model), "What each kind of error costs", rules)
    yield titled("calibration", analysis_figures.calibration(model), "Calibration", rules)
    at_score = f"score ≥ {model.threshold}"
    yield titled("confusion", analysis_figures.confusion(model), "Confusions", rules, at_score)
    if model.ladder:
        title = "From VOC07 to COCO AP, one rule a step"
        yield titled("ladder", analysis_figures.ladder(model), title)
