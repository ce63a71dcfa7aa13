"""Real exports' headers over synthetic rows: each column's part is found with no flags."""

import json

import pytest

from pipelines.ingest.options import InputOptions
from pipelines.ingest.plan import inspect_input
from schemas.errors import UserError
from tests.pipelines.ingest.saving import as_csv, describe, read

NAMES = ["Ada Brill", "Bo Tarn", "Cy Okoro", "Di Lund", "Eli Voss", "Fay Quill", "Gus Hale"]
# What a column holds, by the letter that follows its name in a header below.
CELLS = {
    "t": lambda n: f"The staff took {n} minutes to bring the soup, and then it was cold.",
    "p": lambda n: f"We are sorry to hear of visit {n}, and we have told the kitchen.",
    "w": lambda n: f"Nobody could tell us where bus number {n} leaves from.",
    "h": lambda n: f"Slow on day {n}",
    "r": lambda n: n * 3 % 5 + 1,
    "s": lambda n: n * 2 % 5 + 1,
    "v": lambda n: ["negative", "positive", "positive"][n % 3],
    "b": lambda n: n % 3 > 0,
    "m": lambda n: round((n * 37 % 200 - 100) / 103, 4),
    "a": lambda n: [4.3, 3.8][n // 15],
    "c": lambda n: [0, 0, 1, 0, 3, 0][n % 6],
    "u": lambda n: f"{NAMES[n % 7]}{n // 7 or ''}",
    "i": lambda n: ["Harbour Inn", "Elm Court Hotel"][n // 15],
    "k": lambda n: ["K-17", "K-52"][n // 15],
    "x": lambda n: f"x{n * 7919:07}",
    "d": lambda n: f"2024-03-{n % 28 + 1:02} 10:00:07",
    "e": lambda n: 1_710_000_000 + n * 9_999,
    "l": lambda n: ["Leeds", "Lyon", "Graz"][n % 3],
    "0": lambda n: None,
}


def table(header):
    kinds = dict(column.rsplit(":", 1) for column in header.split(","))
    return [{name: CELLS[kind](n) for name, kind in kinds.items()} for n in range(30)]


def chosen(path):
    (layout,) = inspect_input(str(path), InputOptions()).layouts
    return ",".join(f"{field.removesuffix('_id')}={'+'.join(names)}" for field, names in layout.columns.items())


EXPORTS = {
    "google-play-scraper": (
        "reviewId:x,userName:u,content:t,score:r,thumbsUpCount:c,at:d,replyContent:p,repliedAt:d",
        "text=content,rating=score,user=userName,review=reviewId,date=at",
    ),
    "Play Console": (
        "Package Name:k,Review Submit Date and Time:d,Review Last Update Date and Time:d,Star Rating:r,"
        "Review Title:0,Review Text:t,Developer Reply Text:p",
        "text=Review Text,title=Review Title,rating=Star Rating,item=Package Name,date=Review Submit Date and Time",
    ),
    "app-store-scraper": (
        "date:d,review:t,rating:r,isEdited:b,title:h,userName:u,developerResponse:p",
        "text=review,title=title,rating=rating,user=userName,date=date",
    ),
    "app-store-scraper for Node": (
        "id:x,userName:u,userUrl:x,score:r,title:h,text:t,updated:d",
        "text=text,title=title,rating=score,user=userName,review=id,date=updated",
    ),
    "Apify's maps": (
        "name:u,publishedAtDate:d,rating:0,stars:r,text:t,textTranslated:p,responseFromOwnerText:p,title:i",
        "text=text,rating=stars,user=name,item=title,date=publishedAtDate",
    ),
    "Outscraper": (
        "name:i,rating:a,reviews:c,author_title:u,review_text:t,owner_answer:p,review_rating:r,review_datetime_utc:d",
        "text=review_text,rating=review_rating,user=author_title,item=name,date=review_datetime_utc",
    ),
    "another maps scraper": (
        "place_id:k,place_name:i,rating:r,review_text:t,published_at_date:d,response_from_owner_text:p,name:u",
        "text=review_text,rating=rating,user=name,item=place_id,item_name=place_name,date=published_at_date",
    ),
    "Trustpilot": (
        "Review Id:x,Review Created (UTC):d,Review Username:u,Review Title:h,Review Content:t,Review Stars:r,"
        "Company Response:p,Company Reply Date (UTC):d",
        "text=Review Content,title=Review Title,rating=Review Stars,user=Review Username,review=Review Id,"
        "date=Review Created (UTC)",
    ),
    "Judge.me": (
        "title:h,body:t,rating:r,review_date:d,reviewer_name:u,product_id:0,product_handle:k,reply:p,location:l",
        "text=body,title=title,rating=rating,user=reviewer_name,item=product_handle,date=review_date",
    ),
    "Yotpo": (
        "Review Title:h,Review Content:t,Review Score:r,Date:d,Product ID:k,Product Name:i,Display Name:u",
        "text=Review Content,title=Review Title,rating=Review Score,user=Display Name,item=Product ID,"
        "item_name=Product Name,date=Date",
    ),
    "Booking": (
        "rating:r,likedText:t,dislikedText:p,reviewTitle:h,userName:u,checkInDate:d,reviewDate:d,hotelRating:a",
        "text=likedText+dislikedText,title=reviewTitle,rating=rating,user=userName,date=reviewDate",
    ),
    "Glassdoor": (
        "firm:i,date_review:d,job_title:l,overall_rating:r,work_life_balance:s,headline:h,pros:t,cons:p",
        "text=pros+cons,title=headline,rating=overall_rating,item=firm,date=date_review",
    ),
    "Steam": (
        "recommendationid:x,author.steamid:e,review:t,timestamp_created:e,timestamp_updated:e,voted_up:b,votes_up:c",
        "text=review,rating=voted_up,user=author.steamid,review=recommendationid,date=timestamp_created",
    ),
    "a table of books": (
        "Title:h,Author:u,ISBN:x,Rating:r,Review:t",
        "text=Review,rating=Rating,item=Title",
    ),
    "films by title": ("title:i,review:t,score:r", "text=review,rating=score,item=title"),
    "home-made": ("Company:i,Review Comment:t,n_star:r", "text=Review Comment,rating=n_star,item=Company"),
    "a slip of the pen": ("Review:t,Ratting (1-5):r,Legroom:s", "text=Review,rating=Ratting (1-5)"),
    "a polarity": ("review:t,polarity:v", "text=review,rating=polarity"),
    "Portuguese": ("texto:t,nota:r,data:d,usuário:u", "text=texto,rating=nota,user=usuário,date=data"),
    "German": (
        "Bewertung:t,Sterne:r,Datum:d,Überschrift:h",
        "text=Bewertung,title=Überschrift,rating=Sterne,date=Datum",
    ),
    "Chinese": ("用户名:u,评分:r,评论内容:t", "text=评论内容,rating=评分,user=用户名"),
    "stars beside a label": ("text:t,sentiment:v,score:r", "text=text,rating=score"),
    "an empty text column": ("text:0,comment:t,rating:r", "text=comment,rating=rating"),
    "an item's mean": ("hotel:i,rating:a,review_rating:r,text:t", "text=text,rating=review_rating,item=hotel"),
    "a wine's body": ("body:s,rating:r,Bottom line:t", "text=Bottom line,rating=rating"),
    "a survey": (
        "Comments:t,Would recommend:b,How would you rate your stay?:r,How many nights?:s",
        "text=Comments,rating=How would you rate your stay?",
    ),
    "wordy names": (
        "text of the review:t,Overall for product:r,Ease of use:s,username of the reviewer:u",
        "text=text of the review,rating=Overall for product,user=username of the reviewer",
    ),
    "verdicts by their words": ("Review:t,Review Type:v", "text=Review,rating=Review Type"),
    "an employer's": ("Title:l,Place:l,Job type:l,Rating:r,Likes:t,Dislikes:p", "text=Likes+Dislikes,rating=Rating"),
    "scores for aspects": ("text:t,overall:r,service:s,guest:s", "text=text,rating=overall"),
    "by contents alone": ("When:d,Q1:r,Q2:t,Town:l,Likes:s,Owner reply:p", "text=Q2,date=When"),
    "a drug's": ("comment:t,side_effects_review:w,rating:r", "text=comment+side_effects_review,rating=rating"),
    "two questions": ("rating:r,What went well?:t,What did not?:w", "text=What went well?+What did not?,rating=rating"),
    "a reply under a code": ("Q1:r,Q2:t,Q3:p", "text=Q2"),
    "a label beside a number": ("text:t,sentiment:v,Q1:r", "text=text,rating=sentiment"),
    "a model's reasons": ("text:t,rating:r,reason:w,comments:w", "text=text,rating=rating"),
    "a translation": ("comment:t,comment_de:w", "text=comment"),
    "a label that asks": ("What I learned:t,Most useful part:w", "text=What I learned+Most useful part"),
    "a game's title": ("appid:k,game_title:i,review:t", "text=review,item=appid,item_name=game_title"),
    "a bare title beside an id": ("asin:k,title:i,review:t", "text=review,item=asin,item_name=title"),
    "a thing's id": ("Clothing ID:k,Class Name:i,Review Text:t", "text=Review Text,item=Clothing ID"),
    "a thing's id and name": ("lampId:k,lampName:i,text:t", "text=text,item=lampId,item_name=lampName"),
    "ids of no item": ("Order ID:k,session_id:k,DeviceID:k,Passenger ID:k,Agent ID:k,Lamp ID:x,text:t", "text=text"),
    "a help desk's": (
        "Ticket ID:x,Description:t,Comments:w,Resolution notes:w,Satisfaction Score:r,Priority:s",
        "text=Description,rating=Satisfaction Score",
    ),
    "two verdicts": ("Comment:t,CSAT:r,NPS:s", "text=Comment,rating=CSAT"),
}


@pytest.mark.parametrize("saver", [as_csv, json.dumps], ids=["csv", "json"])
@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_is_read_as_it_comes(save, export, saver):
    header, expected = EXPORTS[export]
    path = save(saver(table(header)))
    assert chosen(path) == expected
    result = read(path)
    assert (len(result.records), result.rejects) == (30, [])


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("rating:r,Owner response:p", "no text column.*name it in --columns"),
        ("rating:r,translated_text:t", "no text column.*name it in --columns"),
        ("rating:r,Response:p", "no text column.*name it in --columns"),
        ("rating:r,Response:t", "no text column.*text=Response"),
        ("rating:r,Vendor note:w", "no text column.*name it in --columns"),
        ("rating:r,Resolution:w", "no text column.*name it in --columns"),
        ("rating:r,Said:t,Added:w", "could each be text"),
        ("Review:h,Description:t,rating:r", r"--columns text=Review\+Description"),
        ("hotel:i,rating:a,text:t", r"the item's mean rating.*--columns rating=\."),
    ],
)
def test_what_may_not_be_the_reviewers_own_is_not_taken(save, header, message):
    with pytest.raises(UserError, match=message):
        read(save(as_csv(table(header))))


@pytest.mark.parametrize(
    ("header", "offer"),
    [
        ("text:t,polarity:m", None),
        ("text:t,sentiment:v,sentiment_score:m", None),
        ("text:t,label:v,score:m", None),
        ("text:t,priority:r", None),
        ("text:t,predicted_rating:r", None),
        ("text:t,helpful:r", None),
        ("text:t,Q1:c", None),
        ("text:t,Column1:r", None),
        ("text:t,Column1:c,Batch:r", None),
        ("text:t,How many nights?:r", None),
        ("text:t,risk_score:r", "rating=risk_score"),
        ("text:t,Q1:r,Q2:s", "rating=Q1"),
        ("text:t,How clean was it?:r,How quiet was it?:s", "'rating=How clean was it?'"),
    ],
)
def test_what_is_no_overall_rating_leaves_the_reviews_unrated(save, header, offer):
    path = save(as_csv(table(header)))
    assert chosen(path) == "text=text"
    said = describe(path)
    assert f"add --columns {offer}" in said if offer else "could be chosen" not in said


def test_a_choice_by_contents_is_said(save):
    assert "'Q2' is taken for the text: no other column looks like one." in describe(save(as_csv(table("Q1:r,Q2:t"))))


@pytest.mark.parametrize(
    ("ratings", "expected"),
    [
        ([1, 3, 5], "text=@3,rating=@2,date=@1"),
        (["4 stars", "1 star", "5 stars"], "text=@3,rating=@2,date=@1"),
        ([4, 1, 3], "text=@3,date=@1"),
    ],
    ids=["the texts bear it out", "its cells say so", "only its shape"],
)
def test_in_a_file_with_no_header_a_rating_needs_evidence(save, ratings, expected):
    texts = ["The soup was awful on day", "We had the soup on day", "The soup was great on day"]
    rows = "".join(f"{CELLS['d'](n)},{ratings[n % 3]},{texts[n % 3]} {n}.\n" for n in range(30))
    assert chosen(save(rows)) == expected


def test_a_surveys_further_header_rows_are_no_reviews(save):
    header, _, rows = as_csv(table("RecordedDate:d,ResponseId:x,Q1:r,Q2:t")).partition("\n")
    more = 'Recorded Date,Response ID,"From 0 to 10, how likely?",Why?\n' + ",".join(['"{""ImportId"":""q""}"'] * 4)
    result = read(save(f"{header}\n{more}\n{rows}"), columns={"text": "Q2", "rating": "Q1"})
    assert (len(result.records), result.rejects) == (30, [])


def test_two_halves_are_joined_without_their_placeholders(save):
    path = save(
        "Negative_Review,Positive_Review,Reviewer_Score\nNo Negative,Quiet,9.6\nDamp, No Positive ,2.5\nDamp,Quiet,7"
    )
    assert read(path).column("text") == ["Quiet", "Damp", "Quiet\nDamp"]
    assert read(path, columns={"text": "Negative_Review+Positive_Review"}).column("text")[2] == "Damp\nQuiet"


def test_zero_is_no_rating_on_goodreads(save):
    path = save("Book Id,Author,My Rating,My Review\n" + "1,Ada Brill,0,Slow.\n" * 9 + "2,Bo Tarn,4,Fine.\n")
    assert read(path).column("rating") == [None] * 9 + [4]


@pytest.mark.parametrize(
    ("words", "flag", "ratings"),
    [
        (["Not Recommended", "Recommended"], {}, [0, 1]),
        (["Poor", "Average", "Very good"], {}, [2, 3, 4]),
        (["meh", "Wow"], {"meh": 1, "wow": 2}, [1, 2]),
        (
            ["3 - OK", "5 (Great)", "Not rated", "4.0 out of 5 stars Fine", "Overall2", "99"],
            {"99": None},
            [3, 5, None, 4, 2, None],
        ),
    ],
)
def test_ratings_in_words(save, words, flag, ratings):
    path = save(as_csv([{"text": "Fine", "rating": word} for word in words]))
    assert read(path, rating_words=flag).column("rating") == ratings


def test_a_guessed_date_column_never_stops_the_run(save):
    assert read(save("text,rating,created_at\nFine,4,01/02/2024\n")).column("date") == [None]


@pytest.mark.parametrize("rows", [10, 30_000])
def test_two_sites_exports_in_one_table_are_both_read(save, rows):
    play, apple = "Keeps crashing when I open a note,2,2024-01-01,,,\n", ",,,Works well on my tablet,5,2024-02-02\n"
    result = read(save("content,score,at,review,rating,date\n" + play * rows + apple * 10))
    assert [(row["text"], row["rating"], row["date"].month) for row in result.records[rows - 1 : rows + 1]] == [
        ("Keeps crashing when I open a note", 2, 1),
        ("Works well on my tablet", 5, 2),
    ]


def test_a_row_of_totals_does_not_hide_the_rating(save):
    assert (
        chosen(save(as_csv([*table("comment:t,score:r"), {"comment": "", "score": 90}]))) == "text=comment,rating=score"
    )


def test_a_first_row_whose_label_recurs_below_is_no_header(tmp_path):
    path = tmp_path / "reviews.csv"
    path.write_text("".join(f'"{CELLS["t"](n)}",{CELLS["v"](n)}\n' for n in range(30)))
    (part,) = inspect_input(str(path), InputOptions(columns={"text": "@1", "rating": "@2"})).parts
    assert part.dialect["start"] == 0


def test_a_lone_label_is_the_rating_and_the_user_is_told_how_to_leave_it_out(save):
    said = describe(save(as_csv(table("Review:t,Sentiment:v"))))
    assert "'Sentiment' is taken for the rating" in said
    assert "If a model gave 'Sentiment', and not the reviewers, leave it out: --columns rating=" in said
