"""What a finished dataset holds, in words. Each private function yields the lines of one section.

An aspect is a topic. Its seeds are the words that first defined it, and other keywords joined them later.
"""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from pipelines.ingest.description import describe_placeholders, describe_remarks
from pipelines.ingest.rejects import EMPTY, excerpt
from schemas import storage, tables
from schemas.dataset import ASPECTS_FILE, SEEDS_FILE, Dataset
from schemas.folder import rows_in
from schemas.languages import language

_WORDS_SHOWN, _LANGUAGES_SHOWN = 24, 8
_OUTCOMES = {"rating_only": "with stars and no text (they count in mean ratings)", "blank": f"blank ({EMPTY})"}
_SPLIT_BY = {"column": "the split column", "random": "a hash of user and text", "time": "time"}


def describe_dataset(dataset: Dataset) -> str:
    if dataset.manifest["settings"].get("trained"):  # Nothing was split or fitted.
        return "\n".join(_rows(dataset))
    return "\n".join([*_counts(dataset), *_languages(dataset), "", *_aspects(dataset), "", f"Dataset: {dataset.path}"])


def describe_rows(
    counts: Mapping[str, int], reasons: Mapping[str, int], remarks: Mapping[str, int], placeholders: Mapping[str, Any]
) -> list[str]:
    """Return lines on what became of the rows. A blank row is stored as a reject, but nothing is wrong with it."""
    outcomes = {name: count for name, count in counts.items() if name != "read"}
    if blank := reasons.get(EMPTY):
        outcomes |= {"rejected": counts["rejected"] - blank, "blank": blank}
    listed = ", ".join(f"{count:,} {_OUTCOMES.get(name, name)}" for name, count in outcomes.items())
    return [
        f"Read {counts['read']:,} rows: {listed}.",
        *describe_remarks(remarks),
        *describe_placeholders(placeholders),
    ]


def _rows(dataset: Dataset) -> Iterator[str]:
    manifest, reasons = dataset.manifest, dataset.manifest["reject_reasons"]
    # The placeholders, which are stand-ins for a missing value, lie at the manifest's top level.
    yield from describe_rows(manifest["counts"], reasons, manifest["remarks"], placeholders=manifest)
    if listed := "; ".join(f"{reason} ({count:,})" for reason, count in reasons.items() if reason != EMPTY):
        yield f"Rejected, and saved in {storage.join(dataset.path, 'rejects')}: {listed}."
    yield from _copies(manifest["copies"])


def _copies(copies: dict[str, Any]) -> Iterator[str]:
    if count := copies["reviews"]:
        yield f"Pasted copies of another review: {count:,}. They are kept, but topics and findings leave them out."
    for pasted in copies["most_pasted"]:
        yield f'  {pasted["copies"]:,} of "{excerpt(pasted["text"], 90)}"'


def _counts(dataset: Dataset) -> Iterator[str]:
    yield from _rows(dataset)
    splits = ", ".join(f"{dataset.rows(split, rated=bool(dataset.scale)):,} {split}" for split in tables.SPLITS)
    yield f"Split by {_SPLIT_BY[dataset.manifest['settings']['split']]}: {splits}."
    users, items = (rows_in(folder, dataset.files.values()) for folder in ("users", "items"))
    if dataset.scale:
        yield f"Ratings run from {dataset.scale}. Train has {users:,} users and {items:,} items."
    else:
        yield "No review has a rating, so no ratings will be predicted. --columns can name their column."


def _languages(dataset: Dataset) -> Iterator[str]:
    found = dataset.manifest["languages"]
    origin = "detected; --language sets one for all" if dataset.detects_language else "from --language"
    if found:
        yield f"Languages of train ({origin}):"
    for code, figures in list(found.items())[:_LANGUAGES_SHOWN]:
        share = f"{figures['share']:.0%}" if figures["share"] >= 0.01 else "under 1%"
        covered = f"{figures['coverage']:.0%} of them with an aspect"
        yield f"  {language(code).name} ({code}): {share} of reviews ({figures['reviews']:,}), {covered}"
    if (more := len(found) - _LANGUAGES_SHOWN) > 0:
        yield f"  and {more} more in manifest.json"
    if dataset.languages != ["en"]:
        yield "Outside English the SentiWordNet lexicon is left out, and a stated score (9/10) must stand alone."


def _aspects(dataset: Dataset) -> Iterator[str]:
    """Yield where the topics came from, each one's share, keywords and example, and how to change them."""
    fitted = dataset.aspects  # The contents of aspects.json.
    has_seeds_file = "seeds_file" in dataset.manifest  # A dataset that was made with a model's topics has none.
    if (dataset.manifest["topics"] or {}).get("kept"):
        yield "Aspects kept from the last run, since most of these reviews were in it."
        yield f"To choose them afresh, delete {storage.join(dataset.path, SEEDS_FILE)} and run with --overwrite."
    else:
        yield _origin(fitted) if has_seeds_file else "Aspects of the model:"
    for name, coverage in dataset.manifest["aspect_sentences"].items():
        yield f"  {name}: {coverage['share']:.0%} of sentences"
        if keywords := dataset.keywords.get(name):
            yield from _listed("seeds", keywords.seeds)
            yield from _listed("joined", keywords.joined)
        if example := coverage["example"]:
            yield f'    example: "{excerpt(example, len(example))}"'
    if not has_seeds_file:
        return
    if unseen := fitted["unseen_seeds"]:
        yield textwrap.fill(f"Seeds that never occur in train: {', '.join(unseen)}.", 110)
    if complaints := fitted["complaints"]:
        listed = ", ".join(f"{phrase} ({share:.0%})" for phrase, share in complaints.items())
        yield textwrap.fill(f"Unhappy reviewers also name these, which no aspect covers (% of reviews): {listed}.", 110)
    yield f"To change the aspects, edit {storage.join(dataset.path, SEEDS_FILE)} and run this command again."


def _origin(fitted: dict[str, Any]) -> str:
    """Return the heading of the list of topics, which says how they were chosen."""
    preset = f"the preset `{fitted['preset']}`"
    return {
        "user": f"Aspects of {preset if fitted['preset'] else 'your seeds file'}:",
        "fit": f"Aspects of {preset}, which covers these reviews (--aspects discover finds their own):",
        "discovery": "Aspects discovered in these reviews, the most pressing first:",
        "library": "There is too little text to discover aspects in, so these are common ones:",
    }[fitted["chosen_by"]]


def _listed(label: str, words: list[str]) -> Iterator[str]:
    """Yield a labelled, wrapped list of the first words, or nothing if there are none."""
    if words:
        more = f" and {len(words) - _WORDS_SHOWN} more in {ASPECTS_FILE}" if len(words) > _WORDS_SHOWN else ""
        line = f"{label}: {', '.join(words[:_WORDS_SHOWN])}{more}"
        yield textwrap.fill(line, 110, initial_indent="    ", subsequent_indent="      ")
