"""Fitting the tone, and recording where it comes from.

`languages` gives, for each source of tone, the codes of the languages that it knows, or None if it knows any. In a
survey, each column of text is a *question*, whose *leaning* is whether it asks for complaints, for praise or neither.
"""

from typing import TYPE_CHECKING, Any

import pyarrow as pa

from schemas.dataset import Dataset
from schemas.languages import language
from schemas.ragged import lengths_and_values
from trainer.data.drawing import drawn_reviews
from trainer.folder.reading import TONE_FILE, Saved
from trainer.opinions.embedder import Embedder
from trainer.tone import lexicon, questions
from trainer.tone.clauses import COLUMNS, Clauses
from trainer.tone.model import ToneModel
from trainer.tone.weights import WordWeights, rarer_side
from trainer.tone.wordings import WordingReader

if TYPE_CHECKING:
    from trainer.tone.classifier import Classifier

_MOST_TOKENS = 3_000_000  # That the word weights learn from.
_LEAST_ALONE = 50  # Reviews on each side of the scale, for a language that nothing else knows.
_ANSWER_TOKENS = 200_000  # From which the questions' leanings are judged.
_SOURCES = {
    "embedding": "a multilingual sentence encoder",
    "lexicon": "the built-in English lexicon",
    "pretrained": "a pretrained sentiment model",
    "ratings": "words learnt from the ratings of the training reviews",
}


def fit_tone(
    dataset: Dataset, *, embedder: Embedder | None = None, classifier: "Classifier | None" = None, learns: bool
) -> Saved:
    """Fit what tone learns from a dataset: weights of words, if it `learns` from the ratings, and how questions lean.

    Returns the "tone" of config.json, and the file of the weights. The caller stores the embedder and the classifier.
    """
    languages: dict[str, list[str] | None] = {"lexicon": [lexicon.LANGUAGE]}
    if embedder:
        languages["embedding"] = None
    if classifier:
        languages["pretrained"] = None
    weights = None
    if learns and dataset.scale:
        weights, known = fit_weights(dataset, languages)
        if weights:
            languages["weights"] = known

    is_used = {
        "embedding": embedder,
        "lexicon": lexicon.LANGUAGE in dataset.languages,
        "pretrained": classifier,
        "ratings": weights,
    }
    sources = [source for source in _SOURCES if is_used[source]]  # For the user, to whom the weights are "ratings".
    description = f"Tone comes from {', and '.join(_SOURCES[source] for source in sources)}."
    leanings = _fit_leanings(dataset, ToneModel(languages, weights, embedder))
    config = {
        "sources": sources,
        "languages": languages,
        "description": description if sources else "The sentences have no tone.",
        "warning": _unknown_languages(dataset, languages),
        "questions": {name: {"towards": one.towards, "source": one.source} for name, one in leanings.items()},
    }
    return Saved(config, files={TONE_FILE: weights.table()} if weights else {})


def describe(config: dict[str, Any]) -> str:
    """What to tell the user of a fitted tone: its sources, what it lacks, and how the questions lean."""
    sources = " ".join(filter(None, [config["description"], config["warning"]]))
    return "\n".join(filter(None, [sources, questions.describe(questions.stored_leanings(config))]))


def fit_weights(dataset: Dataset, languages: dict[str, Any]) -> tuple[WordWeights | None, list[str]]:
    """Fit word weights to the training reviews' ratings. Return them, or None, and the languages that they may read.

    Those are the languages that another source knows, and any with enough low and high ratings to go by those alone.
    """
    reviews = _sample(dataset, _MOST_TOKENS)
    classes = dataset.scale.classes(reviews["rating"].to_numpy())
    ratings = 2 * classes / (len(dataset.scale) - 1) - 1  # From -1 to 1.
    codes = reviews["language"].to_numpy()
    known = [
        code
        for code in dataset.languages
        if _is_known(code, languages) or rarer_side(ratings[codes == code]) >= _LEAST_ALONE
    ]
    if not (known and len(reviews)):
        return None, []
    return WordWeights.fit(Clauses.of(reviews, dataset.languages), ratings), known


def _fit_leanings(dataset: Dataset, tone: ToneModel) -> dict[str, questions.Leaning]:
    """Return, by name, whether each question of the train split asks for complaints, for praise or for neither."""
    found: dict[questions.Question, None] = {}  # An ordered set.
    for shard in dataset.names("reviews/split=train"):
        # A review's parts are its title and its answers, each of which names its question.
        _, parts = lengths_and_values(dataset.read_table(shard, ["sentence_parts"])["sentence_parts"])
        in_shard, _ = questions.distinct_questions(parts)
        found |= dict.fromkeys(in_shard)
    if not found:
        return {}

    # The leanings are judged by the questions' wordings, and by the tones of a sample of their answers.
    reviews = _sample(dataset, _ANSWER_TOKENS, "sentence_parts")
    clauses = Clauses.of(reviews, dataset.languages)
    asked = questions.Asked.of(reviews, clauses.sentences)
    vectors = tone.embedder.embed(clauses.texts.to_pylist()) if tone.embedder else None
    tones, kinds = tone.of(clauses, vectors), tone.kinds_of(clauses, vectors)
    return questions.fit_leanings(list(found), tones, clauses, asked, kinds, WordingReader(tone.embedder).asked_for)


def _sample(dataset: Dataset, tokens: int, *more_columns: str) -> pa.Table:
    """Draw reviews of about so many `tokens` in all from the train split: from its rated ones, if it has any."""
    rated = bool(dataset.scale)
    train_reviews = dataset.rows("train") + dataset.rows("train", rated=False)
    train_tokens = max(dataset.vocabulary["count"].to_numpy().sum(), 1)
    wanted_reviews = tokens / train_tokens * train_reviews  # The vocabulary counts both rated and unrated ones.
    share = wanted_reviews / dataset.rows("train", rated=rated)
    return drawn_reviews(dataset, dataset.shards("train", rated=rated), [*COLUMNS, "rating", *more_columns], share)


def _is_known(code: str, languages: dict[str, Any]) -> bool:
    return any(known is None or code in known for known in languages.values())


def _unknown_languages(dataset: Dataset, languages: dict[str, Any]) -> str | None:
    """Return a warning about the dataset's languages that no source of tone knows, if there are any."""
    unknown = [code for code in dataset.languages if not _is_known(code, languages)]
    if not unknown:
        return None
    return (
        f"Reviews in {' or '.join(language(code).name for code in unknown)} get no tone: the lexicon is English. "
        f"They need the sentence encoder (--embedding auto), or {_LEAST_ALONE} low and {_LEAST_ALONE} high "
        "ratings in the train split (by default, 8 reviews in 10) for the default model to learn from."
    )
