"""A stand-in for a language model's server, on loopback. It labels by keywords, and commits faults to order."""

import contextlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from trainer.llm.prompts import TRIAL

MODEL = "stand-in"
# A clause states a problem if it has the last word of its name.
NAMES = ["The room was cold", "The food came late", "The desk is rude"]


@dataclass
class Reply:
    content: str | None = None
    status: int = 200
    finish_reason: str = "stop"
    prompt_tokens: int | None = None
    body: object = None  # In place of a completion: bytes, or JSON.
    headers: dict = field(default_factory=dict)


def error(status, message, **details):
    return Reply(status=status, body={"error": {"message": message, **details}}, headers={"retry-after-ms": "1"})


@dataclass
class Request:
    body: dict
    headers: dict

    @property
    def instructions(self):
        return self.body["messages"][0]["content"]

    @property
    def data(self):
        return self.body["messages"][-1]["content"]

    @property
    def is_trial(self):
        return self.data == TRIAL.data

    @property
    def reviews(self):
        """Their clauses, by their labels. Empty where problems are to be proposed."""
        reviews = {}
        for line in self.data.split("\n"):
            if re.fullmatch(r"R\d+", line):
                clauses = reviews[line] = []
            elif reviews:
                clauses.append(json.loads(line.partition(" ")[2]))
        return reviews

    def right_answer(self, names=NAMES):
        if not self.reviews:
            return {"problems": names}
        offered = re.findall(r'(?m)^(\d+) "(?:[^"\\]|\\.)*?(\w+)"', self.instructions)
        return {
            label: [
                {"clause": place, "problem": int(number)}
                for place, clause in enumerate(clauses, 1)
                for number, keyword in offered
                if keyword in clause.lower()
            ]
            for label, clauses in self.reviews.items()
        }


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.requests, self.names = f"http://127.0.0.1:{self.server_port}/v1", [], NAMES
        self.fault = lambda request: None  # It may return a Reply, to give in place of the right one.
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    @property
    def reviews_sent(self):
        return [tuple(clauses) for one in self.requests if not one.is_trial for clauses in one.reviews.values()]

    def reply(self, path, request):
        self.requests.append(request)
        if path != "/v1/chat/completions":
            return Reply(status=404, body=b"404 page not found")
        if request.body["model"] != MODEL:
            return error(404, f"model '{request.body['model']}' not found")
        return self.fault(request) or Reply(json.dumps(request.right_answer(self.names)))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.reply(self.path, Request(sent, {key.lower(): text for key, text in self.headers.items()}))
        choice = {"finish_reason": reply.finish_reason, "message": {"role": "assistant", "content": reply.content}}
        body = reply.body or {"choices": [choice], "usage": {"prompt_tokens": reply.prompt_tokens}}
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(ConnectionError):  # The client may have given up.
            self.wfile.write(data)

    def log_message(self, *_):
        pass
