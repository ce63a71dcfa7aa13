"""The HUAN paper's flat baselines: one bidirectional LSTM over the whole review.

`batch.words` are the distinct words, and `batch.tokens` index them. `batch.flat_reviews` groups the tokens by review.
"""

import torch
from torch import Tensor, nn

from trainer.data.batch import Batch
from trainer.models.layers.ids import IdEmbedding
from trainer.models.layers.pooling import Attention, mean_pool
from trainer.models.layers.recurrent import Lstm
from trainer.models.network import Network, NetworkConfig


class BiLstm(Network):
    """By default it pools the LSTM's states by their mean, and knows nothing of the user.

    The setting `user_levels` says where the user's vector enters. With "word", it guides an attention that replaces the
    mean. With "polarity", the classifier reads it too.
    """

    reads_by_sentence = False

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        width, levels = config.width, config.settings.user_levels
        self.classifier_reads_user = "polarity" in levels
        self.users = IdEmbedding(config.users, width) if levels else None
        self.encoder = Lstm(config.word_width, width, bidirectional=True)
        self.attention = Attention(2 * width, width, context=width) if "word" in levels else None
        user_width = width if self.classifier_reads_user else 0
        self.classifier = nn.Linear(2 * width + user_width, config.classes)

    def forward(self, batch: Batch) -> Tensor:
        user = None if self.users is None else self.users(batch.users)  # [reviews, width]
        states = self.encoder(self.words(batch.words), batch.flat_reviews, batch.tokens)  # [tokens, 2 width]
        if self.attention is None:
            document = mean_pool(states, batch.flat_reviews)
        else:
            document, _ = self.attention(states, batch.flat_reviews, user)
        features = self.dropout(document)  # [reviews, 2 width]
        if self.classifier_reads_user and user is not None:
            features = torch.cat([user, features], dim=1)
        logits: Tensor = self.classifier(features)
        return logits
