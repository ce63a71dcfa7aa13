"""Hugging Face's file protocol on loopback, with the faults of a real network."""

import contextlib
import hashlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

NAME, COMMIT = "someone/tiny", "c0ffee" * 6 + "abcd"


class Hub(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files = {file.name: file.read_bytes() for file in Path(folder).iterdir()}
        self.requests = []  # (method, revision, file)
        self.fault = None  # "silent"; or for the weights, "stalls" or "trickles".
        self.is_mirror = False  # A mirror's 404 does not say what is missing.
        self.closing = threading.Event()

    def downloads(self):
        return [file for method, _, file in self.requests if method == "GET"]


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self._answer()

    def do_GET(self):
        with contextlib.suppress(ConnectionError):
            self._send(self._answer())

    def _answer(self):
        name, _, rest = self.path[1:].partition("/resolve/")
        revision, _, file = rest.partition("/")
        self.server.requests.append((self.command, revision, file))
        if self.server.fault == "silent":
            self.server.closing.wait()
            return b""
        content = self.server.files.get(file, b"") if name == NAME else b""
        self.send_response(200 if content else 404)
        if not content and not self.server.is_mirror:
            self.send_header("X-Error-Code", "EntryNotFound" if name == NAME else "RepoNotFound")
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def _send(self, content):
        fault = self.server.fault if self.path.endswith(".safetensors") else None
        if fault == "stalls":
            self.wfile.write(content[: len(content) // 2])
            self.server.closing.wait()
        elif fault == "trickles":
            piece = len(content) // 20
            for start in range(0, len(content), piece):
                self.wfile.write(content[start : start + piece])
                time.sleep(0.3)
        else:
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(folder, cache, monkeypatch):
    """Serves the files of `folder` as NAME, and points this process and its children at it."""
    from huggingface_hub import constants

    with Hub(folder) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.05,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        monkeypatch.setenv("HF_HUB_CACHE", str(cache))
        monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
        try:
            yield hub
        finally:
            hub.closing.set()
            hub.shutdown()
