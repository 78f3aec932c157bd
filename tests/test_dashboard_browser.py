import re
import shutil
import threading

import pytest
from hook_runs import receipts
from kept_stops import FINISHED, GATED, HANDED_BACK, HOSTILE, THRESHOLDS, keep
from playwright.sync_api import expect, sync_playwright
from tiny_packs import install_tiny_pack

from realstop.server_lock import listen
from realstop.stop import Stop, ToolCall
from realstop.text import printable
from realstop_server.app import guarded_app, quiet_server
from realstop_server.ui.access import Access
from realstop_server.ui.routes import dashboard_router
from realstop_server.ui.views import PAGE_SIZE

pytestmark = pytest.mark.browser
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def link():
    app, access = guarded_app(), Access("owner")
    app.include_router(dashboard_router(access, None))
    server = quiet_server(app)
    with listen(0) as listener:
        serving = threading.Thread(target=server.run, args=([listener],))
        serving.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/ui/#{access.new_ticket()}"
        server.should_exit = True
        serving.join()


@pytest.fixture
def page(browser, link):
    """Fails the test on a script error, a breach of the policy, or a request that strays or has a query."""
    page, faults = browser.new_page(), []
    base = link.partition("#")[0]
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "401" in message.text or faults.append(message.text))
    page.on(
        "request", lambda sent: (sent.url.startswith(base) and "?" not in sent.url) or faults.append(sent.url)
    )
    yield page
    page.close()
    assert faults == []


def test_markup_and_escapes_stay_text(page, link):
    stop = Stop(HOSTILE, HOSTILE, calls=(ToolCall("<b>", HOSTILE, 1, HOSTILE),), open_todos=(HOSTILE,))
    keep(stop, p=0.9, cwd="/projects/<img src=x>")
    page.goto(link)
    page.click("summary")
    expect(page.locator(".passage")).to_have_text([printable(HOSTILE)] * 2)
    expect(page.locator("samp")).to_have_text(printable(HOSTILE))
    expect(page.locator("#projects button")).to_have_text("<img src=x>")
    assert page.locator("main img, main script").count() == 0
    assert page.evaluate("window.hacked") is None


def test_the_keyboard_searches_opens_and_marks(page, link):
    keep(HANDED_BACK)
    keep(FINISHED)
    page.goto(link)
    expect(page.locator("summary")).to_have_count(2)
    page.keyboard.type("/parser")
    expect(page.locator("summary")).to_have_count(1)
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".evidence")).to_contain_text("exit 1")
    for key in ("Tab", "Tab", "Space"):
        page.keyboard.press(key)
    expect(page.locator("#figures")).to_contain_text("1 wrong")
    assert [receipt.mark for receipt in receipts()] == ["wrong", None]
    page.keyboard.press("Space")
    expect(page.locator("#figures")).to_contain_text("0 wrong")


def test_charts_filters_and_pages(page, link):
    install_tiny_pack(thresholds=THRESHOLDS)
    keep(HANDED_BACK, cwd="/projects/blog", store_text=False)
    for _ in range(PAGE_SIZE):
        keep(FINISHED, p=0.1)
    page.goto(link)
    expect(page.locator(".threshold")).to_have_text(["light 0.90", "moderate 0.70", "hard 0.50"])
    expect(page.locator("#days .column").last).to_have_attribute("title", re.compile("26 stops, 1 hand"))
    page.click("#more")
    expect(page.locator("summary")).to_have_count(PAGE_SIZE + 1)
    page.click("#projects button")
    expect(page.locator("summary")).to_have_count(1)
    page.click("summary")
    expect(page.locator(".opened")).to_contain_text("not kept")
    page.click("#project")
    page.click("#show >> text=Marked")
    expect(page.locator("#count")).to_have_text("No stop matches.")


def test_an_empty_dashboard_in_light_and_dark(page, link):
    page.goto(link)
    expect(page.locator("#days")).to_have_text("No stops in this period.")
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 244, 240)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 20, 24)")


def test_the_link_outlives_a_reload_and_opens_no_second_tab(page, link, browser):
    keep(GATED)
    page.goto(link)
    expect(page.locator("summary")).to_be_visible()
    assert "#" not in page.url
    page.reload()
    expect(page.locator("summary")).to_be_visible()
    with browser.new_page() as other:
        other.goto(link)
        expect(other.locator("#problem")).to_contain_text("realstop ui")
        expect(other.locator("main")).to_be_hidden()
