"""Values as short, harmless text."""

import csv
import io
import re
from typing import Any

from kinwise.client.passwords import without_passwords
from kinwise.logs import printable


def advice(detail: str) -> str:
    """An error or a warning, with what it advises for a request spelt as an option."""
    detail = re.sub(r"\?(replace|cascade|force)=true", r"--\1", without_passwords(detail))
    detail = detail.replace('"as_of": false', "--no-as-of")
    return printable(re.sub(r'"as_of": "(\w+)"', r"--as-of \1", detail))


def shown(value: object) -> str:
    """A value as short text: a dash if missing, a fraction to four digits or its whole part, a time to seconds."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
    return printable(re.sub(r"^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\.\d{6}$", r"\1", str(value)))


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def key_text(key: Any) -> str:
    """A key as it is typed: a composite one is a line of CSV."""
    if not isinstance(key, list):
        return str(key)
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(key)
    return line.getvalue()


def row_label(row: dict[str, Any]) -> str:
    """A row's key, and its cut-off if it has one."""
    return key_text(row["key"]) + (f" at {row['at']}" if row.get("at") else "")
