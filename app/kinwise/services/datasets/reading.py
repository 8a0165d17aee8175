"""Reading the files of a request under what is declared of them, and checking those declarations."""

from collections.abc import Collection, Mapping, Sequence

from kinwise.ingest import declarations
from kinwise.ingest.cells import Cells, stored_cells
from kinwise.ingest.declarations import declared_table
from kinwise.ingest.limits import Limits
from kinwise.ingest.read.staging import Workspace
from kinwise.ingest.read.tables import Contents, contents, only_table, with_decimal_marks, with_known_columns
from kinwise.ingest.read.uploads import Upload
from kinwise.ingest.schema.corrections import corrected
from kinwise.ingest.schema.following import followed, within
from kinwise.services.datasets.schema_text import Ddl, read_schema, resolve_schema
from kinwise.services.datasets.syncing import Source, chosen
from kinwise.tables.layout import Table
from kinwise.tables.snapshots import Draft
from kinwise.tables.state import State
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import DatasetSchema, TableSchema
from kinwise_schemas.dialects import Dialect


def read_source(workspace: Workspace, draft: Draft, source: Source) -> tuple[State, dict[str, Cells], list[Notice]]:
    """The state with the declarations that are to hold, the source's tables, and any warnings."""
    found = chosen(contents(workspace, source.files), source.tables)
    known = {*found.tables, *draft.state.stats}
    schemas = _schemas(workspace.limits, source, found, known)

    def declaring(schema: DatasetSchema, own: DatasetSchema) -> State:
        declarations.check_known_tables(schema.tables, known, "Send a file named after it.")
        state = followed(draft.state, own, schema, found.tables)
        check_correction(workspace.limits, draft, state.declared, found.tables)
        return state

    said = declaring(*(DatasetSchema() if isinstance(each, Ddl) else each for each in schemas))
    staged = {table: read(table, _listing(said, table)) for table, read in found.tables.items()}
    stored = {table.name: stored_cells(table, draft.source(table)) for table in draft.layout.tables}
    (schema, notices), (own, _) = (resolve_schema(each, draft.cursor, stored | staged) for each in schemas)
    base = declaring(schema, own)
    staged = {table: with_decimal_marks(staged[table], declared_table(base.declared, table)) for table in staged}
    return base, staged, [*found.warnings, *notices]


def read_first_source(
    workspace: Workspace, draft: Draft, source: Source, dialects: Mapping[str, Dialect] | None
) -> tuple[State, dict[str, Cells], list[Notice]]:
    """As `read_source`, for a new dataset. `dialects` are laid over the schema."""
    found = chosen(contents(workspace, source.files), source.tables)
    schema, own = _schemas(workspace.limits, source, found, found.tables)
    # JSON says how to read the files, whereas DDL is matched to what they hold.
    said = _first_declared(
        workspace.limits, draft, DatasetSchema() if isinstance(schema, Ddl) else schema, found, dialects
    )
    staged = {table: read(table, declared_table(said, table)) for table, read in found.tables.items()}
    schema, notices = resolve_schema(schema, draft.cursor, staged)
    declared = _first_declared(workspace.limits, draft, schema, found, dialects)
    state = State(declared=declared, source_schema=resolve_schema(own, draft.cursor, staged)[0])
    incoming = {table: with_decimal_marks(staged[table], declared_table(declared, table)) for table in staged}
    return state, incoming, [*found.warnings, *notices]


def _schemas(limits: Limits, source: Source, found: Contents, known: Collection[str]) -> list[DatasetSchema | Ddl]:
    """The schema that is to hold, and the source's own. If tables are chosen, they say nothing of unknown ones."""
    own = source.own_schema or (DatasetSchema() if source.schema else _packed_schema(limits, found))
    schemas = [source.schema or own, own]
    return [within(each, known) if source.tables and not isinstance(each, Ddl) else each for each in schemas]


def _packed_schema(limits: Limits, found: Contents) -> DatasetSchema | Ddl:
    """The schema file among the uploads. JSON can say more than DDL, so it is preferred."""
    if not found.schemas:
        return DatasetSchema()
    with min(found.schemas, key=lambda part: part.suffix != ".json").open() as file:
        text = file.read(limits.json_bytes + 1)
    limits.check_json("The schema", len(text))
    return read_schema(text, limits)


def _first_declared(
    limits: Limits, draft: Draft, schema: DatasetSchema, found: Contents, dialects: Mapping[str, Dialect] | None
) -> DatasetSchema:
    declared = declarations.with_dialects(corrected(State(), schema), dialects or {})
    linked = declarations.linked_tables(declared)
    if found.tables:
        declarations.check_known_tables([*declared.tables, *linked], found.tables, "Send a file named after it.")
    else:
        declared.tables |= {table: TableSchema() for table in linked if table not in declared.tables}
    _check_declared(limits, declared, list(declared.tables))
    declarations.check_spellings(draft.cursor, declared)
    return declared


def check_correction(limits: Limits, draft: Draft, declared: DatasetSchema, coming: Collection[str] = ()) -> None:
    known = [*draft.state.stats, *declared.tables, *coming]
    _check_declared(limits, declared, known)
    declarations.check_known_tables(declarations.linked_tables(declared), known, "Or declare it in `tables`.")
    declarations.check_spellings(draft.cursor, declared)


def _check_declared(limits: Limits, declared: DatasetSchema, tables: Sequence[str]) -> None:
    limits.check_tables(len(set(tables)))
    for table, said in declared.tables.items():
        limits.check_columns(table, len(said.columns))


def written_as(draft: Draft, table: str, dialect: Dialect | None) -> State:
    """The dataset's state, with this declared of a table's files."""
    declared = declarations.with_dialects(draft.state.declared, {table: dialect} if dialect else {})
    if declared == draft.state.declared:
        return draft.state
    declarations.check_spellings(draft.cursor, declared)
    return draft.state.model_copy(update={"declared": declared})


def stage_table(workspace: Workspace, state: State, table: str, upload: Upload, stored: Table | None = None) -> Cells:
    """Read one table's file, with the column names and decimal marks that the dataset has for it."""
    cells = only_table(workspace, table, upload)(table, _listing(state, table))
    cells = with_known_columns(cells, state.stats.get(table, {}))
    return with_decimal_marks(cells, declared_table(state.declared, table), stored)


def _listing(state: State, table: str) -> TableSchema:
    """A table's declaration, with all its columns: a file with no header has those, in their order."""
    said = declared_table(state.declared, table)
    listed = {name: declarations.declared_column(state.declared, table, name) for name in state.stats.get(table, ())}
    return said.model_copy(update={"columns": listed or said.columns})
