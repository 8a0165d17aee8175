"""The parts of a zipped workbook, and how they refer to each other."""

import posixpath
import zipfile
from typing import IO

from kinwise.ingest.read.workbook.markup import parse_xml


class Package:
    """Parts are found in any letter case and with either slash, as calamine finds them."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._entries = {entry.filename.replace("\\", "/").lower(): entry for entry in archive.infolist()}

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._entries

    def open(self, part: str) -> IO[bytes]:
        if part not in self:
            raise ValueError(f"it lacks the part {part}")
        return self._archive.open(self._entries[part.lower()])

    def elements(self, part: str, *tags: str) -> list[tuple[str, dict[str, str]]]:
        """The elements with these tags, in order and with no prefixes. A part that is not there has none."""
        found = []

        def start(name: str, attributes: dict[str, str]) -> None:
            if (tag := name.rpartition(":")[2]) in tags:
                found.append((tag, {key.rpartition(":")[2]: value for key, value in attributes.items()}))

        if part in self:
            with self.open(part) as data:
                parse_xml(data, start)
        return found

    def related(self, part: str, kind: str) -> dict[str, str]:
        """The parts of one kind that a part refers to, by the id of each reference."""
        folder, name = posixpath.split(part)
        parts = {}
        for _, link in self.elements(f"{folder}/_rels/{name}.rels", "Relationship"):
            if link.get("Type", "").endswith(f"/{kind}"):
                base = "" if link["Target"].startswith("xl/") else folder
                parts[link["Id"]] = posixpath.normpath(posixpath.join(base, link["Target"])).lstrip("/")
        return parts
