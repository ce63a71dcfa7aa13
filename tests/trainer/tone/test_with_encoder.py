"""Tone through the real encoder, which these download. The texts here are synthetic, and none tuned it."""

import subprocess
import sys

import numpy as np
import pytest

from schemas.tables import NEUTRAL
from tests.offline import USERS_ENVIRONMENT
from tests.trainer.tone.conftest import clauses_of, labelled_figures
from trainer.opinions.encoder import Encoder
from trainer.tone.model import ToneModel
from trainer.tone.wordings import WordingReader

pytestmark = pytest.mark.runners

# Tests are offline, so another process downloads it, and leaves its files.
FETCH = """
import pathlib, sys
from trainer.opinions.encoder import Encoder
for name, data in Encoder.fetch().files().items():
    pathlib.Path(sys.argv[1], name).write_bytes(data)
"""
COMPLAINT, NO_OPINION, PRAISE = -1, 0, 1
CASES = {
    "wishes": (
        {COMPLAINT, NO_OPINION},
        "It would be lovely if the gym opened earlier.",
        "If only the zip were as nice as the fabric.",
        "An export button would make this perfect.",
        "Schön wäre ein Wasserkocher auf dem Zimmer.",
        "Ojalá las clases fueran más amenas.",
        "希望下次能多给点米饭",
    ),
    "non-answers": (
        {NO_OPINION},
        *("No remarks.", "Nothing springs to mind", "I have no idea", "Dazu habe ich nichts", "Nada que comentar"),
        *("特にございません", "没有其他意见"),
    ),
    "pleased emoji": ({PRAISE}, "👍🏾", "💙💙", "The sofa 😻", "Neues Design 😍"),
    "angry emoji": ({COMPLAINT}, "😠", "🤢🤢", "Tuesday's delivery 👎", "配送 😡"),
    "short foreign praise": ({PRAISE}, "Die Suppe war gut", "Muito bom", "Очень вкусно", "Très bien", "很满意"),
    "short foreign complaints": ({COMPLAINT}, "Viel zu teuer", "No funciona", "Péssimo", "Отвратительно", "最悪でした"),
    "denied praise": ({COMPLAINT}, "I don't find the seats comfortable.", "The soup was far from fresh."),
    "denied faults": ({PRAISE, NO_OPINION}, "We never had a problem.", "I can't praise the guide enough."),
    "typos": ({COMPLAINT}, "so dissapointed with the qualaty"),
    "facts": ({NO_OPINION}, "We stayed three nights.", "Wir sind am Montag angereist.", "Pedí la talla mediana."),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    command = [sys.executable, "-c", FETCH, folder]
    fetched = subprocess.run(command, env=USERS_ENVIRONMENT, capture_output=True, text=True, check=False)
    if "ModelUnavailableError" in fetched.stderr:
        pytest.skip("the encoder cannot be downloaded")
    assert fetched.returncode == 0, fetched.stderr
    return ToneModel({"lexicon": ["en"]}, embedder=Encoder.restore(lambda name: (folder / name).read_bytes()))


def sides(model, text):
    """Filed as English, as a short text is in an English input."""
    tones = model.of(clauses_of(("en", text)))
    return (np.sign(tones) * (np.abs(tones) >= NEUTRAL)).tolist()


@pytest.mark.parametrize("kind", CASES)
def test_each_kind_of_text_has_its_tone(model, kind):
    allowed, *texts = CASES[kind]
    assert [text for text in texts if not set(sides(model, text)) <= allowed] == []


@pytest.mark.parametrize(
    "text",
    [
        "Lovely garden, filthy kitchen.",
        "The teachers are kind and the building is freezing.",
        pytest.param("Tolle Lage, unfreundliches Personal.", marks=pytest.mark.xfail(reason="the praise is too faint")),
        "味道很好，送得太慢",
    ],
)
def test_two_opinions_in_a_sentence_have_a_tone_each(model, text):
    assert sides(model, text) == [PRAISE, COMPLAINT]


@pytest.mark.xfail(reason="neither the encoder nor the lexicon knows these spellings")
def test_a_text_of_nothing_but_typos_has_its_tone(model):
    assert sides(model, "terrable servise") == [COMPLAINT]


def test_a_questions_wording_is_read_in_languages_that_have_no_word_list(model):
    asked_for = WordingReader(model.embedder).asked_for
    for wording in ("我们还有哪些方面需要改进？", "Co powinniśmy poprawić?", "改善すべき点を教えてください"):
        assert asked_for(wording) == "complaints"
    for wording in ("您最喜欢什么？", "Co podobało ci się najbardziej?"):
        assert asked_for(wording) == "praise"
    for wording in ("评论内容", "Treść opinii", "レビュー本文", "Ticket description", "What do you use it for?"):
        assert asked_for(wording) in (None, "open")


@pytest.mark.parametrize(
    ("domain", "language", "accuracy", "f1"),
    [("hotels", "en", 89, 0.70), ("dining", "de", 87, 0.73), ("dining", "zh", 88, 0.80)],
)
def test_it_agrees_with_people(corpora, model, domain, language, accuracy, f1):
    """The floors are set as those of test_accuracy are."""
    figures = labelled_figures(model, corpora, domain, language)
    assert figures["balanced accuracy"] >= accuracy
    assert figures["complaint F1"] >= f1
