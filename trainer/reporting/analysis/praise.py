"""What people praise, in their words: pairs of words that recur, such as "friendly staff", and that name something.

A topic's name would not do. That "app" or "service" is praised tells a reader nothing.

The words of all the sampled clauses stand in one array, and a word's position is its index there. `words.owners` has
each one's clause. A verdict is a word of praise or blame that fits anything, such as "great". A run is the words
between two marks of punctuation.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from schemas.arrays import BoolArray, Int64Array
from schemas.library import library
from schemas.tables import NEUTRAL
from schemas.tokens import token_spans
from trainer.reporting.analysis.clause_sample import ClauseSample
from trainer.reporting.analysis.evidence import LEAST_COUNT, LEAST_VALUES, Estimate
from trainer.reporting.analysis.finding import Finding
from trainer.reporting.analysis.marks import ClauseSet
from trainer.reporting.analysis.word_kinds import WordKinds
from trainer.reporting.wording import counted, listed, one_line, percent, quoted

_MOST_FINDINGS, _PAIRS_TRIED, _WORDINGS_READ = 5, 300, 300
_MOST_BETWEEN = 2  # Words: "staff were very friendly".
# These were set by reading the praise of twelve real exports.
_LEAST_SHARE, _ENOUGH_REVIEWS = 0.01, 30  # A pair needs either. Where most reviews are one word, none has the share.
_LEAST_LONGER = 0.08  # Of a pair's uses, for a wording with one more word to stand for them: "great customer service".
_LEAST_PRAISING = 0.75  # Of the clauses that hold both words. "Customer service" is in complaints as well.
_PRAISE_TO_COMPLAINTS = 1.5  # A thing with less praise than so many times its complaints is disputed, not praised.
_SUMMARY_ID = "summary"  # The id of the part of the page that shows these findings.


@dataclass(frozen=True)
class Praised:
    phrase: str  # Its commonest wording, which may hold more words than the pair.
    words: list[str]  # The two that are counted, as they are most often written.
    stems: frozenset[int]  # Those of its two words that are no verdict.
    clauses: Int64Array  # The rows of the sample that praise with both words.
    reviews: int  # How many reviews those are from.

    def repeats(self, other: Self) -> bool:
        """Whether it shares a word with the other, verdicts aside, or most of its clauses."""
        return bool(self.stems & other.stems or np.isin(self.clauses, other.clauses).mean() > 0.5)


def praise_findings(sample: ClauseSample, kinds: WordKinds, is_unhappy: BoolArray) -> Iterator[Finding]:
    """Yield a finding for each of the things that are praised most often in the sample.

    `kinds` says which of the sample's words are nouns, verdicts and so on. `is_unhappy` says of each review with a text
    whether its author is unhappy. A language that has no list of verdicts gets no findings, as "very good" could not be
    told from "very clean".
    """
    language = kinds.vocabulary.shards.dataset.language
    listed_verdicts = library(language).opinions
    if not listed_verdicts:
        return
    commonest_first = _PraiseFinder(sample, kinds, is_unhappy).distinct()
    for praised in islice(commonest_first, _MOST_FINDINGS):
        yield _finding(praised, sample)


def _finding(praised: Praised, sample: ClauseSample) -> Finding:
    """Put one praised thing into a sentence, with its figures and the clauses that a reader can open."""
    review_count = sample.read  # The sample's reviews whose text could be read.
    share = Estimate.of_share(praised.reviews, review_count)
    among = counted(review_count, "review")
    if not sample.is_whole:
        among = f"a sample of {among}"
    both_words = listed([quoted(word) for word in praised.words])
    text = (
        f"Praise such as {quoted(praised.phrase)} was found in {praised.reviews:,} of {among} "
        f"({percent(share.value)}), counting only those that say {both_words}."
    )

    # These go into the findings file, where a finding's main figure is given as a value and an interval.
    fields = {"phrase": praised.phrase, "found": praised.reviews, "of": review_count, "share": share.value}
    fields |= share.value_low_high()
    rows = sample.rows.take(praised.clauses)
    if (topic := _majority_topic(rows)) is not None:
        fields["aspect"] = topic

    clauses = ClauseSet(  # A clause is found by its review, its sentence's number, and where in that it starts.
        name=f"Praise: {praised.phrase}",
        reviews=rows["review"].to_numpy(),
        sentences=rows["sentence"].to_numpy(),
        offsets=rows["offset"].to_numpy(),
        is_praise=True,
    )
    title = one_line(praised.phrase)
    return Finding("praise", title, text, place=_SUMMARY_ID, fields=fields, clauses=clauses)


def _majority_topic(clauses: pa.Table) -> str | None:
    """Return the commonest topic of the clauses, if more than half of them have it. Each has a list in `aspects`."""
    counts = Counter[str](pc.list_flatten(clauses["aspects"]).to_pylist())
    if not counts:
        return None
    topic, count = counts.most_common(1)[0]
    return topic if count > len(clauses) / 2 else None


class _PraiseFinder:
    def __init__(self, sample: ClauseSample, kinds: WordKinds, is_unhappy: BoolArray) -> None:
        self._kinds, self._is_unhappy = kinds, is_unhappy
        self._reviews = kinds.reviews  # [clauses]: the review that each is from
        self._least_reviews = max(LEAST_COUNT, min(_LEAST_SHARE * sample.read, _ENOUGH_REVIEWS))
        tones = sample.rows["tone"].to_numpy()
        # Masks of [clauses]. Negated praise is left out: "no hidden fees" would give the pair "hidden fees".
        has_negation = kinds.words.sums(kinds.words.is_negator) > 0
        self._is_positive, self._is_negative = tones >= NEUTRAL, tones <= -NEUTRAL
        self._praises = self._is_positive & ~has_negation

    def distinct(self) -> Iterator[Praised]:
        """Yield what is praised, the commonest first. One that repeats a commoner one is left out."""
        kept: list[Praised] = []
        for praised in sorted(self._candidates(), key=lambda praised: (-praised.reviews, praised.phrase)):
            if not any(praised.repeats(other) for other in kept):
                kept.append(praised)
                yield praised

    def _candidates(self) -> Iterator[Praised]:
        """Yield the commonest pairs of stems, in either order, that are really praise. Any with a name is left out."""
        kinds = self._kinds
        firsts, seconds = self._concrete_neighbours()
        pairs = np.sort(np.column_stack([kinds.stems[firsts], kinds.stems[seconds]]), axis=1)
        pairs, pair_numbers, uses = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
        for number in np.argsort(-uses, kind="stable")[:_PAIRS_TRIED].tolist():
            if uses[number] < self._least_reviews:
                return  # The rest are rarer still.
            one, other = pairs[number].tolist()
            with_both = np.intersect1d(self._clauses_with(one), self._clauses_with(other))
            clauses = with_both[self._praises[with_both]]
            reviews = np.unique(self._reviews[clauses])
            stems = frozenset(stem for stem in (one, other) if not kinds.is_verdict[stem])
            if not self._is_borne_out(stems, with_both, reviews):
                continue
            its_firsts, its_seconds = firsts[pair_numbers == number], seconds[pair_numbers == number]
            phrase = self._commonest_wording(its_firsts, its_seconds)
            if not kinds.has_name(phrase):
                yield Praised(phrase, self._commonest_forms(its_firsts, its_seconds), stems, clauses, len(reviews))

    def _is_borne_out(self, stems: frozenset[int], with_both: Int64Array, praising_reviews: Int64Array) -> bool:
        """Whether a pair is really praise. `with_both` are the clauses that hold both its words, in any tone.

        Enough reviews must praise with it, and mostly contented ones. Few of those clauses may be other than praise,
        and none of its `stems` may be much complained of, unless it fits any subject, as "experience" does.
        """
        if len(praising_reviews) < self._least_reviews:
            return False
        if (~self._is_positive[with_both]).mean() > 1 - _LEAST_PRAISING:
            return False
        if self._is_unhappy[praising_reviews].mean() >= 0.5:
            return False
        return not any(self._is_disputed(stem) for stem in stems if not self._kinds.is_general[stem])

    def _concrete_neighbours(self) -> tuple[Int64Array, Int64Array]:
        """Find the pairs of content words that stand close together in praise, and that name something.

        Return the positions of their first words, and those of their second words.
        """
        kinds, words = self._kinds, self._kinds.words
        positions = np.flatnonzero(kinds.is_content & self._praises[words.owners])
        firsts, seconds = positions[:-1], positions[1:]
        are_near = (seconds - firsts <= _MOST_BETWEEN + 1) & (self._runs[firsts] == self._runs[seconds])

        def names_something(one: Int64Array, other: Int64Array) -> BoolArray:
            """Whether each stem of `one` is concrete beside its `other`, and neither stands for the whole product.

            Beside a verdict only a noun is: "great location", but not "absolutely great".
            """
            is_concrete = ~kinds.is_general[one] & (kinds.is_noun[one] | ~kinds.is_verdict[other])
            return is_concrete & ~kinds.is_product[one] & ~kinds.is_product[other] & (one != other)

        first_stems, second_stems = kinds.stems[firsts], kinds.stems[seconds]
        is_kept = are_near & (names_something(first_stems, second_stems) | names_something(second_stems, first_stems))
        return firsts[is_kept], seconds[is_kept]

    def _is_disputed(self, stem: int) -> bool:
        """Whether too many reviews complain with this stem, against those that praise with it."""
        clauses = self._clauses_with(stem)
        praising = np.unique(self._reviews[clauses[self._is_positive[clauses]]])
        complaining = np.unique(self._reviews[clauses[self._is_negative[clauses]]])
        return len(praising) < _PRAISE_TO_COMPLAINTS * len(complaining)

    def _commonest_wording(self, firsts: Int64Array, seconds: Int64Array) -> str:
        """Return how a pair is most often written, given the positions of its first and second words in each use.

        A neighbouring content word is added if it recurs often enough. Two nouns need less of that, as they are seldom
        praise by themselves: "friendly staff" is whole, and "customer service" is not.
        """
        kinds, plain, longer = self._kinds, Counter[str](), Counter[str]()
        for first, second in zip(firsts[:_WORDINGS_READ].tolist(), seconds.tolist(), strict=False):
            plain[self._text(first, second)] += 1
            for start, end in ((first - 1, second), (first, second + 1)):  # One more word before it, or after it.
                is_in_the_run = start >= 0 and end < len(self._runs) and self._runs[start] == self._runs[end]
                if is_in_the_run and kinds.is_content[start] and kinds.is_content[end]:
                    longer[self._text(start, end)] += 1
        is_all_nouns = kinds.is_noun[kinds.stems[[firsts[0], seconds[0]]]].all()
        least_uses = max(LEAST_VALUES, plain.total() * (_LEAST_LONGER if is_all_nouns else 2 * _LEAST_LONGER))
        has_recurring_longer = max(longer.values(), default=0) >= least_uses
        wording, _ = (longer if has_recurring_longer else plain).most_common(1)[0]
        return wording

    def _commonest_forms(self, firsts: Int64Array, seconds: Int64Array) -> list[str]:
        """Return the pair's two words, in the forms in which they most often stand together."""
        words = self._kinds.words
        pairs = Counter(zip(words.ids[firsts].tolist(), words.ids[seconds].tolist(), strict=True))
        (first_id, second_id), _ = pairs.most_common(1)[0]
        return [words.types[first_id], words.types[second_id]]  # `types` spells each distinct word, by its id.

    def _text(self, first: int, last: int) -> str:
        """Return the text from the word at position `first` to that at `last`, of the same clause, in lower case."""
        owners = self._kinds.words.owners
        text: str = self._kinds.texts[int(owners[first])].as_py()
        spans = token_spans(text)
        opening = np.searchsorted(owners, owners[first])  # The position of the clause's first word.
        return text[spans[first - opening][0] : spans[last - opening][1]].lower()

    def _clauses_with(self, stem: int) -> Int64Array:
        first, end = self._clauses_by_stem.indptr[stem : stem + 2]
        clauses: Int64Array = self._clauses_by_stem.indices[first:end].astype(np.int64)
        return clauses

    @cached_property
    def _runs(self) -> Int64Array:
        """[words]: the number of each one's run. A run ends with its clause, at punctuation, or at a number."""
        words = self._kinds.words
        is_punctuation = np.array([not word[-1].isalpha() for word in words.types], np.bool_)[words.ids]
        return np.cumsum(is_punctuation) + words.owners  # So it goes up at each such mark, and at each new clause.

    @cached_property
    def _clauses_by_stem(self) -> sparse.csr_array:
        stems, clauses = self._kinds.stems, self._kinds.words.owners
        return sparse.csr_array((np.ones(len(stems), np.bool_), (stems, clauses)))
