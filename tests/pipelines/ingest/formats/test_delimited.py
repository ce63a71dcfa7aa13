import pytest

from pipelines.ingest import rejects
from schemas.errors import UserError
from tests.pipelines.ingest.saving import read

EXPECTED = [("a", 4.5, 'Good, "very"'), ("b", 1, "Bad\r\nday")]
ROWS = 'a,4.5,"Good, ""very"""\nb,1,"Bad\r\nday"\n'


@pytest.mark.parametrize(
    "text",
    [
        "user,rating,text\n" + ROWS,
        'Review\nExported,"2024"\n\n,,\nUSER,Rating,Text\n\n' + ROWS + ",,\n \n\x1a",
        'user,rating,text\ra,4.5,"Good, ""very"""\rb,1,"Bad\r\nday"',
        'sep=^\nuser^rating^text\na^4,5^"Good, ""very"""\nb^1^"Bad\r\nday"\n',
        'user;rating;text;;\na;4,5;"Good, ""very""";;\nb;1;"Bad\r\nday"\n',
        'user, rating, text\na, 4.5, "Good, ""very"""\nb, 1, "Bad\r\nday"\n',
        'user,rating,text\na,4.5,"Good, \\"very\\""\nb,1,"Bad\r\nday"\n',
        '\ufeff"user",rating,text\na,4.5,"Good, ""very"""\n\ufeff"user",rating,text\nb,1,"Bad\r\nday"\n',
        'user,rating,text,note\na,4.5,"Good, ""very"""\nb,1,"Bad\r\nday",x,,\n',
        ',user,rating,text\n0,a,4.5,"Good, ""very"""\n1,b,1,"Bad\r\nday"\n',
        'a,4.5,"Good, ""very"""\nuser,rating,text\nb,1,"Bad\r\nday"\n',
    ],
    ids=[
        *("clean", "title and blanks", "CR", "sep line", "empty columns", "padded", "backslashes", "joined files"),
        *("ragged", "pandas index", "sorted with its header"),
    ],
)
def test_files_as_people_save_them(save, text):
    result = read(save(text))
    assert ([(row["user_id"], row["rating"], row["text"]) for row in result.records], result.rejects) == (EXPECTED, [])


@pytest.mark.parametrize("batch_bytes", [1, 1 << 20])
def test_a_reject_has_its_first_line_and_its_raw_record(save, batch_bytes):
    text = 'Title\nrating,text,user\n4,"a\nb",u\n\nNope,"c\nd",u\n4,e, f,u\n4\n4,"g"h"i,u\n4,ok,u\n4,cut sho'
    result = read(save(text), batch_bytes=batch_bytes)
    assert result.column("position") == ["line 3", "line 11"]
    assert [(row["position"], row["reason"], row["raw"]) for row in result.rejects] == [
        ("line 6", rejects.BAD_RATING, 'Nope,"c\nd",u'),
        ("line 8", rejects.BAD_WIDTH, "4,e, f,u"),
        ("line 9", rejects.BAD_WIDTH, "4"),
        ("line 10", rejects.BAD_QUOTES, '4,"g"h"i,u'),
        ("line 12", rejects.BAD_WIDTH, "4,cut sho"),
    ]


@pytest.mark.parametrize("rest", ["", "3,b\n3,c\n", '3,"b"\n3,c\n', '3,b\n3,a pan of 12"\n3,c\n'])
def test_an_unclosed_quote_stops_the_run(save, rest):
    with pytest.raises(UserError, match="reviews has an unclosed quote in the row at line 3"):
        read(save(f'rating,text\n5,ok\n4,"open\n{rest}'))


def test_a_quoted_text_may_hold_what_looks_like_a_row(save):
    assert read(save('rating,text\n4,"My list\n5,soup"\n')).column("text") == ["My list\n5,soup"]


def test_a_text_may_start_with_a_quotation(save):
    assert read(save('rating,text\n4,"Wow" is the word\n')).column("text") == ['"Wow" is the word']


def test_a_backslash_before_a_closing_quote_is_text(save):
    texts = read(save('rating,text\n4,"Meh, :\\"\n3,"C:\\dir, ""x"""\n')).column("text")
    assert texts == ["Meh, :\\", 'C:\\dir, "x"']


def test_quotes_in_a_tsv_that_never_quotes_swallow_no_row(save):
    path = save('rating\ttext\n4\t"Open\n3\tShut"\n5\t"Whole"\n')
    assert read(path).column("text") == ['"Open', 'Shut"', '"Whole"']
    with pytest.raises(UserError, match="--quotes none"):
        read(path, quotes="doubled")


def test_a_file_of_one_column_keeps_its_commas(save):
    result = read(save('Review\nGood, cheap; near\n"Two\nlines"\nreview\n'), purpose="scoring")
    assert result.column("text") == ["Good, cheap; near", "Two\nlines", "review"]


def test_a_second_header_in_another_order_stops_the_run(save):
    with pytest.raises(UserError, match="second header at line 3"):
        read(save("user,item,rating,text\nu,i,4,a\nitem,user,rating,text\ni,u,4,b\n"))


def test_a_tsv_with_empty_columns_is_no_tang_file(save):
    result = read(save("user\tnote\titem\ttag\trating\tx\ttext\n" + "u\t\ti\t\t4\t\tFine\n" * 3))
    assert (result.column("presplit"), result.rejects) == ([False] * 3, [])


def test_a_word_far_down_does_not_turn_the_reviews_above_it_into_a_title(save):
    with pytest.raises(UserError, match="no text column"):
        read(save("Fine\n" * 20 + "text\nPoor\n"), purpose="scoring")


def test_unknown_columns_are_listed_from_the_header_not_from_a_title(save):
    with pytest.raises(UserError, match="Its columns are 'Who', 'Pick', 'Said'"):
        read(save("Export of Q4;;\n;;\nWho;Pick;Said\nal;4;Fine\nbo;2;Poor\n"))


@pytest.mark.parametrize(
    ("late", "texts"),
    [
        ('4\t"Non-stick is a stretch\n2\tMore like 10"\n', ['"Non-stick is a stretch', 'More like 10"']),
        ('4\t"A ""fine"" pan"\n2\t"Two\nlines"\n', ['A "fine" pan', "Two\nlines"]),
    ],
    ids=["never quotes", "quotes"],
)
def test_the_first_quote_may_come_after_the_sample(save, late, texts):
    result = read(save("rating\ttext\n" + f"5\t{'Good ' * 200}\n" * 5_000 + late + "3\tLast\n"))
    assert (result.column("text")[5_000:], result.rejects) == ([*texts, "Last"], [])
    assert result.column("position")[5_000] == "line 5002"
