import argparse

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.aspects.statistics import content_words
from pipelines.text.analysis import NO_WORD
from pipelines.text.detection import detect, main_language, parse_language
from pipelines.text.stems import stemmer
from schemas.languages import language
from schemas.tokens import normalise, token_spans, words
from tests.pipelines.analysed import analysed, vocabulary_of, words_of

TEXTS = {
    "en": "The rooms were far too small, and nobody came when we rang.",
    "de": "Die Betten waren viel zu hart, und niemand ist gekommen.",
    "es": "Las habitaciones eran muy pequeñas y nadie vino a ayudarnos.",
    "fr": "Les chambres étaient trop petites et personne n'est venu.",
    "ru": "Комнаты были слишком маленькие, и никто не пришёл.",
    "zh": "房间太小了，服务态度也很差，不会再来。",
    "ja": "部屋はとても狭くて、スタッフの対応も悪かったです。",
    "th": "ห้องพักเล็กมากและพนักงานบริการไม่ดี",
}


def test_each_review_gets_its_own_language_and_stems():
    _, tokens = analysed(list(TEXTS.values()), detects=True)
    assert tokens.languages.to_pylist() == list(TEXTS)
    assert [review[0][1] for review in words_of(tokens, "stem")[:4]] == ["room", "bett", "habit", "chambr"]


@pytest.mark.parametrize("usual", ["en", "de"])
def test_a_review_that_is_too_short_to_tell_has_the_main_language(usual):
    texts = ["Super", "Top hotel", "ok", "pizza margherita", "5/5 😀", "...", "meh \x00\x85\ufffe"]
    assert set(analysed(texts, language=usual, detects=True)[1].languages.to_pylist()) == {usual}


def test_a_given_language_holds_for_every_review():
    assert analysed([TEXTS["en"]], language="de")[1].languages.to_pylist() == ["de"]


def test_the_main_language_is_that_of_most_reviews_even_if_each_is_short():
    assert main_language([TEXTS["en"] * 5, TEXTS["de"], TEXTS["de"], "ok"]) == "de"
    assert main_language(["sehr gut", "zu teuer", "nie wieder", "schnelle Lieferung", "leider kaputt", "super"]) == "de"
    assert main_language(["5", "😀"]) == main_language([]) == "en"


def test_the_flag_takes_codes_and_names():
    assert list(map(parse_language, ["de", "PT-br", "zh_TW", "German", "he", "nb"])) == [
        "de",
        "pt",
        "zh",
        "de",
        "he",
        "no",
    ]
    with pytest.raises(argparse.ArgumentTypeError, match="such as en"):
        parse_language("xy")


def test_sentences_follow_the_language():
    text = "Es kostet ca. 20 Euro, z. B. am 3. Mai. Das ist viel."
    assert analysed([text], language="de")[0][0].as_py() == [text[:-14], "Das ist viel."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("服务态度很好，wifi免费！", ["服务", "态度", "很好", ",", "wifi", "免费", "!"]),
        ("ホテルの朝食は最高", ["ホテル", "の", "朝食", "は", "最高"]),
        ("อาหารไม่อร่อย", ["อาหาร", "ไม่", "อร่อย"]),
    ],
)
def test_scripts_without_spaces_get_words(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(("code", "forms"), [("ja", "美味しい 美味しく 美味"), ("ko", "배송이 배송은 배송도 배송")])
def test_japanese_and_korean_lose_their_endings(code, forms):
    assert set(map(stemmer(code), forms.split())) == {forms.split()[-1]}


def test_a_turkish_capital_changes_no_stem():
    assert len(set(analysed(["İnternet internet"], language="tr")[1].types["stem"].to_pylist())) == 1


PIECES = st.sampled_from([*TEXTS.values(), *" .，!\n𠮷😀\u0301", "n't", "cold.rude"]) | st.characters(codec="utf-8")


@given(st.lists(st.lists(PIECES, max_size=6).map("".join), max_size=4), st.sampled_from([1, 2]))
def test_spans_point_at_the_tokens_and_no_review_moves_another(texts, text_format):
    rules = {"detects": True, "text_format": text_format}
    sentences, tokens = analysed(texts, **rules)
    for of_text, found in zip(sentences.to_pylist(), words_of(tokens), strict=True):
        spelt = [[normalise(one[start:end]) for start, end in token_spans(one, text_format)] for one in of_text]
        assert found == [each or [NO_WORD] for each in spelt]
    for column in ("stem", "language"):
        assert words_of(tokens, column) == [words_of(analysed([text], **rules)[1], column)[0] for text in texts]


def test_content_words_follow_each_stems_language():
    texts = [TEXTS["de"], TEXTS["zh"], "The man wore a hat to the room, as he always did before work."]
    vocabulary = vocabulary_of(analysed(texts * 5, detects=True)[1], language="de")
    found = set(vocabulary.table["word"].filter(content_words(vocabulary)).to_pylist())
    assert found >= {"betten", "hart", "房间", "服务", "man", "hat", "room", "work"}
    assert not found & {"die", "waren", "und", "了", "the", "did", ","}
    assert (vocabulary.language.code, set(vocabulary.shares)) == ("de", {"de", "zh", "en"})


@pytest.mark.parametrize(("code", "word"), [("es", "tiempo"), ("ru", "комната"), ("hi", "खाना"), ("zh", "菜")])
def test_what_reviews_are_about_is_no_stop_word(code, word):
    assert language(code).is_content_word(word)


@pytest.mark.parametrize(
    "text",
    [
        "Cant log in if im not home at all",
        "MINI BAR WAS EMPTY, LOBBY BAR CLOSED",
        "Grand hotel in Punta Cana, lush pool",
    ],
)
def test_loosely_written_english_is_not_foreign(text):
    assert detect(text) in ("en", None)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Chambre bruyante et personnel absent", "fr"),
        ("NIE WIEDER, DAS ZIMMER WAR SCHMUTZIG", "de"),
        ("Aplikasi sering macet dan tidak bisa dibuka", "id"),
        ("Rommet var lite, men frokosten var veldig god", "no"),
        ("Tuba oli väga väike ja hommikusöök oli külm", "et"),  # It has no list of word frequencies.
        ("الْغُرْفَةُ صَغِيرَةٌ جِدًّا وَالْخِدْمَةُ سَيِّئَةٌ", "ar"),
        ("Соба је била веома мала и прљава", "sr"),
        *[("좋아요", "ko"), ("最高の宿", "ja"), ("wifi很慢，房間太小", "zh"), ("Τέλειο", "el")],
    ],
)
def test_a_short_foreign_text_is_told(text, code):
    assert detect(text) == code


def test_english_is_told_among_reviews_in_any_language():
    assert {detect(TEXTS["en"], usual) for usual in ("de", "zh", "et")} == {"en"}


def test_a_few_chinese_characters_may_be_japanese():
    assert (detect("最高"), detect("最高", "ja")) == ("zh", None)
