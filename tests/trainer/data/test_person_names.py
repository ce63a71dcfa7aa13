"""Telling people's names from ordinary words. All sentences are synthetic."""

import numpy as np
import pyarrow as pa
import pytest

from trainer.data.person_names import NameFilter


def fitted(sentences, code="en"):
    return NameFilter.fit(pa.array(sentences, pa.string()), np.arange(len(sentences)), [code])


@pytest.mark.parametrize("template", ["{Word} was rude.", "we asked {word} twice", "{WORD} WAS RUDE"])
@pytest.mark.parametrize(
    ("code", "names", "ordinary"),
    [
        (
            "en",
            "maria dave mark grace steph priya thandiwe xiaoling mohammed jose smith patel nguyen",
            "breakfast price wifi app pool fit story server parking buffering subtitles",
        ),
        ("de", "jürgen sabine ayse müller", "frühstück personal lage preis bad wlan"),
        ("es", "carmen lucía lucia garcía", "desayuno precio cama playa mesa"),
        ("ru", "мария игорь иванов", "завтрак номер цена"),
        ("no", "thandiwe xiaoling", "frokost pris seng"),
        ("hr", "thandiwe xiaoling", "doručak cijena krevet"),
        ("sr", "тандиве", "доручак цена кревет"),
    ],
)
def test_a_name_is_known_wherever_it_stands_and_however_it_is_typed(template, code, names, ordinary):
    words = [*names.split(), *ordinary.split()]
    found = fitted([template.format(word=word, Word=word.title(), WORD=word.upper()) for word in words], code)
    assert [word for word in words if found.may_be_name(word)] == names.split()


def test_the_reviews_settle_a_word_that_is_also_a_name():
    assert fitted(["The bill was wrong.", "Bill came late."]).is_safe("wrong bill")
    assert not fitted(["Bill was rude.", "we liked bill"]).is_safe("rude bill")
    assert not fitted(["We liked Price."]).is_safe("price")
    assert not fitted(["we liked dr price"]).is_safe("price")


def test_a_rare_word_is_safe_if_it_takes_an_article():
    assert fitted(["The ceviche was stale."]).is_safe("ceviche")
    assert not fitted(["Ceviche was stale."]).is_safe("ceviche")


def test_names_in_scripts_without_capitals():
    chinese = fitted(["小王很慢", "鸡翅很好吃", "等了一个小时"], "zh")
    assert [word for word in ("小王", "王", "鸡翅", "小时") if chinese.may_be_name(word)] == ["小王", "王"]
    japanese = fitted(["田中さんは親切", "朝食が美味しい"], "ja")
    assert (japanese.is_safe("田中"), japanese.is_safe("朝食")) == (False, True)


def test_a_word_may_need_several_authors():
    sentences = pa.array(["The lift broke.", "The lift stank.", "The lift stank."])
    found = NameFilter.fit(sentences, np.array([-5, 7, 7]), ["en"])
    assert (found.is_safe("the lift", least_authors=2), found.is_safe("lift stank", least_authors=2)) == (True, False)


def test_with_no_reviews_the_lists_decide():
    assert (fitted([]).is_safe("wait_time"), fitted([]).is_safe("Maria's shift")) == (True, False)
