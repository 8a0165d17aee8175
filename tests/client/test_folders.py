"""The client takes a folder of part files wherever it takes a file."""

import pandas as pd

from kinwise import Client


def test_a_folder_or_an_indexed_frame_is_a_table(tmp_path):
    frame = pd.DataFrame({"year": [2023, 2024, 2024], "x": [1.5, 2.5, 2.5]}, pd.Index(["a", "b", "c"], name="who"))
    frame.to_parquet(tmp_path / "parts", partition_cols=["year"])

    with Client(data_dir=tmp_path / "data") as client:
        tables = client.load("shop", {"sale": tmp_path / "parts", "frame": frame}).tables

    assert {name: (table.rows, table.primary_key, set(table.columns)) for name, table in tables.items()} == {
        name: (3, ["who"], {"who", "year", "x"}) for name in ("sale", "frame")
    }
