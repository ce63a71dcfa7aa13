"""The page and the files beside it. The page's first lines say what it was made from, and which files are its own."""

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
from schemas.output import require_apart, require_writable

ITEMS, GROUPS, CONTRADICTIONS, FINDINGS = "items.csv", "groups.csv", "contradictions.csv", "findings.json"
_OPENINGS = {  # By which a file is known for ours once its page is gone.
    ITEMS: '\ufeff"item_id","reviews","mean_rating","corrected_rating"',
    GROUPS: '\ufeff"column","value","reviews"',
    CONTRADICTIONS: '\ufeff"review_id","user_id","item_id","date","rating","tone"',
    FINDINGS: '{\n "coverage":',
}
_DOCTYPE = b"<!doctype html>\n"
_STAMP = re.compile(re.escape(_DOCTYPE) + rb"<!-- palate-report ([\w+/=]+) -->\n")


@dataclass(frozen=True)
class Stamp:
    source: str  # A hash of the dataset, the model and the settings.
    facts: list[str]
    checksums: dict[str, str]
    earlier: dict[str, str]  # Of the files that are still in place if the run was killed after the page.
    settings: dict[str, Any] | None = None


class ReportFiles:
    def __init__(self, output: str) -> None:
        self.page = storage.absolute(output)
        self._stem, _, suffix = self.page.rpartition(".")
        if suffix.lower() not in ("html", "htm"):
            raise UserError(f"--output names the page itself, so it must end in .html: {output} does not.")

    def path(self, part: str) -> str:
        return f"{self._stem}-{part}"

    @cached_property
    def stamp(self) -> Stamp | None:
        if found := _STAMP.match(_read(self.page)):
            with contextlib.suppress(ValueError, TypeError, KeyError):  # An edited stamp is no longer ours.
                fields = json.loads(base64.b64decode(found[1]))
                if "csv" in fields:  # The first release had one file beside the page.
                    fields |= {"checksums": {ITEMS: fields.pop("csv")}, "earlier": {ITEMS: fields.pop("earlier_csv")}}
                return Stamp(**fields)
        return None

    def is_whole(self) -> bool:
        stamp, present = self.stamp, self._present()
        if stamp is None or not stamp.checksums.keys() <= present.keys():
            return False
        return all(checksum(data) != stamp.earlier.get(part) for part, data in present.items())

    def check_writable(self) -> None:
        """Stops at what not even --overwrite mends: a read-only folder, or a file that is not ours to replace."""
        require_writable(folder := self.page.rpartition("/")[0] or "/")
        require_apart(folder)
        if storage.exists(self.page) and self.stamp is None:
            raise UserError(f"{self.page} is in the way, and is not a Palate report. Choose another --output.")
        for part, data in self._present().items():
            if self._is_stamped(part, data):
                continue
            if self.stamp and part in self.stamp.checksums:
                raise UserError(
                    f"{self.path(part)} has been edited or saved again since Palate wrote it, so not even --overwrite "
                    "replaces it. Rename it to keep your changes, or delete it, and run the command again."
                )
            if not data.replace(b',"item_name"', b"", 1).startswith(_OPENINGS[part].encode()):
                raise UserError(
                    f"{self.path(part)} is in the way, and is not as Palate wrote it. Move it, or change --output."
                )

    def check_free(self, *, overwrite: bool) -> None:
        self.check_writable()
        for path in (self.page, *map(self.path, _OPENINGS)):
            if storage.exists(path) and not overwrite:
                raise UserError(f"{path} already exists. Add --overwrite to replace it.")

    def write(
        self, source: str, facts: list[str], html: str, beside: dict[str, bytes], settings: dict[str, Any] | None = None
    ) -> None:
        earlier = {part: data for part, data in self._present().items() if data != beside.get(part)}
        for part, data in earlier.items():
            if part != FINDINGS and not self._is_stamped(part, data):
                self._keep(part, data)
        new, old = ({part: checksum(data) for part, data in own.items()} for own in (beside, earlier))
        stamp = json.dumps(asdict(Stamp(source, facts, new, old, settings)))
        line = b"<!-- palate-report %s -->\n" % base64.b64encode(stamp.encode())
        storage.write_bytes(self.page, _DOCTYPE + line + html.encode())
        for part, data in beside.items():
            storage.write_bytes(self.path(part), data)
        storage.remove(self.path(part) for part in earlier if part not in beside)

    def _keep(self, part: str, csv: bytes) -> None:
        """With its page deleted or moved, nothing tells whether a CSV was edited."""
        names = (f"{self.path(part).removesuffix('.csv')}-kept-{number}.csv" for number in count(1))
        path = next(name for name in names if not storage.exists(name))
        storage.write_bytes(path, csv)
        say(f"The earlier CSV may hold your edits, so it is kept as {path}")

    def _present(self) -> dict[str, bytes]:
        return {part: _read(self.path(part)) for part in _OPENINGS if storage.exists(self.path(part))}

    def _is_stamped(self, part: str, data: bytes) -> bool:
        return bool(self.stamp and checksum(data) in (self.stamp.checksums.get(part), self.stamp.earlier.get(part)))


def _read(path: str) -> bytes:
    try:
        return storage.read_bytes(path)
    except (FileNotFoundError, IsADirectoryError):
        return b""
