"""What a question's wording asks for, and what kind of answer a clause is, by listed words.

They are English, and the commonest words of a few other languages. An encoder adds to them, where there is one.
"""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.arrays import BoolArray, Float32Array
from schemas.ragged import nest, offsets_of
from trainer.opinions.kinds import KINDS
from trainer.tone.clauses import Clauses

_LONGEST_WORDING = 1_000  # In characters.
# These meet a question in lower case, with no accents, and with an underscore for each gap between its words.
_MISLEADING = re.compile(
    r"""_(?: (?:would|d)_(?:you_)?like(?!_to_(?:see|have|change|improve|add)_)
           | best_describes? | help_us_(?:to_)?improve
           | how_(?:much_|well_)?(?:did_you_|do_you_)?(?:like|enjoy|good|helpful|useful|valuable|difficult|satisfied)
           | (?<!ould_)ha(?:s|ve)_(?:[a-z]+_){0,4}(?:improved|changed)
           | problems?_(?:[a-z]+_){0,5}solv[a-z]* | pro_tips? | con(?=_(?:el|la|los|las|il|nosotros)_)
        )(?=_)""",
    re.VERBOSE,
)
_ASKS_FOR_COMPLAINTS = re.compile(
    r"""_(?: (?:not|t|didnt|dont|least|less)_(?:[a-z]+_){0,2}
             (?:liked?|enjoy[a-z]*|useful|helpful|valuable|favou?rite|work|well|good|address|satisf[a-z]+|happy|clear)
           | (?:liked?|enjoy|enjoyed)_(?:[a-z]+_){0,4}(?:least|less) | like_to_(?:see|have|change|add)
           | cons|con(?=_(?:review|text|comment)|_$)|negatives?|dislikes?|disliked|disadvantages?|downsides?|drawbacks?
           | weak(?:ness|nesses)?|minus|worst|bad|wrong|hated?|improv[a-z]+|enhanc[a-z]+|better
           | differently|changes?|changed
           | complain[a-z]*|frustrat[a-z]+|disappoint[a-z]+|annoy[a-z]+|dissatisf[a-z]+|unhappy|confus[a-z]+|unclear
           | pain_points?|problems?|issues?|concerns?|difficult[a-z]*|hinders?|missing|lacking|fix|wish[a-z]*|stop_doing
           | suggest[a-z]*|advice_to_management|would_you_add
           | nachteile?|negati[a-z]+|verbesser[a-z]+|nicht_(?:[a-z]+_){0,2}gefallen
           | inconvenients?|amelior[a-z]+|points?_faibles?|moins_(?:aime|apprecie|plu)
           | contras?|contro|desventajas?|mejorar[a-z]*|mejoras|melhor(?:ar|ias?)|miglior(?:are|amenti)
           | sugerencias?|sugestoes
           | (?:menos|no|nao)_(?:te_|le_)?g[uo]st[a-z]+|g[uo]st[a-z]+_menos|nadelen|minpunten|verbeter[a-z]+
           | недостатки|минусы|улучшить|не_понравилось
        )(?=_)""",
    re.VERBOSE,
)
_ASKS_FOR_PRAISE = re.compile(
    r"""_(?: pros|pro(?=_(?:review|text|comment)|_$)|positives?|liked?|likes|loved?|enjoy[a-z]*|favou?rites?|best
           | good|plus|advantages?|strengths?|highlights?|appreciated?|pleasant|praise|compliments?|keep_doing
           | (?:went|worked|works|do|did|does|doing|done|go|going)_(?:[a-z]+_)?well | most_(?:useful|helpful|valuable)
           | vorteile?|positi[fv][a-z]*|gefallen|avantages?|points?_forts?|aime|apprecie|ventajas?|g[uo]st(?:a|o|ou)
           | voordelen|pluspunten|достоинства|плюсы|понравилось
        )(?=_)""",
    re.VERBOSE,
)
_ASKS_FOR_ANYTHING = re.compile(r"_(?:comments?|feedback|thoughts?|remarks?|opinions?|anything_else|why|reasons?)_")
_JOINS_TWO_REQUESTS = re.compile(r"(?i)[,/&]|(?<![a-z])(?:or|and)(?![a-z])")
_YES_OR_NO = re.compile(r"^_(?:q?\d+_)?(?:did|do|would)_you_(?:like|enjoy|love|find|think)_|_why_not_")

# These meet a clause's words, in lower case and with a space between them.
_DENIALS = """no none nothing nope not n't t cannot cant dont didnt never nil na n idk unsure nada nichts nix keine
    nein rien aucun aucune ras ninguno ninguna nenhum nenhuma niente nulla niets niks geen нет ничего"""
_CONTENTMENT = """good great fine ok okay perfect excellent wonderful amazing awesome fantastic lovely nice super
    happy satisfied loved enjoyed liked keep thanks thank gut bien bene perfecto perfekt parfait"""
_FILLER = """, ! ? a about actually add all am an and any anything applicable are as at be been can ca comes come
    comment comments complain complaint complaints con cons could currently did dislike do does don didn else
    especially ever everything far find for found from had has have here honestly i idea ideas improve improved
    improvement improvements in is it its just know like me mention mind moment much my need needed needs negative
    negatives bad note notes now of on one overall particular pro pros positive quite really remember report right say
    see single so special specific such suggest suggestion suggestions sure that the there thing things think this
    time to up us very was way we were what with work wrong yet you 's 'm 've s m ve change changes better course
    class stay hotel job session workshop experience alles todo tout tutto tudo à signaler"""
_FAULTS = "cons?|complaints?|negatives?|downsides?|issues?|problems?|faults?|suggestions|bad|complain|dislike|improve"
_HEDGES = "real|really|major|such|any|to|particular"
_DENIES_FAULTS = rf"\b(?:no|nothing|not \w+ any|n't \w+ any)(?: (?:{_HEDGES}))* (?:{_FAULTS})\b"
_OPENS_WITH_NOTHING = r"^(?:really |absolutely )?(?:nothing|none|n a|no ,)"
_DENIES_CONTENTMENT = (
    r"(?:\bnot|n't|\bnothing (?:is|was))(?: \w+){0,2} (?:good|great|fine|ok|nice|happy|satisfied|work)\b"
)
_EXCEPTION = r"\b(?:but|except|apart|besides|other than|only|however|though|although|maybe|perhaps)\b"
_WISH = (
    r"\b(?:wish|hope|hoping|please|kindly|should|would|could|needs?|needed|improve|add|if|maybe|perhaps|more|less|fewer)\b|'d\b"
    r"|\b(?:better|clearer|easier|friendlier|nicer|cleaner|cheaper|faster|slower|longer|shorter|bigger|larger)\b"
)
_STATEMENT = r"\b(?:is|are|was|were|loved?|liked|enjoyed|hated?|thanks?|(?:i|we) like)\b|'s\b"
_CONTRAST = r"^(?:but|however)\b"
_QUALIFIED = r"\b(?:not|no|too|only|bit|little|rather|pretty|than|t)\b"  # The last is that of "didn't".
_ONE_THOUGHT = 12  # In words. A longer clause's tone is too often misread to overrule its question.

# These hold under any question or none, so they are narrower than those above.
_EMPTY_WORDS = """, ! ? a add all an and any anything applicable at ca can come comes comment comments else feedback
    further have i idea ideas in know mention mind moment more now of opinion particular really remarks report say
    suggestion suggestions sure that the think this time to 'm"""
_WELCOME = (
    "great|nicer?|good|better|helpful|useful|handy|awesome|amazing|perfect|cool|ideal|welcome|appreciated|improved"
    r"|lovely|wonderful|fantastic|brilliant|\w+ if"
)
_WANTED = "to (?:see|have|be able)|it if|if|an?|some|more|less|fewer|better"
_PLAIN_WISHES = (
    r"\b(?:wish(?:ed)?|if only|hop(?:e|ing) (?:that )?(?:you|they) (?:can|could|will|would))\b",
    rf"(?:\bwould|\bcould|\bmight|['’]d)(?: really| also)? (?:have been|be) (?:\w+ ){{0,2}}(?:{_WELCOME})\b",
    rf"(?:\bwould|['’]d)(?: really| also)? (?:have )?(?:liked?|loved?|prefer(?:red)?|appreciated?) (?:{_WANTED})\b",
    r"\b(?:could (?:use|do with)|needs? (?:to be )?(?:more|better)|should (?:be (?:more|better)|add|offer))\b",
    r"\b(?:could|should)(?: have been| be)(?: a bit| a little| a lot| much| far)? (?:more \w+|\w{3,}er)\b",
    r"\b(?:(?:was|were|had been) hoping|had hoped) for\b",
    r"\b(?:please|kindly),? (?:add|allow|bring|consider|fix|give|improve|include|let|make|offer|provide)\b",
)

_DENIES_PRAISE = r"(?i)\b(?:anything but|used to be|(?:is|are|was|were) (?:far from|less than) \w+(?:[.!,]|$))"
_BEYOND_PRAISE = r"(?i)\b(?:can ?not|can['’]?t|could ?n['’o]?t) (?:recommend|praise|thank|say)\b.{0,40}\benough\b"


def asked_for(wording: str) -> str | None:
    """Return what a question asks for, by listed words: "complaints", "praise", or "neutral" for both or yes or no.

    It is "open" for a question that invites any remark, and None where the wording does not tell.
    """
    words = _MISLEADING.sub("", _underscored(wording))  # Without such phrases as "would you like".
    # The words of complaint are taken out first, so that "like" in "did not like" is not found as praise.
    other_words, complaint_word_count = _ASKS_FOR_COMPLAINTS.subn("_", words)
    asks_for_complaints = complaint_word_count > 0
    asks_for_praise = bool(_ASKS_FOR_PRAISE.search(other_words))
    asks_for_anything = bool(_ASKS_FOR_ANYTHING.search(words))

    if (asks_for_complaints and asks_for_praise) or _YES_OR_NO.search(words):
        return "neutral"
    if asks_for_anything and _JOINS_TWO_REQUESTS.search(wording):  # "Comments or suggestions"
        return "open"
    if asks_for_complaints:
        return "complaints"
    if asks_for_praise:
        return "praise"
    return "open" if asks_for_anything else None


def _underscored(wording: str) -> str:
    """Both "Negative review?" and "NegativeReview" become "_negative_review_"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", wording[:_LONGEST_WORDING])
    letters = "".join(letter for letter in unicodedata.normalize("NFKD", spaced) if not unicodedata.combining(letter))
    return re.sub(r"[\W_]+", "_", f"_{letters.casefold()}_")


@dataclass(frozen=True)
class AnswerKinds:
    """Each is [clauses]."""

    is_non_answer: BoolArray  # "Nothing", "n/a", "all good, keep it up"
    denies_faults: BoolArray  # "No complaints about the room"
    is_wish: BoolArray  # "Clearer slides would be nice"
    is_statement: BoolArray  # "The slides were clear" means what it says under any question. "Clear slides" does not.


def answer_kinds(clauses: Clauses, is_praise: BoolArray, kind_probabilities: Float32Array | None = None) -> AnswerKinds:
    """Sort answers into the kinds that do not simply follow their question, by listed words.

    `is_praise` is what each clause's tone says, with no regard to its question. `kind_probabilities` are [clauses,
    KINDS], from the sentence encoder if there is one.
    """

    def is_likely(kind: str) -> BoolArray:
        if kind_probabilities is None:
            return np.zeros(len(is_praise), np.bool_)
        return kind_probabilities[:, KINDS.index(kind)] > 0.5

    texts, is_english = _as_spaced_words(clauses), clauses.languages == "en"

    def have(pattern: str) -> BoolArray:
        return _match(texts, pattern)

    # In English the lists are surer than the encoder.
    is_non_answer = _listed_non_answers(clauses, texts) | (is_likely("non_answer") & ~is_english)
    is_wish = (have(_WISH) | is_likely("request")) & ~is_non_answer

    praises_after_nothing = have(_OPENS_WITH_NOTHING) & is_praise & ~is_wish  # "Nothing, it was great"
    denies_faults = (have(_DENIES_FAULTS) | praises_after_nothing) & ~have(_EXCEPTION)

    next_is_in_same_sentence = np.diff(clauses.sentences) == 0
    is_concession = np.append(have(_CONTRAST)[1:] & next_is_in_same_sentence, False)  # "Great food, but"
    is_qualified_praise = is_praise & have(_QUALIFIED)  # "A bit too lively"
    is_plain = (clauses.words.lengths <= _ONE_THOUGHT) & ~is_wish & ~is_qualified_praise
    # The patterns know only English, so a plain clause in another language is taken at its word.
    is_statement = is_plain & (have(_STATEMENT) | is_concession | ~is_english)
    return AnswerKinds(is_non_answer, denies_faults, is_wish, is_statement)


def _as_spaced_words(clauses: Clauses) -> pa.StringArray:
    """Return each clause as its words in lower case, with a space between them."""
    words = clauses.words
    all_words = pa.array(words.types, pa.string()).take(words.ids)  # Of all the clauses, end to end.
    return pc.binary_join(nest(offsets_of(words.lengths), all_words), " ")


def _listed_non_answers(clauses: Clauses, texts: pa.StringArray) -> BoolArray:
    """Return which clauses only wave their question away, by listed words. `texts` are from `_as_spaced_words`."""
    words = clauses.words  # `among` gives a mask over all the clauses' words, and `sums` counts it by clause.
    is_dismissal = words.among(f"{_DENIALS} {_CONTENTMENT}")
    has_dismissal = words.sums(is_dismissal) > 0
    says_more = words.sums(~(is_dismissal | words.among(_FILLER))) > 0
    only_dismisses = has_dismissal & ~says_more & ~_match(texts, _DENIES_CONTENTMENT)  # "Not good" is an answer.
    has_letter_or_emoji = _match(texts, r"[\pL\p{So}]")  # "?" and "0" have none.
    return only_dismisses | ~has_letter_or_emoji | _match(texts, r"^no (?:pros|positives)\b")


def plain_wishes(clauses: Clauses) -> BoolArray:
    """Return whether each clause is unmistakably a wish: "A kettle would be nice"."""
    return _match(clauses.texts, f"(?i){'|'.join(_PLAIN_WISHES)}")


def idioms(clauses: Clauses) -> tuple[BoolArray, BoolArray]:
    """Return two masks of clauses whose words mislead the lexicon. A clause that fits both is in neither.

    The first praise with a negation: "I can't thank them enough". The second deny with none: "far from clean".
    """
    praises, denies = _match(clauses.texts, _BEYOND_PRAISE), _match(clauses.texts, _DENIES_PRAISE)
    return praises & ~denies, denies & ~praises


def plain_non_answers(clauses: Clauses) -> BoolArray:
    """Return whether each clause has a denial and otherwise only empty words: "Nothing to add", "I don't know"."""
    words = clauses.words  # `among` gives a mask over all the clauses' words, and `sums` counts it by clause.
    is_denial = words.among(_DENIALS)
    # "Do" is empty only before a denial, as in "do not". "Nothing to do" is a complaint.
    is_helper = words.among("do") & np.roll(is_denial, -1)
    says_something = ~(is_denial | is_helper | words.among(_EMPTY_WORDS))
    return (words.sums(says_something) == 0) & (words.sums(is_denial) > 0)


def has_letters(clauses: Clauses) -> BoolArray:
    return _match(clauses.texts, r"\pL")


def _match(texts: pa.StringArray, pattern: str) -> BoolArray:
    found: BoolArray = pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)
    return found
