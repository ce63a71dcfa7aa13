"""Trains a LoRA adapter for the sentence encoder, on the synthetic sentences of written/.

Afterwards, the sentences of one problem lie together, and a linear classifier can tell a sentence's *kind*, such as
complaint, fact or praise.
"""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.opinions.adapter import lora
from trainer.opinions.adapter.batches import NO_PROBLEM, Batches, BatchShape, Example
from trainer.opinions.adapter.written_text import WrittenText
from trainer.opinions.kinds import KINDS
from trainer.opinions.network import LONGEST, mean_pooled, without_shouting

_LENGTH_GROUPS = 4
_LABEL_SMOOTHING = 0.05
_IMPOSSIBLE_LOGIT = -1e4
_PROBLEM_EXAMPLE_WEIGHT = 0.25  # In the loss on kinds, beside 1 for any other example.
_KIND_LOGIT_SCALE = 10.0  # Unit vectors are too short for a linear head to learn from quickly.


@dataclass(frozen=True)
class Recipe:
    """The shipped adapter's, which takes about six minutes on one core with bf16."""

    rank: int = 16
    steps: int = 260
    learning_rate: float = 2e-3
    temperature: float = 0.07
    kind_loss_weight: float = 1.0
    batch_shape: BatchShape = field(default_factory=BatchShape)
    seed: int = 0


def train_adapter(network: Any, tokenizer: Any, written: WrittenText, recipe: Recipe) -> bytes:
    """Train an adapter for a Hugging Face encoder, and return it as the bytes that `lora.merge` takes.

    The network keeps its weights, but is left frozen and with the adapter's hooks, so it is of no further use.
    """
    torch.manual_seed(recipe.seed)
    updates = lora.attach(network, recipe.rank)
    kind_head = nn.Linear(network.config.hidden_size, len(KINDS), device=network.device)
    optimizer = torch.optim.AdamW(nn.ModuleList([*updates.values(), kind_head]).parameters(), recipe.learning_rate)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, recipe.learning_rate, recipe.steps, pct_start=0.1, anneal_strategy="linear", cycle_momentum=False
    )
    batches = Batches(written, recipe.batch_shape, recipe.seed)
    network.eval().set_attn_implementation("eager")  # No dropout, which is slow on a CPU.
    for _ in range(recipe.steps):
        examples = batches.draw()
        vectors = _embed(network, tokenizer, [example.text for example in examples])
        kind_loss = _kind_loss(_KIND_LOGIT_SCALE * kind_head(vectors), examples)
        loss = _contrastive_loss(vectors, examples, recipe.temperature) + recipe.kind_loss_weight * kind_loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return lora.save(updates)


def _embed(network: Any, tokenizer: Any, texts: list[str]) -> Tensor:
    """Return [texts, width], in the texts' order. They are run in a few parts of like length, to need less padding."""
    order = torch.tensor(sorted(range(len(texts)), key=lambda row: len(texts[row].encode())))
    parts = [_embed_padded(network, tokenizer, [texts[row] for row in rows]) for rows in order.chunk(_LENGTH_GROUPS)]
    return torch.cat(parts)[order.argsort()]


def _embed_padded(network: Any, tokenizer: Any, texts: list[str]) -> Tensor:
    """Embed texts as one padded batch, in bf16. Return vectors of unit length, [texts, width]."""
    token_ids = [torch.tensor(tokenizer.encode(without_shouting(text)).ids[:LONGEST]) for text in texts]
    tokens = nn.utils.rnn.pad_sequence(token_ids, batch_first=True, padding_value=-1).to(network.device)
    is_real = tokens >= 0  # [texts, tokens]: false for padding
    word_vectors = network.get_input_embeddings()(tokens.clamp_min(0))
    with torch.autocast(network.device.type, torch.bfloat16):
        return functional.normalize(mean_pooled(network, word_vectors, is_real))


def _contrastive_loss(vectors: Tensor, examples: list[Example], temperature: float) -> Tensor:
    """Supervised contrastive loss (Khosla et al. 2020): a complaint must pick out the others of its problem.

    `vectors` are the examples' embeddings, [examples, width].
    """
    problems = torch.tensor([example.problem for example in examples], device=vectors.device)
    # A complaint or request from outside the batch's problems may still state one of them, so it is no negative. It has
    # just one of these kinds, while the complaints of the batch's problems have both.
    may_state_any = torch.tensor([example.kinds in (("complaint",), ("request",)) for example in examples])
    is_itself = torch.eye(len(examples), dtype=torch.bool)
    is_masked = (is_itself | may_state_any).to(vectors.device)  # [examples, examples]: what each may not pick

    logits = (vectors @ vectors.T / temperature).masked_fill(is_masked, _IMPOSSIBLE_LOGIT)
    log_probabilities = logits.log_softmax(dim=1)
    is_positive = (problems[:, None] == problems) & ~is_masked  # The other examples of the same problem.
    losses = -(log_probabilities * is_positive).sum(dim=1) / is_positive.sum(dim=1).clamp_min(1)
    return losses[problems != NO_PROBLEM].mean()


def _kind_loss(logits: Tensor, examples: list[Example]) -> Tensor:
    """Cross-entropy of the `logits`, [examples, KINDS], with label smoothing. Any of an example's kinds is right.

    The problems' complaints, which are most of a batch, weigh less.
    """
    is_right = torch.tensor([[kind in example.kinds for kind in KINDS] for example in examples], device=logits.device)
    weights = torch.tensor([1.0 if example.problem == NO_PROBLEM else _PROBLEM_EXAMPLE_WEIGHT for example in examples])
    weights = weights.to(logits)
    # Minus the log of the summed probability of the right kinds.
    right_losses = logits.logsumexp(dim=1) - logits.masked_fill(~is_right, _IMPOSSIBLE_LOGIT).logsumexp(dim=1)
    losses = (1 - _LABEL_SMOOTHING) * right_losses - _LABEL_SMOOTHING * logits.log_softmax(dim=1).mean(dim=1)
    return (weights * losses).sum() / weights.sum()
