"""Time the dashboard in headless Chromium: `python -m bench.dashboard [--receipts N] [--screenshot FILE]`."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from bench.invented_receipts import THRESHOLDS, invent_receipts
from realstop.receipts.read import MAX_ID, Filter
from realstop.receipts.record import DAY_SECONDS, mark
from realstop.store import DATABASE, connect
from realstop_server.ui.views import overview, page_of_stops

REPEATS = 5
REALSTOP = (sys.executable, "-m", "realstop")


@contextmanager
def open_dashboard() -> Iterator[Page]:
    with subprocess.Popen([*REALSTOP, "ui", "--no-open"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            link = server.stdout.readline().strip()
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1240, "height": 1080})
                page.goto(link)
                page.wait_for_selector("summary")
                yield page
        finally:
            server.terminate()


def report(
    name: str, action: Callable[[int], object], clock: Callable[[], float] = time.perf_counter
) -> None:
    seconds = []
    for attempt in range(REPEATS):
        started = clock()
        action(attempt)
        seconds.append(clock() - started)
    print(f"{name:<44} {statistics.median(seconds):.2f} s")


def measure(page: Page) -> None:
    def load(_: int) -> None:
        page.reload()
        page.wait_for_selector("summary")
        page.wait_for_selector("#figures dd")

    def open_stop(attempt: int) -> None:
        page.locator("summary").nth(attempt).click()
        page.locator(".turn").nth(attempt).wait_for()

    def search(words: str) -> None:
        with page.expect_response("**/api/stops") as answer:
            page.fill("#search", words)
        answer.value.finished()

    report("load the page, with every chart", load)
    report("open a stop", open_stop)
    report("search that matches, with 0.2 s typing pause", lambda attempt: search("postcodes"[: 4 + attempt]))
    report("search that reads every text, with the same", lambda attempt: search(f"absent {attempt}"))
    with closing(connect()) as database:
        page.fill("#search", "absent still")
        page.wait_for_selector("#stops[aria-busy=true]", state="attached")
        report("a write, as a hook's, during that search", lambda at: mark(database, at + 1, "wrong"))


def measure_queries() -> None:
    """Processor time, which other work on the computer hardly changes."""
    month = Filter(since=time.time() - 30 * DAY_SECONDS)
    absent = month._replace(search="absent")
    with closing(connect()) as database:
        report("processor time: every chart's data", lambda _: overview(database, month), time.process_time)
        report(
            "processor time: reading every text",
            lambda _: page_of_stops(database, absent, MAX_ID),
            time.process_time,
        )


def picture(page: Page, path: Path) -> None:
    page.locator("summary:has(.blocked)").first.click()
    page.wait_for_selector(".turn")
    page.mouse.move(0, 0)
    page.evaluate("scrollTo(0, 0)")
    page.screenshot(path=path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--receipts", type=int, default=100_000)
    parser.add_argument("--screenshot", type=Path, help="save a picture, and time nothing")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["REALSTOP_HOME"] = home
        invent_receipts(options.receipts)
        print(f"{options.receipts:,} receipts, {Path(home, DATABASE).stat().st_size / 1e6:.0f} MB")
        if options.screenshot:
            sys.path.append(str(Path(__file__).parents[1] / "tests"))
            import_module("tiny_packs").install_tiny_pack(thresholds=THRESHOLDS)  # for the histogram's lines
        with open_dashboard() as page:
            if options.screenshot:
                picture(page, options.screenshot)
                return
            measure(page)
        measure_queries()
        report(
            "realstop receipts --json", lambda _: subprocess.check_output([*REALSTOP, "receipts", "--json"])
        )
        report("realstop receipts stats", lambda _: subprocess.check_output([*REALSTOP, "receipts", "stats"]))


if __name__ == "__main__":
    main()
