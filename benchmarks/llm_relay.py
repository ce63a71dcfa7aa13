"""A chat server on loopback that writes each request to a folder, and answers it from a file once that exists.

So a language model with no chat interface can answer Palate's requests. It reads listing-N.txt, which has many requests
word for word, and writes answers-N.txt in a shorthand that the relay spells out as the JSON that was asked for.
Answers stay, so the same requests are later answered at once.
"""

import contextlib
import json
import re
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from schemas.cli import Parser, exit_status, say
from schemas.digests import json_digest
from trainer.llm.prompts import TRIAL, batches

Request = dict[str, Any]

_LISTING_BYTES = 45_000
_QUIET_SECONDS = 5  # Requests are listed once no more have come for so long.
_END = "END"
_LABELS_FORM = """\
    Q7 R1 2:5 3:5 3:11 R4 1:2
says that in request Q7, clause 2 of review R1 states problem 5, its clause 3 states problems 5 and 11, clause 1 of R4 \
states problem 2, and its other reviews state none. If no review of a request states any, write
    Q8 none"""
_NAMES_FORM = "    Q7 The first problem's name | The second problem's name | The third"
_LISTING = """\
Every request below has these instructions:

{instructions}

Answer each request on its own. In place of the JSON, write one line for each request in {answers}, like this:
{form}
The file's last line must be {end}.
{requests}"""


class Relay:
    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()
        (folder / "requests").mkdir(parents=True, exist_ok=True)
        stored = {int(path.stem): json.loads(path.read_text("utf-8")) for path in folder.glob("requests/*.json")}
        self._numbers = {json_digest(request["messages"]): number for number, request in stored.items()}
        self._waiting: dict[int, Request] = {}
        self._lines: dict[int, str] = {}
        self._last_arrival = 0.0

    def answer(self, request: Request) -> str:
        """Write the request to the folder, wait until a file answers it, and return that answer as JSON."""
        with self._lock:
            number = self._numbers.setdefault(json_digest(request["messages"]), len(self._numbers) + 1)
            (self._folder / "requests" / f"{number}.json").write_text(json.dumps(request), "utf-8")
            self._waiting[number], self._last_arrival = request, time.monotonic()
        while number not in self._lines:
            time.sleep(0.5)
        return spelled_out(self._lines[number], request)

    def tend(self) -> None:
        """Reads the finished answers, and lists the requests that no open listing has."""
        with self._lock:
            open_numbers = set()
            listings = sorted(self._folder.glob("listing-*.txt"))
            for listing in listings:
                answers = listing.with_name(listing.name.replace("listing", "answers"))
                text = answers.read_text("utf-8", "replace") if answers.exists() else ""
                if text.split()[-1:] == [_END]:
                    self._lines |= {int(number): line for number, line in re.findall(r"(?m)^\s*Q(\d+) +(.+)", text)}
                else:
                    open_numbers |= set(map(int, re.findall(r"(?m)^=== Q(\d+)$", listing.read_text("utf-8"))))
            if time.monotonic() - self._last_arrival > _QUIET_SECONDS:
                self._list(sorted(self._waiting.keys() - self._lines.keys() - open_numbers), len(listings))

    def _list(self, numbers: list[int], listings: int) -> None:
        """Write these requests into new listings, grouped by their instructions. `listings` exist already."""
        by_instructions = defaultdict(list)
        for number in numbers:
            by_instructions[self._waiting[number]["messages"][0]["content"]].append(number)
        for instructions, alike in by_instructions.items():
            texts = [f"\n=== Q{number}\n{self._waiting[number]['messages'][1]['content']}\n" for number in alike]
            form = _NAMES_FORM if "problems" in _keys_wanted(self._waiting[alike[0]]) else _LABELS_FORM
            for batch in batches([len(text.encode()) for text in texts], _LISTING_BYTES, len(texts)):
                listings += 1
                parts = {"instructions": instructions, "requests": "".join(texts[place] for place in batch)}
                listing = _LISTING.format(**parts, answers=f"answers-{listings}.txt", form=form, end=_END)
                (self._folder / f"listing-{listings}.txt").write_text(listing, "utf-8")
                say(f"{self._folder / f'listing-{listings}.txt'} waits for its answers.")


def spelled_out(line: str, request: Request) -> str:
    """Turn a line of shorthand into the JSON that the request asks for.

    Any other line goes back as it is, and Palate takes it for a broken answer.
    """
    keys, words = _keys_wanted(request), line.replace(",", " ").replace(";", " ").split()
    if keys == ["problems"]:
        return json.dumps({"problems": [] if words == ["none"] else line.split("|")})
    answer: dict[str, list[dict[str, int]]] = {key: [] for key in keys}
    review = None
    for word in words:
        if word in answer:
            review = word
        elif review and (pair := re.fullmatch(r"(\d+):(\d+)", word)):
            answer[review].append({"clause": int(pair[1]), "problem": int(pair[2])})
        elif word != "none":
            return line
    return json.dumps(answer)


def _keys_wanted(request: Request) -> list[str]:
    return list(request["response_format"]["json_schema"]["schema"]["required"])


class _Server(ThreadingHTTPServer):
    request_queue_size = 1_000
    relay: Relay
    _next_look = 0.0

    def service_actions(self) -> None:
        if time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + 1
            self.relay.tend()


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        # Palate's check of the server is not worth a reader's turn.
        content = "{}" if request["messages"][1]["content"] == TRIAL.data else self.server.relay.answer(request)
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": content}}
        body = json.dumps({"choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def serving(folder: Path) -> Iterator[str]:
    """Run the relay, and yield the address to give as --llm."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.relay = Relay(folder)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def main(arguments: Sequence[str]) -> None:
    parser = Parser("python -m benchmarks.llm_relay", __doc__)
    parser.add_argument("--folder", type=Path, required=True)
    with serving(parser.parse_args(arguments).folder) as url:
        print(url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    sys.exit(exit_status(main))
