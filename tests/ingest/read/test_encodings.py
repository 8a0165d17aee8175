"""A table's encoding is found though its cells are no prose."""

import pytest

from kinwise.ingest.read.text_file import encoding_of

WESTERN = ["£12", "±3", "€ sign", "™", "½", "É", "12\xa0345", "“hi”", "é charset=windows-1252"]
OTHERS = ["✓", "★★★☆☆", "東京", "Москва", "🙂"]


@pytest.mark.parametrize(
    ("written", "found"), [("utf-8", "utf-8"), ("utf-8-sig", "utf-8"), ("utf-16", "utf-16"), ("cp1252", "cp1252")]
)
def test_a_column_of_symbols_keeps_its_encoding(written, found):
    cells = WESTERN if written == "cp1252" else WESTERN + OTHERS
    tables = [header + f"{cell}\n" * rows for cell in cells for rows in (1, 200) for header in ("", "#\n", "v\n")]

    assert [table[:20] for table in tables if encoding_of(table.encode(written)) != found] == []
