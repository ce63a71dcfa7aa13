"""Sentiment words that stand for different ratings from different people: the idea of the P-CNN paper."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from markupsafe import Markup
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from schemas import tables
from schemas.dataset import Dataset
from schemas.ragged import owners_of
from trainer.data.text import Integers, Text
from trainer.evaluation.metrics import Floats
from trainer.reporting import charts
from trainer.reporting.ledger import Ledger, LeftOut
from trainer.reporting.leniency import Leniency
from trainer.reporting.sentences import SentenceScorer
from trainer.reporting.shrinkage import Z

_LEAST_REVIEWERS = 5
_COMMONEST, _STRONGEST, _SHOWN = 150, 12, 5  # The last two are for each of praise and blame.
_MOST_CAPITALISED = 0.5  # Past this share of its uses, a word is a name.
_NEGATIONS, _NEGATION_REACH = ("not", "n't", "no", "never", "nothing", "hardly"), 3


@dataclass(frozen=True)
class WordGap:
    word: str
    token: int
    harsh: float
    generous: float


@dataclass(frozen=True)
class Words:
    gaps: list[WordGap]  # The widest first.
    chart: Markup


def divisive_words(ledger: Ledger, leniency: Leniency, scorer: SentenceScorer) -> Words | LeftOut:
    """Compares the third of reviews with the harshest authors and the third with the most generous.

    Authors are judged by their other reviews. Else a low rating would put itself in the harsh third.
    """
    lexicon = _sentiment_words(ledger.dataset, scorer)
    rows = np.flatnonzero((np.isin(ledger.users.numbers, leniency.regulars) & ledger.is_rated)[: ledger.text_count])
    thirds = np.array_split(rows[np.argsort(leniency.reviews[rows], kind="stable")], 3)
    groups, tokens = (np.sort(thirds[0]), np.sort(thirds[2])), lexicon["token"].to_numpy()
    (users, harsh, harsh_error), (others, generous, generous_error) = (_by_word(ledger, own, tokens) for own in groups)
    surely = generous - harsh - Z * np.hypot(harsh_error, generous_error)
    clear = np.flatnonzero((np.minimum(users, others) >= _LEAST_REVIEWERS) & (surely > 0))
    if not len(clear):
        return LeftOut("No sentiment word is used by enough harsh and generous reviewers to show a clear difference.")
    clear, is_praise = clear[np.argsort(-surely[clear], kind="stable")], _polarity(lexicon) > 0
    chosen = np.concatenate([clear[is_praise[clear] == side][:_SHOWN] for side in (True, False)])
    chosen = chosen[np.argsort(harsh[chosen] - generous[chosen], kind="stable")]
    gaps = [
        WordGap(lexicon["word"][at].as_py(), int(tokens[at]), float(harsh[at]), float(generous[at])) for at in chosen
    ]
    usual = [ledger.ratings[own].mean() for own in groups]
    labels = [*(gap.word for gap in gaps), "(any review)"]
    return Words(gaps, charts.word_gaps(labels, [*harsh[chosen], usual[0]], [*generous[chosen], usual[1]]))


def _sentiment_words(dataset: Dataset, scorer: SentenceScorer) -> pa.Table:
    """The lexicon holds any word with one polar sense, "time" too. These are the common ones that are polar here."""
    lexicon = dataset.lexicon
    is_name = dataset.vocabulary["capitalised"].take(lexicon["token"]).to_numpy() > _MOST_CAPITALISED
    is_filler = np.isin(lexicon["word"].to_pylist(), [*ENGLISH_STOP_WORDS, *_NEGATIONS])
    lexicon = lexicon.filter(~(is_name | is_filler))[:_COMMONEST]
    if lexicon.num_rows <= 2 * _STRONGEST:
        return lexicon
    alone = [{"twin_key": 0, "sentences": [own["word"]], "tokens": [[own["token"]]]} for own in lexicon.to_pylist()]
    scores = scorer(pa.Table.from_pylist(alone, tables.REVIEWS))
    polarity = _polarity(lexicon)
    order = np.argsort(polarity * (np.median(scores) - scores), kind="stable")
    return lexicon.take(np.concatenate([order[sign * polarity[order] > 0][:_STRONGEST] for sign in (1, -1)]))


def _polarity(lexicon: pa.Table) -> Floats:
    polarity: Floats = lexicon["positive"].to_numpy() - lexicon["negative"].to_numpy()
    return polarity


def _by_word(ledger: Ledger, rows: Integers, tokens: Integers) -> tuple[Integers, Floats, Floats]:
    """For each word: who used it in these reviews, the mean of their own mean ratings, and its standard error."""
    is_negation = np.isin(ledger.dataset.vocabulary["word"].to_pylist(), _NEGATIONS)
    columns = np.full(len(is_negation), -1)
    columns[tokens] = np.arange(len(tokens))
    shape = len(ledger.users), len(tokens)
    uses = ratings = sparse.csr_array(shape)
    for part, reviews in ledger.parts(["tokens"], rows):
        text = Text.of(reviews)
        sentence = owners_of(text.sentence_lengths)
        found, negates = columns[text.tokens], is_negation[text.tokens]
        for step in range(1, _NEGATION_REACH + 1):
            found[step:][negates[:-step] & (sentence[:-step] == sentence[step:])] = -1
        review, word = np.unique(np.stack([np.repeat(part, text.review_lengths), found])[:, found >= 0], axis=1)
        places = ledger.users.numbers[review], word
        uses = uses + sparse.csr_array((np.ones(len(word)), places), shape)
        ratings = ratings + sparse.csr_array((ledger.ratings[review], places), shape)
    users = (uses > 0).sum(axis=0)
    uses.data = 1 / uses.data
    own = ratings * uses
    means = own.sum(axis=0) / users.clip(min=1)
    variances = ((own * own).sum(axis=0) / users.clip(min=1) - means**2).clip(min=0)
    return users, means, np.sqrt(variances / (users - 1).clip(min=1))
