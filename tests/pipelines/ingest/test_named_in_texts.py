"""A column of names that the reviews use is the item, whatever it is called. The rows are synthetic."""

import pytest

from tests.pipelines.ingest.saving import as_csv, read

FIRMS = ["Nordlys Fitness"] * 30 + ["Kraftly Fitness"] * 30 + ["Pulso Fitness"] * 30
NAMING = "Jeg har trænet hos {name} i {n} uger nu"


def items(save, header="udbyder", names=FIRMS, naming=NAMING, extra=None, **options):
    """Every third review is written as `naming` says, with the first word of its row's name."""
    texts = [naming, "Der var rent og pænt i uge {n}", "Maskine {n} var i stykker igen"]
    rows = [
        {"review": texts[n % 3].format(name=name.split()[0], n=n), "rating": n % 5 + 1, header: name, **(extra or {})}
        for n, name in enumerate(names)
    ]
    return read(save(as_csv(rows)), **options).column("item_id")


@pytest.mark.parametrize("header", ["udbyder", "enterprise", "col3"])
def test_the_firms_that_the_reviews_name_are_the_items(save, header):
    assert items(save, header) == FIRMS


NO_ITEM = {
    "no review names it": {"naming": "Jeg har trænet her i {n} uger nu"},
    "only the word that all names share": {"naming": "Jeg har trænet hos Fitness i {n} uger nu"},
    "all are named in every firm's rows": {"naming": "Bedre end Nordlys og Kraftly og Pulso i uge {n}"},
    "a category": {"names": ["Levering"] * 30 + ["Pris"] * 30, "naming": "{name} var fin i uge {n}"},
    "the towns that people flew to": {"names": ["Oslo", "Bergen", "Malmö", "Riga"] * 20},
    "the reviewer's country": {"header": "reviewer country"},
    "a ticket's": {"extra": {"priority": "low"}},
    "the flag leaves it out": {"columns": {"item_id": ""}},
    "an earlier release's rules": {"reads_surveys": False},
}


@pytest.mark.parametrize("case", NO_ITEM)
def test_other_names_are_no_items(save, case):
    assert set(items(save, **NO_ITEM[case])) == {None}
