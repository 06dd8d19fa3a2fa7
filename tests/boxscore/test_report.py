from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image, ImageColor

import boxscore
from boxscore.render.style import PALETTE
from boxscore.report import plots
from tests.support.files import HARBOUR
from tests.support.scenes import document, results


@pytest.mark.parametrize("protocol", ["voc07", "ultralytics", "citypersons"])
def test_any_protocol(protocol, cli, here):
    cli(
        "report",
        HARBOUR / "coco.json",
        HARBOUR / "found/results.json",
        "--protocol",
        protocol,
        "-o",
        "r.html",
    )
    assert f"<dd>{protocol}, " in (here / "r.html").read_text("utf-8")


FIGURES = [
    "calibration",
    "confusion",
    "errors",
    "f-score",
    "ladder",
    "miss-rate",
    "precision-recall",
    "roc",
]


@pytest.mark.parametrize(
    ("kind", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_plots(kind, start, cli, here):
    cli("eval", HARBOUR / "voc", HARBOUR / "found/devkit", "--plots", "out", "--plot-format", kind)
    files = {path.name: path.read_bytes() for path in (here / "out").glob("[a-z]*")}
    assert sorted(files) == [f"{figure}.{kind}" for figure in FIGURES]
    assert all(data.startswith(start) for data in files.values())
    assert len(set(files.values())) == len(FIGURES)
    if kind == "png":  # the first class's line is there in its colour
        pixels = np.asarray(Image.open(here / "out/precision-recall.png").convert("RGB"))
        assert (pixels == ImageColor.getrgb(PALETTE[0])).all(axis=2).sum() > 1000


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """The axes that were saved under each name, for a scene small enough to work out by hand.

    By falling score, c1 is right, on a truth of c2, right, and on nothing. c2 is right once.
    """
    box, elsewhere = (0, 0, 50, 50), (100, 100, 50, 50)
    truth = document([(1, 1, box), (2, 1, box), (3, 2, box), (4, 2, box)], images=5, classes=2)
    detections = results(
        [
            (1, 1, box, 0.95),
            (3, 1, box, 0.85),
            (2, 1, box, 0.65),
            (5, 1, elsewhere, 0.25),
            (4, 2, (0, 0, 50, 36), 0.82),  # an IoU of 0.72
        ]
    )
    folder, figures = tmp_path_factory.mktemp("plots"), []

    def keep(axes, file_format):
        figures.append(axes)
        return str(len(figures) - 1).encode()

    with mock.patch.object(plots, "saved", keep):
        result = boxscore.evaluate(truth, detections, as_is=True)
        plots.save_plots(result, folder, score_threshold=0.5)
    return {name: figures[int((folder / f"{name}.png").read_text())] for name in FIGURES}


def lines_of(axes):
    """Each line's points by its legend. The two are paired by colour, as a reader pairs them."""
    legend, lines = axes.get_legend(), axes.get_lines()
    return {
        text.get_text(): next(
            line.get_xydata() for line in lines if line.get_color() == handle.get_color()
        )
        for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=True)
    }


def texts(artists):
    return [artist.get_text() for artist in artists]


class TestWhatThePlotsShow:
    def test_precision_against_recall(self, drawn):
        axes = drawn["precision-recall"]
        assert (axes.get_xlabel(), axes.get_ylabel()) == ("recall", "precision")
        assert axes.get_title("left") == "Precision against recall (coco, IoU 0.5)"
        lines = lines_of(axes)
        assert list(lines) == [
            "0.835  c1",
            "0.505  c2",
            "0.670  mean of the classes",
            "all classes, pooled",
        ]
        assert_allclose(lines["all classes, pooled"][-2:], [[0.75, 0.75], [0.75, 0.6]])
        assert_allclose(lines["0.835  c1"], [[0, 1], [0.5, 1], [0.5, 0.5], [1, 2 / 3], [1, 0.5]])
        assert_allclose(lines["0.505  c2"], [[0, 1], [0.5, 1]])

    def test_f1_against_the_score(self, drawn):
        assert_allclose(
            lines_of(drawn["f-score"])["0.800 at 0.6  c1"],
            [[0.95, 2 / 3], [0.85, 0.5], [0.65, 0.8], [0.25, 2 / 3]],
        )

    def test_miss_rate_on_log_axes(self, drawn):
        axes = drawn["miss-rate"]
        assert axes.get_title("left").endswith("(mr2, IoU 0.5)")
        assert texts(axes.get_legend().get_texts())[0] == "†  c1"
        assert texts(axes.texts) == ["Lower is better. † A miss rate of 0 pulls MR⁻² towards 0."]
        assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
        lines = {label.split()[1]: points.T for label, points in lines_of(axes).items()}
        fppi, miss_rate = lines["c1"]
        assert_allclose(miss_rate, np.where(fppi < 1 / 5, 0.5, 0.001))  # 0 has no place there
        assert_allclose(lines["c2"][1], 0.5)

    def test_roc(self, drawn):
        assert_allclose(
            lines_of(drawn["roc"])["0.833  c1"],
            [[0, 0], [0, 0.5], [1 / 3, 0.5], [1 / 3, 1], [2 / 3, 1], [1, 1]],
        )

    def test_calibration(self, drawn):
        assert_allclose(
            lines_of(drawn["calibration"])["0.264  this model"],
            [[0.25, 0], [0.65, 1], [0.835, 0.5], [0.95, 1]],
        )

    def test_the_confusion_matrix_has_truths_in_rows(self, drawn):
        axes = drawn["confusion"]
        rows, columns = texts(axes.get_yticklabels()), texts(axes.get_xticklabels())
        assert (axes.get_xlabel(), axes.get_ylabel()) == ("detected as", "labelled as")
        cells = {text.get_position(): text.get_text() for text in axes.texts}
        assert {(rows[y], columns[x]): count for (x, y), count in cells.items()} == {
            ("c1", "c1"): "2",
            ("c2", "c1"): "1",
            ("c2", "c2"): "1",
        }

    def test_each_errors_bar_is_its_cost(self, drawn):
        axes = drawn["errors"]
        widths = (bar.get_width() for bar in axes.patches)
        bars = dict(zip(texts(axes.get_yticklabels()), widths, strict=True))
        # With the class mended, both classes are perfect.
        assert bars.pop("class (1)") == pytest.approx(1 - (51 + 50 * 2 / 3 + 51) / 202)
        assert "background (1)" in bars
        assert set(bars.values()) == {0}

    def test_the_ladder_runs_from_voc07_to_coco_ap(self, drawn):
        axes = drawn["ladder"]
        spans = ((bar.get_x(), bar.get_x() + bar.get_width()) for bar in axes.patches)
        bars = dict(zip(texts(axes.get_yticklabels()), spans, strict=True))
        c1, c2 = (51 + 50 * 2 / 3) / 101, 51 / 101
        ap50, ap = (c1 + c2) / 2, (c1 + c2 / 2) / 2  # c2 is right at five thresholds of ten
        assert bars["VOC07 mAP"] == pytest.approx((0, (6 + 5 * 2 / 3 + 6) / 22))
        assert bars["COCO AP50"] == pytest.approx((0, ap50))
        assert list(bars.values())[-2] == pytest.approx((ap50, ap))
        assert bars["COCO AP"] == pytest.approx((0, ap))
