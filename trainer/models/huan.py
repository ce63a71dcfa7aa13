"""The Hierarchical User Attention Network of Li, Li, Kang, Yang and Zong (2018). Numbers are its equations'."""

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
        self.aspects = len(config.fitted.aspect_names) + 1
        self.polarity = "polarity" in levels
        self.users = IdEmbedding(config.users, width) if levels else None
        self.word_encoder = Lstm(config.word_width, width, bidirectional=True)
        self.word_attention = Attention(2 * width, width, context=width * ("word" in levels))
        self.sentence_encoder = Lstm(2 * width, width, bidirectional=True)
        self.sentence_attention = Attention(2 * width, width) if self.has_aspect_attention else None
        self.document_attention = Attention(2 * width, width, context=width * ("aspect" in levels))
        self.classifier = nn.Linear(2 * width + width * self.polarity, config.classes)

    def forward(self, batch: Batch) -> Tensor:
        return self.attend(batch)[0]

    def attend(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Logits [reviews, classes], alpha [tokens], and gamma [reviews * aspects] or, without them, [sentences]."""
        user = None if self.users is None else self.users(batch.users)  # [reviews, width]
        h = self.word_encoder(self.words(batch.words), batch.sentences, batch.tokens)  # 7-9: [tokens, 2 width]
        s, alpha = self.word_attention(h, batch.sentences, user, batch.flat_reviews.owner)  # 10-12
        h = self.sentence_encoder(s, batch.reviews)  # 13-15: [sentences, 2 width]
        if self.sentence_attention is None:
            d, gamma = self.document_attention(h, batch.reviews, user)
        else:
            x = self._aspect_vectors(h, self.sentence_attention.scores(h), batch)  # 16: [reviews * aspects, 2 width]
            review = torch.arange(len(batch), device=x.device).repeat_interleave(self.aspects)
            gamma = softmax_within(self.document_attention.scores(x, user, review), review, len(batch))  # 20, 21
            d = weighted_sum(x, gamma, review, len(batch))  # 22: [reviews, 2 width]
        d = self.dropout(d)
        r = torch.cat([user, d], dim=1) if self.polarity and user is not None else d  # 23
        return self.classifier(r), alpha, gamma  # 24

    def _aspect_vectors(self, h: Tensor, scores: Tensor, batch: Batch) -> Tensor:
        bits = batch.aspects[:, None] >> torch.arange(self.aspects - 1, device=h.device) & 1
        sentence, aspect = torch.cat([bits, batch.aspects[:, None] == 0], dim=1).nonzero().unbind(1)  # Where A is 1.
        owner, groups = batch.reviews.owner[sentence] * self.aspects + aspect, len(batch) * self.aspects
        beta = softmax_within(scores.index_select(0, sentence), owner, groups)  # 17
        return weighted_sum(h.index_select(0, sentence), beta, owner, groups)  # 18: zeros for an aspect not named

    def aspect_weights(self, reviews: pa.Table) -> Float32Array:
        gamma = np.empty((reviews.num_rows, self.aspects), np.float32)
        with exact_inference(self):
            for rows, batch in self.batches(reviews, store.History(store.SCHEMA.empty_table())):
                gamma[rows] = self.attend(batch)[2].view(-1, self.aspects).cpu().numpy()
        return gamma


class HuanWithoutAspects(Huan):
    """The document is pooled straight from its sentences, by the attention that HUAN gives to aspects."""

    has_aspect_attention = False
