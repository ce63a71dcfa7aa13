import pytest

from tests.pipelines.analysed import analysed, vocabulary_of, words_of

TRANSLATED = "(Translated by Google) The bed was hard.\n\n(Original)\nDas Bett war hart."


def sentences(text, **rules):
    return analysed([text], **rules)[0][0].as_py()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TRANSLATED, ["The bed was hard."]),
        (" ".join(TRANSLATED.split()), ["The bed was hard."]),
        (TRANSLATED.replace("\n", "<br>"), ["The bed was hard."]),
        (f"Never again\n{TRANSLATED}", ["Never again", "The bed was hard."]),
        ("Das Bett war hart.\n\n(Translated by Google)\nThe bed was hard.", ["The bed was hard."]),
        ("(Translated by Google) The bed was", ["The bed was"]),
        ("Hart. (Translated by Google)", ["Hart."]),
        ("(Übersetzt von Google) Zu laut.\n\n(Original)\nToo loud.", ["Zu laut."]),
        ("(Traduit par Google) Trop cher.\n\n(Avis d'origine)\nToo dear.", ["Trop cher."]),
        ("(由 Google 提供翻譯) 很好\n\n(原始評論)\nGood", ["很好"]),
        ("Google led us astray (Original) and back", ["Google led us astray (Original) and back"]),
    ],
)
def test_a_translated_review_stands_once(text, expected):
    assert sentences(text) == expected


@pytest.mark.parametrize("encoding", ["cp1252", "latin-1", "mac-roman", "cp1251"])
@pytest.mark.parametrize("text", ["It didn’t fit", "Llegó tarde, ¿por qué?", "Voilà, très cher", "Größe ok 😀"])
def test_utf8_that_was_read_as_another_encoding_is_mended(text, encoding):
    if encoding != "cp1251" or "’" in text:
        assert sentences(text.encode().decode(encoding)) == sentences(text)


def test_utf8_that_was_read_as_gbk_is_mended():
    assert sentences("The caf茅 wasn鈥檛 open 鈥?again") == ["The café wasn’t open  again"]


@pytest.mark.parametrize(
    "text", ["Très «élégant»… déjà vu", "NÃO É BOM", "Очень хорошо — спасибо", "Ça va… voilà", "鈥激光很好"]
)
def test_sound_text_is_not_mended(text):
    assert " ".join(sentences(text)) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[h1]Pros[/h1][B]fun[/B] maps", ["Pros", "fun maps"]),
        ("[list][*]cheap[*]short[/list]", ["cheap", "short"]),
        ("[url=https://a.example/b]My guide[/url] [color=#f00]helps[/color]", ["My guide helps"]),
        ("[img]https://a.example/b.png[/img][spoiler]He lives[/spoiler]", ["He lives"]),
        ("Grate [sic] game [8/10] [x]", ["Grate [sic] game [8/10] [x]"]),
        (r"Good\n\nNice_x000D_Bad", ["Good", "Nice", "Bad"]),
        ("✅ Trip Verified | Late, and… Read more", ["Late, and"]),
        ("Works wellREAD MORE", ["Works well"]),
        ("I wish I could read more", ["I wish I could read more"]),
    ],
)
def test_bbcode_escaped_line_breaks_and_a_pages_own_words_go(text, expected):
    assert sentences(text) == expected


@pytest.mark.parametrize(
    ("text", "language", "count"),
    [
        ("the tea was cold.rude waiter too.the bill was wrong", "en", 3),
        ("loved it.i will be back!great value", "en", 3),
        ("llegó frío.él no volvió", "es", 2),
        ("Номер чистый.Персонал грубый.цена высокая", "ru", 3),
        ("菜很好吃。90分钟才到！不会再点.真的", "zh", 4),
        ("อาหารอร่อยมากทุกจาน พนักงานบริการช้ามาก", "th", 2),
    ],
)
def test_glued_sentences_come_apart(text, language, count):
    assert len(sentences(text, language=language)) == count


@pytest.mark.parametrize(
    "whole",
    ["shop.com", "e.g.", "i.e.", "9 a.m.", "www.my.shop", "help.shop.co.uk", "http://a.example/b?c=d", "log.txt"],
)
def test_addresses_and_abbreviations_stay_whole(whole):
    assert sentences(f"see {whole} for more") == [f"see {whole} for more"]


@pytest.mark.parametrize(
    "contact",
    [
        *("jo.bloggs+shop@mail.example.co.uk", "JO_77@EXAMPLE.COM", "jörg@example.de", "+44 (0)20 7946 0958"),
        *("(202) 555-0147", "202.555.0147", "555-0147", "1-800-555-0147", "2025550147", "+12025550147"),
        *("01 99 00 12 34", "030/23125123", "+33 1 99 00 12 34", "612 345 678", "202&nbsp;555&nbsp;0147"),
        *("202–555–0147", "０９０－１２３４－５６７８", "202-555-0147/202-555-0148", "202 555 0147 5"),
    ],
)
def test_addresses_and_phone_numbers_stay_out_of_the_vocabulary(contact):
    _, tokens = analysed([f"Try {contact}.", f"Try:{contact}, try", f"请拨{contact}吧"])
    found = set(vocabulary_of(tokens).table["word"].to_pylist()[2:])
    assert found - {"try", ",", "请", "拨", "请拨", "吧"} == {"✉" if "@" in contact else "☎"}


@pytest.mark.parametrize(
    "text",
    [
        *("2021-03-25 10:30", "25.03.2021", "03/25/2021", "1939–1945", "1994 1995 1997", "$1500000", "1,500,000"),
        *(
            "1.500.000",
            "1500000",
            "1000-2000",
            "250-1250",
            "8/10 9/10 10/10",
            "7/4/8/4/16",
            "1 2 3 4 5 6 7",
            "3.1415926",
        ),
        *("version 8.105.0.50826", "1920x1080", "dinner@8", "@shop"),
        *(
            "08/10 167",
            "(10.30-11.00)",
            "0830-1800",
            "02/27/04-02/29/04",
            "20151227",
            "85 90 7 8 95",
            "1017-1018",
            "261/2004",
            "it?s",
        ),
    ],
)
def test_other_numbers_stay(text):
    assert sentences(f"From {text} on") == [f"From {text} on"]


def test_format_1_keeps_its_rules():
    text = "[b]didnâ€™t[/b] cold.rude jo@example.com 好吃， อร่อยมาก"
    found = ["b", "didnâ", "€", "™", "t", "b", "cold", "rude", "jo", "example", "com", "好", "吃", "อร่อยมาก"]
    assert words_of(analysed([text], text_format=1, cleans=False)[1]) == [[found]]
