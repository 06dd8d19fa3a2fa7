"""Opening a report in Chromium, and reading what it shows."""

import shutil
from contextlib import contextmanager

import pytest


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as session:
        yield session.chromium.launch(executable_path=program)


class Tab:
    """One page for all the tests. It lists errors, dialogs and requests that leave the folder."""

    def __init__(self, browser):
        self.page, self.complaints, self._folder = browser.new_page(), [], ""
        self.page.on("console", lambda message: self.complaints.append(message.text))
        self.page.on("pageerror", self.complaints.append)
        self.page.on("dialog", self.complaints.append)
        self.page.on("request", self._watch)

    def _watch(self, request):
        if not request.url.startswith(("data:", "blob:", self._folder)):
            self.complaints.append(request.url)

    def open(self, path, width=1280):
        self._folder = path.resolve().parent.as_uri()
        self.page.goto("about:blank")
        self.page.emulate_media(media="screen", color_scheme="light")
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.goto(path.resolve().as_uri())
        self.page.wait_for_selector("body.ready")
        return self.page


def each(page, selector, expression):
    """An expression in `one`, for each element, once what is out of sight has been drawn too."""
    script = f"""async (selector) => {{
        while (document.body.ariaBusy === "true") await new Promise((go) => setTimeout(go, 5));
        return [...document.querySelectorAll(selector)].map((one) => {expression});
    }}"""
    return page.evaluate(script, selector)


def texts(page, selector):
    return each(page, selector, "one.textContent")


def text(page, selector):
    return texts(page, selector)[0]


def rows(page, table):
    """Each row's cells, by the text of its head."""
    cells = "[...one.cells].slice(1).map((cell) => cell.textContent)"
    head = "one.cells[0].firstChild.textContent"
    return dict(each(page, f"{table} :is(tbody, tfoot) tr", f"[{head}, {cells}]"))


def class_table(page):
    """For each class, its cells by their column."""
    _, *heads = texts(page, "#class-table thead tr:last-child th")
    return {
        name: dict(zip(heads, cells, strict=True))
        for name, cells in rows(page, "#class-table").items()
    }


def cards(page, host):
    return dict(zip(texts(page, f"{host} dt"), texts(page, f"{host} .value"), strict=True))


def legend(page, chart):
    names, figures = (texts(page, f"#{chart} .legend li {part}") for part in ("span", "b"))
    return dict(zip(names, figures, strict=True))


def choose_class(page, name):
    page.select_option("#class-choice", label=name)


def set_threshold(page, threshold):
    page.fill("#threshold", str(threshold))
    page.press("#threshold", "Enter")


def shown_threshold(page):
    return float(page.input_value("#threshold"))


def shown(value, signed=False):
    """A number as `eval` prints it, in the page's typography."""
    if value is None or value != value:
        return "\N{EN DASH}"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:+z.3f}".replace("-", "\N{MINUS SIGN}") if signed else f"{value:.3f}"
