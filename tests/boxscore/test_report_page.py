"""The report in a browser, held against what `evaluate` and `diff` give."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pytest

import boxscore
from tests.support.browser import (
    Tab,
    cards,
    choose_class,
    chromium,
    class_table,
    each,
    legend,
    rows,
    set_threshold,
    shown,
    shown_threshold,
    text,
    texts,
)
from tests.support.files import HARBOUR, make, picture
from tests.support.scenes import document, realistic, results
from tests.support.shapes import with_keypoints, with_masks, with_rotated_boxes

NAMES = ["行人", "$x^2$ or $", "</script><img src=x onerror=alert(1)>", "_a&b", "'\"{{ 7*7 }}"]
NAMES += [f"a very long name that differs only at its end: {side}" for side in ("left", "right")]
CLASSES = 12


@pytest.fixture(scope="module")
def shared_tab():
    with chromium() as browser:
        yield Tab(browser)


@pytest.fixture
def tab(shared_tab):
    shared_tab.complaints.clear()
    yield shared_tab
    assert shared_tab.complaints == []


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    """More scores than the page has stops, more pictures than it embeds, and confused classes."""
    folder = tmp_path_factory.mktemp("report")
    truth, found = realistic(classes=CLASSES, images=130)
    for category, name in zip(truth["categories"], NAMES, strict=False):
        category["name"] = name
    for record in found[::7]:
        record["category_id"] = record["category_id"] % CLASSES + 1
    truth["images"][0]["file_name"] = "<b>\"'#%20.jpg"
    make({folder / "pictures" / i["file_name"]: picture(640, 480) for i in truth["images"]})
    older = [record for n, record in enumerate(found) if record["category_id"] > 6 or n % 2]
    models = {"<i>old": older, "new": found}
    options = {"images": folder / "pictures", "by": "objects", "resamples": 40}
    by_model = boxscore.write_report(truth, models, folder / "two.html", **options)
    boxscore.write_report(truth, found, folder / "one.html", link_images=True, **options)
    return SimpleNamespace(
        folder=folder, truth=truth, older=older, found=found, result=by_model["new"]
    )


@pytest.fixture
def page(tab, street):
    return tab.open(street.folder / "two.html")


@pytest.fixture
def linked(tab, street):
    return tab.open(street.folder / "one.html")


def counts_of(point):
    values = point.tp, point.fp, point.fn, point.precision, point.recall, point.f1
    return dict(
        zip(["TP", "FP", "FN", "Precision", "Recall", "F1"], map(shown, values), strict=True)
    )


def assert_counts_equal_evals(page, result):
    points = result.operating_points(shown_threshold(page)).at_threshold
    expected = points.per_class | {"all classes": points.micro}
    for name, cells in class_table(page).items():
        assert counts_of(expected[name]).items() <= cells.items()
    point = points.micro
    assert list(cards(page, "#count-cards").values()) == [
        shown(value) for value in (point.f1, point.precision, point.recall, point.fppi)
    ]


def matrix_on(page):
    _, *columns = texts(page, "#confusion-table thead th")
    return {
        (truth, predicted): int(count.replace(",", ""))
        for truth, cells in rows(page, "#confusion-table").items()
        for predicted, count in zip(columns, cells, strict=True)
        if count
    }


def matrix_of(result, threshold):
    confusion = result.confusion(threshold)
    cells = zip(confusion.truth, confusion.predicted, confusion.count.tolist(), strict=True)
    return {(confusion.classes[row], confusion.classes[column]): n for row, column, n in cells}


def drawn(page, scope, status):
    return sum(each(page, f"{scope} .marks.{status}:not(.pointed)", "Number(one.dataset.count)"))


class TestTheThreshold:
    def test_counts_equal_evals_wherever_the_slider_rests(self, page, street):
        slider, seen = page.locator("#controls .slider"), set()
        assert_counts_equal_evals(page, street.result)
        for place in np.linspace(0, int(slider.get_attribute("max")), 7).astype(int):
            slider.fill(str(place))
            seen.add(shown_threshold(page))
            assert_counts_equal_evals(page, street.result)
            assert matrix_on(page) == matrix_of(street.result, shown_threshold(page))
        assert len(seen) == 7

    def test_the_command_prints_the_same_at_the_shown_threshold(self, tab, cli, here):
        files = HARBOUR / "coco.json", HARBOUR / "found/results.json"
        cli("report", *files, "-o", "r.html", "--beta", 2)
        page = tab.open(here / "r.html")
        given = "--score-threshold", page.input_value("#threshold"), "--beta", 2, "--json"
        points = json.loads(cli("eval", *files, *given).stdout)["operating_points"]
        assert points["at_threshold"]["micro"]["tp"] == points["best"]["micro"]["tp"]
        best = shown(points["best"]["micro"]["f_beta"])
        assert cards(page, "#count-cards")["F2"] == best
        assert class_table(page)["all classes"]["Best F2"] == best

    def test_each_class_has_its_best_f_at_the_threshold_beside_it(self, page, street):
        for name, cells in list(class_table(page).items())[:CLASSES]:
            points = street.result.operating_points(float(cells["at score"]))
            assert points.at_threshold.per_class[name].f1 == points.best.per_class[name].f1
            assert cells["Best F1"] == shown(points.best.per_class[name].f1)
        choose_class(page, "c9")
        page.click("#best-threshold")
        cells = class_table(page)["c9"]
        assert (shown_threshold(page), cells["F1"]) == (float(cells["at score"]), cells["Best F1"])

    def test_a_typed_one_that_is_no_stop_says_where_it_went(self, page, street):
        set_threshold(page, 0.50000001)
        assert shown_threshold(page) == 0.5
        assert "0.5 is the nearest" in text(page, "#answer")
        assert_counts_equal_evals(page, street.result)

    def test_it_is_set_from_a_demand(self, tab, here):
        scene = realistic(images=30, classes=3)
        [result] = boxscore.write_report(*scene, "r.html").values()
        page = tab.open(here / "r.html")
        choose_class(page, "c2")

        def ask(key, bound):
            page.select_option("#demand-key", key)
            page.fill("#demand-bound", bound)
            page.press("#demand-bound", "Enter")

        for key, sign, bound in [
            ("precision", ">=", "0.9"),
            ("recall", ">=", "0.6"),
            ("fppi", "<=", "0.2"),
        ]:
            ask(key, bound)
            point = result.operating_points(demand=key + sign + bound).under_demand.per_class["c2"]
            assert counts_of(point).items() <= class_table(page)["c2"].items()
        before = shown_threshold(page)
        ask("recall", "1")
        assert "None of" in text(page, "#answer")
        assert shown_threshold(page) == before

    def test_1200_classes(self, tab, here):
        scene = realistic(images=400, classes=1200, truths=6)
        [result] = boxscore.write_report(*scene, "r.html").values()
        page = tab.open(here / "r.html")
        page.click("#class-table th >> text='TP'")
        page.click("#class-table th >> text='TP'")
        for threshold in (0.13, 0.8):
            set_threshold(page, threshold)
            assert_counts_equal_evals(page, result)
        assert sum(matrix_on(page).values()) == result.confusion(0.8).count.sum()
        # Nearly all of these rare classes would read a perfect 0.000.
        assert "†" in [cells["MR⁻²"] for cells in class_table(page).values()]
        assert "0.000" not in [cells["MR⁻²"] for cells in class_table(page).values()]
        assert "MR⁻²" not in cards(page, "#score-cards")
        assert "† A miss rate of 0" in text(page, "#miss-rate figcaption")


class TestClasses:
    def test_names_are_text_and_legends_equal_the_table(self, linked):
        table = class_table(linked)
        assert list(table)[: len(NAMES)] == NAMES
        assert linked.locator("img, body > b").count() == 0
        table["mean of the classes"] = table["all classes"]
        for chart, column in (("precision-recall", "AP50"), ("miss-rate", "MR⁻²"), ("roc", "AUC")):
            entries = legend(linked, chart)
            assert entries.pop("all classes, pooled", "") == ""  # no mean score is that line's
            assert len(entries) == 8
            assert entries == {name: table[name][column] for name in entries}

    def test_sorting_searching_and_hiding(self, page, street):
        per_class = street.result.per_class
        expected = sorted(shown(row["AP50"]) for row in per_class.values())
        for order in (expected, expected[::-1]):
            page.click("#class-table th >> text='AP50'")
            assert texts(page, "#class-table tbody [data-name=AP50]") == order
        page.fill("#least-truths", "45")
        common = {name for name, row in per_class.items() if row["truths"] >= 45}
        assert set(class_table(page)) - {"all classes"} == common
        assert 0 < len(common) < CLASSES
        page.fill("#least-truths", "")
        page.fill("#class-search", "行 ")
        assert list(class_table(page)) == ["行人", "all classes"]
        page.press("#class-search", "Enter")
        assert text(page, "#scores .scope") == "new, 行人"

    def test_classes_without_truths_come_last_and_have_no_change(self, tab, here):
        box = (0, 0, 9, 9)
        models = dict.fromkeys("ab", results([(1, 2, box, 0.9)]))
        boxscore.write_report(document([(1, 2, box)], classes=2), models, "r.html", resamples=40)
        table = class_table(tab.open(here / "r.html"))
        assert list(table) == ["c2", "c1", "all classes"]
        assert table["c1"]["Change"] == table["c1"]["95% interval"] == "\N{EN DASH}"

    def test_one_class_drives_the_whole_page(self, linked, street):
        name, result = NAMES[2], street.result
        linked.locator("#class-table tbody button").nth(2).click()
        expected = result.per_class[name]
        assert cards(linked, "#metric-cards") == {k: shown(expected[k]) for k in result.metrics}
        assert legend(linked, "precision-recall") == {name: shown(expected["AP50"])}
        fates = [row.fate for row in result.per_detection() if row.label == name]
        for kind, cells in list(rows(linked, "#error-table").items())[:-1]:
            assert int(cells[0]) == fates.count(kind)
        assert list(rows(linked, "#ladder-table").values())[-1][0] == shown(expected["AP"])
        own = {c: n for c, n in matrix_of(result, shown_threshold(linked)).items() if name in c}
        assert {cell: n for cell, n in matrix_on(linked).items() if name in cell} == own
        assert all(caption.startswith(name) for caption in texts(linked, "#examples figcaption"))
        assert [cells[2] for cells in rows(linked, "#slice-table").values()] == [
            shown(part.per_class[name]["AP"]) for part in (*result.slices.values(), result)
        ]
        point = result.operating_points(shown_threshold(linked)).at_threshold.per_class[name]
        coverage = text(linked, "#coverage")
        assert (
            f"{point.fp} of the {point.fp} false alarms and {point.fn} of the {point.fn} "
            in coverage
        )
        mistakes = [
            sum(map(int, re.findall(r"\d+", caption)[1:]))
            for caption in texts(linked, "#picture-cards span")
        ]
        assert mistakes == sorted(mistakes, reverse=True)
        gallery = "#picture-cards"
        assert drawn(linked, gallery, "false") + drawn(linked, gallery, "miss") == sum(mistakes) > 0

    def test_back_restores_the_choices_and_applies_them(self, page):
        set_threshold(page, 0.3)
        page.fill("#class-search", "c1")
        choose_class(page, "c10")
        before = class_table(page), cards(page, "#count-cards")
        choose_class(page, "c11")
        page.go_back()
        page.wait_for_selector("#scores .scope >> text=c10")
        page.goto("about:blank")
        page.go_back()
        page.wait_for_selector("body.ready")
        assert (class_table(page), cards(page, "#count-cards")) == before
        assert (page.input_value("#class-search"), shown_threshold(page)) == ("c1", 0.3)
        assert list(before[0]) == ["c10", "c11", "c12", "all classes"]


def test_a_curve_is_read_by_pointer_and_keyboard(linked, street):
    def reading():
        readout = text(linked, "#precision-recall .readout")
        score, *values = re.search(r"≥\s(\S+): precision (\S+), recall (\S+),", readout).groups()
        point = street.result.operating_points(float(score)).at_threshold.per_class["c8"]
        assert values == [shown(point.precision), shown(point.recall)]
        return float(score)

    choose_class(linked, "c8")
    plot, start = linked.locator("#precision-recall svg"), reading()
    plot.hover(position={"x": 150, "y": 20})
    pointed = reading()
    plot.press("Shift+ArrowRight")
    assert start < pointed > reading()
    stepped = reading()
    plot.press("Enter")
    assert shown_threshold(linked) == stepped
    linked.keyboard.press("ArrowLeft")  # the new drawing has the focus
    assert reading() > stepped


class TestModels:
    def test_changes_equal_diffs(self, page, street):
        difference = boxscore.diff(
            street.truth, street.older, street.found, resamples=40, by="objects"
        )

        def cells_of(change, is_trusted=True):
            if np.isnan(change.change):
                return ["\N{EN DASH}"] * 2
            verdict = "better" if change.low > 0 else "worse" if change.high < 0 else "unclear"
            verdict = verdict if is_trusted else "unclear"
            moved, low, high = (shown(value, signed=True) for value in change[2:])
            return [f"{moved} {verdict}", f"{low} to {high}"]

        assert rows(page, "#model-table")["new"][1:3] == cells_of(difference.overall)
        table = class_table(page)
        for name, change in difference.per_class.items():
            assert [table[name]["Change"], table[name]["95% interval"]] == cells_of(change)
        assert {cells["Change"].split()[1] for cells in table.values()} == {"better", "unclear"}
        for name, part in difference.slices.items():
            is_trusted = part.a.truths >= 20 and part.a.images >= 10
            assert rows(page, "#slice-table")[name][4:6] == cells_of(part.overall, is_trusted)

    def test_the_page_follows_the_model(self, page, street):
        page.click("#model-table >> text='<i>old'")
        assert_counts_equal_evals(page, boxscore.evaluate(street.truth, street.older))

    def test_a_picture_is_shown_side_by_side(self, page, street):
        page.select_option("#picture-order", "difference")
        page.click("#picture-cards button")
        name, panels = text(page, "#viewer-name"), page.locator("#viewer figure")
        counts = []
        for place, found in enumerate([street.older, street.found]):
            images = boxscore.evaluate(street.truth, found).per_image(shown_threshold(page))
            counts += [row[1:] for row in images if row.image == name]
            assert (
                tuple(
                    drawn(page, f"#viewer figure:nth-child({place + 1})", s)
                    for s in ("hit", "false", "miss")
                )
                == counts[-1]
            )
        assert counts[0] != counts[1]
        assert panels.first.bounding_box()["y"] == panels.last.bounding_box()["y"]


class TestPictures:
    def test_embedded_ones_say_that_they_are_only_some(self, page):
        assert re.match(
            r"Listed: 60 of the 130 images.*70 more; link_images", text(page, "#coverage")
        )

    def test_all_linked_ones_load_and_follow_the_threshold(self, linked, street):
        assert "Listed: 130 of the 130 images" in text(linked, "#coverage")
        with linked.expect_request_finished(lambda request: "%2520" in request.url):
            linked.select_option("#picture-order", "name")
            linked.reload()
            linked.fill("#picture-search", "<b>")
        linked.fill("#picture-search", "img00")
        gallery = "#picture-cards"
        for threshold in (0.1, 0.7):
            set_threshold(linked, threshold)
            images = [row[1:] for row in street.result.per_image(threshold) if "img00" in row.image]
            assert [drawn(linked, gallery, s) for s in ("hit", "false", "miss")] == np.sum(
                images, 0
            ).tolist()
        assert linked.locator(".unreadable").count() == 0

    def test_the_most_confident_false_alarms_come_first(self, page, street):
        choose_class(page, "c8")
        false = [
            row.score
            for row in street.result.per_detection()
            if row.label == "c8" and row.fate != "correct"
        ]
        set_threshold(page, 0)
        expected = [f"c8 {score:.3f}" for score in sorted(false, reverse=True)[:4]]
        assert texts(page, "#false-examples figcaption b")[:4] == expected

    def test_a_cell_of_the_matrix_opens_its_examples(self, linked, street):
        matrix = matrix_of(street.result, shown_threshold(linked))
        for cell in [("c8", "c9"), ("c8", "(background)"), ("(background)", "c9")]:
            linked.get_by_title("labelled {} and detected as {}".format(*cell)).click()
            assert len(texts(linked, "#cell-examples figure")) == matrix[cell] > 0
        linked.get_by_title("labelled c8 and detected as c9").click()
        assert all(
            re.fullmatch(r"c9 \S+labelled c8", t)
            for t in texts(linked, "#cell-examples figcaption")
        )

    def test_the_viewer(self, tab, here):
        truth = document([(1, 1, (20, 20, 160, 160)), (1, 2, (60, 60, 40, 40))], classes=2)
        found = results([(1, 1, (26, 26, 160, 160), 0.9), (1, 2, (110, 110, 40, 40), 0.8)])
        make({"pictures/img001.jpg": picture(200, 200)})
        boxscore.write_report(truth, found, "r.html", images="pictures", score_threshold=0.5)
        page = tab.open(here / "r.html")
        page.click("#picture-cards button")
        viewer, image = page.locator("#viewer"), page.locator("#viewer image")
        fitted = image.bounding_box()
        assert fitted["width"] > 500
        assert sorted(texts(page, "#viewer .labels span")) == ["c1 0.900", "c2", "c2 0.800"]
        for place, words in [
            (60, "c2: miss"),
            (130, "c2 0.800: false alarm"),
            (186, "c1 0.900: hit"),
        ]:
            offset = fitted["width"] * place / 200
            page.mouse.move(fitted["x"] + offset, fitted["y"] + offset)
            assert text(page, "#viewer .readout").startswith(words)

        label_height = page.locator("#viewer .labels span").first.bounding_box()["height"]
        page.click("[data-action=closer]")
        closer = image.bounding_box()
        assert closer["width"] == pytest.approx(1.5 * fitted["width"], abs=1)
        assert page.locator("#viewer .labels span").first.bounding_box()["height"] == label_height
        page.mouse.move(600, 400)
        page.mouse.down()
        page.mouse.move(600, 440)
        page.mouse.up()
        assert image.bounding_box()["y"] == pytest.approx(closer["y"] + 40, abs=1)
        page.keyboard.press("0")
        assert image.bounding_box() == pytest.approx(fitted, abs=1)

        for switch, status in [("hits", "hit"), ("false alarms", "false"), ("misses", "miss")]:
            assert drawn(page, "#viewer", status) == 1
            viewer.get_by_label(switch, exact=True).click()
            assert drawn(page, "#viewer", status) == 0
        page.keyboard.press("Escape")
        assert viewer.is_hidden()

    def test_a_crop_opens_large_and_two_fingers_zoom_it(self, tab, here):
        truth = document([(1, 1, (900, 0, 90, 90))], size=(3000, 200))
        make({"pictures/img001.jpg": picture(3000, 200)})
        boxscore.write_report(truth, {"idle": []}, "r.html", images="pictures")
        page = tab.open(here / "r.html")
        page.click("#miss-examples figure button")
        assert text(page, "#viewer-note").startswith("This is a crop.")
        fitted = page.locator("#viewer image").bounding_box()["width"]
        touch = page.context.new_cdp_session(page)
        for kind, places in [("Start", (600, 700)), ("Move", (600, 800)), ("End", ())]:
            fingers = [{"x": x, "y": 400, "id": n} for n, x in enumerate(places)]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
        zoomed = page.locator("#viewer image").bounding_box()["width"]
        assert zoomed == pytest.approx(2 * fitted, abs=1)

    @pytest.mark.parametrize("iou_type", ["segm", "keypoints", "rotated"])
    def test_shapes_are_drawn_as_such(self, iou_type, tab, here):
        box = (40, 60, 100, 50)
        scene = document([(1, 1, box)]), results([(1, 1, box, 0.9)])
        shaper = {"segm": with_masks, "keypoints": with_keypoints, "rotated": with_rotated_boxes}
        truth, found = shaper[iou_type](scene)
        make({"pictures/img001.jpg": picture(200, 200)})
        boxscore.write_report(truth, found, "r.html", images="pictures", iou_type=iou_type)
        page = tab.open(here / "r.html")
        part = ".joints" if iou_type == "keypoints" else ".lines"
        path = page.locator(f"#picture-cards .marks:is(.hit, .false, .ignored) {part}").last
        points = np.array(re.findall(r"([\d.]+) ([\d.]+)", path.get_attribute("d")), float)
        detected = boxscore.evaluate(truth, found, iou_type=iou_type).scene.detected
        if iou_type == "segm":
            low, high = points.min(axis=0), points.max(axis=0)
            assert [*low, *(high - low)] == detected.masks.bounds()[0].tolist()
            assert len(points) > 4
        else:
            expected = detected.shapes[iou_type].rows[0, :, :2]
            assert points == pytest.approx(expected, abs=0.051)


class TestWords:
    def test_notes_come_first_and_a_missing_ladder_is_explained(self, tab, here):
        scene = realistic(images=10, classes=2)
        boxscore.write_report(*scene, "r.html", ignore_difficult=True, max_dets=1)
        page = tab.open(here / "r.html")
        assert "cut off" in text(page, "#notes")
        tops = [page.locator(part).bounding_box()["y"] for part in ("#notes", "#score-cards")]
        assert tops == sorted(tops)
        assert "an option changed the rules" in text(page, "#ladder")

    def test_a_miss_rate_report_leads_with_its_curve(self, tab, here):
        scene = realistic(images=30, classes=1)
        [result] = boxscore.write_report(*scene, "r.html", "caltech").values()
        page = tab.open(here / "r.html")
        assert legend(page, "scores") == {"c1": shown(result.metrics["MR2"])}
        assert "lower is better" in text(page, "#score-cards .lead")
        words = text(page, "#truths-that-count")
        assert f"{result.truths} of 120 truths count: those at least 50 px tall" in words

    @pytest.mark.parametrize("truths", [[], [(1, 1, (0, 0, 9, 9))]])
    def test_nothing_found_or_nothing_to_find(self, truths, tab, here):
        make({"pictures/img001.jpg": picture(200, 200)})
        boxscore.write_report(document(truths), {"idle": []}, "r.html", images="pictures")
        page = tab.open(here / "r.html")
        page.click("#best-threshold")
        assert "undefined for this data" in text(page, "#calibration")


class TestLooks:
    def test_a_phone(self, tab, street):
        page = tab.open(street.folder / "two.html", width=390)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert min(each(page, ".chart text", "one.getBoundingClientRect().height")) >= 11
        scroller = page.locator("#classes .scroll")
        assert scroller.evaluate("one => (one.scrollLeft = 2000, one.scrollLeft)") > 300
        assert 0 < page.locator("#class-table tbody th").first.bounding_box()["x"] < 30
        page.click("#picture-cards button")
        assert page.locator("#viewer").evaluate("one => one.scrollWidth <= one.clientWidth")

    def test_print(self, tab, street):
        page = tab.open(street.folder / "two.html", width=703)  # A4, less the margins
        page.fill("#class-search", "a")
        page.emulate_media(media="print", color_scheme="dark")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert max(each(page, "td, th", "one.getBoundingClientRect().right")) <= 703
        assert page.locator("#class-filter").is_visible()
        assert "“a” in the name" in text(page, "#class-filter")
        last, total = (page.locator(f"#class-table {part} tr").last for part in ("tbody", "tfoot"))
        assert total.bounding_box()["y"] >= sum(last.bounding_box()[k] for k in ("y", "height")) - 1
        assert page.locator("#controls").is_hidden()
        assert brightness(page) > 200

    def test_the_dark_theme_follows_the_system_and_the_button(self, page):
        assert brightness(page) > 200
        page.emulate_media(color_scheme="dark")
        assert brightness(page) < 50
        page.click("#theme")
        assert brightness(page) > 200


def brightness(page):
    colour = page.locator(".card").first.evaluate("one => getComputedStyle(one).backgroundColor")
    return max(map(int, re.findall(r"\d+", colour)))
