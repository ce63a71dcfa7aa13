import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from schemas.unicode_forms import normalised

CHARACTERS = st.sampled_from("ae\u0301\u0316\u0323é한\u1100\u1161ﬁｶﾞ") | st.characters(codec="utf-8")


@given(st.text(CHARACTERS, max_size=30), st.sampled_from(["NFC", "NFKD"]))
def test_ordinary_text_gets_the_standard_form(text, form):
    assert normalised(form, text) == unicodedata.normalize(form, text)


def test_a_heap_of_marks_loses_none():
    text = "x" + "\u0301\u0316" * 100
    assert sorted(normalised("NFC", text)) == sorted(text)
