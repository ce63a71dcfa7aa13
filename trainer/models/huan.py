"""The Hierarchical User Attention Network of Li, Li, Kang, Yang and Zong (2018).

Attention pools words into sentences, sentences into aspects (topics), and aspects into the document. The paper calls
those weights alpha, beta and gamma, and "Eq." names its equations. The setting `user_levels` says where the user's
vector enters: the attention over each "word", that over each "aspect", and the classifier ("polarity").

Nothing is padded: a batch's tokens lie end to end, and so do its sentences. `batch.sentences` groups the tokens by
sentence, `batch.reviews` the sentences by review, and `batch.flat_reviews` the tokens by review. A grouping's `owner`
gives each row's group. `batch.words` are the distinct words, and `batch.tokens` index them.
"""

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from schemas.arrays import Float32Array
from trainer.data.batch import Batch
from trainer.history import store
from trainer.models.layers.ids import IdEmbedding
from trainer.models.layers.pooling import Attention, softmax_within, weighted_sum
from trainer.models.layers.recurrent import Lstm
from trainer.models.network import Network, NetworkConfig
from trainer.training.accelerator import exact_inference


class Huan(Network):
    has_aspect_attention = True

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        width, levels = config.width, config.settings.user_levels
        self.aspects = len(config.fitted.aspect_names) + 1  # The last is `others`.
        self.classifier_reads_user = "polarity" in levels
        self.users = IdEmbedding(config.users, width) if levels else None
        self.word_encoder = Lstm(config.word_width, width, bidirectional=True)
        self.word_attention = Attention(2 * width, width, context=width if "word" in levels else 0)
        self.sentence_encoder = Lstm(2 * width, width, bidirectional=True)
        self.sentence_attention = Attention(2 * width, width) if self.has_aspect_attention else None
        self.document_attention = Attention(2 * width, width, context=width if "aspect" in levels else 0)
        user_width = width if self.classifier_reads_user else 0
        self.classifier = nn.Linear(2 * width + user_width, config.classes)

    def forward(self, batch: Batch) -> Tensor:
        logits, _, _ = self.attend(batch)
        return logits

    def attend(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Run the network, and return the logits, alpha and gamma.

        They are [reviews, classes], [tokens] and [reviews * aspects]. Without aspects, gamma is [sentences].
        """
        user = None if self.users is None else self.users(batch.users)  # [reviews, width]
        word_states = self.word_encoder(self.words(batch.words), batch.sentences, batch.tokens)  # Eq. 7-9
        review_of_token = batch.flat_reviews.owner
        sentences, alpha = self.word_attention(word_states, batch.sentences, user, review_of_token)  # Eq. 10-12
        sentence_states = self.sentence_encoder(sentences, batch.reviews)  # Eq. 13-15: [sentences, 2 width]

        if self.sentence_attention is None:
            document, gamma = self.document_attention(sentence_states, batch.reviews, user)
        else:
            sentence_scores = self.sentence_attention.scores(sentence_states)  # Eq. 16
            aspects = self._aspect_vectors(sentence_states, sentence_scores, batch)
            review_of_aspect = torch.arange(len(batch), device=aspects.device).repeat_interleave(self.aspects)
            aspect_scores = self.document_attention.scores(aspects, user, review_of_aspect)  # Eq. 20
            gamma = softmax_within(aspect_scores, review_of_aspect, len(batch))  # Eq. 21
            document = weighted_sum(aspects, gamma, review_of_aspect, len(batch))  # Eq. 22: [reviews, 2 width]

        features = self.dropout(document)
        if self.classifier_reads_user and user is not None:
            features = torch.cat([user, features], dim=1)  # Eq. 23
        return self.classifier(features), alpha, gamma  # Eq. 24

    def _aspect_vectors(self, sentence_states: Tensor, scores: Tensor, batch: Batch) -> Tensor:
        """Pool each review's sentences by aspect: [reviews * aspects, 2 width], with zeros for an aspect not named.

        `scores` are the sentences' attention logits. A sentence counts towards each aspect that it has, or else towards
        the last, `others`.
        """
        masks = batch.aspects[:, None]  # [sentences, 1]: bit i is aspect i
        has_aspect = (masks >> torch.arange(self.aspects - 1, device=sentence_states.device)) & 1
        assignment = torch.cat([has_aspect, masks == 0], dim=1)  # The paper's matrix A: [sentences, aspects]
        sentence, aspect = assignment.nonzero().unbind(1)  # Both are [pairs of a sentence and one of its aspects].
        group = batch.reviews.owner[sentence] * self.aspects + aspect  # One for each review and aspect.
        group_count = len(batch) * self.aspects
        beta = softmax_within(scores.index_select(0, sentence), group, group_count)  # Eq. 17
        return weighted_sum(sentence_states.index_select(0, sentence), beta, group, group_count)  # Eq. 18

    def aspect_weights(self, reviews: pa.Table) -> Float32Array:
        """Return gamma, [reviews, aspects]. HUAN reads no rating history, so it is given an empty one."""
        weights = np.empty((reviews.num_rows, self.aspects), np.float32)
        no_history = store.History(store.SCHEMA.empty_table())
        with exact_inference(self):
            for rows, batch in self.batches(reviews, no_history):
                _, _, gamma = self.attend(batch)
                weights[rows] = gamma.view(-1, self.aspects).cpu().numpy()
        return weights


class HuanWithoutAspects(Huan):
    """The document is pooled straight from its sentences, by the attention that HUAN gives to aspects."""

    has_aspect_attention = False
