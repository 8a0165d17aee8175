"""A schema from the SQL DDL of PostgreSQL, MySQL or SQLite. It is parsed, and never run."""

from collections.abc import Callable, Mapping, Sequence

from pydantic import ValidationError

from kinwise.errors import InvalidInput
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import DatasetSchema


def schema_from_ddl(
    text: str, columns: Mapping[str, Sequence[str]], digits: Callable[[str, str], bool] = lambda *_: False
) -> tuple[DatasetSchema, list[Notice]]:
    """Match DDL to the tables in `columns`, or with none declare all that it makes. Also returns warnings.

    `digits` tells whether a table's column holds only digits.
    """
    # sqlglot is slow to import, and most requests never need it.
    from kinwise.ingest.schema.ddl.matching import Matching
    from kinwise.ingest.schema.ddl.tables import Script

    script = Script(text)
    if not script.tables:
        raise InvalidInput(
            "The schema holds no table. Send a JSON object, or SQL with CREATE TABLE statements.", code="invalid_ddl"
        )
    matching = Matching(script, columns, digits)
    try:
        return DatasetSchema.model_validate(matching.schema().model_dump(exclude_unset=True)), matching.notices
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidInput(
            f"The schema's SQL holds {fault['input']!r:.80}, which cannot be a name or a key. Correct it.",
            code="invalid_ddl",
        ) from error
