"""Neural Sentiment Classification (Chen, Sun, Tu, Lin and Liu 2016): LSTMs over words, then over sentences.

`batch.words` are the distinct words, and `batch.tokens` index them. `batch.sentences` groups the tokens by sentence,
`batch.reviews` the sentences by review, and `batch.flat_reviews` the tokens by review. A grouping's `owner` gives each
row's group.
"""

import torch
from torch import Tensor, nn

from trainer.data.batch import Batch, Segments
from trainer.models.layers.ids import IdEmbedding
from trainer.models.layers.pooling import Attention, mean_pool
from trainer.models.layers.recurrent import Lstm
from trainer.models.network import Network, NetworkConfig


class Nsc(Network):
    """Both levels are pooled by the mean."""

    attends = False  # It pools by attention instead.
    personal = False  # The attention sees the user's and the item's vectors.

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        width = config.width
        if self.personal:
            self.users, self.items = IdEmbedding(config.users, width), IdEmbedding(config.items, width)
        self.word_encoder = Lstm(config.word_width, width, bidirectional=False)
        self.sentence_encoder = Lstm(width, width, bidirectional=False)
        context_width = 2 * width if self.personal else 0
        self.word_attention = Attention(width, width, context_width) if self.attends else None
        self.sentence_attention = Attention(width, width, context_width) if self.attends else None
        self.classifier = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, config.classes))

    def forward(self, batch: Batch) -> Tensor:
        # The paper's Wu u + Wp p is one product with the user and the item side by side: [reviews, 2 width].
        context = torch.cat([self.users(batch.users), self.items(batch.items)], dim=1) if self.personal else None

        def pool(attention: Attention | None, states: Tensor, segments: Segments, review: Tensor) -> Tensor:
            """Return one vector for each segment of `states`. `review` is each state's review."""
            if attention is None:
                return mean_pool(states, segments)
            pooled: Tensor
            pooled, _ = attention(states, segments, context, review)
            return pooled

        word_states = self.word_encoder(self.words(batch.words), batch.sentences, batch.tokens)  # [tokens, width]
        sentences = pool(self.word_attention, word_states, batch.sentences, batch.flat_reviews.owner)
        sentence_states = self.sentence_encoder(sentences, batch.reviews)  # [sentences, width]
        document = pool(self.sentence_attention, sentence_states, batch.reviews, batch.reviews.owner)
        logits: Tensor = self.classifier(self.dropout(document))
        return logits


class NscLa(Nsc):
    """Pooled by local attention, which sees only the text."""

    attends = True


class NscUpa(NscLa):
    """Pooled by user and product attention."""

    personal = True
