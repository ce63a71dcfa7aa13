"""Hugging Face models, by name or from a folder. Only safetensors are read, and none of a model's own code is run."""

import contextlib
import json
import math
import os
import tempfile
from collections.abc import Iterator
from typing import Any

from schemas import storage
from schemas.errors import UserError
from schemas.extras import require


def load(name: str, kind: str, flag: str, **options: Any) -> tuple[Any, str, list[str]]:
    """The network in fp32, as the class `kind`; its tokenizer's JSON; and the weights that the source lacked."""
    library, options = transformers(), {"trust_remote_code": False, **options}
    from safetensors import SafetensorError

    try:
        with _local(name) as source:
            network, notes = getattr(library, kind).from_pretrained(
                source, use_safetensors=True, output_loading_info=True, **options
            )
            tokenizer = library.AutoTokenizer.from_pretrained(source, **options)
            tokenizer_json = tokenizer.backend_tokenizer.to_str()
    except (OSError, ValueError, AttributeError, SafetensorError) as error:
        raise UserError(
            f"{flag} {name} could not be loaded: {str(error).strip().splitlines()[0]}\n"
            "Give a Hugging Face name, or a folder with config.json, model.safetensors and tokenizer.json."
        ) from None
    if network.config.is_encoder_decoder or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise UserError(f"{flag} {name} is no text encoder with a tokenizer. Give one of the BERT family.")
    return network.float(), tokenizer_json, list(notes["missing_keys"])


def config_of(network: Any) -> dict[str, Any]:
    config: dict[str, Any] = json.loads(network.config.to_json_string(use_diff=False))
    config.pop("_name_or_path", None)
    return config


def build(config: dict[str, Any], kind: str) -> Any:
    """A network that waits for its weights."""
    library = transformers()
    return getattr(library, kind).from_config(library.AutoConfig.for_model(**config), trust_remote_code=False).float()


def longest_input(network: Any) -> float:
    return float(getattr(network.config, "max_position_embeddings", math.inf) - 2)  # RoBERTa keeps two for itself.


def plain_tokenizer(tokenizer_json: str) -> Any:
    """It neither pads nor cuts."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(tokenizer_json)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def transformers() -> Any:
    require("train", "transformers", "tokenizers")
    import transformers

    transformers.logging.disable_progress_bar()
    return transformers


@contextlib.contextmanager
def _local(name: str) -> Iterator[str]:
    if not storage.is_remote(name):
        yield os.path.expanduser(name)
        return
    with tempfile.TemporaryDirectory(prefix="palate-") as folder:
        for file in storage.list_files(name):
            if "/" not in file:
                storage.write_bytes(storage.join(folder, file), storage.read_bytes(storage.join(name, file)))
        yield folder
