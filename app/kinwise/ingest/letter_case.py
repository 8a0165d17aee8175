"""Later files that write a stored table's names in another letter case."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from kinwise.ingest.cells import Cells


def known_names(given: Collection[str], known: Collection[str]) -> dict[str, str]:
    """The known name for each given one. One stays as it is unless letter case alone parts it from just one other.

    >>> known_names(["ID", "a", "A", "n"], ["id", "a"])
    {'ID': 'id', 'a': 'a', 'A': 'A', 'n': 'n'}
    """
    uses = Counter(name.casefold() for names in (given, known) for name in names)
    spelt = {name.casefold(): name for name in known if uses[name.casefold()] == 2}
    return {name: spelt.get(name.casefold(), name) for name in given}


def with_known_columns(cells: Cells, stored: Collection[str]) -> Cells:
    """The cells, under the names that the table has, to which its declarations, keys and models refer."""
    names = known_names(cells.text, stored)

    def renamed(columns: list[str]) -> list[str]:
        return [names.get(column, column) for column in columns]

    origin = cells.origin
    update = {
        "kinds": {names.get(name, name): kind for name, kind in origin.kinds.items()},
        "primary_key": origin.primary_key and renamed(origin.primary_key),
        "foreign_keys": [link.model_copy(update={"columns": renamed(link.columns)}) for link in origin.foreign_keys],
    }
    return replace(
        cells,
        text={names[name]: sql for name, sql in cells.text.items()},
        given={names[name]: sql for name, sql in cells.given.items()},
        origin=origin.model_copy(update=update),
    )
