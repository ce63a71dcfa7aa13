"""The personalised CNN and CNN-LSTM of Seyler, Shen, Xiao, Wang and Zhai (2020).

The classifier reads the text's vector beside features of the author's other reviews. The setting `user_features` picks
their groups: "rating" is statistics of the author's ratings, and "lm" a compressed language model of the sentiment
words that they use.

`batch.tokens` index the batch's distinct words. `batch.sentences` groups the tokens by sentence, `batch.reviews` the
sentences by review, and `batch.flat_reviews` the tokens by review.
"""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from schemas.arrays import Float32Array
from trainer.data.batch import Batch
from trainer.folder.reading import LANGUAGE_MODELS_FILE, ModelFolder, Saved
from trainer.history.store import History
from trainer.history.user_features import COMPONENTS, LEXICON_NOTE, LanguageModels, rating_features
from trainer.models.layers.convolution import MaxConvolution
from trainer.models.layers.ids import UNKNOWN_SHARE
from trainer.models.layers.pooling import max_pool
from trainer.models.layers.recurrent import Lstm
from trainer.models.network import Network, NetworkConfig
from trainer.training.defaults import Defaults
from trainer.training.job import Job

# Multiplies the user's features. Without it the text, with six times as many, is overfitted before the user is learnt.
# It and the defaults were tuned on the dev splits of the beer and hotel corpora.
_USER_GAIN = 5.0
_RATING_STATISTICS = 4  # Of `rating_features`, beside one feature for each class.


class PCnn(Network):
    defaults = Defaults(learning_rate=1e-3, word_rate_scale=0.3, dropout=0.3, least_epochs=3)
    reads_by_sentence = False

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        width, self.groups = config.width, config.settings.user_features
        self.cnn = MaxConvolution(config.word_width, filters=width)
        self.lstm = Lstm(self.cnn.outputs, width, bidirectional=False) if self.reads_by_sentence else None
        inputs = width if self.lstm else self.cnn.outputs
        if "lm" in self.groups:
            inputs += COMPONENTS
        if "rating" in self.groups:
            inputs += _RATING_STATISTICS + config.classes
        self.classifier = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, config.classes))
        self.language_models: LanguageModels | None = None

    def forward(self, batch: Batch) -> Tensor:
        words = self.words(batch.words)  # [distinct words, word width]
        if self.lstm is None:
            document = self.cnn(words, batch.flat_reviews, batch.tokens)  # [reviews, 3 width]
        else:
            sentences = self.cnn(words, batch.sentences, batch.tokens)  # [sentences, 3 width]
            document = max_pool(self.lstm(sentences, batch.reviews), batch.reviews)  # [reviews, width]
        user = batch.features * _USER_GAIN  # The paper's s(u) and r(u)
        if self.training:  # An unseen user's features are zeros, so a few are zeroed for the classifier to learn that.
            is_shown = torch.rand(len(user), 1, device=user.device) >= UNKNOWN_SHARE
            user = user * is_shown
        logits: Tensor = self.classifier(torch.cat([self.dropout(document), user], dim=1))
        return logits

    @property
    def reads_history(self) -> bool:
        return bool(self.groups)

    def features(self, reviews: pa.Table, history: History, *, training: bool) -> Float32Array:
        """Return [reviews, features]: the author's groups of features, side by side.

        In training only earlier ratings count, or the network could work a review's rating out from the author's
        others.
        """
        groups = [super().features(reviews, history, training=training)]  # No columns, in case no group is used.
        if self.language_models:
            groups.append(self.language_models.features(reviews, history))
        if "rating" in self.groups:
            groups.append(rating_features(reviews, history, self.config.fitted.scale, earlier_only=training))
        return np.concatenate(groups, axis=1)

    def history_notes(self, reviews: pa.Table) -> dict[str, NDArray[Any]]:
        """Return what the language models need of each review's words, since the history keeps no text."""
        return {LEXICON_NOTE: self.language_models.sums(reviews)} if self.language_models else {}

    @classmethod
    def untrained(cls, job: Job) -> Self:
        network = super().untrained(job)
        if "lm" in network.groups:
            network.language_models = LanguageModels.fit(job.dataset.users(), job.dataset.lexicon["token"].to_numpy())
        return network

    def save(self) -> Saved:
        saved = super().save()
        if self.language_models is None:
            return saved
        weights = saved.weights | {"lexicon_projection": self.language_models.projection}
        files = saved.files | {LANGUAGE_MODELS_FILE: self.language_models.users}
        return replace(saved, weights=weights, files=files)

    def load(self, folder: ModelFolder, weights: dict[str, NDArray[Any]]) -> None:
        """Load what `save` stored. The language models' projection is no layer's, so it is taken out first."""
        if "lm" in self.groups:
            tokens = folder.lexicon["token"].to_numpy()  # The sentiment words.
            users = folder.optional_table(LANGUAGE_MODELS_FILE)  # Each user's projected counts of them, or None.
            self.language_models = LanguageModels(weights.pop("lexicon_projection"), tokens, users)
        super().load(folder, weights)


class PCnnLstm(PCnn):
    """The CNN reads each sentence, and an LSTM reads the sentences."""

    defaults = replace(PCnn.defaults, learning_rate=2e-3, dropout=0.2)
    reads_by_sentence = True
