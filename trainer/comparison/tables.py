"""A comparison's rows as Markdown and as CSV.

A row is one model's figures by column name, as `Results.table` makes it.
"""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from trainer.comparison.results import HISTORY_BANDS, TESTED, Row

HEADING = "# Model comparison\n"
CSV_START = "table,model,"
_SOURCE = (
    "Dataset `{dataset}` (fingerprint {fingerprint}): {train_reviews:,} train, {dev_reviews:,} dev and "
    "{test_reviews:,} test reviews. Palate {palate_version}."
)
_METHOD = (
    "Test split; means over seeds. Brackets hold 95% intervals from a bootstrap over users, and ± is the standard "
    "deviation between seeds. P-values are two-sided, from tests paired on the same reviews, and corrected by Holm's "
    "method for the comparisons in their column."
)


def markdown(tables: Mapping[str, Sequence[Row]], failures: Mapping[str, Sequence[str]], source: Row) -> str:
    """Return results.md. `tables` holds each suite's rows by its title, and `source` describes the dataset."""
    paragraphs = [HEADING + "\n" + _SOURCE.format(**source), _METHOD]
    for title, rows in tables.items():
        if not rows:
            continue
        paragraphs += [f"## {title}", _metrics_table(rows)]
        if tested := [row for row in rows if "against" in row]:
            paragraphs += [f"Difference from `{tested[0]['against']}`:", _differences_table(tested)]
        paragraphs += ["Accuracy, %, by the author's training reviews:", _history_table(rows)]
    if failures:
        lines = (f"- `{variant}`, {cause}" for variant, causes in failures.items() for cause in causes)
        paragraphs += ["## Failed runs", "\n".join(lines)]
    return "\n\n".join(paragraphs) + "\n"


def comma_separated(tables: Mapping[str, Sequence[Row]], source: Row) -> str:
    """Return results.csv: the rows of all the tables, with every column that any of them has."""
    rows = [{"table": title, **row, **source} for title, table in tables.items() for row in table]
    columns = dict.fromkeys(["table", "model", "seeds", *(key for row in rows for key in row)])
    text = io.StringIO()
    writer = csv.DictWriter(text, list(columns))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _metrics_table(rows: Sequence[Row]) -> str:
    def cells(row: Row) -> list[str]:
        spread = "" if row["accuracy_seed_sd"] is None else f" ± {100 * row['accuracy_seed_sd']:.1f}"
        scores = (_with_interval(row, metric) for metric in ("rmse", "mae", "log_loss"))
        return [str(row["seeds"]), _with_interval(row, "accuracy") + spread, *scores, f"{row['training_seconds']:.0f}"]

    return _table(["seeds", "accuracy, %", "RMSE", "MAE", "log loss", "training, s"], rows, map(cells, rows))


def _differences_table(rows: Sequence[Row]) -> str:
    def cells(row: Row) -> Iterable[str]:
        for metric in TESTED:
            yield _with_interval(row, f"{metric}_difference", sign="+")
            for p_value in (row[f"{metric}_p_t_test"], row[f"{metric}_p_bootstrap"]):
                yield "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"

    header = ["accuracy, points", "p, t-test", "p, bootstrap", "log loss", "p, t-test", "p, bootstrap"]
    return _table(header, rows, map(cells, rows))


def _history_table(rows: Sequence[Row]) -> str:
    def cells(row: Row) -> list[str]:
        shares = (row[f"accuracy_history_{band}"] for band in HISTORY_BANDS)
        return ["" if share is None else f"{100 * share:.1f}" for share in shares]

    header = [f"{band} ({rows[0][f'reviews_history_{band}']:,} reviews)" for band in HISTORY_BANDS]
    return _table(header, rows, map(cells, rows))


def _with_interval(row: Row, column: str, sign: str = "") -> str:
    """Format a figure as "value [low, high]". An accuracy is shown as a percentage."""
    factor, digits = (100, 1) if column.startswith("accuracy") else (1, 3)
    value, low, high = (f"{factor * row[column + end]:{sign}.{digits}f}" for end in ("", "_low", "_high"))
    return f"{value} [{low}, {high}]"


def _table(header: Sequence[str], rows: Sequence[Row], cells: Iterable[Iterable[str]]) -> str:
    """Return a Markdown table with a line for each row: its model's name, and then its `cells`."""
    lines = [["model", *header], ["---", *("---:" for _ in header)]]
    lines += [[f"`{row['model']}`", *line] for row, line in zip(rows, cells, strict=True)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
