"""The one place from which anything is sent to a language model."""

import contextlib
import functools
import os
import re
import time
from collections.abc import Iterator
from typing import Any

import openai

from schemas.cli import say
from schemas.errors import UserError
from trainer.llm.parsing import NoAnswerError
from trainer.llm.prompts import TRIAL, Prompt
from trainer.llm.settings import KEY_VARIABLE, LlmSettings
from trainer.llm.tokens import was_cut

ANSWER_SECONDS = 600  # A laptop is slow,
_TRIAL_SECONDS = 120  # and may first load the model.
_CONNECT_SECONDS = 10
_RATE_LIMIT_PAUSES = (1, 4, 15, 30, 60)  # In seconds, beside the client's retries. Most quotas are by the minute.
_LONGEST_MESSAGE = 300
# Features that are asked for until a server refuses them, and how it words that. No limit is set on an answer's length:
# servers disagree on that parameter's name, and a model that reasons would spend it before it answers.
_REFUSAL_PATTERNS = {
    "temperature": "temperature",
    "response_format": "response.?format|schema|grammar|structured",
    "system": "system.? (role|message)|developer instruction|roles must alternate",
}


class _BrokenAnswerError(NoAnswerError):
    """The server works, but this answer is of no use."""


class Chat:
    """A model on a server with OpenAI's chat interface. Threads may share it."""

    def __init__(self, settings: LlmSettings) -> None:
        self._settings, self._key = settings, _read_key()
        self._refused: set[str] = set()
        with _without_openai_variables():
            self._client = openai.OpenAI(
                base_url=settings.url,
                api_key=self._key or "none",  # The client insists on one.
                # A redirect, or a proxy for a server on this machine, would take reviews where the user did not say.
                http_client=openai.DefaultHttpxClient(
                    follow_redirects=False, trust_env=not settings.is_on_this_machine
                ),
            )

    def ask(self, prompt: Prompt, seconds: float | None = None) -> str:
        """Return the text of the model's answer, waiting out rate limits. `seconds` is the time limit of one request.

        Raises NoAnswerError if another request may fare better, and else UserError.
        """
        for pause in _RATE_LIMIT_PAUSES:
            try:
                return self._ask_once(prompt, seconds or ANSWER_SECONDS)
            except openai.RateLimitError as error:
                refusal = self._message(error)
                if error.code == "insufficient_quota":
                    break
                time.sleep(pause)
        raise UserError(f"{self._settings.server} keeps refusing requests: {refusal}. Check your quota, and run again.")

    def check(self) -> None:
        """Try the address, the key and the model on a made-up review. Any answer will do, even a broken one."""
        try:
            self.ask(TRIAL, _TRIAL_SECONDS)
        except _BrokenAnswerError:
            pass
        except NoAnswerError as error:
            raise UserError(
                f"{self._settings.model} at {self._settings.server} cannot be used: {error}. "
                f"Check that the server runs, and check --llm, --llm_model and {KEY_VARIABLE}."
            ) from None

    def _ask_once(self, prompt: Prompt, seconds: float) -> str:
        """Send a request. If the server refuses an optional feature, drop that for good, and send it again.

        A rate limit is left for `ask` to wait out. Any other failure becomes a NoAnswerError or a UserError.
        """
        features = _REFUSAL_PATTERNS.keys() - self._refused
        options = _request_options(prompt, features)
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self._settings.model,
                timeout=openai.Timeout(seconds, connect=_CONNECT_SECONDS),
                **options,
            )
        except openai.RateLimitError:
            raise
        except openai.APIStatusError as error:
            refused = {name for name in features if re.search(_REFUSAL_PATTERNS[name], error.message, re.IGNORECASE)}
            if refused:
                self._refused.update(refused)
                return self._ask_once(prompt, seconds)
            raise self._error_for(error) from None
        except openai.APITimeoutError:
            # If the server hangs on the trial too, `check` stops the run. Waiting for each request would take hours.
            if prompt != TRIAL:
                self.check()
            raise NoAnswerError("the server did not answer in time") from None
        except openai.APIConnectionError as error:
            raise NoAnswerError(f"the connection failed ({self._safe(str(error.__cause__ or error))})") from None
        return _answer_in(response.http_response, prompt)

    def _error_for(self, error: openai.APIStatusError) -> Exception:
        """Return the error to raise for a failed request: a UserError if the set-up is wrong, or else one to retry."""
        server, status = self._settings.server, error.status_code
        if status in (401, 403):  # The server's words may quote part of the key.
            fault = f"refused the key in {KEY_VARIABLE}" if self._key else f"wants a key. Put it in {KEY_VARIABLE}"
            return UserError(f"{server} {fault} (status {status}).")
        if 300 <= status < 400:
            return UserError(f"{server} redirects to another address, which is not followed. Give --llm the final one.")
        if status in (404, 405):
            return UserError(
                f"{server} has no model {self._settings.model!r}, or no chat interface at that path: "
                f"{self._message(error)}. Check --llm_model, and --llm, which mostly ends in /v1."
            )
        return NoAnswerError(f"the server said: {self._message(error)}")

    def _message(self, error: openai.APIStatusError) -> str:
        """Return the server's reason, which servers nest at various depths under "error" or "message"."""
        body = error.body[0] if isinstance(error.body, list) and error.body else error.body  # Gemini sends a list.
        while isinstance(body, dict) and (inner := body.get("message") or body.get("error")):
            body = inner
        return f"{self._safe(str(body or 'no reason'))} (status {error.status_code})"

    def _safe(self, message: str) -> str:
        """Make a server's message fit to print: one short line, without the key."""
        hidden = message.replace(self._key, "***") if self._key else message
        return "".join(filter(str.isprintable, " ".join(hidden.split())))[:_LONGEST_MESSAGE].rstrip(".")


@functools.lru_cache(maxsize=1)
def _checked(settings: LlmSettings, _key: str) -> Chat:
    """The key is only part of the cache's key, so that a changed one is checked again."""
    say(f"Trying {settings.model} at {settings.server} with a made-up review.")
    chat = Chat(settings)
    chat.check()
    return chat


def connect(settings: LlmSettings) -> Chat:
    """Return a chat that is known to work. It is checked only once in a process."""
    return _checked(settings, _read_key())


def _request_options(prompt: Prompt, features: set[str]) -> dict[str, Any]:
    """Return a request's arguments, with those optional `features` of _REFUSAL_PATTERNS that are to be used."""
    options: dict[str, Any] = {}
    if "temperature" in features:
        options["temperature"] = 0
    if "response_format" in features:
        schema = {"name": "answer", "strict": True, "schema": prompt.schema}
        options["response_format"] = {"type": "json_schema", "json_schema": schema}
    if "system" in features:
        options["messages"] = [
            {"role": "system", "content": prompt.instructions},
            {"role": "user", "content": prompt.data},
        ]
    else:
        options["messages"] = [{"role": "user", "content": prompt.text}]
    return options


def _answer_in(response: Any, prompt: Prompt) -> str:
    """Return the text in an HTTP response. Raise if it is no whole answer to the whole prompt."""
    try:
        completion = response.json()
        choice = completion["choices"][0]
        ending, text = choice.get("finish_reason"), choice["message"].get("content")
        tokens_read = int((completion.get("usage") or {}).get("prompt_tokens") or 0)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise NoAnswerError("what came back was not a chat completion") from None
    if tokens_read and was_cut(prompt.text, tokens_read):
        raise _BrokenAnswerError(
            f"the server read only {tokens_read:,} tokens of the request. Give the model a context of 4,096 or more"
        )
    if ending == "length":
        raise _BrokenAnswerError("the answer was cut off. Give the model a longer context, or turn its reasoning off")
    if not isinstance(text, str) or ending == "content_filter":
        raise _BrokenAnswerError("the model declined to answer")
    return text


def _read_key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UserError(f"{KEY_VARIABLE} holds a character that no key has. Copy the key again.")
    return key


@contextlib.contextmanager
def _without_openai_variables() -> Iterator[None]:
    """Hide the OPENAI_* environment variables for a while.

    The client would take keys, ids and headers from them, which are meant for another server.
    """
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}
    try:
        yield
    finally:
        os.environ.update(hidden)
