"""The real hub client, against a stand-in for the hub on loopback."""

import threading
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest

from vigor_core import VigorError
from vigor_core.models.downloads import Release

CONTENT = bytes(25_000_000)


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200 if self.path.startswith("/maker/open/") else 403)
        for header in (("X-Repo-Commit", "a" * 40), ("ETag", '"abc"'), ("Content-Length", len(CONTENT))):
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        with suppress(ConnectionError):
            self.wfile.write(CONTENT)


@pytest.fixture
def hub(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever).start()
        download = partial(
            huggingface_hub.hf_hub_download, endpoint=f"http://127.0.0.1:{server.server_port}", token=False
        )
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
        yield server
        server.shutdown()


def test_a_download_reports_progress_can_be_cancelled_and_happens_once(hub, tmp_path):
    release, seen = Release("maker/open", "model.bin", ""), []

    def cancel(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        release.fetch(tmp_path, cancel)
    assert not (tmp_path / "open" / "model.bin").exists()
    assert release.fetch(tmp_path, seen.append).read_bytes() == CONTENT
    assert 0 < seen[0] < seen[-1] == 1
    assert release.fetch(tmp_path, cancel) == tmp_path / "open" / "model.bin"


def test_a_refused_download_says_what_to_do(hub, tmp_path):
    with pytest.raises(VigorError, match="accept its terms"):
        Release("maker/gated", "model.bin", "").fetch(tmp_path)
