import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.stem.porter import PorterStemmer

from pipelines.text.analysis import NO_WORD, Tokens, analyse
from pipelines.text.sentences import SentencexSplitter
from pipelines.text.stems import stemmer
from schemas import tables
from schemas.tokens import normalise_all, tokenise, words
from tests.pipelines.analysed import analysed, vocabulary_of, words_of


def test_the_stemmer_matches_porters_vocabulary(corpora):
    rows = pq.read_table(corpora / "porter_vocabulary.parquet").to_pylist()
    assert len(rows) == 42_603
    assert [row for row in rows if stemmer("en")(row["word"]) != row["stem"]] == []


def test_the_stemmer_is_the_one_of_1980():
    # Its successor gives die, sky and enjoy, and Snowball's version of it trekk and revv.
    stems = {
        "dying": "dy",
        "skies": "ski",
        "enjoy": "enjoi",
        "relational": "relat",
        "trekking": "trek",
        "revved": "rev",
    }
    assert {word: stemmer("en")(word) for word in stems} == stems


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Great food.Rude staff!Never again", ["Great food.", "Rude staff!", "Never again"]),
        ("It was GREAT.We loved it", ["It was GREAT.", "We loved it"]),
        ("Pros: cheap\nCons: loud\r\n\r\nGo", ["Pros: cheap", "Cons: loud", "Go"]),
        ("A 4.5 in St. Louis. Try amazon.com too.", ["A 4.5 in St. Louis.", "Try amazon.com too."]),
        ("Best in St.Louis, U.S.A", ["Best in St. Louis, U.S.A"]),
        ("good beer. bad glass", ["good beer.", "bad glass"]),
        ("One<br/><br />Two<p>Th<b>re</b>e</p>", ["One", "Two", "Three"]),
        ('See <a href="x.html">this</a>', ["See  this"]),
        ("Fish &amp; chips &#34;ok&#34; &amp;quot;", ['Fish & chips "ok" "']),
        ("\x1b[1;32mLovely room.\x1b[0m", ["Lovely room."]),
        ("One&lt;br&gt;Two", ["One", "Two"]),
        ("Hi<script>alert(1)</script><!-- note -->", ["Hi"]),
        ("I <3 it, cost < 5 and > 2, fish&notes", ["I <3 it, cost < 5 and > 2, fish&notes"]),
        ("mr . smith came . he left <sssss> fine .", ["mr . smith came . he left", "fine ."]),
        ("Nice.\n---\nBye", ["Nice.", "Bye"]),
    ],
)
def test_sentences(text, sentences):
    assert analysed([text])[0].to_pylist() == [sentences]


def test_a_file_that_marks_sentences_is_not_split_again():
    sentences, _ = analyse(["One. Two.", "One. Two."], [True, False], SentencexSplitter())
    assert sentences.to_pylist() == [["One. Two."], ["One.", "Two."]]


def test_negations_numbers_and_emoji_survive():
    _, tokens = analysed(["I DIDN’T love it, 8/10 😀 for $4.50!"])
    assert words_of(tokens) == [[["i", "did", "n't", "love", "it", ",", "8/10", "😀", "for", "$", "4.50", "!"]]]


def test_a_review_without_words_has_one_unknown_token():
    _, tokens = analysed(["...", "Fine", "-- ."])
    assert words_of(tokens) == [[[NO_WORD]], [["fine"]], [[NO_WORD]]]
    assert vocabulary_of(tokens).encode(tokens).tolist() == [tables.UNKNOWN_TOKEN, 2, tables.UNKNOWN_TOKEN]


@pytest.mark.parametrize(
    "unit", ["word ", "y", "<a ", "&amp;", '"A. ', "(", "<!--", "1.", "\u0301", "好", "[url=", "a@", "\\"]
)
def test_a_megabyte_of_one_thing_is_analysed(unit):
    sentences, tokens = analysed([unit * (1_000_000 // len(unit))])
    assert len(sentences.flatten()) == len(tokens.sentence_offsets) - 1 >= 1


def test_a_long_line_is_cut_between_sentences_or_words():
    assert analysed(["The room was fine. " * 500])[0].to_pylist() == [["The room was fine."] * 500]
    sentences, tokens = analysed(["word " * 2000])
    assert (len(sentences[0]), tokens.types["word"].to_pylist(), len(tokens.ids)) == (3, ["word"], 2000)


@pytest.mark.slow
@given(st.lists(st.text(st.sampled_from(list("abN't .!\n<>&/8é😀\xa0好")) | st.characters(codec="utf-8")), max_size=5))
def test_each_review_is_analysed_as_it_would_be_alone(texts):
    sentences, tokens = analysed(texts)
    for text, of_text, found in zip(texts, sentences.to_pylist(), words_of(tokens), strict=True):
        assert found == [words(sentence) or [NO_WORD] for sentence in of_text]
        assert found == words_of(analysed([text])[1])[0]


def test_the_vocabulary_ranks_stems_and_keeps_their_forms():
    _, tokens = analysed(["Rooms and rooms. A room in Paris, a bed in Paris, beds. Once"])
    rows = vocabulary_of(tokens, min_count=2, size=5).table.to_pylist()
    assert [row["stem"] for row in rows] == ["<pad>", "<unk>", "room", ",", "a", "bed", "in"]
    assert list(rows[2].values()) == ["room", "rooms", ["rooms", "room"], 3, 0, "en"]
    paris = next(row for row in vocabulary_of(tokens).table.to_pylist() if row["word"] == "paris")
    assert paris["capitalised"] == 1


@pytest.mark.parametrize("text_format", [1, 2])
@pytest.mark.parametrize("unit", ["a\n", "😀", "Fine. ", "好，", "word "])
def test_a_huge_review_keeps_its_start_and_end_and_loses_its_middle(unit, text_format):
    text = f"It began well.\n{unit * (300_000 // len(unit))}\nI give it 2/10."
    sentences, tokens = analysed([text], text_format=text_format)
    kept = sentences[0].as_py()
    assert (kept[0], kept[-1]) == ("It began well.", "I give it 2/10.")
    assert len(kept) <= 1_000
    assert len(tokens.ids) <= 50_000


def test_a_very_long_real_review_is_read_whole():
    written = [f"Night {number} was as quiet as all of the nights before." for number in range(900)]
    assert analysed([" ".join(written)])[0].to_pylist() == [written]


def test_stems_are_those_of_nltk_whatever_the_ending():
    porter = PorterStemmer(PorterStemmer.ORIGINAL_ALGORITHM)
    endings = "ational tional enci izer abli entli ousli ization ator alism iveness aliti icate ative ical ful"
    endings += " ance er ic able ant ement ent sion ou ism ate iti ous ive ize e ll y eed ed ing sses ies s k 9"
    found = [start + ending for start in ("", "r", "hop", "generat", "contro") for ending in endings.split()]
    assert list(map(stemmer("en"), found)) == list(map(porter.stem, found))


@given(st.lists(st.text("aBnt'’`.,!?-:)( \t\xa08/Éİ好，", max_size=12), max_size=6), st.sampled_from([1, 2]))
def test_a_batch_is_tokenised_as_the_pattern_does_each_text(texts, text_format):
    distinct, ids, offsets = tokenise(pa.array(texts, pa.string()), text_format)
    tokens = normalise_all(distinct).take(ids).to_pylist()
    found = [tokens[offsets[row] : offsets[row + 1]] for row in range(len(texts))]
    assert found == [words(text, text_format) for text in texts]


def test_joined_batches_have_the_tokens_of_one_batch_and_each_type_once():
    def tokens_of(*texts):
        return analyse(texts, [False] * len(texts), SentencexSplitter())[1]

    def spelt(tokens):
        return tokens.nested(tokens.types["word"].combine_chunks().take(tokens.ids)).to_pylist()

    texts = ["The room was fine. The bed was not.", "...", "the room, again!"]
    joined, whole = Tokens.joined([tokens_of(*texts[:2]), tokens_of(texts[2])]), tokens_of(*texts)
    assert spelt(joined) == spelt(whole)
    assert sorted(map(str, joined.types.to_pylist())) == sorted(map(str, whole.types.to_pylist()))
