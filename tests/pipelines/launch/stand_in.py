"""Enough of the Dataflow service, on loopback, to take jobs and to answer for them."""

import contextlib
import http.server
import json
import threading
from urllib.parse import urlparse

from schemas import storage


class Service:
    def __init__(self):
        self.endpoint = ""
        self.jobs = []  # As submitted. A test sets `currentState`, and may add a `warning` or an `error`.
        self.refusal = None
        self.on_poll = lambda job: None

    def answer(self, method, path, body):
        if self.refusal:
            return 403, {"error": {"code": 403, "message": self.refusal}}
        if method == "POST":
            self.jobs.append(json.loads(body) | {"id": f"job-{len(self.jobs)}", "currentState": "JOB_STATE_RUNNING"})
            return 200, self._view(self.jobs[-1])
        name, _, part = path.partition("/jobs/")[2].partition("/")
        job = next((job for job in self.jobs if job["id"] == name), None)
        if job is None:
            return 404, {"error": {"code": 404, "message": "No such job"}}
        if part == "messages":
            said = [(f"JOB_MESSAGE_{kind.upper()}", job[kind]) for kind in ("basic", "warning", "error") if kind in job]
            at = {"time": "2026-01-01T00:00:00Z"}
            return 200, {"jobMessages": [at | {"messageImportance": kind, "messageText": text} for kind, text in said]}
        self.on_poll(job)
        return 200, self._view(job)

    def _view(self, job):
        return {key: job[key] for key in ("id", "name", "currentState")}


def staged(job, name):
    """A file that the launcher staged for the job's workers."""
    options = job["environment"]["sdkPipelineOptions"]["options"]
    return storage.read_bytes(f"{options['staging_location']}/{name}")


@contextlib.contextmanager
def serving():
    service = Service()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, answer = service.answer(self.command, urlparse(self.path).path, body)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        service.endpoint = f"http://localhost:{server.server_port}"  # Beam speaks plain HTTP to this name alone.
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield service
        finally:
            server.shutdown()
