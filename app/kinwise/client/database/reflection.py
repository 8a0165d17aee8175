"""A database's tables and keys, as it declares them."""

import warnings
from collections.abc import Collection, Sequence

import sqlalchemy as sa
from sqlalchemy.engine.interfaces import ReflectedForeignKeyConstraint
from sqlalchemy.exc import SAWarning

from kinwise.client.database.dialects import own_tables
from kinwise.errors import InvalidInput, suggest

_PARTITIONS = sa.text(
    "SELECT relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relispartition AND nspname = :name"
)


class Reflection:
    """The tables and keys of one database schema, or of its `chosen` tables and views and any `beside` them."""

    def __init__(
        self, connection: sa.Connection, chosen: Sequence[str], db_schema: str | None, beside: Collection[str] = ()
    ) -> None:
        self._connection = connection
        self._inspector = sa.inspect(connection)
        self._schema = db_schema or self._inspector.default_schema_name
        self._any_case = connection.dialect.name == "sqlite"
        self.chosen = self._names(chosen)
        others = [name for name in self._inspector.get_table_names(self._schema) if name in beside]
        names = list(dict.fromkeys([*self.chosen, *others]))
        # A type that SQLAlchemy does not know is copied as text.
        with warnings.catch_warnings(action="ignore", category=SAWarning):
            self.tables = {name: self._table(name) for name in names}
            self.primary_keys = {
                name: self._inspector.get_pk_constraint(name, self._schema)["constrained_columns"] for name in names
            }
            self.foreign_keys = {name: self._inspector.get_foreign_keys(name, self._schema) for name in names}

    def parent(self, key: ReflectedForeignKeyConstraint) -> list[sa.Column]:
        """The columns that a foreign key points at. There are none if their table is not among these."""
        name = self._known_name(key["referred_table"], self.tables)
        if name not in self.tables or (key["referred_schema"] or self._inspector.default_schema_name) != self._schema:
            return []
        columns = {column.name: column for column in self.tables[name].columns}
        wanted = [self._known_name(column, columns) for column in key["referred_columns"] or self.primary_keys[name]]
        return [columns[column] for column in wanted if column in columns]

    def _known_name(self, name: str, known: Collection[str]) -> str:
        return next((other for other in known if self._any_case and other.lower() == name.lower()), name)

    def _table(self, name: str) -> sa.Table:
        columns = [sa.Column(said["name"], said["type"]) for said in self._inspector.get_columns(name, self._schema)]
        return sa.Table(name, sa.MetaData(), *columns, schema=self._schema)

    def _names(self, chosen: Sequence[str]) -> list[str]:
        postgres = self._connection.dialect.name == "postgresql"
        # Predictions that came back as data would show a model its own answers.
        written = own_tables(self._connection, self._schema)
        names = sorted(set(self._inspector.get_table_names(self._schema)) - written)
        if chosen:
            names += self._inspector.get_view_names(self._schema)
            names += self._inspector.get_materialized_view_names(self._schema) if postgres else []
            for name in chosen:
                if name in written:
                    detail = f"Kinwise wrote the table {name!r}, so it is not taken as data. Leave it out."
                    raise InvalidInput(detail, code="own_table")
                if name not in names:
                    detail = f"The database has no table {name!r}. {suggest(name, names)}"
                    raise InvalidInput(detail, code="unknown_table")
            return list(dict.fromkeys(chosen))
        if not names:
            schemas = ", ".join(self._inspector.get_schema_names())
            detail = f"The database has no table in {self._schema!r}. Choose one of its schemas: {schemas}."
            raise InvalidInput(detail, code="no_tables")
        partitions = set(self._connection.scalars(_PARTITIONS, {"name": self._schema})) if postgres else set()
        return [name for name in names if name not in partitions]
