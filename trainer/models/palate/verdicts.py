"""Whether something shaped like a score is the writer's verdict.

It is one only on evidence: the writer's own act of rating, a label, or a place apart from the sentence or at the close
of a judgement. A wording that nobody foresaw is none of these, and counts for nothing. Evidence is then set aside where
the score is denied, imagined, dated or someone else's.
"""

import re
from enum import Enum, IntEnum, auto
from typing import NamedTuple

REACH = 120  # Characters read on either side, so that time is linear in the text.


class Shape(Enum):
    """What else the mention could be."""

    SCORE = auto()  # 7.5/10, 7 out of 10, *** out of ****
    DATE = auto()  # 9/10
    AMOUNT = auto()  # 3/4
    STARS = auto()  # A hotel's class.
    MARK = auto()  # *** may be a divider, and A- a heading.
    PLAIN = auto()  # A number or a letter, with nothing of a score about it.


_AMBIGUOUS = Shape.AMOUNT, Shape.MARK, Shape.PLAIN


class Rank(IntEnum):
    NONE = 0
    PART = 1  # Acting: 9/10
    VERDICT = 2
    SUM = 3  # Overall: 7/10


class Mention(NamedTuple):
    shape: Shape
    share: float
    lead: str  # Its sentence before it, in lower case.
    written: str  # The same as it was written, where capitals tell a title.
    tail: str  # Its sentence after it.
    previous: str  # The end of the sentence before, if there is one.
    is_last: bool  # In the review's last sentence.


def _any(words: str) -> str:
    return rf"(?:{'|'.join(words.split())})\b"


_PRAISE = _any(r"""good great best better excellent amazing awesome brilliant superb fantastic wonderful perfect fine
    outstanding incredible exceptional terrific fabulous flawless masterpiece classic gem nice fun funny hilarious
    beautiful lovely stunning delicious tasty yummy decent solid strong impressive entertaining enjoy\w* love[ds]? liked
    favou?rites? recommend\w* worth\w* must deserved watchable phenomenal epic cool wow bravo powerful""")
_BLAME = _any(r"""bad worst worse awful terrible horrible dreadful poor weak boring dull mediocre average disappoint\w+
    overrated garbage trash rubbish crap mess waste\w* avoid skip hated? sucks? stupid lousy unwatchable meh ok okay
    disgusting rude dirty filthy bland""")
_JUDGEMENT = rf"(?:{_PRAISE}|{_BLAME}|never again\b)"
_THING = _any("film movie flick picture show one place hotel restaurant beer brew stay meal experience effort stuff")
_ADVERB = _any(r"""\w{2,}ly so still just also now then thus therefore hence however anyway overall very well maybe
    perhaps even again rather quite yet""")
_DEGREE = _any("""a an the another about around near high low full big easy clear definite firm fair generous honest
    mere modest respectable straight whopping resounding rock earned light total absolute""")
_OPENER = (
    r"(?:and|or|all in all|(?:for|to|from) me|in my \w+|in (?:the end|short|all|conclusion)|imh?o|on the whole|yes|yeah"
    r"|for (?:that|this)|i(?:'d| would| will|'ll)? (?:say|think|guess)|at (?:best|most|least)|above all)\b"
)
_FILLER = rf"(?:(?:{_DEGREE}|{_ADVERB}|{_JUDGEMENT}|{_OPENER})[ ,-]+)*+"
_HELPER = _any("will would can could must shall do did am have had got going gonna to happy forced decided")
_LABEL = _any(r"""ratings? rate grade score verdict vote mark note review judge?ment overall total final conclusion
    summary bottom\sline""")
_LINK = _any("a an the of on at by in to for with from before after into than about and or is was are were had has no")
_PART = _any(r"""acting plot story script direction directing music scores? soundtrack visuals effects cinematography
    characters design action entertainment quality replay\w* food service value location rooms room(?=:) staff
    cleanliness atmosphere ambi[ae]nce decor taste aroma smell appearance mouthfeel drinkability""")

# Before the score. These must span the whole clause that leads to it: "a solid", "it's a", "my final rating is".
_BREAK = re.compile(r"[,;:=~!?()\[\]|*>—]|\.(?!\d|com)|-(?![a-z])|(?<![a-z])-|\d/\d+|\bbut\b|[^\x00-\u2000]")
_ONLY_JUDGES = re.compile(
    rf"{_FILLER}(?:(?:(?:it|this|that|(?:this )?{_THING})(?:'s|s| is| was| remains)|(?:this )?{_THING}) {_FILLER})?"
)
_ONLY_DESCRIBES = re.compile(rf"(?:(?:{_ADVERB}|{_OPENER}) )*an? (?:(?!{_LINK})[a-z-]+ ){{1,2}}")  # A healthy 8/10.
_ONLY_LABELS = re.compile(
    rf"(?:(?:{_ADVERB}|{_OPENER}|{_THING}|the|a|my|our|personal|own|real|star) )*(?:(?:{_LABEL}|stars\b) ?)+"
    rf"(?:(?:for|of|on) (?:this|it)(?: {_THING})? ?)?(?:(?:is|of|would be|will be)\b ?)?{_FILLER}"
)
# These need only reach it.
_OWN_LABEL = re.compile(
    rf"\bmy (?:(?:own|personal|{_LABEL}) )*(?:{_LABEL}(?: for [^,]{{1,40}}(?= is|:))?(?: is| of| will be)?[ :=-]*"
    rf"(?:an? {_FILLER})?)?$"
)
_INTRODUCES = re.compile(r"(?:[:=-]|\bmy rating) ?$")
_ANY_LABEL = re.compile(rf"\b{_LABEL}[ :=(-]*$")
_FIELD = re.compile(rf"\d.* overall ?: ?$|: .* {_LABEL} ?: ?$")  # One of several, as on a form.
_PART_LABEL = re.compile(rf"(?:(?:^|\d ?|the ){_PART}(?: is| was)?[ :=(-]*|[^a-z ] ?(?:\w+ )?{_PART} ?: ?)(?:an? )?$")
_ACT = re.compile(
    rf"(?:(?P<writer>\b(?:i|we|me)(?:'?(?:d|ll|m|ve)|'re)? (?:[^,.]{{0,40}} and )?)|(?:^|[,;:.(-] ?)(?:and |but )?)"
    rf"(?:(?:{_ADVERB}|{_HELPER}) )*"
    r"(?(writer)(?:giv(?:e|ing|en)|gave|(?:rat|scor|grad|vot)(?:e|ed|ing)|(?:award|rank)(?:ed|ing)?|go(?:ing)? with)"
    r"|(?:gave|(?:giv|rat)(?:e|ing))(?= it| this))\b(?=(?P<object>.{0,75})$)"
)
_ACT_VERB = re.compile("giv|gave|rat|scor|grad|vot|award|rank|go with|going with")  # Far quicker to rule out.
_EARNS = re.compile(
    rf"\b(?:gets|earns|deserves|merits|warrants|rates|scores|receives|worth|(?:worthy|deserving) of) {_FILLER}"
    rf"(?:(?<=a )\w+ |(?<=an )\w+ )?(?:{_LABEL} of )?$"
)
_SUBJECT = re.compile(rf"(?:^|[,)\d]|\b(?:{_THING}|{_PART}|it|it's|this|that|which|and|but)) ?(?:(?:{_ADVERB}|is) )*$")
_NAME = re.compile(r"\b[A-Z][\w']*\W*(?:\w+ly )?$")
_TITLE = re.compile(r"(?:(?:[A-Z\d][\w'.]*|of|the|and|an?|in|to)[ ,:&(-]+){1,9}")
_RANGE = re.compile(r"(?<![\w/.,])\d(?:[.,]5)?(?:-| or )$")
_AT_MOST = re.compile(r" ?\b(?:\w+n't|cannot|not|no)\b(.{0,30}) (?:more|higher) than ")
_JUDGES, _BLAMES = re.compile(rf"\b{_JUDGEMENT}"), re.compile(rf"\b{_BLAME}")
_JUST_JUDGED = re.compile(rf"\b{_JUDGEMENT}(?: [\w']+){{0,5}} $")
# After one of these, the number belongs to the sentence and does not follow it.
_LEADS_ON = re.compile(rf"\b(?:{_LINK} $|an? {_FILLER}$|giv|gave|rat(?:e|ing))")
_ARTICLE = re.compile(rf"\ban? {_FILLER}$")
_CUE = re.compile(r"[:=~-] ?$|giv|gave|rat[ei]|scor|vot|grad|gets|deserves|earns")
_SUMS_UP = re.compile(r"\b(?:overall|final|total)(?: \w+)? ?[:=-] ?$")
_SIGN = re.compile(r"(?:(?<![\w.-])-|\b(?:minus|negative) )$")

# After the score: the end of the clause, or a word that cannot be what the number counts or measures.
_UNIT = r"(?: ?(?:stars?|points|rating|score|overall|\*+)(?!\w))*+"
_ENDS = re.compile(rf"{_UNIT}\W*$")
_MINE = re.compile(rf"{_UNIT},? (?:(?:from|for|by) (?:me|us|my side)|in my (?:book|opinion|eyes)|on my|imh?o)\b")
_CLOSES = re.compile(
    rf"{_UNIT}(?: ?[^\w\s'&%/](?!\w+ \w+s\b(?<!it's))| ?[.,!(]| ?$| (?:"
    rf"{_any('for because cause but and as since due though although despite only just mainly mostly instead rounded')}"
    rf"|{_any('i it its this hands easily simply without no which')}|at (?:best|most|least)\b|all the way|or maybe"
    r"|is (?:an? |about |very )?(?:fair|generous|right|enough)\b"
    rf"|(?:(?:an?|the|not|{_ADVERB}) )*(?:{_JUDGEMENT}|movie\b|film\b)"
    r"|(?:would|will) (?:\w+ )?(?:recommend|.{1,25}again)))"
)
_COUNTS = re.compile(
    r"[ -](?:of|people|pound|lb|hour|mile|minute|inch|night|day|week|year|full|(?!stars|this)\w{3,}s)\b"
)
_RESTATED = re.compile(r" (?:\*+\+? [a-df][+-]?|[a-df][+-]? \*+\+?)\W*$")  # 8/10 *** B
_PLAYFUL_UNIT = re.compile(
    r"(?: (?!people|of |\w+ed \w+ )[\w-]*[a-rt-z]){1,2} (?!times)\w+[^\Ws]s\W*$"
)  # Brave Spartans.

# What takes a verdict back, though it is worded as one: it is denied, imagined, someone else's, or dated.
_DENIED = re.compile(
    r"\b(?:not(?! bad)|never(?! again)|hardly|no way|cannot|nor|\w+n't|(?:ca|do|does|did|would|wo)nt)\b"
)
_IMAGINED = re.compile(
    r"\b(?:if|unless|wish\w*|want\w*|hop(?:e|ed|ing)|expect\w*|tempted|otherwise|whether|might|should"
    r"|why(?! (?:i|it|this)\b)|(?:would|could|d)(?: \w+ly)?(?: have(?! to)|'ve)|(?:was|were) going"
    r"|nearly|usually|normally|rarely|seldom|initially|originally|previously|at first|last (?:time|year)"
    r"|(?<!\bi )(?<!ly )(?<!do )(?:think|feel|believe|insist|reckon|swear)s? (?:that|it|this))\b"
)
_WOULD = re.compile(r"\b(?:would|could|id)\b|'d\b")
_CONDITION = re.compile(r"\b(?:if|unless|except|^with|without|otherwise|were it|had (?:it|the\w*|i))\b")
_CONTRAST = re.compile(r"\b(?:but|however)\b")
_OTHERS = re.compile(
    r"\b(?:imdb|yelp|trip ?advisor|google|metacritic|tomatoes|\w+\.com|online|(?:web)?sites?|critics?|reviewers?"
    r"|reviews|others|people|everyone|users?|friends?|wife|husband|says|(?<!that )(?<!being )said|told|claim\w*"
    r"|(?:they|he|she) (?:say|giv|gav|rat|call|think|thought)\w*|according|advertis\w+|listed|official\w*|suppos\w+)\b"
)
_ELSEWHERE = re.compile(r"(?:over )?(?:on|at|per) (?!the (?:whole|end)|my|an? |least|best|most|times)")
_ANOTHER = re.compile(r"^ (?:the |its )?(?:first|original|other|previous|prequel|last|him|her|my|our)\b")
_DATED = re.compile(
    r"\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|today|yesterday|birthday|anniversary|wedding|dates?"
    r"|stayed|visit\w*|arriv\w+|check\w*|booked|left|went|came|bottled|released|opened|when|on|since|until|from)\b"
    r"(?: [\w']+){0,2}\W*$"
)


def is_negative(mention: Mention) -> bool:
    """A dash that touches the number is a minus, unless it could as well set the score off from praise or a label."""
    sign = _SIGN.search(mention.lead, max(len(mention.lead) - 10, 0))
    if not sign:
        return False
    before = mention.lead[: sign.start()]
    if sign[0] != "-" or not before.strip(" ([") or before.rstrip().endswith((":", ",", "!")):
        return True
    return any(pattern.search(before) for pattern in (_BLAMES, _ACT, _EARNS, _ARTICLE))


def rank(mention: Mention) -> Rank:
    """The strongest evidence comes first, as it needs the fewest checks."""
    shape, tail = mention.shape, mention.tail
    if shape is Shape.PLAIN and not (mention.is_last and len(tail) < 2) and not _CUE.search(mention.lead[-60:]):
        return Rank.NONE  # Most numbers end here, which saves time.
    closed = bool(_CLOSES.match(tail) or _MINE.match(tail))
    # Strong evidence lets the sentence run on after a score that could hardly be anything else.
    if not closed and (shape in _AMBIGUOUS or (shape is not Shape.SCORE and _COUNTS.match(tail))):
        return Rank.NONE
    if is_negative(mention):
        if shape in (Shape.STARS, Shape.PLAIN) and not _ENDS.match(tail) and not _ACT.search(mention.lead):
            return Rank.NONE  # "Minus one star for the noise" is a deduction.
        mention = mention._replace(lead=_SIGN.sub("", mention.lead))
    if " than " in mention.lead:  # "No more than 3/10" is 3/10.
        mention = mention._replace(lead=_AT_MOST.sub(r"\1 ", mention.lead))
    if low_end := _RANGE.search(mention.lead, len(mention.lead) - 9):  # And "7-8/10" is 8/10.
        mention = mention._replace(lead=mention.lead[: low_end.start()])
    if _is_own_act(mention, closed):
        return Rank.VERDICT
    clause = _clause(mention.lead)
    if _is_imagined(mention, clause) or _is_credited(mention):
        return Rank.NONE
    if (closed or _INTRODUCES.search(mention.lead)) and _is_labelled(mention):
        return Rank.SUM if _SUMS_UP.search(mention.lead) else Rank.VERDICT
    if _MINE.match(tail) and shape is not Shape.PLAIN:
        return Rank.NONE if _DENIED.search(clause) or _DATED.search(clause) else Rank.VERDICT
    if _OTHERS.search(mention.lead[-60:]) or _ELSEWHERE.match(mention.lead):
        return Rank.NONE
    if _RESTATED.match(tail):
        return Rank.VERDICT
    if not closed:
        playful = shape is Shape.SCORE and mention.is_last and not mention.lead and _PLAYFUL_UNIT.match(tail)
        return Rank.VERDICT if playful else Rank.NONE
    if earns := _EARNS.search(mention.lead):
        reviewed = _SUBJECT.search(mention.lead[: earns.start()]) or _NAME.search(mention.written[: earns.start()])
        return Rank.VERDICT if reviewed and not _DENIED.search(clause) else Rank.NONE
    if shape not in (Shape.PLAIN, Shape.MARK) and _PART_LABEL.search(mention.lead):
        return Rank.PART
    if _ANY_LABEL.search(mention.lead) and not mention.lead.rstrip(" (-").endswith("overall"):
        return Rank.NONE  # Not the writer's label, or it would have been found above.
    if shape in (Shape.PLAIN, Shape.MARK):
        return Rank.VERDICT if _signs_off(mention) else Rank.NONE
    return Rank.VERDICT if _stands_apart(mention, clause) else Rank.NONE


def _is_own_act(mention: Mention, closed: bool) -> bool:
    """I give it, I'd rate this film."""
    acts = list(_ACT.finditer(mention.lead)) if _ACT_VERB.search(mention.lead) else []
    if not acts:
        return False
    act = acts[-1]
    what = act["object"]
    if not closed and (not what.strip() or (mention.shape is Shape.STARS and _ARTICLE.search(what))):
        return False  # "I gave 2 out of 5 towels back", "we went with a 5 star hotel".
    if any(pattern.search(what) for pattern in (_DENIED, _ANOTHER, _OTHERS, _CONTRAST)):
        return False
    if mention.shape is not Shape.SCORE and not _ARTICLE.search(what):
        longest = 1 + ("this" in what) if mention.shape in (Shape.PLAIN, Shape.AMOUNT) else 6
        if _DATED.search(what) or len(what.split()) > longest:
            return False
    clause = _clause(mention.lead[: act.start()]) + act[0] if act["writer"] else act[0]
    return not _is_imagined(mention, clause) and not _DENIED.search(clause[-len(act[0]) - 16 :])


def _is_labelled(mention: Mention) -> bool:
    """Rating: 8/10, my vote is 8."""
    lead = mention.lead
    label = _clause(lead.rstrip(" :=~-([.>,"))
    if _DENIED.search(label):
        return False
    if own := _OWN_LABEL.search(lead):
        return own[0] != "my " or mention.shape is Shape.SCORE
    if _OTHERS.search(lead[-40:]) or _ELSEWHERE.match(lead):
        return False
    if mention.shape is Shape.PLAIN and (label == "total" or not lead.rstrip().endswith((":", "=", "-", "~"))):
        return False
    return bool(_ONLY_LABELS.fullmatch(label) or _FIELD.search(lead))


def _signs_off(mention: Mention) -> bool:
    """A lone number or mark is a verdict only as the review's last word."""
    if not (mention.is_last and _ENDS.match(mention.tail)) or _answers_other(mention):
        return False
    lead = mention.lead.rstrip()
    if mention.shape is Shape.MARK:
        return not lead or lead.endswith(tuple("(:.!-,*")) or bool(_ONLY_JUDGES.fullmatch(_clause(mention.lead)))
    set_off = mention.lead.endswith(("- ", ". ", "! ")) and _JUDGES.search(lead)
    return mention.tail in ("", ".", "!") and bool(set_off or (lead in ("", "-") and mention.previous))


def _stands_apart(mention: Mention, clause: str) -> bool:
    """Alone, in a phrase that does nothing but judge, or at the close of a judgement."""
    lead, is_score = mention.lead, mention.shape is Shape.SCORE
    ends = bool(_ENDS.match(mention.tail))
    if not is_score and _DATED.search(lead):
        return False
    if _is_headline(mention):
        return True
    if mention.shape is Shape.STARS and clause.endswith(("s a ", "s an ")):
        return False
    if not (_ONLY_JUDGES.fullmatch(clause) or _ONLY_DESCRIBES.fullmatch(clause)):
        follows = _JUST_JUDGED.search(clause) and not _LEADS_ON.search(clause) and not _DENIED.search(clause)
        return ends and bool(follows) and mention.shape is not Shape.AMOUNT
    if not any(map(str.isalpha, lead)):
        return not _answers_other(mention)
    before = lead[: len(lead) - len(clause)].rstrip()
    if clause or _JUDGES.search(before) or _ONLY_JUDGES.fullmatch(before.rstrip(" :,-") + " "):
        return True
    if before.rstrip(" (").endswith(("!", ".", ")", ";", "--", "*")):  # A sentence's end that the splitter passed.
        return True
    return before.endswith("(") and mention.tail.startswith(")") and (is_score or (ends and mention.is_last))


def _is_headline(mention: Mention) -> bool:
    """A title and its score, which open or close the review."""
    is_score = mention.shape is Shape.SCORE
    opens = not mention.previous and (is_score or mention.tail.startswith("- "))
    closes = mention.is_last and is_score and mention.written.isupper()
    return (opens or closes) and bool(_TITLE.fullmatch(mention.written))


def _is_credited(mention: Mention) -> bool:
    """8/10, says IMDb."""
    return bool(_OTHERS.search(" ".join(mention.tail.split()[:4]))) and not _MINE.match(mention.tail)


def _answers_other(mention: Mention) -> bool:
    """Whether the sentence before asks for a date or for someone else's score."""
    asks = mention.previous.rstrip()
    return asks.endswith((":", "?")) and bool(_OTHERS.search(asks) or _DATED.search(asks))


def _is_imagined(mention: Mention, clause: str) -> bool:
    if _IMAGINED.search(clause) or mention.tail.startswith("?"):
        return True
    if not _WOULD.search(clause):
        return False
    # "I'd give it a 7, but no more" stands; full marks followed by "but" are marks withheld.
    is_top = mention.share == 1 or (mention.shape in (Shape.STARS, Shape.PLAIN) and mention.share == 0.5)
    return bool(_CONDITION.search(mention.lead + mention.tail) or (is_top and _CONTRAST.search(mention.tail)))


def _clause(lead: str) -> str:
    """The words since the last break."""
    return _BREAK.split(lead)[-1].lstrip()
