import pytest

from pipelines.ingest import plan, rejects
from schemas.errors import UserError
from tests.pipelines.ingest.saving import as_csv, as_json_lines, read

WESTERN = ["It’s “fine” – for £5", "Crème brûlée", "Plain"]


def rows(texts):
    return [{"text": text, "rating": 4} for text in texts]


@pytest.mark.parametrize("saver", [as_csv, lambda table: as_json_lines(table, ensure_ascii=False)])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_the_encoding_is_detected(save, saver, encoding):
    assert read(save(saver(rows(WESTERN)).encode(encoding)), batch_bytes=7).column("text") == WESTERN


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Очень вкусная еда и хороший сервис"),
        ("gb18030", "这家餐厅的菜很好吃，服务也很周到。"),
        ("cp932", "とても美味しい料理でした。"),
    ],
)
def test_other_scripts_are_detected(save, encoding, text):
    assert read(save(as_csv(rows([text])).encode(encoding))).column("text") == [text]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_after_the_sample(save, monkeypatch, encoding):
    monkeypatch.setattr(plan, "_SAMPLE_BYTES", 0)
    texts = ["Plain " * 100] * 1000 + WESTERN
    assert read(save(as_csv(rows(texts)).encode(encoding)), batch_bytes=1000).column("text") == texts


@pytest.mark.parametrize("text", ["é", "Très", "€5", "好", "Да", "👍", "ñ ok"])
def test_utf8_of_a_few_bytes_is_utf8(save, text):
    assert read(save(as_csv(rows([text])).encode())).column("text") == [text]


@pytest.mark.parametrize("copies", [1, 10, 50])
def test_a_cut_character_costs_only_its_row(save, copies):
    result = read(save(as_csv(rows(WESTERN * copies)).encode() + b"Cut \xe2\x80,4\n"))
    assert result.column("text") == WESTERN * copies
    assert [(row["reason"], row["raw"]) for row in result.rejects] == [(rejects.BAD_ENCODING, r"Cut \udce2\udc80,4")]


@pytest.mark.parametrize("text", ["déjà vu", "é", "€5"])
def test_a_lone_accent_is_not_taken_for_another_script(save, text):
    texts = [*(f"The room was good on night {night}." for night in range(100)), text]
    assert read(save(as_csv(rows(texts)).encode("cp1252"))).column("text") == texts


@pytest.mark.parametrize("plain_rows", [0, 20_000])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("mac-roman", "We don’t think the “suite” was worth it."),
        ("cp1250", "Pokój był czysty, obsługa miła, a śniadanie świetne."),
        ("cp1253", "Το δωμάτιο ήταν καθαρό και το προσωπικό ευγενικό."),
        ("cp949", "배송이 너무 늦고 품질이 좋지 않았습니다"),
    ],
)
def test_older_encodings_are_read_however_late_they_show(save, encoding, text, plain_rows):
    texts = ["The room was clean and the staff were kind. " * 6] * plain_rows + [f"{text} {n}" for n in range(100)]
    assert read(save(as_csv(rows(texts)).encode(encoding))).column("text") == texts


def test_the_flag_names_any_encoding(save):
    assert read(save(as_csv(rows(WESTERN)).encode("mac-roman")), encoding="mac-roman").column("text") == WESTERN


def test_utf16_cut_short_is_refused(save):
    with pytest.raises(UserError, match="cut short"):
        read(save(as_csv(rows(WESTERN)).encode("utf-16")[:-1]))
