"""Hugging Face models, by name or from a folder. Only safetensors are read, and none of a model's own code is run."""

import contextlib
import json
import math
import shlex
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from schemas import storage
from schemas.errors import UserError
from schemas.extras import require
from trainer.training import hub_cache
from trainer.training.hub_download import CONFIG, TOKENIZER, WEIGHTS, WEIGHTS_INDEX

# The models that Palate chooses by itself are pinned. Any other stays at the commit that was first downloaded.
REVISIONS = {
    "nlptown/bert-base-multilingual-uncased-sentiment": "8f6f4e3a8f70be4b65d3a4a8762b6d781cda240d",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
_SENTENCEPIECE = "sentencepiece==0.2.1"  # 0.2.3 needs a newer protobuf than Beam allows.
_MODEL_FILE_ENDINGS = (".json", ".txt", ".model", ".safetensors")


class ModelUnavailableError(UserError):
    """A model could not be downloaded or loaded. A caller that can do without it catches this."""

    def __init__(self, summary: str, advice: str = "") -> None:
        super().__init__(f"{summary}\n{advice}".rstrip())
        self.summary = summary  # One sentence, with the cause.


@dataclass(frozen=True)
class Fetched:
    network: Any  # In fp32, on the CPU.
    tokenizer_json: str
    missing_weights: list[str]  # Those that the source lacked, and that are therefore random.


class _UnusableError(Exception):
    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(cause)
        self.advice = advice


def fetch(name: str, kind: str, flag: str) -> Fetched:
    """Load a model from the hub, a folder or gs://, as transformers' class `kind`, such as "AutoModel".

    `flag` is the one that named it, for messages. A whole copy in Hugging Face's cache needs no network, and a partial
    or damaged one is mended.
    """
    transformers()  # Stop first if it is not installed.
    try:
        if storage.is_remote(name):
            return _from_bucket(name, kind)
        if (folder := Path(name).expanduser()).is_dir():
            return _load(folder, kind)
        return _from_hub(name, kind)
    except hub_cache.DownloadError as error:
        cause = str(error)
        advice = f"Check the name and the connection, or give {flag} a folder that holds the model."
    except _UnusableError as error:
        cause = str(error)
        advice = (
            error.advice or f"Give {flag} a Hugging Face name, or a folder with {CONFIG}, {WEIGHTS} and {TOKENIZER}."
        )
    raise ModelUnavailableError(f"The model {name} could not be had: {cause.splitlines()[0].rstrip('. ')}.", advice)


def config_of(network: Any) -> dict[str, Any]:
    """Return a network's configuration as JSON, without the path that it was loaded from."""
    config: dict[str, Any] = json.loads(network.config.to_json_string(use_diff=False))
    config.pop("_name_or_path", None)
    return config


def build(config: dict[str, Any], kind: str) -> Any:
    """Return a network of transformers' class `kind`, with untrained weights."""
    library = transformers()
    return getattr(library, kind).from_config(library.AutoConfig.for_model(**config), trust_remote_code=False).float()


def restore(config: dict[str, Any], kind: str, weights: bytes, device: torch.device, dtype: torch.dtype) -> Any:
    """Return a network for inference, from the result of `config_of` and the bytes of a safetensors file.

    It takes the loaded tensors as they are, so that memory holds only one copy of the weights.
    """
    transformers()  # Stop first if it is not installed.
    from transformers.initialization import no_init_weights

    with no_init_weights():  # Drawing random weights takes seconds, and touches memory that is never used.
        network = build(config, kind)
    network.load_state_dict(safetensors.torch.load(weights), assign=True)
    return network.to(device, dtype).eval()


def longest_input(network: Any) -> float:
    """Return the most tokens that the network can read at once."""
    positions = getattr(network.config, "max_position_embeddings", None) or 0
    if positions < 1:  # XLNet has no limit, and says -1.
        return math.inf
    return float(positions - 2)  # RoBERTa keeps two for itself.


def plain_tokenizer(tokenizer_json: str) -> Any:
    """Return the stored tokenizer, with its padding and truncation turned off."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(tokenizer_json)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def transformers() -> Any:
    """Import and return transformers, or stop with the command that installs it."""
    require("train", "transformers", "tokenizers", "huggingface_hub")
    import transformers

    transformers.logging.disable_progress_bar()
    return transformers


def _from_hub(name: str, kind: str) -> Fetched:
    """Load the cached copy of a model. If there is none, or it is not whole, download it first."""
    from huggingface_hub.utils import validate_repo_id

    try:
        validate_repo_id(name)
    except ValueError:
        raise _UnusableError("there is no such folder") from None  # It cannot be a hub's name, so it was a path.
    revision = REVISIONS.get(name, "main")
    folder = hub_cache.snapshot(name, revision)
    if folder and not hub_cache.needs_tokenizer_config(name, revision):
        with contextlib.suppress(_UnusableError):  # Only loading shows whether a copy is whole.
            return _load(folder, kind)
    return _load(hub_cache.download(name, revision), kind)


def _from_bucket(path: str, kind: str) -> Fetched:
    """Copy a model's files from Cloud Storage to a temporary folder, and load them."""
    with tempfile.TemporaryDirectory(prefix="palate-") as folder:
        for file in storage.list_files(path):
            if "/" not in file and file.endswith(_MODEL_FILE_ENDINGS):
                storage.write_bytes(storage.join(folder, file), storage.read_bytes(storage.join(path, file)))
        return _load(Path(folder), kind)


def _load(folder: Path, kind: str) -> Fetched:
    """Load the model in a local folder.

    transformers is only ever given a folder. Given a name, it may ask the hub to convert pickled weights.
    """
    if not (folder / CONFIG).is_file():
        raise _UnusableError(f"it has no {CONFIG}")
    if not ((folder / WEIGHTS).is_file() or (folder / WEIGHTS_INDEX).is_file()):
        raise _UnusableError(f"it has no {WEIGHTS}, and weights in other formats are not read")
    try:
        network, notes = getattr(transformers(), kind).from_pretrained(
            folder,
            local_files_only=True,
            trust_remote_code=False,
            use_safetensors=True,
            use_kernels=False,  # Else training on CUDA fetches code from the hub.
            output_loading_info=True,
        )
    except MemoryError:
        raise
    except Exception as error:  # Damaged files raise errors of many kinds.
        raise _UnusableError(str(error).strip() or type(error).__name__) from error
    if network.config.is_encoder_decoder:
        raise _UnusableError("it is no text encoder", "Give one of the BERT family.")
    return Fetched(network.float(), _tokenizer_json(folder), list(notes["missing_keys"]))


def _tokenizer_json(folder: Path) -> str:
    """Return the folder's tokenizer as the JSON that a MODEL keeps.

    In that form, scoring needs none of the packages that made it.
    """
    not_storable = _UnusableError("its tokenizer is Python code, which a MODEL cannot keep")
    try:
        tokenizer = transformers().AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
    except Exception as error:  # The tokenizers library raises plain Exceptions.
        if any(folder.glob("*.model")) and not (folder / TOKENIZER).is_file():  # transformers would advise tiktoken.
            command = shlex.join([sys.executable, "-m", "pip", "install", _SENTENCEPIECE, "protobuf"])
            raise _UnusableError(f"its tokenizer needs {_SENTENCEPIECE}", f"Install it with: {command}") from error
        if isinstance(error, ImportError):  # Of a word splitter such as MeCab. With it, the next check would fail.
            raise not_storable from error
        raise _UnusableError(f"its tokenizer cannot be read: {str(error).strip()}") from error
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise not_storable
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise _UnusableError("its tokenizer has no vocabulary")
    return str(tokenizer.backend_tokenizer.to_str())
