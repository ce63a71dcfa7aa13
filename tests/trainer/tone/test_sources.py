"""Each source of tone, alone and with others. The embedder is a stand-in, and all texts are synthetic."""

import numpy as np
import pyarrow as pa
import pytest

from schemas.tables import NEUTRAL, REVIEWS
from tests.trainer.tone.conftest import clauses_of
from trainer.opinions.kinds import KINDS, KindHead
from trainer.tone.clauses import Clauses
from trainer.tone.fitting import describe, fit_tone
from trainer.tone.model import ToneModel
from trainer.tone.questions import Asked, Leaning

LEXICON = {"lexicon": ["en"]}


class StandInEmbedder:
    """Each kind has an axis, and a few words. A text with none of them is a fact."""

    WORDS = (
        ("complaint", "плохо"),
        ("complaint", "two hours"),
        ("praise", "хорошо"),
        ("praise", "war gut"),
        ("request", "бы"),
        ("non_answer", "нечего"),
        ("non_answer", "👍"),
    )

    def __init__(self):
        axes = np.eye(len(KINDS), dtype=np.float32)
        self.kinds, self.read = KindHead(6 * axes, np.zeros(len(KINDS), np.float32), axes[0]), []

    def embed(self, texts):
        self.read += texts
        kinds = [next((kind for kind, word in self.WORDS if word in text.lower()), "fact") for text in texts]
        return np.eye(len(KINDS), dtype=np.float32)[[KINDS.index(kind) for kind in kinds]]


@pytest.fixture(params=["lexicon", "lexicon and embedder"])
def model(request):
    return ToneModel(LEXICON, embedder=StandInEmbedder() if "embedder" in request.param else None)


def tones(model, *texts, language="en"):
    return model.of(clauses_of(*((language, text) for text in texts)))


def sides(model, *texts, language="en"):
    found = tones(model, *texts, language=language)
    return (np.sign(found) * (np.abs(found) >= NEUTRAL)).tolist()


def test_a_wish_is_no_praise(model):
    wishes = [
        "It would be lovely if the gym opened earlier, a nice touch.",
        "A kettle would have been nice.",
        "I wish the pillows were as good as the bed.",
        "Please add a proper, beautiful night mode",
        "The porter could be more helpful.",
        "We were hoping for a nice view.",
        "I'd love to see better coffee.",
    ]
    assert max(sides(model, *wishes)) <= 0


def test_what_only_looks_like_a_wish_is_praise():
    assert sides(ToneModel(LEXICON), "I would love to come back.", "It could not be better.") == [1, 1]


def test_idioms_turn_their_words(model):
    assert max(sides(model, "The towels were far from clean.", "It was anything but cosy", "It used to be lovely")) <= 0
    assert sides(ToneModel(LEXICON), "I cannot thank this team enough", "A great base, far from the noise")[:2] == [
        1,
        1,
    ]


def test_emoji_count(model):
    assert sides(model, "👍🏾", "💙💙", "The sofa 😻", ":-)", "★★★★★") == [1] * 5
    assert sides(model, "😠", "Tuesday's delivery 👎", ":-(", "★☆☆☆☆") == [-1] * 4
    assert sides(model, "🚗", "A ★★ hotel on Elm Street") == [0, 0]


def test_a_non_answer_is_neutral(model):
    assert sides(model, "No remarks.", "I don't know", "nothing else to say", "N/A", "No idea really") == [0] * 5


def test_a_denial_that_says_something_is_no_non_answer():
    assert sides(ToneModel(LEXICON), "I don't like it", "Does not work", "Not good at all") == [-1] * 3


def test_an_embedder_gives_every_language_a_tone():
    model = ToneModel(LEXICON, embedder=StandInEmbedder())
    texts = ["Всё было плохо", "Всё было хорошо", "Мы приехали в мае", "Нечего добавить"]
    assert sides(model, *texts, language="ru") == [-1, 1, 0, 0]
    assert sides(model, "Добавили бы чайник", language="ru")[0] <= 0


def test_an_embedder_finds_a_complaint_that_has_no_opinion_word():
    text = "We waited two hours."
    assert sides(ToneModel(LEXICON), text) == [0]
    assert sides(ToneModel(LEXICON, embedder=StandInEmbedder()), text) == [-1]


def test_the_lexicon_does_not_read_a_short_foreign_text():
    text = "Die Suppe war gut"  # In English, two of these words are grim.
    assert np.isnan(tones(ToneModel(LEXICON), text)).all()
    assert sides(ToneModel(LEXICON, embedder=StandInEmbedder()), text) == [1]


def test_emoji_give_no_tone_to_a_few_of_a_language_that_nothing_reads():
    with_words, alone = tones(ToneModel(LEXICON), "Hyvä ruoka 👍", "👍", language="fi")
    assert np.isnan(with_words)
    assert alone > NEUTRAL


def test_given_vectors_are_not_made_again():
    embedder, clauses = StandInEmbedder(), clauses_of(("ru", "Всё было плохо"), ("en", "A lovely day"))
    model, vectors = ToneModel(LEXICON, embedder=embedder), embedder.embed(clauses.texts.to_pylist())
    embedder.read.clear()
    given = model.of(clauses, vectors)
    assert embedder.read == []
    np.testing.assert_array_equal(given, model.of(clauses))


def test_a_reviews_tone_does_not_depend_on_its_batch(model):
    reviews = [("en", "Fine cast, dire script.", "We waited two hours."), ("ru", "Хорошо"), ("en",), ("en", "👍")]
    alone = np.concatenate([model.of(clauses_of(review)) for review in reviews])
    np.testing.assert_array_equal(model.of(clauses_of(*reviews)), alone)


def test_an_embedder_knows_non_answers_and_wishes_under_a_foreign_question():
    part = {"question": "Q1", "sentences": 1}
    answers = ["Нечего сказать", "Мы приехали в мае"]
    rows = [{"language": "ru", "sentences": [text], "sentence_parts": [part]} for text in answers]
    reviews = pa.Table.from_pylist(rows, REVIEWS)
    clauses, leanings = Clauses.of(reviews, ["ru"]), {"Q1": Leaning("complaints", "wording")}
    model = ToneModel(LEXICON, embedder=StandInEmbedder())
    non_answer, answer = model.of_answers(clauses, Asked.of(reviews, clauses.sentences), leanings)
    assert answer < -NEUTRAL < non_answer


def test_with_an_embedder_no_language_is_left_out(preprocess):
    rows = [{"text": f"Мы приехали в мае, в номер {number}, и всё было хорошо."} for number in range(20)]
    dataset = preprocess(rows, "--aspects", "hotel", "--language", "ru")
    without, given = (fit_tone(dataset, embedder=embedder, learns=True) for embedder in (None, StandInEmbedder()))
    assert "Reviews in Russian get no tone" in describe(without.config)
    assert (given.config["sources"], given.config["warning"], given.files) == (["embedding"], None, {})
