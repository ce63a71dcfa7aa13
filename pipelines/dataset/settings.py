"""Everything that decides a dataset's content, and the flags that set it."""

import argparse
import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from pipelines.aspects.seeds import DISCOVER, EXPANSIONS, Seeds, load_seeds, preset_names
from pipelines.ingest.anonymous import PLACEHOLDERS
from pipelines.ingest.options import InputFlags, InputOptions, add_input_flags
from pipelines.profiles.lexicon import LexiconSettings
from pipelines.selection.settings import SelectionSettings, add_selection_flags
from pipelines.text.detection import parse_language
from schemas.cli import fraction, positive_int
from schemas.dataset import Fitted
from schemas.errors import UserError
from schemas.scale import RatingScale


class Trained(NamedTuple):
    """A model whose artefacts are applied, where others would be fitted."""

    model: Fitted
    identity: str
    options: InputOptions  # To read the reviews as its training file was read.


@dataclass(frozen=True)
class DatasetSettings:
    input: InputFlags
    selection: SelectionSettings
    lexicon: LexiconSettings
    seeds: Seeds | None  # None: the preset that fits the train split, else discovered ones.
    discovers: bool  # Whether --aspects is `discover`.
    expansion: str  # How keywords join the seeds, which are the words that define each topic.
    language: str | None  # None: each review's is detected.
    splitter: str
    min_count: int
    max_vocabulary: int

    @classmethod
    def from_flags(
        cls, flags: argparse.Namespace, input_fields: Collection[str], how_to_name: Callable[[str], str]
    ) -> "DatasetSettings":
        if flags.stanza_model and flags.splitter != "stanza":
            raise UserError("--stanza_model is for --splitter stanza. Add that, or leave it out.")
        discovers = (flags.aspects or "").lower() == DISCOVER
        return cls(
            input=InputFlags.from_flags(flags),
            selection=SelectionSettings.from_flags(flags, input_fields, how_to_name),
            lexicon=LexiconSettings(flags.lexicon_senses, flags.lexicon_threshold, flags.lexicon_difference),
            seeds=load_seeds(flags.aspects, flags.language or "en") if flags.aspects and not discovers else None,
            discovers=discovers,
            expansion=flags.expansion,
            language=flags.language,
            splitter=flags.splitter,
            min_count=flags.min_count,
            max_vocabulary=flags.max_vocabulary,
        )

    def to_json(self) -> dict[str, Any]:
        """Return the settings as a manifest keeps them, with those of selection at the top level."""
        settings = asdict(self)
        # The round trip gives the types that a stored manifest has, so that the two can be compared.
        plain: dict[str, Any] = json.loads(json.dumps(settings.pop("selection") | settings, default=str))
        return plain


def as_typed(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Turn stored settings back into flags' names and values, much as they are typed, to show what changed."""
    flags = dict(stored)
    flags |= flags.pop("input", {})
    flags |= {f"lexicon_{name}": value for name, value in flags.pop("lexicon", {}).items()}
    if scale := flags.get("rating_scale"):
        flags["rating_scale"] = str(RatingScale(tuple(scale["values"])))
    if shares := flags.get("split_shares"):
        flags["split_shares"] = ":".join(f"{share:g}" for share in shares)
    names = flags.setdefault("anonymous_users", [])
    if set(names) >= set(PLACEHOLDERS):  # The built-in names are typed as "default".
        flags["anonymous_users"] = ["default", *(name for name in names if name not in PLACEHOLDERS)]
    flags.pop("trained", None)  # A change of model is reported among the inputs.
    # --aspects is stored as two settings.
    flags["aspects"] = DISCOVER if flags.pop("discovers", None) else None
    if seeds := flags.pop("seeds", None):
        flags["aspects"] = seeds["preset"] or f"a file of {', '.join(seeds['aspects'])}"
    return flags


def add_dataset_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--check", action="store_true", help="show how a sample is read, and write nothing")
    add_input_flags(parser)
    add_selection_flags(parser)

    add = parser.add_argument_group("aspects").add_argument
    presets = ", ".join(preset_names())
    default = "a preset that fits, else discover"
    add("--aspects", metavar="NAME|FILE.toml", help=f"a seeds file, discover, or one of {presets} (default: {default})")
    add("--expansion", choices=EXPANSIONS, default=EXPANSIONS[0], help="how keywords join the seeds (%(default)s)")

    add = parser.add_argument_group("text").add_argument
    add("--language", type=parse_language, metavar="CODE", help="of every review, such as de (default: detected)")
    add("--splitter", choices=["sentencex", "stanza"], default="sentencex", help="stanza is slow and careful")
    add("--stanza_model", metavar="FILE", help="a stanza tokenizer (default: stanza's own English one)")
    add("--min_count", type=positive_int, default=3, metavar="N", help="rarer stems are unknown (default: %(default)s)")
    add("--max_vocabulary", type=positive_int, default=100_000, metavar="N", help="most stems (default: %(default)s)")

    add = parser.add_argument_group("sentiment lexicon").add_argument
    usual = LexiconSettings()
    add("--lexicon_senses", choices=["any", "average"], default=usual.senses, help="what must pass the thresholds")
    add(
        "--lexicon_threshold",
        type=fraction,
        default=usual.threshold,
        metavar="X",
        help="on the higher score (%(default)s)",
    )
    add("--lexicon_difference", type=fraction, default=usual.difference, metavar="X", help="on their gap (%(default)s)")
