"""Opening the database that a URL names. No error from here holds its password."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, NoSuchModuleError, SQLAlchemyError

from kinwise.client.passwords import SECRET_NAME, without_passwords
from kinwise.errors import InvalidInput

FILE_DATABASES = {"sqlite": "SQLite", "duckdb": "DuckDB"}
_SNAPSHOT: dict[str, dict[str, Any]] = {
    "postgresql": {"isolation_level": "REPEATABLE READ", "postgresql_readonly": True},
    "mysql": {"isolation_level": "REPEATABLE READ"},
    "mariadb": {"isolation_level": "REPEATABLE READ"},
}


def parsed_url(text: str) -> sa.URL:
    fault = "The database URL is not valid. Write it like postgresql://user:password@host:5432/name, with @ as %40."
    try:
        url = sa.make_url(text)
    except (ArgumentError, ValueError):
        raise InvalidInput(fault, code="bad_database_url") from None
    # The rest of a password with a bare @ is taken for the host, which a driver's error would print.
    if url.password and re.search(rf"://[^:/]*:[^@]*(@|[?&]{SECRET_NAME}=).*@", text, re.IGNORECASE):
        raise InvalidInput(fault, code="bad_database_url")
    return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url


def shown_url(url: sa.URL) -> str:
    """The URL without its driver, password and query."""
    return sa.URL.create(
        url.get_backend_name(), url.username, None, url.host, url.port, url.database
    ).render_as_string()


def lacks_file(url: sa.URL) -> bool:
    return (
        url.get_backend_name() in FILE_DATABASES and "uri" not in url.query and not Path(url.database or "").is_file()
    )


@contextmanager
def reading(url: sa.URL) -> Iterator[sa.Connection]:
    """A connection that sees the database as it is at one moment."""
    backend = url.get_backend_name()
    if lacks_file(url):
        detail = f"There is no {FILE_DATABASES[backend]} file {url.database!r}. Check its path."
        raise InvalidInput(detail, code="bad_database_url")
    with _connected(url, "read", {"read_only": True} if backend == "duckdb" else {}) as connection:
        connection.execution_options(**_SNAPSHOT.get(backend, {}))
        if backend == "sqlite":
            connection.exec_driver_sql("BEGIN")
        yield connection


@contextmanager
def writing(url: sa.URL) -> Iterator[sa.Connection]:
    """A connection in one transaction, which is committed if the block ends well."""
    with _connected(url, "write to", {}) as connection, connection.begin():
        # Python's driver would leave the changes to a table's shape outside the transaction.
        if url.get_backend_name() == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection


@contextmanager
def _connected(url: sa.URL, verb: str, options: dict[str, Any]) -> Iterator[sa.Connection]:
    try:
        engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=options)
    except (ImportError, NoSuchModuleError):
        raise _no_driver(url) from None
    except (SQLAlchemyError, ValueError) as error:
        raise _failure(url, verb, error) from None
    try:
        with engine.connect() as connection:
            yield connection
    except (SQLAlchemyError, engine.dialect.loaded_dbapi.Error) as error:
        raise _failure(url, verb, error) from None


def _no_driver(url: sa.URL) -> InvalidInput:
    backend = url.get_backend_name()
    remedy = f"Install its SQLAlchemy driver, and name it in the URL: {backend}+DRIVER://"
    if backend == "postgresql":
        remedy = "Run `pip install '.[postgres]'` in Kinwise's checkout, and begin the URL with postgresql://"
    elif backend in ("mysql", "mariadb"):
        remedy = f"Run `pip install pymysql`, and begin the URL with {backend}+pymysql://"
    return InvalidInput(f"There is no driver for {url.drivername}. {remedy}", code="no_driver")


def _failure(url: sa.URL, verb: str, error: BaseException) -> InvalidInput:
    said = without_passwords(str(error.orig if isinstance(error, DBAPIError) else error))
    named = [values for name, values in url.normalized_query.items() if re.fullmatch(SECRET_NAME, name, re.IGNORECASE)]
    for secret in filter(None, [url.password, *(value for values in named for value in values)]):
        said = said.replace(secret, "***")
    return InvalidInput(f"Cannot {verb} the database: {' '.join(said.split())}", code="database_error")
