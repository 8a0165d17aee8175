"""A data frame's row numbers are no input, however they were saved."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.helpers.datasets import Shop, accepted, table_schema
from tests.helpers.models import Model, csv

NOISE = pd.DataFrame({"x": np.random.default_rng(0).random(120).round(3), "y": ["a"] * 60 + ["b"] * 60})


def read_back(frame):
    return pd.read_csv(io.StringIO(frame.to_csv()))


def workbook(frame):
    frame.to_excel(file := io.BytesIO())
    return file.getvalue()


SAVED = {
    "plain.csv": NOISE.to_csv(),
    "thrice.csv": read_back(read_back(NOISE)).to_csv(),
    "shuffled.csv": NOISE.sample(100, random_state=0).to_csv(),
    "joined.csv": pd.concat([NOISE[:20], NOISE[:30], NOISE[:40], NOISE[60:]]).to_csv(),
    "reset.csv": NOISE.reset_index().reset_index().to_csv(index=False),
    "r.csv": csv('"","X.1","X","x","y"', [(f'"{n + 1}"', n + 1, n + 1, x, y) for n, x, y in NOISE.itertuples()]),
    "readr.csv": NOISE.to_csv(index_label="...1"),
    "by_hand.csv": NOISE.to_csv(index_label="S.No."),
    "arrow.csv": NOISE.to_csv(index_label="__index_level_0__"),
    "shuffled.parquet": read_back(NOISE).sample(100, random_state=0).to_parquet(),
    "sheet.xlsx": workbook(NOISE),
    "records.json": read_back(NOISE).to_json(orient="records"),
}


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("name", SAVED)
def test_only_the_data_is_compared(emptied_client, name):
    files = [("files", (f"t.{name.partition('.')[2]}", SAVED[name]))]
    (table,) = accepted(emptied_client.post("/v1/datasets", data={"name": "shop"}, files=files))["tables"]

    described = Model(emptied_client, root=table, target="y").train()

    assert [each["attribute"] for each in described["inputs"]] == ["x"]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("index", [n * 7 % 10 for n in range(40)], "numeric"),
        ("index", [n + 0.5 for n in range(40)], "numeric"),
        ("row", [n * 7 % 30 for n in range(40)], "numeric"),
        ("X", range(40), "numeric"),
        ("", pd.date_range("2024-01-01", periods=40).date, "datetime"),
    ],
)
def test_measurements_under_such_names_stay(emptied_client, name, cells, kind):
    shop = Shop(emptied_client)
    shop.create(t=csv(f"{name},y", [(cell, "a") for cell in cells]))

    assert shop.kinds("t")[name or "index"] == kind


def test_they_are_kept_with_a_reason_and_can_be_declared_an_input(emptied_client):
    shop = Shop(emptied_client)

    assert "row numbers" in shop.create(t=NOISE.to_csv())["tables"]["t"]["columns"]["index"]["reason"]
    assert shop.column("t", "index", limit=3) == [0, 1, 2]
    accepted(shop.put_schema(table_schema(index={"kind": "numeric"})))
    assert shop.kinds("t")["index"] == "numeric"
