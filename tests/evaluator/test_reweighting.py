"""Many weightings at once give what the tally gives for each, copy by copy."""

import numpy as np
import pytest

import boxscore
from boxscore.evaluator.analysis import reweighting
from boxscore.evaluator.analysis.reweighting import CREDITS, Reweighting
from boxscore.evaluator.engine.tally import Tally
from tests.support.scenes import crowded, realistic


def assert_equals_one_by_one(result, heaviest, band=0):
    weights = np.random.default_rng(0).integers(0, heaviest + 1, (7, result.images))
    weights[0], tally = 0, Tally(result.matches, band)
    one_by_one = [result.rules.summary.class_scores(tally, row) for row in weights]
    np.testing.assert_allclose(Reweighting(tally).class_aps(weights), one_by_one, 0, 1e-12)


@pytest.mark.parametrize("interpolation", CREDITS)
@pytest.mark.parametrize("seed", range(4))
def test_with_ties_crowds_and_detections_outside_the_band(interpolation, seed):
    scene = crowded(seed, images=6, truths=40, detections=[1, 30, 150, 400][seed])
    result = boxscore.evaluate(*scene, interpolation=interpolation, as_is=True)
    assert_equals_one_by_one(result, heaviest=3, band=seed)


@pytest.mark.parametrize("heaviest", [1, 12, 13, 400])
def test_no_count_overflows(heaviest):
    assert_equals_one_by_one(boxscore.evaluate(*realistic(images=40, classes=1)), heaviest)


def test_a_large_class_takes_a_few_weightings_at_a_time(monkeypatch):
    monkeypatch.setattr(reweighting, "_COUNTS_AT_ONCE", 200)
    assert_equals_one_by_one(boxscore.evaluate(*realistic(), "voc12"), heaviest=3)
