"""Neural Sentiment Classification (Chen, Sun, Tu, Lin and Liu 2016): LSTMs over words, then over sentences."""

import torch
from torch import Tensor, nn

from trainer.data.batch import Batch, Segments
from trainer.models.layers.ids import IdEmbedding
from trainer.models.layers.pooling import Attention, mean_pool
from trainer.models.layers.recurrent import Lstm
from trainer.models.network import Network, NetworkConfig


class Nsc(Network):
    """Both levels are pooled by the mean."""

    attends = False
    personal = False

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        width = config.width
        if self.personal:
            self.users, self.items = IdEmbedding(config.users, width), IdEmbedding(config.items, width)
        self.word_encoder = Lstm(config.word_width, width, bidirectional=False)
        self.sentence_encoder = Lstm(width, width, bidirectional=False)
        self.word_attention, self.sentence_attention = (
            Attention(width, width, context=2 * width * self.personal) if self.attends else None for _ in range(2)
        )
        self.classifier = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, config.classes))

    def forward(self, batch: Batch) -> Tensor:
        # Wu u + Wp p is one product with u and p side by side: [reviews, 2 width].
        context = torch.cat([self.users(batch.users), self.items(batch.items)], dim=1) if self.personal else None

        def pool(attention: Attention | None, h: Tensor, segments: Segments, review: Tensor) -> Tensor:
            return mean_pool(h, segments) if attention is None else attention(h, segments, context, review)[0]

        h = self.word_encoder(self.words(batch.words), batch.sentences, batch.tokens)  # [tokens, width]
        s = pool(self.word_attention, h, batch.sentences, batch.flat_reviews.owner)  # [sentences, width]
        h = self.sentence_encoder(s, batch.reviews)  # [sentences, width]
        d = pool(self.sentence_attention, h, batch.reviews, batch.reviews.owner)  # [reviews, width]
        logits: Tensor = self.classifier(self.dropout(d))
        return logits


class NscLa(Nsc):
    """Pooled by local attention, which sees only the text."""

    attends = True


class NscUpa(NscLa):
    """Pooled by user and product attention."""

    personal = True
