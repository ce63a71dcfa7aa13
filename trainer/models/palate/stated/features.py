"""Named features of a candidate, which is anything shaped like a score: its shape, its place and the words beside it.

The judge, a logistic regression, reads them to decide whether it is the writer's own score. They are of three kinds:
words, the categories that words.toml gives those, and cues, which are rules such as "someone else rates".

Lists of words run outward from the candidate, so the nearest is first. A label is a few words that introduce it, as in
"My rating: 8". The lead-in is its label, or else the clause before it. A tag is a short clause after it, as in "8/10,
says Yelp". The governor is the nearest word before it that is no modifier.
"""

from collections.abc import Iterator
from itertools import takewhile

from trainer.models.palate.stated.candidates import Candidate, Shape
from trainer.models.palate.stated.words import EDGE, Word, split_words

# A feature's value, and so how freely its weight may grow. One cue must be able to outweigh all else, while a single
# word is more often there by chance. They were tuned with benchmarks.stated_scores, on held-out written lines.
_CUE, _CATEGORY, _WORD = 4.0, 0.7, 0.5

_CLAUSE_BREAKS = {"edge", "comma", "colon", "dash", "stop", "question", "open", "close", "but", "and", "score"}
_MODIFIERS = {"article", "degree", "adverb", "praise", "blame", "thing", "it"}
_VERB_HELPERS = {"degree", "adverb", "auxiliary", "would", "have", "be", "not", "wish", "preposition", "give"}
_CONTENT_WORDS = {"word", "plural", "thing", "praise", "blame", "it"}
_SMALL_WORDS = {"article", "the", "of", "on", "for", "preposition", "number"}  # A title leaves them in lower case.
_RATING_VERBS, _LABELS = {"give", "gives", "given", "rating"}, {"label", "rating"}
_CUE_OF_CATEGORY = {
    "others": "another speaker",
    "site": "a site",
    "hearsay": "hearsay",
    "another": "another thing",
    "not": "a denial",
    "wish": "a wish",
    "if": "a condition",
    "time": "a time",
    "event": "an event",
    "numbered": "a numbered thing",
    "part": "a part",
    "overall": "a summary",
}
_ASSURANCES = {  # Every other cue is a doubt.
    "the writer rates",
    "nobody named rates",
    "the writer's label",
    "labelled",
    "tacked on",
    "a title before",
    "a summary before",
    "a part before",
    "a part after",
    "a part after the writer rates",
    "a summary after",
}
_CLAUSE_WORDS, _LABEL_WORDS = 8, 5  # The most that are read on either side, and the most that make a label.
_NEAR_THE_END = 3  # Sentences, which leaves room for a signature.


def features_of(candidate: Candidate) -> dict[str, float]:
    """Return the value of each feature that the candidate has, by its name."""
    cues = list(_cues(candidate))
    if _ASSURANCES.issuperset(cues):  # A label that nothing casts doubt on says more than a label does.
        cues += ["no doubt", *(f"{cue}, and no doubt" for cue in cues)]
    return {
        **dict.fromkeys(_word_features(candidate), _WORD),
        **dict.fromkeys(_category_features(candidate), _CATEGORY),
        **dict.fromkeys(cues, _CUE),
    }


def _word_features(candidate: Candidate) -> Iterator[str]:
    """Yield the two nearest words on each side, alone and as a pair, and each word of the lead-in."""
    for side, words in _sides(candidate).items():
        first, second = [*words, EDGE][:2]
        yield f"{side} '{first.text}'"
        yield f"{side} '{first.text}' '{second.text}'"
        yield f"{side} _ '{second.text}'"
    for word in _label(candidate) or _clause(candidate.words_before):
        yield f"lead-in has '{word.text}'"


def _category_features(candidate: Candidate) -> Iterator[str]:
    """Yield the categories of the nearest words, and facts of the candidate's place and form."""
    sides, place = _sides(candidate), _place(candidate)
    for side, words in sides.items():
        first, second = [*words, EDGE][:2]
        yield f"{side} {first.category} {second.category}"
    before, after, governor = (sides[side][0].category for side in ("before", "after", "governor"))
    yield f"between {before} and {after}"
    yield f"governor {governor}, after {after}"
    general = ["any", f"place {place}", f"before {before}", f"after {after}", f"governor {governor}"]
    if not _has_letters(candidate.words_before) and not _has_letters(candidate.words_after):
        general += ["alone", f"alone, place {place}"]
    if candidate.has_fractional_part:
        general.append("fractional part")
    if candidate.is_in_words:
        general += ["in words", f"in words, before {before}"]
    for name in general:  # Once more with the shape: "on" speaks against 9/10, and less against 7.5/10.
        yield name
        yield f"{candidate.shape}: {name}"


def _cues(candidate: Candidate) -> Iterator[str]:
    """Signs of whose score it is, whether it is meant, and whether it is a score at all."""
    before, after = _clause(candidate.words_before), _clause(candidate.words_after)
    tag = _clause(candidate.words_after[1:]) if not after else []  # As in "8/10, says Yelp".
    rater = _rater(candidate.words_before)
    if rater:
        yield f"{rater} rates"
    side = "after the writer rates" if rater == "the writer" else "after"
    yield from (f"{cue} {side}" for cue in _cues_in(after[:_LABEL_WORDS]))
    yield from (f"{cue} in a tag" for cue in _cues_in(tag if len(tag) <= _LABEL_WORDS else []))
    yield from _lead_in_cues(candidate)
    yield from _hypothetical_cues(candidate, before)
    if after and after[0].category in ("plural", "measure", "word", "past", "others", "of", "was"):
        yield "followed by what it may count"
    if len(after) > 1 and after[0].category in ("plural", "others") and after[1].category not in _SMALL_WORDS:
        yield "starts a subject"  # As in "4 out of 5 lifts worked".
    if not rater and _place(candidate) == "end" and candidate.words_before[0].category in _CONTENT_WORDS:
        yield "tacked on"  # As in "do not rent this film 1/10".
    if candidate.words_after[0].category == "question":
        yield "asked"
    if candidate.is_negative and after:
        yield "taken off for something"


def _lead_in_cues(candidate: Candidate) -> Iterator[str]:
    """Yield the cues in the words that introduce the candidate."""
    label = _label(candidate)
    lead_in = label or _clause(candidate.words_before)
    categories = {word.category for word in lead_in}
    if _is_title(lead_in):
        yield "a title before"  # Its words are no cues.
        return
    if label:  # The "not" of "Not bad: 7/10" takes nothing back.
        yield from (f"{cue} before" for cue in _cues_in([word for word in label if word.category != "not"]))
    else:
        yield from (f"{cue} before" for cue in _cues_in(lead_in))
    if label and label[0].category in _LABELS:
        yield "labelled"
    if categories & _LABELS and any(word.text == "average" for word in lead_in):
        yield "an average"
    if categories & _LABELS and "my" in categories and "others" not in categories:
        yield "the writer's label"
    nearest = lead_in[:3] or candidate.words_before[:2]
    if candidate.shape is Shape.DATE and any(word.category in ("time", "event", "on") for word in nearest):
        yield "dated"


def _cues_in(words: list[Word]) -> list[str]:
    return [_CUE_OF_CATEGORY[word.category] for word in words if word.category in _CUE_OF_CATEGORY]


def _is_title(words: list[Word]) -> bool:
    """Whether the words are a title, and so say nothing of the score.

    "The Last Wedding in Tunis" is one, and "Visited Tunis" is not.
    """
    categories = {word.category for word in words}
    may_hold_a_name = categories & {"name", "past", "adverb"}  # A name in -ed or -ly gets one of the last two.
    has_telling_word = categories & {"site", "event", *_LABELS}
    if len(words) < 2 or not may_hold_a_name or has_telling_word:
        return False
    return words[0].is_capitalised and all(word.is_capitalised or word.category in _SMALL_WORDS for word in words)


def _rater(words_before: list[Word]) -> str | None:
    """Return who does the rating, from the subject of the clause's verb of rating. None if it has no such verb.

    In "People hate it and I give it 9/10" that is the writer.
    """
    categories = [word.category for word in words_before]
    in_clause = categories[: len(_clause(words_before))]
    verb = next((place for place, category in enumerate(in_clause) if category in _RATING_VERBS), None)
    if verb is None:
        return None
    earlier = categories[verb + 1 :]  # They end with the sentence's "edge", so each search below finds something.
    subject = next(category for category in earlier if category not in _VERB_HELPERS)
    if subject in _CLAUSE_BREAKS:  # It is further back, as in "My son, who is ten, gave it 9/10", or left out.
        subject = next(category for category in earlier if category in ("writer", "others", "edge"))
    if subject in ("writer", "my"):
        return "the writer almost" if "wish" in in_clause else "the writer"
    if categories[verb] == "rating" and subject not in ("others", "site", "you", "name"):
        return None  # It is a label, as in "the final score".
    return "nobody named" if subject in ("edge", "thing", "it") else "someone else"


def _hypothetical_cues(candidate: Candidate, clause: list[Word]) -> Iterator[str]:
    """Yield signs that the score is only imagined, or only a bound. `clause` is the one before it.

    A "would" alone is only polite. It takes a score back with "have" or "if", and full marks with "but".
    """
    in_clause = {word.category for word in clause}
    later = {word.category for word in candidate.words_after}
    if "not" in in_clause and any(word.text == "than" for word in clause):
        yield "a denial that sets a bound"  # As in "no more than 3/10".
    if "would" not in in_clause:
        return
    if "have" in in_clause and not any(word.text == "to" for word in clause):  # "I would have to say" is polite.
        yield "would have"
    if "if" in later or any(word.category == "if" for word in candidate.words_before):
        yield "would if"
    is_five_stars = candidate.shape is Shape.STARS and candidate.share == 0.5  # A bare number is out of ten.
    if "but" in later and (candidate.share == 1 or is_five_stars):
        yield "would give full marks but"


def _sides(candidate: Candidate) -> dict[str, list[Word]]:
    """Return the words before and after, and the governors: in "gets a very solid 8", the first is "gets"."""
    governors = [word for word in candidate.words_before if word.category not in _MODIFIERS]
    return {"before": candidate.words_before, "after": candidate.words_after, "governor": governors}


def _label(candidate: Candidate) -> list[Word]:
    """The few words that introduce a score across a mark, as in "My rating: 8" or "And on Yelp? 8/10"."""
    words = candidate.words_before
    opens_its_sentence = words == [EDGE]
    if opens_its_sentence and candidate.previous_sentence.endswith((":", "?")):
        words = split_words(candidate.previous_sentence, backwards=True)
    label = _clause(words[1:]) if words[0].category in ("colon", "dash", "comma", "open", "question") else []
    return label if len(label) <= _LABEL_WORDS else []


def _place(candidate: Candidate) -> str:
    if candidate.sentences_after == 0:
        return "last sentence" if _has_letters(candidate.words_after) else "end"
    if not candidate.previous_sentence:
        return "first sentence"
    return "near the end" if candidate.sentences_after <= _NEAR_THE_END else "middle"


def _clause(words: list[Word]) -> list[Word]:
    """Return the words up to the first break between clauses."""
    return list(takewhile(lambda word: word.category not in _CLAUSE_BREAKS, words[:_CLAUSE_WORDS]))


def _has_letters(words: list[Word]) -> bool:
    return any(word.text.isalpha() and word.category not in ("number", "score") for word in words)
