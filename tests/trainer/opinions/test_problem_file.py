import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.errors import UserError
from trainer.opinions.problem_file import Problem, format_problems, parse_problems

FILE = """# Für das Café
[[problem]]
name = "Konto ohne Begründung gesperrt"
examples = ["Ich wurde plötzlich ausgesperrt, und niemand erklärt mir, wofür."]
counter_examples = "Ich habe mein Konto gekündigt."
"""


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("a\"'\\#\n\r\t\x00\x7f\x85\u2028 é慢🙂").filter(str.strip), unique=True, max_size=4))
def test_any_text_is_read_back_as_it_was_written(texts):
    problems = [Problem('Says "no" \\ 🙂', tuple(texts[:2]), tuple(texts[2:])), Problem("Bare")]
    assert parse_problems(format_problems(problems).encode(), "file") == problems


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_file_as_editors_save_it(encoding, line_end):
    (problem,) = parse_problems(FILE.replace("\n", line_end).encode(encoding), "file")
    assert problem.name == "Konto ohne Begründung gesperrt"
    assert problem.counter_examples == ("Ich habe mein Konto gekündigt.",)


def test_entries_of_one_name_are_merged():
    text = format_problems([Problem("Late", ("a", "b")), Problem("Cold"), Problem("late ", ("b", "c"), ("d",))])
    assert parse_problems(text.encode(), "file") == [Problem("Late", ("a", "b", "c"), ("d",)), Problem("Cold")]


def test_a_file_may_have_no_problem():
    assert parse_problems(format_problems([]).encode(), "file") == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[problem]]\nname = Late", "line 2"),
        ("[[problem]]\nname = “Late”", "straight quotes"),
        ('[[problems]]\nname = "Late"', "unknown entry 'problems'"),
        ('[aspects]\nvalue = ["price"]', "unknown entry 'aspects'"),
        ('problem = ["Late"]', "problem 1: this is not"),
        ('[[problem]]\nname = "Late"\n[[problem]]\nexamples = ["Cold"]', "problem 2: it has no name"),
        ('[[problem]]\nname = "Late"\ncounterexamples = []', "Did you mean counter_examples"),
        ('[[problem]]\nname = "Late"\nexamples = [1]', "sentences in quotes"),
        ('[[problem]]\nname = "Late"\nexamples = ["a"]\ncounter_examples = ["a"]', "both an example and"),
        ("".join(f'[[problem]]\nname = "{number}"\n' for number in range(201)), "at most 200"),
        ("#" * 500_001, "too large"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(UserError, match=f"mine.toml.*{message}"):
        parse_problems(text.encode(), "mine.toml")
