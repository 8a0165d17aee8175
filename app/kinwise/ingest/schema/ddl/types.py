"""What a column's SQL type settles of its kind. The rest is left to its values."""

import re
from collections.abc import Callable, Collection

from sqlglot import exp

from kinwise.ingest.columns.names import label_of
from kinwise_schemas.datasets import Kind

_Type = exp.DataType.Type
_TIMES = ("DATE", "DATETIME", "TIMESTAMP", "TIMESTAMPTZ")
_BYTES = ("BINARY", "VARBINARY", "BLOB", "TINYBLOB", "MEDIUMBLOB", "LONGBLOB")
_KINDS: dict[str, Kind] = {"BOOLEAN": "boolean", "FLOAT": "numeric", "DOUBLE": "numeric", "ENUM": "nominal"}
_KINDS |= dict.fromkeys(_TIMES, "datetime")
_KINDS |= dict.fromkeys(_BYTES, "ignore")
_LONGEST_CODE = 32
_TIME_OR_KEY_NAME = re.compile(r"(?i:date|time|day|born|birth|created|updated|(\b|_)(at|on|dob|id|key)$)|I[dD]$")


def kind_of(
    name: str, sql_type: exp.DataType | None, enums: Collection[str], digits: Callable[[], bool]
) -> Kind | None:
    """`digits` tells whether the column holds only digits, which would be inferred to be numbers."""
    if sql_type is None or not hasattr(sql_type.this, "name"):
        return None
    sizes = [int(size.name) for size in sql_type.expressions if size.name.isdecimal()]
    if sql_type.this == _Type.USERDEFINED:
        spelt = sql_type.args.get("kind")
        return "nominal" if getattr(spelt, "name", str(spelt)).casefold() in enums else None
    if sql_type.this == _Type.DECIMAL:
        # With no fraction it is an integer, and so may be a code or a key.
        return "numeric" if any(sizes[1:]) else None
    if sql_type.this in exp.DataType.TEXT_TYPES:
        if _TIME_OR_KEY_NAME.search(name):
            return None
        return "nominal" if (sizes and sizes[0] <= _LONGEST_CODE) or (not label_of(name) and digits()) else None
    return _KINDS.get(sql_type.this.name)
