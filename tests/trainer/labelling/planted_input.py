"""Synthetic reviews with planted problems, and a real encoder's folder whose network knows their words."""

import random

import pyarrow as pa
import torch

from schemas.tokens import words
from tests.trainer.opinions.planted import FILLERS, WIDTH, StandInEncoder, planted_clauses

MARKS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def planted_reviews(count, seed=0, without=()):
    """One clause each, by an author of its own. `stated` is the truth."""
    pool, truths = planted_clauses(count, seed, german_share=0)
    draw = random.Random(seed)
    rows = [
        {
            "review_id": f"review-{seed}-{number}",
            "user_id": f"author-{seed}-{number:03}",
            "rating": draw.choice([4, 5] if truth in ("praise", "fact") else [1, 2]),
            "text": f"{text.capitalize()}.",
            "stated": str(truth),
        }
        for number, (text, truth) in enumerate(zip(pool.texts, truths, strict=True))
        if truth not in without
    ]
    return pa.Table.from_pylist(rows)


def write_planted_encoder(folder):
    """It averages the stand-in's word vectors. Its head of kinds is the stand-in's too, which a test must supply."""
    from transformers import BertConfig, BertModel, BertTokenizer

    stand_in = StandInEncoder()
    known = sorted({word for text in (*stand_in.meanings, *FILLERS["en"]) for word in words(text)})
    vocabulary = {word: number for number, word in enumerate([*MARKS, *known])}
    BertTokenizer(vocab=vocabulary, strip_accents=False).save_pretrained(folder)
    sizes = {"hidden_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 4}
    network = BertModel(BertConfig(vocab_size=len(vocabulary), layer_norm_eps=1.0, **sizes))
    with torch.no_grad():
        for name, weights in network.named_parameters():
            weights.fill_(1 if name.endswith("LayerNorm.weight") else 0)
        strengths = torch.tensor([[1.0 if word in stand_in.meanings else 0.3] for word in known])
        network.embeddings.word_embeddings.weight[len(MARKS) :] = strengths * torch.tensor(stand_in.embed(known))
    network.save_pretrained(folder)
    return str(folder)
