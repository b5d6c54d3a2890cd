"""Downloads, against a server of our own on loopback."""

import bz2
import http.server
import threading

import pytest

import mkm_models as mkm
from mkm_models.data import catalogue

HEART = "".join(f"{'+1' if n < 120 else '-1'} 1:{n} 13:1\n" for n in range(270)).encode()


@pytest.fixture
def server(tmp_path, monkeypatch):
    state = {"body": HEART, "extra": 0, "code": 200, "requests": 0}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state["requests"] += 1
            self.send_response(state["code"])
            self.send_header("Content-Length", str(len(state["body"]) + state["extra"]))
            self.end_headers()
            self.wfile.write(state["body"])

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("MKM_DATA_URL", f"http://127.0.0.1:{running.server_port}")
        monkeypatch.setenv("MKM_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("MKM_DATA_DIR", raising=False)
        yield state
        running.shutdown()


@pytest.mark.parametrize("pack", [bytes, bz2.compress])
def test_a_download_is_cached(server, pack):
    server["body"] = pack(HEART)
    assert [mkm.read("heart").x.shape for _ in range(2)] == [(270, 13)] * 2 and server["requests"] == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"body": HEART.replace(b"+1", b"-1", 1)}, r"classes of \(119, 151\)"),
        ({"body": b"<html>Moved</html>"}, "is not the heart data"),
        ({"extra": 99}, "could not download"),
        ({"code": 404}, "404.*MKM_DATA_DIR"),
    ],
)
def test_a_bad_download_is_not_kept(server, tmp_path, change, message):
    server.update(change)
    with pytest.raises(mkm.InputError, match=message):
        mkm.read("heart")
    assert not (tmp_path / "cache" / "heart").exists()


@pytest.mark.slow
def test_the_data_folder_comes_first(server, shared, monkeypatch):
    monkeypatch.setenv("MKM_DATA_DIR", str(shared / "data"))
    assert all(catalogue.fetch(name).parent == shared / "data" for name in catalogue.ENTRIES) and not server["requests"]
