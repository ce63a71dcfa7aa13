"""The Hierarchical Attention Network of Yang et al. (2016): a GRU and attention over words, then over sentences.

`batch.words` are the distinct words, and `batch.tokens` index them. `batch.sentences` groups the tokens by sentence,
and `batch.reviews` the sentences by review.
"""

from torch import Tensor, nn

from trainer.data.batch import Batch
from trainer.models.layers.pooling import Attention
from trainer.models.layers.recurrent import BiGru
from trainer.models.network import Network, NetworkConfig


class Han(Network):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        width = config.width
        self.word_encoder, self.word_attention = BiGru(config.word_width, width), Attention(2 * width, width)
        self.sentence_encoder, self.sentence_attention = BiGru(2 * width, width), Attention(2 * width, width)
        self.classifier = nn.Linear(2 * width, config.classes)

    def forward(self, batch: Batch) -> Tensor:
        word_states = self.word_encoder(self.words(batch.words), batch.sentences, batch.tokens)  # [tokens, 2 width]
        sentences, _ = self.word_attention(word_states, batch.sentences)  # [sentences, 2 width]
        sentence_states = self.sentence_encoder(sentences, batch.reviews)
        document, _ = self.sentence_attention(sentence_states, batch.reviews)  # [reviews, 2 width]
        logits: Tensor = self.classifier(self.dropout(document))
        return logits
