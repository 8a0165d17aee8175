"""Keys that fail to join only because two files write them differently."""

from collections.abc import Sequence

from kinwise.storage.sql import Cursor, first_row, literal
from kinwise.tables.spellings import SPACES


def near_miss(cursor: Cursor, children: str, parents: str, width: int = 1) -> str | None:
    """A sentence on a value of `children` that `parents` holds only in another spelling, if there is one.

    Both are queries for `width` columns of text.
    """
    names = [f"k{n}" for n in range(width)]
    columns, loose = ", ".join(names), ", ".join(map(_loose_sql, names))

    def spelt(query: str) -> str:
        present = f"SELECT DISTINCT * FROM ({query}) WHERE COLUMNS(*) IS NOT NULL"
        return f"SELECT [{columns}] AS own, [{loose}] AS loose FROM ({present}) q({columns})"

    found = first_row(
        cursor,
        f"WITH p AS ({spelt(parents)}) SELECT c.own, p.own FROM (FROM ({spelt(children)}) ANTI JOIN p USING (own)) c "
        "JOIN p USING (loose) ORDER BY 1, 2 LIMIT 1",
    )
    return _words(*found) if found else None


def _loose_sql(text: str) -> str:
    return rf"regexp_replace(lower(trim({text}, {literal(SPACES)})), '^0*([0-9]+?)(\.0+)?$', '\1')"


def _words(own: Sequence[str], other: Sequence[str]) -> str:
    child, parent = next(pair for pair in zip(own, other, strict=True) if pair[0] != pair[1])
    bare, other_bare = child.strip(SPACES), parent.strip(SPACES)
    if bare == other_bare:
        cause = "the spaces round it"
    elif bare.lower() == other_bare.lower():
        cause = "its letter case"
    else:
        cause = "its decimal zeros" if "." in bare + other_bare else "its leading zeros"
    return (
        f"{child[:80]!r} differs from the parent's {parent[:80]!r} only in {cause}. Write the keys alike in both files."
    )
