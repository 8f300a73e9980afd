"""A browser, and a reader's ways of looking at a report in it.

The tests run in Chromium, or in the Firefox whose path is in the environment variable FIREFOX. That goes through
WebDriver BiDi, for which Playwright must not be newer than the browser: 1.61 suits Firefox 157.
"""

import os
import shutil
import subprocess
import unicodedata

import pytest

from hbdseg.report import write_report

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 750}


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with playwright.sync_playwright() as driver:
        if firefox := os.environ.get("FIREFOX"):
            yield driver.firefox.launch(executable_path=firefox, channel="moz-firefox")
        elif path:
            yield driver.chromium.launch(executable_path=path, args=QUIET)
        else:
            pytest.skip("there is no chromium on PATH")


class Reader:
    """One tab. `trouble` collects whatever the page logs, and any request for more than the page itself."""

    def __init__(self, browser):
        self.page, self.trouble = browser.new_page(), []
        self.page.set_default_timeout(15_000)
        self.page.on("pageerror", lambda error: self.trouble.append(error))
        self.page.on("console", lambda message: self.trouble.append(message.text))
        self.page.on("request", self._note_request)

    def _note_request(self, request):
        if not request.is_navigation_request() and not request.url.startswith("data:"):
            self.trouble.append(request.url)

    def open(self, path, address="", *, on_phone=False, **options):
        """Open a report, or write that of a folder with these options and open it."""
        report = write_report(path, **options) if path.is_dir() else path
        self.page.goto("about:blank")
        self.page.set_viewport_size(PHONE if on_phone else DESKTOP)
        self.page.goto(report.as_uri() + address)
        self.page.wait_for_selector("body[aria-busy=false]")
        return self.page

    def sections(self):
        return self.page.locator("main > section").evaluate_all("all => all.map(section => section.id)")

    def fact(self, name, within="#sample"):
        return self.page.locator(f"{within} dt:text-is('{name}') + dd")

    def part(self, name):
        return self.page.locator(f"#sample [data-part={name}]")

    def column(self, table, heading):
        """The cells under a heading, on the table's present page."""
        number = table.locator("thead th").all_text_contents().index(heading) + 1
        return table.locator(f"tbody td:nth-child({number}):not([colspan])")

    def boxes(self, picture, selector):
        """Each box of the shapes in a stack of tracks, as (from Mb, to Mb, top, bottom) by the picture's own axis."""
        return picture.evaluate(_READ_BOXES, selector)

    def extent(self, picture, selector):
        boxes = self.boxes(picture, selector)
        return [min(box[0] for box in boxes), max(box[1] for box in boxes)]

    def printed_pages(self):
        """The text of each page of the report on A4."""
        if not shutil.which("pdftotext"):
            pytest.skip("there is no pdftotext on PATH")
        pdf = self.page.pdf(format="A4")
        text = subprocess.run(["pdftotext", "-layout", "-", "-"], input=pdf, capture_output=True, check=True).stdout
        return unicodedata.normalize("NFKC", text.decode()).split("\f")  # which takes ligatures apart

    def smallest_text(self):
        """The height in pixels of the smallest letters in the page's own pictures, as they are shown."""
        return self.page.evaluate(_SMALLEST_TEXT)

    def scrolls_sideways(self):
        return self.page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


_READ_BOXES = r"""(picture, selector) => {
  const ticks = [...picture.querySelectorAll("[data-track=axis] text")].slice(0, 2);
  const [[x0, mb0], [x1, mb1]] = ticks.map((tick) => [Number(tick.getAttribute("x")), Number(tick.textContent)]);
  const mb = (x) => mb0 + ((x - x0) * (mb1 - mb0)) / (x1 - x0);
  const outlines = [...picture.querySelectorAll(selector)].map((shape) => shape.getAttribute("d")).join("");
  const corners = outlines.matchAll(/M([\d.]+) ([\d.]+)H([\d.]+)V([\d.]+)/g);
  return [...corners].map(([, left, top, right, bottom]) => [mb(left), mb(right), Number(top), Number(bottom)]);
}"""
_SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll(".picture text")].map(
  (text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a))"""


@pytest.fixture(scope="module")
def _tab(browser):
    return Reader(browser)


@pytest.fixture
def reader(_tab):
    _tab.trouble.clear()
    yield _tab
    assert not _tab.trouble
