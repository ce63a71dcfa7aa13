"""Fitting the tone, and recording where it comes from."""

from typing import Any

import numpy as np
import pyarrow as pa

from schemas.dataset import Dataset
from schemas.languages import language
from schemas.ragged import lengths_and_values
from trainer.folder.reading import TONE_FILE, Saved
from trainer.tone import lexicon, pretrained, questions
from trainer.tone.clauses import COLUMNS, Clauses
from trainer.tone.model import ToneModel
from trainer.tone.weights import WordWeights, rarer_side
from trainer.training.job import Job

_MOST_TOKENS = 3_000_000  # That the word weights learn from.
_LEAST_ALONE = 50  # Reviews on each side of the scale, for a language that nothing else knows.
_ANSWER_TOKENS = 200_000  # From which the questions' leanings are judged.
_AT_ONCE = 64


def fit_tone(job: Job, choice: pretrained.Choice, *, learns: bool) -> Saved:
    """Its config is the "tone" of config.json. A model that `learns` none gets the lexicon's."""
    dataset, files = job.dataset, dict[str, pa.Table | bytes]()
    languages: dict[str, Any] = {"lexicon": [lexicon.LANGUAGE]}
    weights = None
    sources = {"lexicon": "the built-in English lexicon"} if lexicon.LANGUAGE in dataset.languages else {}
    if job.pretrained:
        files |= pretrained.fetch(job.pretrained, job.settings).files
        languages["pretrained"] = pretrained.LANGUAGES if job.settings.pretrained == "auto" else None
        sources["pretrained"] = f"the pretrained model {job.pretrained}"
    if learns and (dataset.scale or choice.reads_a_sample):
        reviews, verdicts = _rated_sample(dataset) if dataset.scale else _judged_sample(job, choice.name or "")
        codes = reviews["language"].to_numpy()
        known = [
            own
            for own in dataset.languages
            if _is_known(own, languages) or rarer_side(verdicts[codes == own]) >= _LEAST_ALONE
        ]
        if known and len(reviews):
            weights = WordWeights.fit(Clauses.of(reviews, dataset.languages), verdicts)
            files[TONE_FILE] = weights.table()
            languages["weights"] = known
            teacher = "the ratings" if dataset.scale else f"the verdicts of {choice.name} on {len(reviews):,}"
            sources["ratings" if dataset.scale else "distilled"] = (
                f"words learnt from {teacher} of the training reviews"
            )
    warning = " ".join(filter(None, [choice.warning, _unknown_languages(dataset, languages)])) or None
    description = f"Tone comes from {', and '.join(sources.values())}." if sources else "The sentences have no tone."
    job.say(" ".join(filter(None, [description, warning])))
    record = {"sources": list(sources), "languages": languages, "description": description, "warning": warning}
    leanings = _fit_leanings(dataset, ToneModel(languages | {"pretrained": []}, weights))
    record["questions"] = {name: leaning._asdict() for name, leaning in leanings.items()}
    if said := questions.describe(leanings):
        job.say(said)
    revision = pretrained.REVISION if choice.name == pretrained.DEFAULT else None
    return Saved(record | {"pretrained": choice.name, "revision": revision}, files=files)


def _fit_leanings(dataset: Dataset, tone: ToneModel) -> dict[str, questions.Leaning]:
    found: dict[questions.Question, None] = {}
    for shard in dataset.names("reviews/split=train"):
        parts = lengths_and_values(dataset.read_table(shard, ["sentence_parts"])["sentence_parts"])[1]
        found |= dict.fromkeys(questions.distinct_questions(parts)[0])
    if not found:
        return {}
    reviews = _sample(dataset, _ANSWER_TOKENS, "sentence_parts")
    clauses = Clauses.of(reviews, dataset.languages)
    asked = questions.Asked.of(reviews, clauses.sentences)
    return questions.fit_leanings(list(found), tone.of(clauses), clauses, asked)


def _rated_sample(dataset: Dataset) -> tuple[pa.Table, np.ndarray]:
    """Training reviews, and their ratings from -1 to 1."""
    reviews = _sample(dataset, _MOST_TOKENS)
    return reviews, 2 * dataset.scale.classes(reviews["rating"].to_numpy()) / (len(dataset.scale) - 1) - 1


def _judged_sample(job: Job, name: str) -> tuple[pa.Table, np.ndarray]:
    """The same, by a pretrained model."""
    reviews, classifier = _sample(job.dataset, pretrained.MOST_TOKENS), pretrained.fetch(name, job.settings)
    reviews = reviews.filter(np.isin(reviews["language"].to_numpy(), pretrained.LANGUAGES))
    texts, verdicts = [" ".join(own) for own in reviews["sentences"].to_pylist()], list[float]()
    with job.progress(f"reading {len(texts):,} reviews with the pretrained model") as show:
        for first in range(0, len(texts), _AT_ONCE):
            verdicts += classifier.verdicts(texts[first : first + _AT_ONCE]).tolist()
            show(min((first + _AT_ONCE) / len(texts), 1))
    return reviews, np.round(2 * np.array(verdicts)) / 2  # As five stars, of which one is the middle.


def _sample(dataset: Dataset, tokens: int, *more_columns: str) -> pa.Table:
    """Of about so many tokens, from the train split: its rated reviews, if it has any."""
    rated, everyone = bool(dataset.scale), dataset.rows("train") + dataset.rows("train", rated=False)
    share = (
        tokens / max(dataset.vocabulary["count"].to_numpy().sum(), 1) * everyone / dataset.rows("train", rated=rated)
    )
    columns = [*COLUMNS, "rating", "twin_key", "copy_of", *more_columns]
    samples = []
    for name in dataset.shards("train", rated=rated):
        shard = dataset.read_table(name, columns)
        is_drawn = (shard["twin_key"].to_numpy() >> 8) % 2**20 < share * 2**20
        samples.append(shard.filter(is_drawn & shard["copy_of"].is_null().to_numpy()))
    return pa.concat_tables(samples)


def _is_known(code: str, languages: dict[str, Any]) -> bool:
    return any(own is None or code in own for own in languages.values())


def _unknown_languages(dataset: Dataset, languages: dict[str, Any]) -> str | None:
    unknown = [code for code in dataset.languages if not _is_known(code, languages)]
    if not unknown:
        return None
    return (
        f"Reviews in {' or '.join(language(code).name for code in unknown)} get no tone: the lexicon is English. "
        f"They need a --pretrained model that knows their language, or {_LEAST_ALONE} low and {_LEAST_ALONE} high "
        "ratings in the train split (by default, 8 reviews in 10) for the default model to learn from."
    )
