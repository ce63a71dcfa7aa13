"""The flags that name a language model. Without them nothing is sent."""

import argparse
import ipaddress
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from schemas.cli import positive_int
from schemas.errors import UserError
from schemas.extras import require

KEY_VARIABLE = "PALATE_LLM_KEY"
DEFAULT_REVIEWS = 3_000


@dataclass(frozen=True)
class LlmSettings:
    url: str
    model: str
    reviews: int = DEFAULT_REVIEWS

    @classmethod
    def from_flags(cls, flags: argparse.Namespace) -> Self | None:
        if not flags.llm:
            if flags.llm_model or flags.llm_reviews:
                raise UserError("--llm_model and --llm_reviews need --llm, the address of the model's server.")
            return None
        if not flags.llm_model:
            raise UserError("--llm needs --llm_model, the name by which the server knows the model.")
        require("llm", "openai")
        return cls(flags.llm, flags.llm_model, flags.llm_reviews or DEFAULT_REVIEWS)

    @property
    def server(self) -> str:
        """For messages. The path is left out, as some gateways keep a secret in it."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc}"

    @property
    def is_on_this_machine(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"


def add_llm_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("your own language model").add_argument
    about = (
        f"send a sample of the reviews to this server, which has OpenAI's chat interface; a key goes in {KEY_VARIABLE}"
    )
    add("--llm", type=base_url, metavar="URL", help=about)
    add("--llm_model", metavar="NAME", help="the model's name on that server")
    add("--llm_reviews", type=positive_int, metavar="N", help=f"how many it reads (default: {DEFAULT_REVIEWS:,})")


def base_url(typed: str) -> str:
    """Check the value of --llm, and return it as the client's base URL. A bare host gets the usual path, /v1.

    No message repeats what was typed, which may hold a secret.
    """
    try:
        parts = urlsplit(typed.strip())
        is_address = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address or not typed.isprintable():
        raise argparse.ArgumentTypeError("give the server's address, such as http://localhost:11434/v1")
    if "@" in typed or parts.query or parts.fragment:
        raise argparse.ArgumentTypeError(f"give the address with no password and no '?'. A key goes in {KEY_VARIABLE}")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return f"{parts.scheme}://{parts.netloc}{path or '/v1'}"
