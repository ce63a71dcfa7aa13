"""After the outline of the User Product Neural Network (Tang, Qin and Liu 2015). The sizes are Palate's own."""

import torch
from torch import Tensor, nn

from trainer.data.batch import Batch
from trainer.models.layers.convolution import MaxConvolution
from trainer.models.layers.ids import IdEmbedding, Ids
from trainer.models.network import Network, NetworkConfig
from trainer.training.defaults import Defaults

_RANK = 2


class LowRank(nn.Module):
    """A matrix for each user or item, by which it changes the words' vectors.

    To be small, each is left @ right, of rank _RANK, plus a diagonal that all ids share.
    """

    def __init__(self, ids: Ids, width: int) -> None:
        super().__init__()
        self.factors = IdEmbedding(ids, 2 * _RANK * width)
        self.diagonal = nn.Parameter(torch.ones(width))

    def forward(self, words: Tensor, numbers: Tensor, review: Tensor) -> Tensor:
        """Multiply each token's vector by the matrix of its review's id: [tokens, width].

        `numbers` holds each review's id, and `review` each token's review.
        """
        width = words.shape[1]
        # [reviews, left and right, rank, width]. Between them, the two factors divide their product by sqrt(width).
        factors = self.factors(numbers).view(len(numbers), 2, _RANK, -1) / width**0.25
        left, right = (factor.index_select(0, review) for factor in factors.unbind(1))  # [tokens, rank, width]
        diagonal_term = words * self.diagonal
        # The rest is left @ (right @ word), so the whole matrix is never formed.
        projected = (right * words[:, None]).sum(2, keepdim=True)  # [tokens, rank, 1]
        return diagonal_term + (left * projected).sum(1)


class Upnn(Network):
    """A CNN over words that the user's and the item's matrices have changed. The classifier also reads both ids."""

    defaults = Defaults(learning_rate=2e-3, word_rate_scale=0.3, dropout=0.3)
    reads_by_sentence = False

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        width, word_width = config.width, config.word_width
        self.user_matrices = LowRank(config.users, word_width)
        self.item_matrices = LowRank(config.items, word_width)
        self.users, self.items = IdEmbedding(config.users, width), IdEmbedding(config.items, width)
        self.cnn = MaxConvolution(2 * word_width, filters=max(width // 2, 1), widths=(1, 2, 3))
        self.classifier = nn.Linear(self.cnn.outputs + 2 * width, config.classes)

    def forward(self, batch: Batch) -> Tensor:
        words = self.words(batch.words).index_select(0, batch.tokens)  # [tokens, word width], the reviews end to end
        review = batch.flat_reviews.owner  # [tokens]: the review that holds each
        by_user = self.user_matrices(words, batch.users, review)
        by_item = self.item_matrices(words, batch.items, review)
        document = self.cnn(torch.cat([by_user, by_item], dim=1).tanh(), batch.flat_reviews)  # [reviews, filters]
        features = torch.cat([self.dropout(document), self.users(batch.users), self.items(batch.items)], dim=1)
        logits: Tensor = self.classifier(features)
        return logits
