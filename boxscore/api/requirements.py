"""The numbers of a result that `require` can name."""

from collections.abc import Sequence

from boxscore.evaluator.conditions import Condition
from boxscore.evaluator.evaluation import Evaluation
from boxscore.evaluator.metrics.operating_points import Point
from boxscore.render.gates import Gates, Numbers, gates, plain_key
from boxscore.render.sections import point_numbers


def check_result(
    result: Evaluation, conditions: Sequence[str], score_threshold: float, beta: float
) -> Gates:
    keys = {plain_key(Condition.parse(text).key.rpartition(":")[2]) for text in conditions}
    # Curves cost time, so they are left out where the protocol's own numbers will do.
    needs_points = not keys <= set(map(plain_key, result.metrics))

    def at_point(point: Point | None) -> dict[str, float]:
        numbers = point_numbers(point, beta)
        return numbers | {"F": numbers[f"F{beta:g}"]}

    def numbers_of(part: Evaluation) -> Numbers:
        metrics = part.metrics | {"images": part.images, "truths": part.truths}
        per_class = part.per_class
        if needs_points:
            points = part.operating_points(score_threshold, beta).at_threshold
            metrics |= at_point(points.micro)
            per_class = {
                name: row | at_point(points.per_class[name]) for name, row in per_class.items()
            }
        return Numbers(metrics, per_class, {n: numbers_of(p) for n, p in part.slices.items()})

    return gates(conditions, numbers_of(result))
