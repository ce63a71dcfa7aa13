"""Synthetic clauses with planted problems, and a stand-in encoder that knows their words in two languages."""

import random
import zlib

import numpy as np

from schemas.tokens import words
from trainer.opinions.arrays import unit_length
from trainer.opinions.kinds import KINDS, KindHead
from trainer.opinions.sample import Pool, Sample

WIDTH = 160
# By language: what it is about, and what goes wrong with it.
PROBLEMS = {
    "late": {"en": ("parcel delivery courier", "late delayed overdue"), "de": ("paket lieferung", "verspätet später")},
    "battery": {"en": ("battery charge power", "drains dies empties"), "de": ("akku batterie", "leer schwach")},
    "login": {"en": ("login password account", "fails rejected locked"), "de": ("anmeldung passwort", "gesperrt")},
    "price": {"en": ("price fee subscription", "expensive steep doubled"), "de": ("preis gebühr", "teuer überhöht")},
}
FILLERS = {
    "en": [
        "again",
        "today",
        "really",
        "always",
        "often",
        "lately",
        "honestly",
        "sometimes",
        "still",
        "now",
        "very",
        "quite",
    ],
    "de": ["wieder", "heute", "wirklich", "immer", "oft", "leider", "ständig", "noch", "sehr"],
}
OTHER_KINDS = {
    "praise": "great lovely excellent",
    "vague_complaint": "awful terrible disappointing",
    "fact": "tuesday ordered yesterday",
}


def _direction(key):
    return unit_length(np.random.default_rng(zlib.crc32(key.encode())).normal(size=WIDTH))


def _word_meanings():
    meanings = {word: _direction(kind) for kind, listed in OTHER_KINDS.items() for word in listed.split()}
    for problem, by_language in PROBLEMS.items():
        for subjects, faults in by_language.values():
            meanings |= dict.fromkeys(subjects.split(), _direction(problem))
            meanings |= dict.fromkeys(faults.split(), _direction(problem) + _direction("complaint"))
    return meanings


class StandInEncoder:
    name = "stand-in"

    def __init__(self):
        weights = np.stack([15 * _direction(kind) for kind in KINDS], axis=1)
        biases = np.array([2.0 if kind == "fact" else 0.0 for kind in KINDS], np.float32)
        self.kinds = KindHead(weights, biases, 0.4 * _direction("complaint"))
        self.meanings, self.read = _word_meanings(), []

    def embed(self, texts, show=None):
        self.read += texts
        vectors = np.zeros((len(texts), WIDTH))
        for row, text in enumerate(texts):
            for word in words(text):
                vectors[row] += self.meanings.get(word, 0) + 0.3 * _direction(f"word {word}")
        return unit_length(vectors).astype(np.float16).astype(np.float32)

    def files(self):
        return {}


def planted_clauses(count, seed=0, german_share=0.15):
    """A pool in which each clause has an author to itself, and what each states: a problem, or another kind."""
    draw = random.Random(seed)
    texts, languages, truths = [], [], []
    for _ in range(count):
        truth = draw.choice([*PROBLEMS, *OTHER_KINDS])
        code = "de" if truth in PROBLEMS and draw.random() < german_share else "en"
        if truth in PROBLEMS:
            said = [draw.choice(listed.split()) for listed in PROBLEMS[truth][code]]
        else:
            said = [draw.choice(OTHER_KINDS[truth].split())]
        if truth == "praise":
            said.insert(0, draw.choice(PROBLEMS[draw.choice(list(PROBLEMS))]["en"][0].split()))
        texts.append(" ".join(said + draw.sample(FILLERS[code], draw.randint(1, 3))))
        languages.append(code)
        truths.append(truth)
    return Pool(texts, np.arange(count), np.arange(count), np.array(languages, np.str_)), np.array(truths)


def whole_sample(pool, encoder):
    rows = np.sort(np.unique(pool.texts, return_index=True)[1]) if pool.texts else np.zeros(0, np.int64)
    return Sample.of_rows(pool, rows, encoder.embed(pool.take(rows).texts), np.full(len(rows), np.nan, np.float32))
