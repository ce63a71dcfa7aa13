import pytest

from pipelines.text.analysis import TextRules, analyse
from pipelines.text.sentences import load_splitter
from pipelines.text.tick_boxes import without_unticked

FORM = ["---{ Sound }---", "☐ Superb", "☑ Good", "☐ Awful", "---{ Bugs }---", "☑️ None at all", "☐ It crashes"]
TICKED = ["---{ Sound }---", "Good", "---{ Bugs }---", "None at all"]


@pytest.mark.parametrize("line_break", ["\n", "\r\n", " ", ""])
def test_only_the_ticked_lines_stay_however_the_lines_are_joined(line_break):
    assert without_unticked(line_break.join(FORM)).split() == " ".join(TICKED).split()


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("Price:\n[ ] Too high\n[x] Fair\n[ ] Cheap\nI would buy it again.", "Price:\nFair\nI would buy it again."),
        ("🔲 Bad ✅ Good 🔲 Perfect. My son loves it.", "Good\nMy son loves it."),
        ("Sound\n☐ Superb\n☐ Good\n☐ Awf", "Sound"),
    ],
)
def test_the_authors_words_stay(text, read):
    assert without_unticked(text) == read


@pytest.mark.parametrize(
    "text", ["□ Slow service\n□ Cold food\n□ Rude staff", "✅ Fast\n✅ Cheap", "The ☐ button does nothing", "x[ ] = 1"]
)
def test_bullets_are_no_form(text):
    assert without_unticked(text) == text


@pytest.mark.parametrize(
    ("rules", "read"), [(TextRules(), ["Good"]), (TextRules(drops_unticked=False), ["☐ Bad", "☑ Good"])]
)
def test_sentences_follow_the_rule(rules, read):
    assert analyse(["☐ Bad<br>☑ Good"], [False], load_splitter(None), rules)[0].to_pylist() == [read]
