"""The real hub client, against a stand-in for the hub on loopback."""

import threading
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest

from vigor_core import VigorError
from vigor_core.models.downloads import Release

CONTENT = bytes(range(250)) * 100_000


class Hub(BaseHTTPRequestHandler):
    """It offers Xet too, as the real one does."""

    def do_HEAD(self):
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        self.server.starts.append(start)
        self.send_response(403 if not self.path.startswith("/maker/open/") else 206 if start else 200)
        headers = {"X-Repo-Commit": "a" * 40, "ETag": '"abc"', "Content-Length": len(CONTENT) - start}
        headers |= {"X-Xet-Hash": "b" * 64, "X-Xet-Refresh-Route": f"http://{self.headers['Host']}/xet"}
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        with suppress(ConnectionError):
            self.wfile.write(CONTENT[self.server.starts[-1] :])


@pytest.fixture
def hub(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.starts = []
        threading.Thread(target=server.serve_forever).start()
        url = partial(huggingface_hub.hf_hub_url, endpoint=f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(huggingface_hub, "hf_hub_url", url)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 10**9)
        yield server
        server.shutdown()


def test_a_download_reports_progress_can_be_cancelled_resumes_and_happens_once(hub, tmp_path):
    release, seen = Release("maker/open", "model.bin", ""), []

    def cancel(done):
        if done > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        release.fetch(tmp_path, cancel)
    assert not (tmp_path / "open" / "model.bin").exists()
    assert release.fetch(tmp_path, seen.append).read_bytes() == CONTENT
    assert hub.starts[-1] > 0
    assert 0.5 < seen[0] < seen[-1] == 1
    assert release.fetch(tmp_path, cancel) == tmp_path / "open" / "model.bin"


def test_a_refused_download_says_what_to_do(hub, tmp_path):
    with pytest.raises(VigorError, match="accept its terms"):
        Release("maker/gated", "model.bin", "").fetch(tmp_path)
