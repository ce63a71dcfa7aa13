import pytest

from pipelines.text.residue import clean

EMAILS = [
    *("jane@mail.163.com", "12345678@qq.com", "jo@163.com", "jo@a.b.c.d.example.org", "JO@EXAMPLE.CO.UK"),
    *(
        "Jane.Doe@Example.Com",
        "jo@Mail.Example.com",
        "o'neil@example.ie",
        "jo@[192.0.2.1]",
        "ｊｏ＠ｅｘａｍｐｌｅ．ｊｐ",
    ),
    *("maria@münchen-hotel.de", "иван.петров@mail.ru", "иван@пример.рф", "jo@xn--e1afmkfd.xn--p1ai"),
    *("νίκος@παράδειγμα.ελ", "संपर्क@उदाहरण.भारत", "nguyễn.văn@example.vn", "张三@163.com", "用户@例子.中国"),
]
PHONES = [
    *("415-555-0199x12", "415-555-0199 ext. 12", "(415) 555-0199, Ext 3", "4155550199X7", "+1 415 555 0199 #204"),
    *("+7 495 555-01-99 доб. 12", "010-55550199转801", "4155551000", "13812345000", "4155550000", "800-500-1000"),
]


@pytest.mark.parametrize("frame", ["Try {} now", "({})", "Try: {}.", "{}.Great stay", "请拨：{}吧", "{}으로 연락"])
@pytest.mark.parametrize("contact", EMAILS + PHONES)
def test_a_contact_is_masked_whole_and_its_neighbours_stay(contact, frame):
    (cleaned,) = clean([frame.format(contact)])
    expected = frame.format("✉" if contact in EMAILS else "☎")
    assert cleaned.lstrip("(") == expected.lstrip("(")  # A bracket may open an area code.


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("jo@example.com,al@example.org;4155551000,4155552000", "✉,✉;☎,☎"),
        ("tel4155551000 微信13812345000", "tel☎ 微信☎"),
        ("请发jo@example.com谢谢", "请发✉谢谢"),
        ("call 4155551000 $5 off", "call ☎ $5 off"),
        ("only 50€ 4155551000", "only 50€ ☎"),
    ],
)
def test_contacts_among_other_things(text, expected):
    assert clean([text]) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        *("12345000", "2500000000", "Rp 1250500", "Rp1234567890", "₹1234567", "1.234.567 €", "1234567円", "1234567,50"),
        *("1 234 567 руб", "IDR 1234567000", "2 beers@5.50.cheap", "seats@7.30pm", "ask @front.desk", "1920x1080x60"),
        *("version 17.12.34567", "build 2023011512", "v10.15.1234", "1999-2004 x2", "25.03.2021 #3", "9/10 x 2"),
    ],
)
def test_prices_dates_versions_and_scores_stay(text):
    assert clean([f"From {text} on"]) == [f"From {text} on"]
