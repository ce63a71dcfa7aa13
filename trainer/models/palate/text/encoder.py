"""A Hugging Face encoder, fine-tuned as one more text model. It reads a long review in full, window by window.

Each window becomes the mean of its states, and attention pools those into the review's vector. The outputs are logits
that the rating passes each threshold of the scale. A member is one fit, which leaves out some of the folds.
"""

import contextlib
import math
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

from schemas.arrays import BoolArray, Float32Array
from trainer.data.batch import Segments
from trainer.data.text import Text
from trainer.folder.reading import Saved
from trainer.models.layers.pooling import softmax_within, weighted_sum
from trainer.models.palate.text.base import ReviewTexts, TextModel, TrainingSet
from trainer.models.palate.text.ordinal import OrdinalOutput, OrdinalRegression
from trainer.settings import Settings
from trainer.training import hub
from trainer.training.accelerator import default_device, exact_inference
from trainer.training.job import Job
from trainer.training.loop import Loop
from trainer.training.tasks import Task

_WINDOW_TOKENS = 128
_WINDOWS_AT_ONCE = 16
_GROUPS_KEPT = 6  # Of windows. A batch with more keeps no activations for its gradient.
# The usual values for fine-tuning BERT. benchmarks.encoder_gain measures what they give.
_EPOCHS, _BATCH_SIZE, _LEARNING_RATE = 2, 16, 5e-5
_HEAD_RATE = 2e-3  # The layers on top start from nothing, so they learn faster.


class Windows:
    """Cuts texts into windows of like length, each with the encoder's opening and closing tokens."""

    def __init__(self, tokenizer_json: str, size: int) -> None:
        self.tokenizer_json, self.size, self._tokenizer = tokenizer_json, size, hub.plain_tokenizer(tokenizer_json)

    def of(self, texts: ReviewTexts) -> Text:
        """Tokenise the texts, and return them as a `Text` in which each window counts as a sentence."""
        windows, counts = [], []
        for encoding in map(self._tokenizer.encode, texts.strings):
            ids = np.array(encoding.ids, np.int32)
            # The special tokens around the text are those with no sequence id.
            of_text = [place for place, sequence in enumerate(encoding.sequence_ids) if sequence is not None]
            first, end = (of_text[0], of_text[-1] + 1) if of_text else (0, 0)
            opening, body, closing = ids[:first], ids[first:end], ids[end:]
            room = self.size - len(opening) - len(closing)
            count = max(math.ceil(len(body) / room), 1)
            windows += [np.concatenate([opening, part, closing]) for part in np.array_split(body, count)]
            counts.append(count)
        # An empty text may give no token at all, and a window needs one.
        windows = [window if len(window) else np.zeros(1, np.int32) for window in windows]
        return Text(np.concatenate(windows), np.array([len(window) for window in windows]), np.array(counts))


class Encoder(nn.Module, TextModel):
    columns = ("sentences",)
    most_members = 2  # Each reads about half of the reviews, so both cost what one encoder would on all of them.
    cost = 100

    def __init__(self, encoder: Any, windows: Windows, thresholds: int) -> None:
        super().__init__()
        self.encoder, self.windows, width = encoder, windows, encoder.config.hidden_size
        self.attention, self.place = nn.Linear(width, 1), nn.Linear(2, 1, bias=False)
        self.output = OrdinalOutput(width, thresholds)
        for layer in (self.attention, self.place, self.output.thresholds):
            nn.init.zeros_(layer.weight)

    def forward(self, text: Text) -> Tensor:
        """Return logits, [reviews, thresholds]. `text` is from `Windows.of`, so its "sentences" are windows."""
        reviews = Segments(text.sentence_counts, self.place.weight.device)
        windows = reviews.tensor(text.tokens.astype(np.int64)).split(text.sentence_lengths.tolist())
        # Windows of like length are read together, which wastes less on padding.
        order = np.argsort(text.sentence_lengths, kind="stable")
        groups = np.array_split(order, math.ceil(len(order) / _WINDOWS_AT_ONCE))
        read: Callable[[list[Tensor]], Tensor] = self._mean_states
        if self.training and len(groups) > _GROUPS_KEPT:  # Work these out again for the gradient, to bound memory.
            read = partial(checkpoint, read, use_reentrant=False)
        vectors = torch.cat([read([windows[row] for row in group]) for group in groups])
        vectors = vectors[reviews.tensor(np.argsort(order))]  # [windows, width]
        ends = np.zeros((len(order), 2), np.float32)  # Whether each window is its review's first, and its last.
        ends[reviews.starts, 0] = ends[reviews.starts + reviews.lengths - 1, 1] = 1
        attention_logits = (self.attention(vectors) + self.place(reviews.tensor(ends)))[:, 0]  # [windows]
        weights = softmax_within(attention_logits, reviews.owner, len(reviews))
        summary = weighted_sum(vectors, weights, reviews.owner, len(reviews))  # [reviews, width]
        logits: Tensor = self.output(summary)
        return logits

    def _mean_states(self, windows: list[Tensor]) -> Tensor:
        """Return the mean of the encoder's last states over each window's tokens: [windows, width]."""
        padding = self.encoder.config.pad_token_id or 0
        tokens = nn.utils.rnn.pad_sequence(windows, batch_first=True, padding_value=padding)  # [windows, longest]
        mask = nn.utils.rnn.pad_sequence([torch.ones_like(window) for window in windows], batch_first=True)
        # CUDA's fused attention adds up its gradients in any order, so that a seed would not repeat.
        with sdpa_kernel(SDPBackend.MATH) if self.training and tokens.is_cuda else contextlib.nullcontext():
            states: Tensor = self.encoder(input_ids=tokens, attention_mask=mask).last_hidden_state
        return (states * mask[:, :, None]).sum(1) / mask.sum(1, keepdim=True)

    @classmethod
    def prerequisites(cls, settings: Settings) -> list[Task]:
        """There are none. But the encoder is fetched now, so that a wrong name fails before other models are fitted."""
        load_pretrained(settings.encoder or "")
        return []

    @classmethod
    def fit(cls, training_set: TrainingSet, used: BoolArray, job: Job) -> Self:
        """Fine-tune one member on the reviews that `used`, [reviews, 1], marks."""
        pretrained, windows = load_pretrained(job.settings.encoder or "")
        texts, rows = training_set.texts().table.select(cls.columns), np.flatnonzero(used)
        torch.manual_seed(job.seed)
        network = cls(pretrained, windows, training_set.targets.shape[1])
        network.output.start_at_base_rates(training_set.targets[rows])
        head = [weight for name, weight in network.named_parameters() if not name.startswith("encoder.")]
        if len(rows):
            objective = OrdinalRegression(
                network,
                [{"params": pretrained.parameters(), "lr": _LEARNING_RATE}, {"params": head, "lr": _HEAD_RATE}],
                lambda batch, _: windows.of(ReviewTexts(texts.take(batch))),
                training_set=training_set,
                rows=rows,
                job=job,
                epochs=job.settings.epochs or _EPOCHS,
                batch_size=_BATCH_SIZE,
            )
            Loop(objective, job).run()
        return network.eval()

    def scores(self, texts: ReviewTexts) -> Float32Array:
        with exact_inference(self):
            scores: Float32Array = self(self.windows.of(texts)).cpu().numpy()[:, None]
        return scores

    def save(self) -> Saved:
        weights = {name: values.cpu().numpy() for name, values in self.state_dict().items()}
        config = {"encoder": hub.config_of(self.encoder), "window": self.windows.size}
        tokenizer = np.frombuffer(self.windows.tokenizer_json.encode(), np.uint8)
        return Saved(config, {**weights, "tokenizer": tokenizer})

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        weights = dict(saved.weights)
        windows = Windows(weights.pop("tokenizer").tobytes().decode(), saved.config["window"])
        encoder = hub.build(saved.config["encoder"], "AutoModel")
        network = cls(encoder, windows, thresholds=len(weights["output.thresholds.bias"]))
        network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
        return network.to(default_device()).eval()


def load_pretrained(name: str) -> tuple[Any, Windows]:
    fetched = hub.fetch(name, "AutoModel", "--encoder")
    window = int(min(_WINDOW_TOKENS, hub.longest_input(fetched.network)))
    return fetched.network, Windows(fetched.tokenizer_json, window)
