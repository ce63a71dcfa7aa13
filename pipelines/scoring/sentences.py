"""The job that writes a dataset's sentence rows: one file for each of its shards.

A sentence row is a sentence or a clause, with its topics, problems and tone. A recipe holds digests of the dataset and
the model that the rows were made from.
"""

from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import AsIter

from pipelines.core.tally import check_count
from pipelines.launch.launcher import Launcher
from pipelines.launch.progress import JobProgress
from schemas import storage
from schemas.dataset import Dataset
from schemas.errors import UserError
from schemas.folder import SENTENCES, File, rows_in
from schemas.output import Output, claim
from trainer.folder.reading import ModelFolder
from trainer.labelling import stored
from trainer.labelling.rows import SentenceRows, review_numbers

Written = tuple[str, File, int]  # A shard of the dataset, the file of its rows, and how many reviews that covers.


def write_sentences(dataset: Dataset, model: ModelFolder, path: str, beam_flags: list[str], *, overwrite: bool) -> bool:
    """Run the job that writes the sentence rows. Return False if the runner only checked or stored it."""
    needs_torch = model.embeds_with_encoder or "pretrained" in model.tone["languages"]
    launcher = Launcher(beam_flags, paths=[dataset.path, model.path, path], extras=("train",) if needs_torch else ())
    shards = dataset.names("reviews")
    sizes = [dataset.files[shard].size for shard in shards]
    recipe = stored.recipe(dataset, model)
    details = {"recipes": {"sentences": recipe.to_json()}, "tone": model.tone}
    reviews = rows_in("reviews", dataset.files.values())

    def build(pipeline: beam.Pipeline) -> None:
        rows = _WriteRows(output, dataset.path, model.path, recipe.inputs)
        written = pipeline | "Shards" >> beam.Create(enumerate(shards)) | "WriteSentences" >> beam.ParDo(rows)
        once = pipeline | "Once" >> beam.Create([None])
        _ = once | "Publish" >> beam.Map(_publish, output, details, reviews, AsIter(written))

    def share_done() -> float:
        """Weigh each written shard by its bytes, since those of train are larger than the others."""
        written = storage.list_names(output.scratch("files"))
        shard_numbers = [int(name.split("-")[1]) for name in written]  # A file is named part-NUMBER-RUN.
        return sum(sizes[number] for number in shard_numbers) / sum(sizes)

    with claim(path, SENTENCES, overwrite=overwrite) as output:
        return launcher.run(
            build,
            output=output,
            # This sets the number of workers. Rows are quick to make beside a worker's start, so only a quarter of
            # the bytes count. A pretrained model uses every core by itself.
            input_bytes=0 if needs_torch else sum(sizes) // 4,
            progress=JobProgress("writing the sentences", share_done),
        )


class _WriteRows(beam.DoFn):
    """Writes the rows of one (number, name) of a shard. `inputs` are the recipe's digests at the launch."""

    def __init__(self, output: Output, data: str, model: str, inputs: object) -> None:
        self._output, self._data, self._model, self._inputs = output, data, model, inputs

    def setup(self) -> None:
        self._dataset, model = Dataset(self._data), ModelFolder(self._model)
        if stored.recipe(self._dataset, model).inputs != self._inputs:
            raise UserError(f"{self._data} or {self._model} was replaced while the job ran. Run the job again.")
        self._rows = SentenceRows(model, remembers=True)  # It reuses the vectors and labels that the model has stored.

    def process(self, numbered: tuple[int, str]) -> Iterator[Written]:
        number, shard = numbered
        rows = self._rows.of(self._dataset.read_table(shard))
        file = self._output.add_table(f"part-{number:06}-{self._output.run}.parquet", rows)
        # `review_numbers` gives each row's review, counting from 0.
        review_count = int(review_numbers(rows).max(initial=-1)) + 1
        yield shard, file, review_count


def _publish(_: None, output: Output, details: dict[str, Any], reviews: int, written: Iterable[Written]) -> None:
    """Check that every review has rows, and commit them with a map from each shard to its file."""
    shards, files, counts = zip(*sorted(written, key=itemgetter(0)), strict=True)
    check_count("reviews with sentence rows", reviews, sum(counts))
    output.commit(files, details | {"shards": {shard: file.path for shard, file in zip(shards, files, strict=True)}})
