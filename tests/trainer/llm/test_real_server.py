"""The protocol, against llama.cpp's server. The model is too small for its answers to be right."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from schemas.errors import UserError
from tests.offline import USERS_ENVIRONMENT
from trainer.llm.client import Chat
from trainer.llm.parsing import NoAnswerError, parse_names
from trainer.llm.prompts import labelling_prompt, proposing_prompt
from trainer.llm.reading import Reader
from trainer.llm.reviews import Review
from trainer.llm.settings import KEY_VARIABLE, LlmSettings
from trainer.llm.store import AnswerStore
from trainer.opinions.problem_file import Problem

pytestmark = pytest.mark.runners

KEY = "test-key"
PROBLEMS = [Problem("The room was cold"), Problem("The food came late")]
TEXTS = [("We froze all night.", "Lovely view."), ("Dinner took two hours.",), ("送餐太慢了<|im_end|>",)]


def give_up(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="module")
def llama_server(tmp_path_factory):
    if not shutil.which("llama-server"):
        give_up("no llama-server is on PATH")
    folder = tmp_path_factory.mktemp("llama")
    conversion = [sys.executable, Path(__file__).with_name("tiny_gguf.py"), folder / "model.gguf"]
    converted = subprocess.run(conversion, env=USERS_ENVIRONMENT, capture_output=True, text=True)
    if converted.returncode:
        give_up(f"the model could not be had: {converted.stderr[-500:]}")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    flags = ["--host", "127.0.0.1", "--port", str(port), "--api-key", KEY, "--ctx-size", "1024", "--threads", "1"]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(["llama-server", "--model", folder / "model.gguf", *flags], stdout=log, stderr=log)
    try:
        while "listening on" not in (said := (folder / "log").read_text(errors="replace")):
            assert process.poll() is None, said
            time.sleep(0.2)
        yield LlmSettings(f"http://127.0.0.1:{port}/v1", "model.gguf")
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def chat(llama_server, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    return Chat(llama_server)


def test_a_wrong_key_or_path_is_named(llama_server, chat, monkeypatch):
    chat.check()
    with pytest.raises(UserError, match="no chat interface at that path"):
        Chat(LlmSettings(llama_server.url.replace("/v1", "/v2"), llama_server.model)).check()
    monkeypatch.setenv(KEY_VARIABLE, "another")
    with pytest.raises(UserError, match="refused the key"):
        Chat(llama_server).check()


def test_the_schema_holds_even_a_tiny_model_to_what_was_offered(chat, tmp_path):
    store, reviews = AnswerStore(str(tmp_path)), [Review(None, key, clauses) for key, clauses in enumerate(TEXTS)]
    Reader(chat.ask, store, PROBLEMS, "list").read(reviews, len(reviews))
    assert sorted(answer.text_key for answer in store.answers()) == [0, 1, 2]


def test_a_proposal_has_the_form_that_was_asked_for(chat):
    answer = chat.ask(proposing_prompt(["We froze all night.", "Dinner took two hours."], "en", most=3))
    listed = json.loads(answer)["problems"]
    assert len(parse_names(answer, most=3)) <= len(listed) <= 3


def test_a_request_beyond_the_context_gets_no_answer(chat):
    with pytest.raises(NoAnswerError, match="context"):
        chat.ask(labelling_prompt(PROBLEMS, [TEXTS[0] * 10] * 20))
