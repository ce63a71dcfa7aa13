from pipelines.aspects.keywords import Keywords
from pipelines.aspects.seeds import Seeds
from tests.pipelines.analysed import analysed, vocabulary_of


def labels(aspects, texts, language, exclude=()):
    _, tokens = analysed(texts, language=language, detects=True)
    keywords = Keywords.from_seeds(Seeds(aspects, list(exclude)), "none", vocabulary_of(tokens, language=language))
    return [[name for name, found in zip(aspects, row, strict=True) if found] for row in keywords.label(tokens)]


def test_seeds_and_phrases_are_stemmed_as_the_reviews_are():
    aspects = {"sleep": ["betten"], "parking": ["kostenloser parkplatz"]}
    texts = ["Das Bett war hart", "Keine kostenlosen Parkplätze", "Kein Parkplatz"]
    assert labels(aspects, texts, "de") == [["sleep"], ["parking"], []]


def test_one_seeds_file_serves_a_mix_of_languages():
    aspects = {"staff": ["staff", "personal"], "room": ["rooms", "habitaciones"]}
    english = ["The room was small, but the staff were very kind to us.", "We had nothing to complain about at all."]
    texts = [
        "Das Personal war leider nicht besonders freundlich zu uns.",
        "La habitación era muy pequeña y no tenía ventanas.",
        "I am not the sort of person who likes to write reviews.",
    ]
    found = labels(aspects, [*texts, *[texts[0]] * 9, *english * 5], "en")
    assert (found[:3], found[-2:]) == ([["staff"], ["room"], []], [["staff", "room"], []])


def test_a_seed_is_found_however_the_words_around_it_are_cut():
    aspects = {"service": ["服务"], "delivery": ["送餐"], "staff": ["服务生"]}
    texts = ["服务很好", "服务员很凶", "送餐太慢", "送餐员很客气", "服务生不错", "味道不错"]
    assert labels(aspects, texts, "zh") == [["service"], ["service"], ["delivery"], ["delivery"], ["staff"], []]


def test_a_longer_word_can_be_excluded():
    assert labels({"food": ["菜"]}, ["菜很咸", "菜单很长", "蔬菜新鲜"], "zh", ["菜单"]) == [["food"], [], ["food"]]
