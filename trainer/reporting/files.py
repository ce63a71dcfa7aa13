"""The page and the CSV beside it. The page's first lines say what it was made from, and which CSV is its own."""

import base64
import contextlib
import json
import re
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import count
from typing import Any

from schemas import storage
from schemas.cli import say
from schemas.errors import UserError
from schemas.folder import checksum
from schemas.output import require_writable
from trainer.reporting.spreadsheet import has_our_header

_DOCTYPE = b"<!doctype html>\n"
_STAMP = re.compile(re.escape(_DOCTYPE) + rb"<!-- palate-report ([\w+/=]+) -->\n")


@dataclass(frozen=True)
class Stamp:
    source: str  # A hash of the dataset, the model and the settings.
    facts: list[str]
    csv: str  # Its checksum.
    earlier_csv: str | None  # Still in place if the run was killed between the two files.
    settings: dict[str, Any] | None = None


class ReportFiles:
    def __init__(self, output: str) -> None:
        self.page = storage.absolute(output)
        stem, _, suffix = self.page.rpartition(".")
        if suffix.lower() not in ("html", "htm"):
            raise UserError(f"--output names the page itself, so it must end in .html: {output} does not.")
        self.csv = f"{stem}-items.csv"

    @cached_property
    def stamp(self) -> Stamp | None:
        if found := _STAMP.match(_read(self.page) or b""):
            with contextlib.suppress(ValueError, TypeError):  # An edited stamp is no longer ours.
                return Stamp(**json.loads(base64.b64decode(found[1])))
        return None

    def is_whole(self) -> bool:
        return self.stamp is not None and storage.exists(self.csv) and not self._csv_is(self.stamp.earlier_csv)

    def check_writable(self) -> None:
        """Stops at what not even --overwrite mends: a read-only folder, or a file that is not ours to replace."""
        require_writable(self.page.rpartition("/")[0] or "/")
        if storage.exists(self.page) and self.stamp is None:
            raise UserError(f"{self.page} is in the way, and is not a Palate report. Choose another --output.")
        if not storage.exists(self.csv):
            return
        if self.stamp and not self._csv_is(self.stamp.csv, self.stamp.earlier_csv):
            raise UserError(
                f"{self.csv} has been edited or saved again since Palate wrote it, so not even --overwrite "
                "replaces it. Rename it to keep your changes, or delete it, and run the command again."
            )
        if self.stamp is None and not has_our_header(_read(self.csv) or b""):
            raise UserError(f"{self.csv} is in the way, and is not as Palate wrote it. Move it, or change --output.")

    def check_free(self, *, overwrite: bool) -> None:
        self.check_writable()
        for path in (self.page, self.csv):
            if storage.exists(path) and not overwrite:
                raise UserError(f"{path} already exists. Add --overwrite to replace it.")

    def write(
        self, source: str, facts: list[str], html: str, csv: bytes, settings: dict[str, Any] | None = None
    ) -> None:
        earlier = _read(self.csv)
        if earlier == csv:
            earlier = None
        if earlier is not None and self.stamp is None:
            self._keep(earlier)
        stamp = Stamp(source, facts, checksum(csv), None if earlier is None else checksum(earlier), settings)
        line = b"<!-- palate-report %s -->\n" % base64.b64encode(json.dumps(asdict(stamp)).encode())
        storage.write_bytes(self.page, _DOCTYPE + line + html.encode())
        storage.write_bytes(self.csv, csv)

    def _keep(self, csv: bytes) -> None:
        """With its page deleted or moved, nothing tells whether a CSV was edited."""
        names = (f"{self.csv.removesuffix('.csv')}-kept-{number}.csv" for number in count(1))
        path = next(name for name in names if not storage.exists(name))
        storage.write_bytes(path, csv)
        say(f"The earlier CSV may hold your edits, so it is kept as {path}")

    def _csv_is(self, *checksums: str | None) -> bool:
        return checksum(_read(self.csv) or b"") in checksums


def _read(path: str) -> bytes | None:
    try:
        return storage.read_bytes(path)
    except (FileNotFoundError, IsADirectoryError):
        return None
