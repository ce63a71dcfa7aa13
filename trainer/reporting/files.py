"""The page and the files beside it: which of them are Palate's to replace, and which must not outlive an erasure.

Beside report.html lie report-findings.json, some CSV sheets and report-manifest.json, which lists them all. Only a file
that Palate wrote is ever replaced or deleted. People write notes into the sheets, so an edited sheet is first copied to
a name such as report-items-kept-1.csv.
"""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import count
from typing import Any

from schemas import storage, upgrades
from schemas.cli import say
from schemas.digests import checksum
from schemas.errors import UserError
from schemas.folder import FORMAT, Kind, find_manifest, sealed
from schemas.output import claim
from schemas.path_checks import require_apart, require_writable

ITEMS, GROUPS, CONTRADICTIONS, FINDINGS = "items.csv", "groups.csv", "contradictions.csv", "findings.json"
PROBLEMS, PROBLEM_GROUPS = "problems.csv", "problems-by-group.csv"
_QUOTING_SHEETS = CONTRADICTIONS, PROBLEMS, PROBLEM_GROUPS  # A problem's name may be a reviewer's words.
SHARE_FOLDER = "share"
PAGE_OPENING = "<!doctype html>\n<!-- palate-report "
_OPENINGS = {  # How each file begins, by which it is known for ours without the manifest.
    ITEMS: '\ufeff"item_id",',
    PROBLEMS: '\ufeff"problem","found",',
    PROBLEM_GROUPS: '\ufeff"problem","column","value",',
    GROUPS: '\ufeff"column","value","reviews"',
    CONTRADICTIONS: '\ufeff"review_id","user_id","item_id",',
    FINDINGS: '{\n "coverage":',
}


class ReportFiles:
    def __init__(self, output: str) -> None:
        self.page = storage.absolute(output)
        folder, _, self.page_name = self.page.rpartition("/")
        self.folder = folder or "/"
        self._stem, _, suffix = self.page_name.rpartition(".")
        if suffix.lower() not in ("html", "htm"):
            raise UserError(f"--output names the page itself, so it must end in .html: {output} does not.")
        # What sort of output this is. Its label tells it from other reports in the same folder.
        self.kind = Kind("report", self.name("manifest.json"), FORMAT, label=checksum(self._stem.encode()))
        self._openings = {self.page_name: PAGE_OPENING} | {self.name(part): text for part, text in _OPENINGS.items()}

    def name(self, part: str) -> str:
        """Return the name of a file beside the page: "report-items.csv" for the part "items.csv"."""
        return f"{self._stem}-{part}"

    @cached_property
    def earlier(self) -> dict[str, Any] | None:
        """The manifest of the report that is there, if any. Reports of old formats kept it inside the page."""
        page = self._read(self.page_name)
        return find_manifest(self.folder, self.kind) or upgrades.report_manifest(page, self.name)

    def neighbours(self) -> list["ReportFiles"]:
        """The other reports that were written into this folder."""
        ending = "-manifest.json"
        stems = [name.removesuffix(ending) for name in storage.list_names(self.folder) if name.endswith(ending)]
        pages = (ReportFiles(self._path(f"{stem}.html")) for stem in stems if stem != self._stem)
        return [page for page in pages if page.earlier]

    def check_writable(self) -> None:
        """Stops at what not even --overwrite mends: a read-only folder, or a file that is not ours to replace."""
        require_writable(self.folder)
        require_apart(self.folder)
        for name, data in self._present().items():
            if not self._is_ours(name, data):
                raise UserError(
                    f"{self._path(name)} is in the way, and is not as Palate wrote it. Move it, or change --output."
                )

    def check_free(self, *, overwrite: bool) -> None:
        """Stop if the report cannot be written here, or if one is there already and `overwrite` is not set."""
        self.check_writable()
        if not overwrite and (present := list(self._present())):
            raise UserError(f"{self._path(present[0])} already exists. Add --overwrite to replace it.")

    def check_no_edited_quotes(self) -> None:
        """Stop if a sheet that may quote a reviewer holds the user's edits.

        Beside a redacted page it might be sent on, and deleting it would lose their work.
        """
        present = self._present()
        edited = [name for name in self._quoting_sheets if name in present and self._is_edited(name, present[name])]
        if names := [*edited, *self._kept_quotes()]:
            raise UserError(
                f"--redact leaves no quotes in {self.folder}, but these files there may hold both quotes and your "
                f"edits: {', '.join(names)}. Move or delete them, and run this command again."
            )

    def remove_quotes(self) -> None:
        """Delete every file that can name or quote a reviewer, and take the headlines out of the manifest."""
        present = [name for name, data in self._present().items() if self._is_ours(name, data)]
        names = [name for name in (self.page_name, self.name(FINDINGS), *self._quoting_sheets) if name in present]
        storage.remove(map(self._path, [*names, *self._shared(), *self._kept_quotes()]))
        # The manifest's facts are the headlines, and a problem's name in them may be a reviewer's words.
        manifest, path = find_manifest(self.folder, self.kind), self._path(self.kind.manifest_name)
        if manifest and manifest.get("facts"):
            storage.write_json(path, sealed(manifest | {"facts": []}))
        elif names and not manifest:  # There is none that can be read, so any file of that name goes whole.
            storage.remove([path])

    def write(self, files: Mapping[str, bytes], details: Mapping[str, Any], *, has_forgotten: bool) -> None:
        """Replace the report that is there with `files`, which are by name. `details` go into the manifest.

        A sheet that the user has edited is kept under another name. If the folder `has_forgotten` users, sheets that
        may quote a reviewer are not, and the copies that were kept of them before are deleted.
        """
        if has_forgotten:
            storage.remove(map(self._path, self._kept_quotes()))
        present = self._present()
        for name, data in present.items():
            would_be_lost = self._is_edited(name, data) and data != files.get(name)
            must_not_be_kept = has_forgotten and name in self._quoting_sheets
            if would_be_lost and name.endswith(".csv") and not must_not_be_kept:
                self._keep(name, data)
        remains = [*present, *self._shared()]  # The earlier report's files, even if no manifest lists them.
        with claim(self.folder, self.kind, overwrite=True, names=files, remains=remains) as output:
            output.commit([output.add_bytes(name, data) for name, data in files.items()], details)

    @property
    def _listed(self) -> dict[str, dict[str, Any]]:
        """The earlier manifest's entry for each file, by name."""
        return {file["path"]: file for file in self.earlier["files"]} if self.earlier else {}

    @property
    def _quoting_sheets(self) -> list[str]:
        return [self.name(part) for part in _QUOTING_SHEETS]

    def _is_ours(self, name: str, data: bytes) -> bool:
        """Whether Palate wrote this file: it begins as ours do, or the manifest lists it.

        A listed sheet may have been edited to any size. Any other listed file must still have its size.
        """
        listed = self._listed.get(name)
        matches_manifest = listed and (name.endswith(".csv") or len(data) == listed.get("size"))
        return bool(matches_manifest) or data.startswith(self._openings[name].encode())

    def _is_edited(self, name: str, data: bytes) -> bool:
        """Whether a file differs from what Palate wrote. One that no manifest lists is taken to."""
        checksum_as_written: str | None = self._listed.get(name, {}).get("crc32")
        return checksum(data) != checksum_as_written

    def _keep(self, name: str, csv: bytes) -> None:
        """Save an edited sheet under the first free name of the form report-items-kept-1.csv."""
        paths = (self._path(f"{name.removesuffix('.csv')}-kept-{number}.csv") for number in count(1))
        path = next(path for path in paths if not storage.exists(path))
        storage.write_bytes(path, csv)
        say(f"The earlier CSV may hold your edits, so it is kept as {path}")

    def _kept_quotes(self) -> list[str]:
        """Return the names of the copies that `_keep` made of sheets that may quote a reviewer."""
        stems = "|".join(re.escape(name.removesuffix(".csv")) for name in self._quoting_sheets)
        kept = re.compile(rf"({stems})-kept-\d+\.csv")
        return list(filter(kept.fullmatch, storage.list_names(self.folder)))

    def _shared(self) -> list[str]:
        """Return the names of the copies that Palate wrote into SHARE_FOLDER."""
        openings = {f"{SHARE_FOLDER}/{name}": opening.encode() for name, opening in self._openings.items()}
        return [name for name in openings if name in self._listed or self._read(name).startswith(openings[name])]

    def _present(self) -> dict[str, bytes]:
        """Return the contents of the files that now have one of the report's names, whoever wrote them."""
        return {name: self._read(name) for name in self._openings if storage.exists(self._path(name))}

    def _path(self, name: str) -> str:
        return storage.join(self.folder, name)

    def _read(self, name: str) -> bytes:
        try:
            return storage.read_bytes(self._path(name))
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            return b""
