"""What the emulator does not do: objects stored gzipped, requester-pays buckets, proxies and outages."""

import gzip
import http.server
import json
import os
import threading
from types import SimpleNamespace
from urllib.parse import parse_qs, urlparse

import fsspec.config
import pytest

from schemas import storage
from schemas.errors import StorageError
from tests.gcs import free_port
from tests.pipelines.ingest.saving import as_csv, as_parquet, read

PATH = "gs://bucket/reviews"
ROWS = [{"text": f"Visit {number} was fine.", "rating": 4} for number in range(2_000)]


@pytest.fixture
def bucket(monkeypatch):
    """Stands in for a bucket of one object, on loopback. Its JSON replies are gzipped, as GCS's may be."""
    state = SimpleNamespace(data=b"", encoding=None, payer=None, reads_left=float("inf"), failure=None, requests=[])

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append((self.path, self.headers))
            query = parse_qs(urlparse(self.path).query)
            if state.payer and query.get("userProject") != [state.payer]:
                return self.reply(400, {"error": {"message": "Bucket is a requester pays bucket but no user project"}})
            if query.get("alt") != ["media"]:
                about = {
                    "name": "reviews",
                    "size": len(state.data),
                    "generation": "1",
                    "contentEncoding": state.encoding,
                }
                return self.reply(200, {"items": [about]} if "prefix" in query else about)
            state.reads_left -= 1
            if state.reads_left < 0:
                return self.reply(state.failure, {"error": {"message": "Not now"}}, encoding=None)
            assert "gzip" in self.headers["Accept-Encoding"]
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            return self.reply(206, state.data[first : last + 1], state.encoding)

        def reply(self, status, body, encoding="gzip"):
            if not isinstance(body, bytes):
                body = (gzip.compress if encoding else bytes)(json.dumps(body).encode())
            self.send_response(status)
            if encoding:
                self.send_header("Content-Encoding", encoding)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        state.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", state.url)
        yield state
        server.shutdown()


def test_an_object_stored_gzipped_is_read_whole(bucket):
    bucket.data, bucket.encoding = gzip.compress(text := as_csv(ROWS).encode()), "gzip"
    assert read(PATH).column("text") == [row["text"] for row in ROWS]
    with storage.open_binary(PATH) as stream:
        assert stream.read() == text


def test_a_requester_pays_bucket_is_read_once_the_payer_is_named(bucket):
    bucket.data, bucket.payer = as_csv(ROWS).encode(), "mine"
    with pytest.raises(StorageError, match="--billing_project PROJECT"):
        read(PATH)
    assert len(read(PATH, billing_project="mine").records) == len(ROWS)


@pytest.mark.parametrize("data", [as_parquet(ROWS), gzip.compress(as_csv(ROWS).encode())], ids=["parquet", "gzip"])
@pytest.mark.parametrize(("status", "advice"), [(401, "Sign in with"), (403, "Forbidden")])
@pytest.mark.parametrize("reads", [0, 1, 2])
def test_a_failure_of_the_store_is_not_blamed_on_the_file(bucket, data, status, advice, reads):
    bucket.data, bucket.reads_left, bucket.failure = data, reads, status
    with pytest.raises(StorageError, match=advice):
        read(PATH)


@pytest.fixture
def proxy(bucket, monkeypatch):
    """The stand-in as a proxy. The store's own address is a closed port, so only a request through it succeeds."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{free_port()}")
    bucket.data, bucket.encoding = gzip.compress(as_csv(ROWS).encode()), "gzip"
    return bucket


def assert_read_through(proxy):
    assert len(read(PATH).column("text")) == len(ROWS)
    assert any("alt=media" in target for target, _ in proxy.requests)
    assert all(target.startswith(os.environ["STORAGE_EMULATOR_HOST"]) for target, _ in proxy.requests)


def test_the_proxy_of_the_environment_is_used(proxy, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert_read_through(proxy)


def test_the_users_session_settings_are_kept(proxy, monkeypatch):
    settings = {"session_kwargs": {"proxy": proxy.url, "headers": {"X-Team": "reviews"}}, "requests_timeout": 60}
    monkeypatch.setitem(fsspec.config.conf, "gs", settings)  # Where fsspec puts FSSPEC_GS.
    assert_read_through(proxy)
    assert {headers["X-Team"] for _, headers in proxy.requests} == {"reviews"}


def test_a_host_in_no_proxy_is_reached_directly(proxy, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", proxy.url)
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert len(read(PATH).column("text")) == len(ROWS)
    assert all(target.startswith("/") for target, _ in proxy.requests)
