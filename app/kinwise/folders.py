"""Telling from their paths which files belong together: the parts of a table, and a database and its log.

The client and the service both go by this. Paths are relative, with `/` between their names.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import unquote

from kinwise.errors import InvalidInput

MARKERS = ("_SUCCESS", "_metadata", "_common_metadata")
# What SQLite and DuckDB add to a database's name for the file that holds its latest changes.
LOG_ENDINGS = ("-wal", ".wal")

_DATA = re.compile(r"([^.]+|.+\.(csv|tsv|txt|jsonl?|ndjson|parq(uet)?|pq))(\.gz)?", re.IGNORECASE)
_PARTITION = re.compile(r"([^=]+)=(.*)")
_UUID = r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"
# As Spark, Hadoop, Glue, Hive, Redshift, Athena, pyarrow and DuckDB name a part, and nobody names a table.
_PART = re.compile(
    rf"(run-.*)?part-([mr]-)?\d{{5}}|\d{{6}}_\d+\b|\d{{4}}_part_\d|\d{{8}}_\d{{6}}_\d{{5}}_|(data_)?{_UUID}"
)
# As pyarrow, Dask, DuckDB, Snowflake, Polars and BigQuery name the first part. People count from 1.
_FIRST_PART = re.compile(r"((part|data|chunk)[-_.]?)?0+(_0+)*(\.[a-z]\w*)*|.*\D0{12}(\.[a-z]\w*)*")
_FORMAT_FOLDER = re.compile(r"\.(parquet|csv|jsonl?)$", re.IGNORECASE)
_BOOKKEEPING = re.compile(
    r"(^|/)(_SUCCESS|_(common_)?metadata|_(started|committed)_\w+|[^/]*_\$folder\$)$|(^|/)_(temporary|spark_metadata)/"
)
_VERSIONED = {
    "a Delta Lake": re.compile(r"(^|/)_delta_log/"),
    "an Iceberg": re.compile(r"(^|/)metadata/[^/]*\.metadata\.json(\.gz)?$"),
    "a Hudi": re.compile(r"(^|/)\.hoodie/"),
}


@dataclass(frozen=True)
class Part:
    """Where a file lies in a table: the table's `folder`, and the values of the `key=value` folders below that."""

    folder: str
    partition: dict[str, str | None]


def is_bookkeeping(path: str) -> bool:
    """Whether it is a file that a table's writer keeps for itself."""
    return bool(_BOOKKEEPING.search(path))


def is_partition(name: str) -> bool:
    return bool(_PARTITION.fullmatch(name))


def find_parts(paths: Collection[str]) -> dict[str, Part]:
    """Those of the files that are parts of tables.

    >>> find_parts(["sale/town=A%2FB/x.csv", "customer.csv"])
    {'sale/town=A%2FB/x.csv': Part(folder='sale', partition={'town': 'A/B'})}
    """
    refuse_versioned(paths)
    folders = defaultdict(list)
    for path in paths:
        if not re.search(r"(^|/)(\.[^./]|__MACOSX/)", path):
            folder, _, name = path.rpartition("/")
            folders[folder].append(name)
    parts: dict[str, Part] = {}
    for folder, names in folders.items():
        place, prefix = _place(folder), folder and f"{folder}/"
        data = [name for name in names if _DATA.fullmatch(name) and not is_bookkeeping(prefix + name)]
        is_marked = any(name in MARKERS for name in names) or bool(_FORMAT_FOLDER.search(folder))
        own = _numbered(data, is_marked)
        # Files of unlike names in a partition are tables that were exported together.
        if place.partition and len(set(map(_shape, set(data) - set(own)))) == 1:
            own = data
        parts |= {prefix + name: place for name in own}
    return parts


def _place(folder: str) -> Part:
    names, partition = folder.split("/"), dict[str, str | None]()
    while names and (found := _PARTITION.fullmatch(names[-1])):
        value = None if found[2] in ("", "__HIVE_DEFAULT_PARTITION__") else unquote(found[2])
        partition = {unquote(found[1]): value} | partition
        names.pop()
    return Part("/".join(names), partition)


def _numbered(names: list[str], is_marked: bool) -> list[str]:
    """The names that are those of parts. In a folder that is marked as a table, any one numbered series is."""
    series = defaultdict(list)
    for name in names:
        if (shape := _shape(name)) != name:
            series[shape].append(name)
    return [
        name
        for alike in series.values()
        if (is_marked and len(series) == 1) or any(_PART.match(name) or _FIRST_PART.fullmatch(name) for name in alike)
        for name in alike
    ]


def _shape(name: str) -> str:
    return re.sub(rf"{_UUID}|\d+", "#", name)


def refuse_versioned(paths: Collection[str]) -> None:
    """Refuse a table whose folder keeps old files beside the current ones."""
    for form, sign in _VERSIONED.items():
        if found := next(filter(None, map(sign.search, paths)), None):
            folder = found.string[: found.start()]
            raise InvalidInput(
                f"The folder {f'{folder!r} ' if folder else ''}is {form} table, whose files also hold rows that were "
                "since changed or deleted. Export its current rows as Parquet, and send those.",
                code="unsupported_format",
            )
