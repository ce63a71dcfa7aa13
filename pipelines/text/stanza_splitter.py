"""Sentences by stanza's neural tokenizer. Its model travels as safetensors, so nothing is unpickled."""

import json
import logging
import re
import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from schemas import storage
from schemas.errors import UserError
from schemas.extras import require

# With this very interpreter, as another may have no stanza.
_GET_MODEL = f"""{shlex.quote(sys.executable)} -c "import stanza; stanza.download('en', processors='tokenize')\""""
_DESCRIPTION = "description"  # All but the weights, as a tensor of JSON.
_WINDOW = 999  # With its end mark, the most characters that stanza reads at once.
_SENTENCE_ENDS = (2, 4)  # Of stanza's five labels for a character.
_BLANKS = re.compile(r"[\s\x80-\x9f]+")  # What stanza reads as one space.


def export_model(path: str | None) -> bytes:
    """Return a stanza tokenizer as safetensors: the one in the file `path`, or else stanza's English one."""
    _require_stanza()
    import safetensors.numpy
    from stanza.models.tokenization.trainer import Trainer

    path = path or _find_default_model()
    if not storage.exists(path):
        raise UserError(f"--stanza_model {path} does not exist. Leave it out to use the one from: {_GET_MODEL}")
    with tempfile.TemporaryDirectory(prefix="palate-") as folder:
        copy = Path(folder, "tokenizer.pt")
        copy.write_bytes(storage.read_bytes(path))
        try:
            trainer = Trainer(model_file=str(copy), device="cpu")  # It loads weights only, and runs no code.
        except Exception:
            raise UserError(f"{path} is not a stanza tokenizer that stands alone. Get one with: {_GET_MODEL}") from None
    if trainer.args.get("charlm_forward_file"):
        raise UserError(f"{path} needs a character language model too. Give a nocharlm tokenizer as --stanza_model.")
    description = {
        # The paths of the machine that trained it are of no use, and may be private.
        "args": {name: value for name, value in trainer.args.items() if "/" not in str(value)},
        "vocab": trainer.vocab.state_dict(),
        "lexicon": None if trainer.lexicon is None else sorted(trainer.lexicon),
    }
    tensors = {name: tensor.numpy() for name, tensor in trainer.model.state_dict().items()}
    tensors[_DESCRIPTION] = np.frombuffer(json.dumps(description, default=str).encode(), np.uint8)
    return safetensors.numpy.save(tensors)


class StanzaSplitter:
    """Reads one paragraph at a time: in a batch, stanza lets a long paragraph's padding move the others' breaks."""

    def __init__(self, model: bytes) -> None:
        """Rebuild stanza's tokenizer from what `export_model` returned."""
        _require_stanza()
        import safetensors.torch
        from stanza.models.tokenization.trainer import Trainer
        from stanza.models.tokenization.utils import create_dictionary
        from stanza.models.tokenization.vocab import Vocab

        tensors = safetensors.torch.load(model)
        description = json.loads(tensors.pop(_DESCRIPTION).numpy().tobytes())
        lexicon = description["lexicon"]
        self._trainer = Trainer(
            args=description["args"],
            vocab=Vocab.load_state_dict(description["vocab"]),
            lexicon=lexicon,
            dictionary=None if lexicon is None else create_dictionary(lexicon),
            device="cpu",
        )
        self._trainer.model.load_state_dict(tensors)
        self._trainer.model.requires_grad_(False)
        for layer in self._trainer.model.children():
            if type(layer).__name__ == "LSTM":
                _run_unpacked(layer)

    def split(self, paragraphs: list[str], languages: Sequence[str] = ()) -> list[list[str]]:
        return [self._sentences(_BLANKS.sub(" ", paragraph).strip()) for paragraph in paragraphs]

    def _sentences(self, text: str) -> list[str]:
        """Split one paragraph, a window at a time."""
        cuts, start = [0], 0
        while start < len(text):
            ends = [start + end for end in self._ends_within(text[start : start + _WINDOW])]
            cuts += ends
            if ends and start + _WINDOW < len(text):
                start = ends[-1]  # The next window starts with the sentence that this one cut short.
            else:
                start += _WINDOW
        sentences = (text[begin:end].strip() for begin, end in zip(cuts, [*cuts[1:], len(text)], strict=True))
        return [sentence for sentence in sentences if sentence]

    def _ends_within(self, window: str) -> list[int]:
        """Return the offsets at which stanza ends a sentence within the window."""
        from stanza.models.tokenization.data import TokenizationDataset
        from stanza.models.tokenization.utils import predict

        trainer = self._trainer
        characters = TokenizationDataset(
            trainer.args, input_text=window, vocab=trainer.vocab, evaluation=True, dictionary=trainer.dictionary
        )
        # One batch of one window, with room for its end mark. It gives a label for each character.
        (labels,), _ = predict(trainer, characters, 1, _WINDOW + 1, use_regex_tokens=True, num_workers=0)
        # The last character is always labelled an end.
        return [int(place) + 1 for place in np.flatnonzero(np.isin(labels[:-1], _SENTENCE_ENDS))]


def _run_unpacked(lstm: Any) -> None:
    """Make an LSTM skip packing, which one sequence does not need, and which misses the fast CPU kernel."""
    dense = lstm.forward

    def forward(packed: Any) -> tuple[Any, Any]:
        states, last = dense(packed.data[None])  # [1, characters, width]
        return packed._replace(data=states[0]), last

    lstm.forward = forward


def _require_stanza() -> None:
    """Stop unless the extra `stanza` is installed, and silence its log."""
    require("stanza", "stanza", "safetensors")
    import stanza

    logging.getLogger(stanza.__name__).setLevel(logging.CRITICAL)


def _find_default_model() -> str:
    from stanza.resources.common import DEFAULT_MODEL_DIR

    models = Path(DEFAULT_MODEL_DIR, "en", "tokenize")
    for name in ("combined_nocharlm.pt", "combined.pt"):
        if (models / name).exists():
            return str(models / name)
    raise UserError(
        f"stanza's English tokenizer is not in {models}. Download it once with: {_GET_MODEL} "
        "Or name a tokenizer's file with --stanza_model."
    )
