"""What goes to the server, and what is made of its faults."""

import json
import os
import socket
import threading

import pytest

from schemas.cli import Parser
from schemas.errors import UserError
from tests.trainer.llm.stand_in import MODEL, NAMES, Reply, StandIn, error
from trainer.llm import client
from trainer.llm.client import Chat
from trainer.llm.parsing import NoAnswerError
from trainer.llm.prompts import TRIAL, labelling_prompt
from trainer.llm.settings import KEY_VARIABLE, LlmSettings, add_llm_flags
from trainer.llm.tokens import estimate_tokens, was_cut
from trainer.opinions.problem_file import Problem

KEY = "sk-test-4f9a77"


def chat_with(server, model=MODEL):
    return Chat(LlmSettings(server.url, model))


def settings_of(*arguments):
    parser = Parser("palate")
    add_llm_flags(parser)
    return LlmSettings.from_flags(parser.parse_args(arguments))


@pytest.mark.parametrize("key", [None, KEY])
def test_nothing_of_openais_variables_is_sent(server, monkeypatch, key):
    other = StandIn()
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "foreign")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer foreign\nX-Gateway: foreign")
    monkeypatch.setenv("OPENAI_BASE_URL", other.url)
    monkeypatch.setenv("ALL_PROXY", other.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv(KEY_VARIABLE, f"{key}\n" if key else "")
    chat_with(server).check()
    other.stop()
    (request,) = server.requests
    assert "foreign" not in json.dumps(request.headers)
    assert request.headers["authorization"] == f"Bearer {key or 'none'}"
    assert not other.requests
    assert os.environ["OPENAI_API_KEY"] == "foreign"


@pytest.mark.parametrize("status", [302, 307, 308])
def test_a_redirect_is_not_followed(server, status):
    other = StandIn()
    server.fault = lambda _: Reply(status=status, body=b"moved", headers={"Location": f"{other.url}/chat/completions"})
    with pytest.raises(UserError, match="redirects"):
        chat_with(server).ask(TRIAL)
    other.stop()
    assert not other.requests


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (error(401, f"Incorrect API key provided: {KEY[:8]}***"), f"refused the key in {KEY_VARIABLE}"),
        (Reply(status=400, body=[{"error": {"message": f"API key {KEY} not valid"}}]), r"API key \*\*\* not valid"),
        (error(429, "You exceeded your quota", code="insufficient_quota"), "exceeded your quota"),
        (error(429, "Slow down"), "keeps refusing requests: Slow down"),
        (error(500, "model failed to load"), "model failed to load"),
        (Reply(body=b"<html>Welcome</html>"), "not a chat completion"),
    ],
)
def test_the_check_names_the_cause_and_not_the_key(server, monkeypatch, reply, cause):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    server.fault = lambda _: reply
    with pytest.raises(UserError, match=cause) as raised:
        chat_with(server).check()
    assert KEY[:8] not in str(raised.value)


@pytest.mark.slow
def test_the_check_finds_a_wrong_model_path_or_port(server):
    with pytest.raises(UserError, match="model 'other' not found"):
        chat_with(server, "other").check()
    with pytest.raises(UserError, match="mostly ends in /v1") as raised:
        Chat(LlmSettings(server.url.replace("/v1", "/secret"), MODEL)).check()
    assert "secret" not in str(raised.value)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="the connection failed"):
            Chat(LlmSettings(f"http://127.0.0.1:{unused.getsockname()[1]}/v1", MODEL)).check()


def test_a_rate_limit_is_waited_out(server):
    server.fault = lambda _: error(429, "Slow down") if len(server.requests) < 5 else None
    assert json.loads(chat_with(server).ask(TRIAL)) == {"R1": []}


def test_a_refused_option_is_left_out_from_then_on(server):
    def refuse(request):
        if "temperature" in request.body:
            return error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        return error(400, "This response_format type is unavailable") if "response_format" in request.body else None

    server.fault, chat = refuse, chat_with(server)
    chat.ask(TRIAL)
    chat.ask(TRIAL)
    assert [len(request.body) for request in server.requests] == [4, 3, 2, 2]
    assert set(server.requests[-1].body) == {"model", "messages"}


def test_a_model_that_has_no_system_role_gets_one_message(server):
    server.fault = lambda request: error(400, "System role not supported") if request.is_trial else Reply("{}")
    chat_with(server).ask(TRIAL)
    assert server.requests[-1].body["messages"] == [{"role": "user", "content": TRIAL.text}]


@pytest.mark.slow
def test_a_server_that_hangs_stops_the_run(server, monkeypatch):
    monkeypatch.setattr(client, "_TRIAL_SECONDS", 0.05)
    released = threading.Event()
    server.fault = lambda _: released.wait() and None
    with pytest.raises(UserError, match="did not answer in time"):
        chat_with(server).ask(labelling_prompt([Problem("Cold")], [["It was cold."]]), seconds=0.05)
    released.set()


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply('{"R1": []}', finish_reason="length"), "cut off"),
        (Reply('{"R1": []}', prompt_tokens=40), "read only 40 tokens"),
        (Reply(None), "declined"),
        (error(400, "request (4390 tokens) exceeds the available context size"), "context size"),
    ],
)
def test_a_spoilt_answer_is_no_answer(server, reply, cause):
    server.fault = lambda _: reply
    with pytest.raises(NoAnswerError, match=cause):
        chat_with(server).ask(TRIAL)


@pytest.mark.parametrize(
    "clause", ["The soup was cold, and nobody cared.", "送餐太慢了，等了两个小时饭都凉了", "Суп был холодный"]
)
def test_a_prompt_that_was_cut_to_a_context_is_told_from_a_whole_one(clause):
    prompt = labelling_prompt(list(map(Problem, NAMES)), [[clause] * 5] * 20).text
    assert not was_cut(prompt, int(0.8 * estimate_tokens(prompt)) // 10 * 10 + 7)
    assert was_cut(prompt, 1_024 + 2)
    assert was_cut(prompt, 300)


@pytest.mark.parametrize(
    "url",
    ["https://me:secret@localhost/v1", "https://localhost/v1?key=secret", "secret", "http://me:secret/x@localhost"],
)
def test_an_address_with_a_secret_is_refused_and_not_repeated(url):
    with pytest.raises(UserError, match="address") as raised:
        settings_of("--llm", url, "--llm_model", MODEL)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("path", ["", "/", "/v1/", "/v1/chat/completions"])
def test_an_address_is_taken_as_people_paste_it(path):
    assert (
        settings_of("--llm", f"http://localhost:11434{path}", "--llm_model", MODEL).url == "http://localhost:11434/v1"
    )


def test_the_flags_need_each_other():
    assert settings_of() is None
    with pytest.raises(UserError, match="needs --llm_model"):
        settings_of("--llm", "http://localhost")
    with pytest.raises(UserError, match="need --llm,"):
        settings_of("--llm_reviews", "10")
