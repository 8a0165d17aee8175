"""Following the changes in what a source declares, except where the user has declared otherwise."""

from collections.abc import Collection
from typing import Any

from kinwise.tables.state import State, ends
from kinwise_schemas.datasets import DatasetSchema, ForeignKeySchema

# One declaration: a table's field, or all that is said of one of its columns.
Place = tuple[str, str] | tuple[str, str, str]
Facts = dict[Place, Any]
Links = list[ForeignKeySchema] | None

_UNSAID = object()


def within(schema: DatasetSchema, tables: Collection[str]) -> DatasetSchema:
    """What a schema says of these tables, and of the keys among them."""
    links = schema.foreign_keys and [
        link for link in schema.foreign_keys if link.table in tables and link.references in tables
    ]
    return DatasetSchema(
        tables={name: each for name, each in schema.tables.items() if name in tables}, foreign_keys=links
    )


def followed(state: State, own: DatasetSchema, given: DatasetSchema, tables: Collection[str]) -> State:
    """The state under what the source of these `tables` declares as its `own`.

    Where the `given` schema says something else than that, it is the user's correction, and holds.
    """
    before = _of_stored_columns(state.source_schema or own, state)
    # Files with no schema take back nothing that an earlier source declared.
    own = own if own.tables or own.foreign_keys is not None else before
    declared, was, now = (_facts(each, tables) for each in (state.declared, before, own))
    changes = {
        place: now.get(place, _UNSAID)
        for place in was | now
        if declared.get(place, _UNSAID) == was.get(place, _UNSAID) != now.get(place, _UNSAID)
    }
    changes |= {place: said for place, said in _facts(given, tables).items() if said != now.get(place, _UNSAID)}
    source_links = _with_links_of(tables, own.foreign_keys, before.foreign_keys)
    links = _followed_links(state, before.foreign_keys, source_links)
    if given.foreign_keys not in (None, own.foreign_keys):
        links = _with_links_of(tables, given.foreign_keys, links)
    source_schema = _changed(before, dict.fromkeys(was, _UNSAID) | now, source_links)
    return state.model_copy(
        update={"declared": _changed(state.declared, changes, links), "source_schema": source_schema}
    )


def _of_stored_columns(schema: DatasetSchema, state: State) -> DatasetSchema:
    """What is said of a table or a column that is not stored counts as new, whenever it was first said."""
    new = {
        place: _UNSAID
        for place in _facts(schema, schema.tables)
        if place[0] not in state.stats or not set(place[2:]) <= state.stats[place[0]].keys()
    }
    links = schema.foreign_keys and [
        link
        for link in schema.foreign_keys
        if link.references in state.stats and set(link.columns) <= state.stats.get(link.table, {}).keys()
    ]
    return _changed(schema, new, links)


def _facts(schema: DatasetSchema, tables: Collection[str]) -> Facts:
    facts: Facts = {}
    for name, table in schema.tables.items():
        if name in tables:
            fields = table.model_dump(exclude_unset=True, exclude={"columns", "rows", "reasons"})
            facts |= {(name, field): said for field, said in fields.items()}
            for column, about in table.columns.items():
                if said := about.model_dump(exclude={"reason"}):
                    facts[name, "columns", column] = said
    return facts


def _changed(schema: DatasetSchema, changes: Facts, links: Links) -> DatasetSchema:
    tables = {name: table.model_dump(exclude_unset=True) for name, table in schema.tables.items()}
    for (*way, last), said in changes.items():
        holder = tables
        for step in way:
            holder = holder.setdefault(step, {})
        if said is _UNSAID:
            holder.pop(last, None)
        else:
            holder[last] = said
    return DatasetSchema.model_validate({"tables": tables, "foreign_keys": links})


def _with_links_of(tables: Collection[str], theirs: Links, others: Links) -> Links:
    """The keys from these tables as in `theirs`, and those from other tables as in `others`."""
    links = [link for link in others or () if link.table not in tables]
    links += [link for link in theirs or () if link.table in tables]
    if others is not None and sorted(map(repr, links)) == sorted(map(repr, others)) and (links or theirs is not None):
        return others
    return links if links or theirs is not None else None


def _followed_links(state: State, was: Links, now: Links) -> Links:
    """The declared foreign keys, with those that the source has gained and without those that it has lost."""
    declared, edits = state.declared.foreign_keys, state.link_edits
    if (was or []) == (now or []) or (declared is None and was is not None):
        return declared
    lost = [link for link in was or () if link not in (now or ())]
    links = [link for link in (edits.added if declared is None else declared) if ends(link) not in map(ends, lost)]
    decided = set(map(ends, [*links, *edits.removed]))
    links += [link for link in now or () if link not in (was or ()) and ends(link) not in decided]
    return links if links or now is not None else None
