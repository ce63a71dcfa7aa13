"""Which preset fits a corpus, judged by the words that give its domain away."""

from pipelines.text.vocabulary import Vocabulary
from schemas.languages import ENGLISH

FALLBACK = "product"
_MARKERS = {
    "hotel": "hotel room stay motel resort hostel inn lobby suite",
    "restaurant": "restaurant food menu waiter waitress server dinner lunch meal dish appetizer",
    "beer": "beer ale hops hoppy malt malty ipa stout lager brewery lacing",
    "film": "film movie cinema actor actress director screenplay",
    "product": "product item bought buy purchase package shipping seller",
}
_LEAST_SHARE = 0.004  # Of all tokens. A domain's own markers make up 1% to 4% of its reviews.


def fitting_preset(vocabulary: Vocabulary, tokens: int) -> str | None:
    if vocabulary.language != ENGLISH:
        return None
    counts, stem = vocabulary.table["count"].to_numpy(), ENGLISH.stem
    uses = {
        preset: sum(counts[vocabulary.rows[own]] for own in set(map(stem, markers.split())) if own in vocabulary.rows)
        for preset, markers in _MARKERS.items()
    }
    best = max(uses, key=uses.__getitem__)
    return best if uses[best] >= _LEAST_SHARE * tokens else None
