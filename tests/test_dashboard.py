import re
import subprocess
import time
from importlib.resources import files
from urllib.parse import urlsplit

import httpx
import pytest
from fastapi.testclient import TestClient
from hook_runs import receipts
from kept_stops import FINISHED, HANDED_BACK, THRESHOLDS, keep, realstop
from servers import REALSTOP, running_server
from tiny_packs import install_tiny_pack

from realstop_server.app import guarded_app
from realstop_server.ui.access import TICKET_SECONDS, Access
from realstop_server.ui.routes import STATIC_FILES, dashboard_router
from realstop_server.ui.views import PAGE_SIZE

PRIVATE = [
    ("POST", "overview"),
    ("POST", "stops"),
    ("GET", "stops/1"),
    ("PUT", "stops/1/mark"),
    ("POST", "tickets"),
]


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


@pytest.fixture
def api():
    app = guarded_app()
    app.include_router(dashboard_router(Access("owner"), None))
    return TestClient(app, base_url="http://127.0.0.1:8765/ui/api/", headers=bearer("owner"))


@pytest.mark.parametrize(("method", "path"), PRIVATE)
def test_data_needs_the_token_and_this_site(api, method, path):
    keep()
    for headers, status in (
        ({"Authorization": "", "Cookie": "token=owner"}, 401),
        (bearer("other"), 401),
        ({"Origin": "https://example.com"}, 403),
        ({"Host": "example.com"}, 403),
    ):
        answer = api.request(method, f"{path}?token=owner", json={"mark": "wrong"}, headers=headers)
        assert answer.status_code == status
    assert receipts()[0].mark is None


def test_a_ticket_buys_once_a_key_that_opens_only_the_dashboard(api):
    ticket = api.post("tickets").json()["ticket"]
    assert api.post("stops", json={}, headers=bearer(ticket)).status_code == 401
    key = api.post("key", headers=bearer(ticket)).json()["key"]
    assert api.post("key", headers=bearer(ticket)).status_code == 401
    assert api.post("stops", json={}, headers=bearer(key)).status_code == 200
    assert api.post("tickets", headers=bearer(key)).status_code == 401


def test_a_ticket_lapses(api, monkeypatch):
    ticket, later = api.post("tickets").json()["ticket"], time.time() + TICKET_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert api.post("key", headers=bearer(ticket)).status_code == 401


def test_the_page_is_self_contained_under_a_strict_policy(api):
    assert {path.name for path in (files("realstop_server.ui") / "static").iterdir()} == set(STATIC_FILES)
    for name in ("", *STATIC_FILES):
        answer = api.get(f"http://127.0.0.1:8765/ui/{name}", headers=bearer("none"))
        assert answer.status_code == 200
        assert answer.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
        assert not re.search(r"https?://(?!www\.w3\.org/2000/svg)", answer.text)
    assert api.get("http://127.0.0.1:8765/ui/routes.py").status_code == 404


def test_the_overview_bins_scores_and_latencies(api):
    install_tiny_pack(thresholds=THRESHOLDS)
    keep(FINISHED, p=0.0, latency_ms=24)
    keep(FINISHED, p=1.0, latency_ms=25)
    keep(HANDED_BACK, latency_ms=5000)
    overview = api.post("overview", json={}).json()
    assert [(at, each) for at, each in enumerate(overview["scores"]) if any(each.values())] == [
        (0, {"allow": 1, "block": 0}),
        (39, {"allow": 0, "block": 1}),
    ]
    assert overview["latencies"]["counts"] == [1, 1, 0, 0, 0, 0, 0, 1]
    assert overview["thresholds"] == THRESHOLDS


def test_the_list_comes_in_pages(api):
    ids = [keep() for _ in range(PAGE_SIZE + 2)][::-1]
    first = api.post("stops", json={}).json()
    rest = api.post("stops", json={"before": first["stops"][-1]["id"]}).json()
    assert [stop["id"] for stop in first["stops"] + rest["stops"]] == ids
    assert (first["more"], rest["more"]) == (True, False)


def test_a_mark_is_stored_and_cleared(api):
    keep()
    for word in ("wrong", "right", None):
        assert api.put("stops/1/mark", json={"mark": word}).status_code == 200
        assert receipts()[0].mark == word


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "stops", '{"search": "\\ud83d"}'),
        ("POST", "stops", '{"before": 1' + "0" * 30 + "}"),
        ("POST", "overview", '{"since": NaN}'),
        ("POST", "overview", "["),
        ("GET", "stops/" + "9" * 30, ""),
        ("PUT", "stops/7/mark", '{"mark": "wrong"}'),
        ("PUT", "stops/1/mark", '{"mark": "maybe"}'),
    ],
)
def test_bad_requests_are_refused(api, method, path, body):
    keep()
    assert api.request(method, path, content=body).status_code == 422


def overview_through(link):
    url = urlsplit(link)
    with httpx.Client(base_url=f"http://{url.netloc}/ui/api/", trust_env=False, timeout=60) as client:
        key = client.post("key", headers=bearer(url.fragment)).json()["key"]
        return key, client.post("overview", json={}, headers=bearer(key)).json()


def test_ui_links_to_the_running_server_without_its_token():
    install_tiny_pack(thresholds=THRESHOLDS)
    with running_server() as server:
        link = realstop("ui", "--no-open").stdout.strip()
        assert link.startswith(f"{server.url}/ui/#")
        assert server.token not in link
        key, overview = overview_through(link)
        assert overview["thresholds"] == THRESHOLDS
        assert server.client().post("/shutdown", headers=bearer(key)).status_code == 401


def test_without_a_server_ui_serves_the_page_itself():
    keep()
    with subprocess.Popen([*REALSTOP, "ui", "--no-open"], stdout=subprocess.PIPE, text=True) as command:
        try:
            assert overview_through(command.stdout.readline().strip())[1]["stops"] == 1
        finally:
            command.terminate()
