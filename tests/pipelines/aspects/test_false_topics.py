"""Words that would make a topic false: seeds in another sense, names, and other languages' function words."""

import random

import pytest

from pipelines.aspects.general_language import general_frequency
from pipelines.aspects.seeds import load_seeds
from pipelines.aspects.statistics import content_words
from schemas.library import library
from tests.pipelines.aspects.test_discovery import bicycle_reviews, discovery_of

BANK = {
    "They froze my money for weeks.": 8,
    "The money was missing from the balance.": 6,
    "I could not pay the rent.": 3,
    "Somebody took £ 200 from me.": 2,
    "The card was declined.": 6,
    "The fee was steep.": 2,
    "The service was slow.": 3,
    "The staff were kind.": 2,
}
EMPLOYER = {
    "The pay was low.": 8,
    "The employees are exhausted.": 6,
    "They overwork their staff.": 4,
    "The schedule was erratic.": 6,
    "Some shoppers were rude.": 2,
    "The lunch is cheap.": 1,
}
SHOP = {
    "The price was steep.": 6,
    "It is a waste of money.": 3,
    "I would not pay that again.": 2,
    "The service was slow.": 5,
    "The staff were kind.": 5,
    "The zipper was stiff.": 5,
}


def reviews_of(sentences, count=400):
    """Each of two sentences, drawn by their weights."""
    rng = random.Random(0)
    texts = [" ".join(rng.choices(list(sentences), list(sentences.values()), k=2)) for _ in range(count)]
    return [{"text": text, "rating": rng.randint(1, 5)} for text in texts]


def seeds_in(topics):
    return {seed for seeds in topics.aspects.values() for seed in seeds}


def test_in_a_bank_money_is_no_price_but_the_staff_are_still_service():
    topics = discovery_of(reviews_of(BANK)).topics()
    assert topics.aspects["price"] == ["fee"]
    assert "money" in topics.aspects
    assert {"pay", "£"} <= set(topics.exclude) | seeds_in(topics)
    assert "staff" in topics.aspects["customer service"]


def test_to_employees_pay_is_no_price_and_staff_no_customer_service():
    topics = discovery_of(reviews_of(EMPLOYER)).topics()
    assert "pay" in topics.aspects
    assert "employees" in seeds_in(topics)
    from_library = topics.aspects.get("price", []) + topics.aspects.get("customer service", [])
    assert not {"pay", "staff", "employees"} & set(from_library)


def test_in_a_shop_they_keep_the_librarys_sense():
    topics = discovery_of(reviews_of(SHOP)).topics()
    assert {"money", "pay"} <= set(topics.aspects["price"])
    assert "staff" in topics.aspects["customer service"]


def test_a_seed_that_is_mostly_part_of_a_name_is_left_out():
    price = discovery_of(reviews_of(SHOP | {"They take Apple Pay.": 3})).topics().aspects["price"]
    assert "money" in price
    assert "pay" not in price


def test_the_preset_for_any_product_follows_the_domain():
    product = load_seeds("product")
    assert discovery_of(reviews_of(SHOP)).adapted(product) == product
    in_a_bank = discovery_of(reviews_of(BANK)).adapted(product)
    assert "money" not in in_a_bank.aspects["value"]
    assert "money" in in_a_bank.exclude
    assert discovery_of(reviews_of(BANK)).adapted(load_seeds("huan-hotel")) == load_seeds("huan-hotel")


@pytest.mark.parametrize(
    "code", ["de", "en", "es", "fr", "id", "it", "ja", "ko", "nl", "pl", "pt", "ru", "sv", "tr", "zh"]
)
def test_ambiguous_words_are_seeds_of_the_library(code):
    seeds = {seed for listed in library(code).topics.values() for seed in listed}
    assert set() < library(code).ambiguous < seeds


def test_the_products_name_is_no_topic_though_half_write_it_in_lower_case():
    rows = bicycle_reviews()
    for number, row in enumerate(rows):
        row["text"] += f" With {'Zorbo' if number % 5 < 2 else 'zorbo'} it is punctual."
        if number % 3 == 0:
            row["text"] += f" The {'GPS' if number % 4 else 'gps'} was erratic."
    topics = discovery_of(rows).topics()
    assert "zorbo" not in seeds_in(topics)
    assert "zorbo" in topics.exclude
    assert "gps" in seeds_in(topics)


def test_a_file_full_of_titles_keeps_its_topics():
    sentences = {"Good Benefits And More.": 2, "And benefits are thin.": 3, "The Schedule Was Erratic.": 2}
    assert "benefits" in discovery_of(reviews_of(sentences | {"The schedule was erratic.": 3})).topics().aspects


def with_items(names):
    rows = bicycle_reviews()
    for number, row in enumerate(rows):
        row["item"] = names[number % len(names)]
        row["text"] += f" The {row['item'].split()[0].lower()} was rickety."
    return rows


def test_an_items_name_is_no_topic_but_a_plain_word_in_it_is():
    rows = with_items(["Zorbo Saddle Works", "Tandem"])
    assert {"zorbo", "tandem"} <= seeds_in(discovery_of([row | {"item": None} for row in rows]).topics())
    topics = discovery_of(rows).topics()
    assert not {"zorbo", "tandem"} & seeds_in(topics)
    assert "saddle" in topics.aspects


def test_a_word_that_names_one_item_is_still_a_topic_of_the_others():
    assert "helmet" in discovery_of(with_items(["Helmet", "Zorbo", "Quiblet", "Vantor", "Plimber"])).topics().aspects


def test_the_name_beside_an_items_id_reaches_discovery(preprocess):
    rows = [row | {"item_id": "17", "item_name": row.pop("item")} for row in with_items(["Zorbo 3000"])]
    keywords = preprocess(rows).keywords
    assert "saddle" in keywords
    assert "zorbo" not in {word for found in keywords.values() for word in (*found.seeds, *found.joined)}


def test_english_that_is_too_short_to_detect_makes_no_topic_among_korean():
    korean = {"배우들의 연기가 너무 훌륭했고 끝까지 긴장했어요.": 4, "음악은 정말 아름답고 화면과 잘 어울렸어요.": 4}
    english = ["Best as it is", "It is as good", "The best", "This is the best"]
    rows = reviews_of(korean) + [{"text": text, "rating": 5} for text in english * 40]
    discovery = discovery_of(rows, "ko")
    content = set(discovery.vocabulary.table["word"].filter(content_words(discovery.vocabulary)).to_pylist())
    assert not content & {"is", "as", "the", "it", "this"}
    assert seeds_in(discovery.topics())
    assert not any(seed.isascii() for seed in seeds_in(discovery.topics()))


def test_short_english_among_german_gives_no_content_words_but_its_things():
    german = {"Das Zimmer war leider viel zu klein für uns.": 1, "Wir fanden das Frühstück wirklich sehr lecker.": 1}
    rows = reviews_of(german) + [{"text": "The pool is it", "rating": 5}] * 20
    vocabulary = discovery_of(rows, "de").vocabulary
    content = set(vocabulary.table["word"].filter(content_words(vocabulary)).to_pylist())
    assert {"zimmer", "pool"} <= content
    assert not content & {"the", "is", "it"}


@pytest.mark.parametrize(
    ("code", "written", "listed"),
    [
        ("zh", "因為", "因为"),
        ("sr", "није", "nije"),
        ("ar", "جَيِّد", "جيد"),
        ("tr", "i̇yi", "iyi"),
        ("ko", "영화는", "영화"),
    ],
)
def test_a_word_is_as_common_in_any_spelling(code, written, listed):
    assert general_frequency(written, code) == general_frequency(listed, code) > 1e-5


def test_traditional_chinese_gets_the_topics_of_simplified():
    simplified = {"因为价格很贵，所以不会再来。": 1, "虽然还可以，服务非常慢。": 1, "这家的汤很咸，应该改进。": 1}
    traditional = {"因為價格很貴，所以不會再來。": 1, "雖然還可以，服務非常慢。": 1, "這家的湯很鹹，應該改進。": 1}
    expected = discovery_of(reviews_of(simplified), "zh").topics().aspects
    found = discovery_of(reviews_of(traditional), "zh").topics().aspects
    assert {"价格", "服务", "汤"} <= set(expected)
    to_traditional = str.maketrans("".join(simplified), "".join(traditional))
    assert str(found) == str(expected).translate(to_traditional)
