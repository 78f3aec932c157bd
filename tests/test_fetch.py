"""Downloads, from a hub on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from tiny_packs import write_tiny_pack

from realstop.errors import RealStopError
from realstop_server import fetch
from realstop_server.installed import is_installed, verify_pack
from realstop_server.packs import install_pack

MODEL = "model.safetensors"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, name = self.server, self.path.rpartition("/")[2]
        if self.path == f"/test/tiny/resolve/abc/{name}":
            self.send_response(302)
            self.send_header("Location", f"/storage/{name}")
            self.end_headers()
            return
        hub.requests.append((name, dict(self.headers)))
        if hub.status:
            self.send_error(hub.status)
            return
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if hub.ranges else 0
        body = (hub.folder / name).read_bytes()[start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: hub.cut_after] if name == MODEL else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    hub = HTTPServer(("127.0.0.1", 0), Handler)
    hub.folder, hub.requests, hub.status, hub.cut_after, hub.ranges = tmp_path / "hub", [], None, None, True
    hashes = write_tiny_pack(hub.folder, "decisiontune")
    document = json.loads(hashes.read_text())
    document["packs"]["decisiontune"] |= {"repository": "test/tiny", "revision": "abc"}
    hashes.write_text(json.dumps(document))
    hub.install = lambda progress=None: install_pack("decisiontune", hashes=hashes, progress=progress)
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}/")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
    yield hub
    hub.shutdown()
    hub.server_close()


def test_a_download_reports_progress_says_nothing_of_the_machine_and_happens_once(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "dummy")
    steps = []
    assert hub.install(lambda *step: steps.append(step)) == verify_pack("decisiontune")
    size = (hub.folder / MODEL).stat().st_size
    done = [step[1] for step in steps if step[0] == MODEL]
    assert (done[0], done[-1], done) == (0, size, sorted(done))
    for _, headers in hub.requests:
        assert set(headers) == {"Host", "Accept", "Accept-Encoding", "Connection", "User-Agent"}
        assert headers["User-Agent"] == "realstop"
    hub.install()
    assert len(hub.requests) == 6


@pytest.mark.parametrize("ranges", [True, False], ids=["hub resumes", "hub starts again"])
def test_an_interrupted_download_is_resumed_by_the_next_run(hub, ranges):
    hub.cut_after = 1000
    with pytest.raises(RealStopError, match=f"cannot download {MODEL}"):
        hub.install()
    assert not is_installed("decisiontune")
    hub.cut_after, hub.ranges, hub.requests = None, ranges, []
    hub.install()
    assert [(name, headers["Range"]) for name, headers in hub.requests] == [(MODEL, "bytes=3000-")]
    assert sorted(path.suffix for path in verify_pack("decisiontune").folder.iterdir()).count(".part") == 0


@pytest.mark.parametrize("damage", [lambda data: data[::-1], lambda data: data + b"!", lambda data: data[:9]])
def test_a_wrong_download_is_discarded(hub, damage):
    good = (hub.folder / MODEL).read_bytes()
    (hub.folder / MODEL).write_bytes(damage(good))
    with pytest.raises(RealStopError, match=f"{MODEL}.*discarded"):
        hub.install()
    (hub.folder / MODEL).write_bytes(good)
    assert hub.install() == verify_pack("decisiontune")


@pytest.mark.parametrize(("status", "tries"), [(403, 1), (503, fetch.ATTEMPTS)])
def test_a_refusal_names_the_status_and_the_way_round(hub, status, tries):
    hub.status = status
    with pytest.raises(RealStopError, match=f"answered {status}.*--pack-dir"):
        hub.install()
    assert len(hub.requests) == tries


def test_ssl_cert_file_is_read(hub, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(RealStopError, match="SSL_CERT_FILE"):
        hub.install()
