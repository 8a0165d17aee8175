"""Times that are written as numbers are read where name and range agree, and else by a declared format."""

import io
import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.helpers.datasets import accepted, refused, table_schema
from tests.helpers.models import Model
from tests.helpers.uploads import codes, numbered, text, warned

TEN = "2024-03-01T10:00:00"
TIMES = {
    "timestamp": (1709287200, TEN),
    "createdAt": (1709287200123, f"{TEN}.123"),
    "event_time_us": (1709287200123456, f"{TEN}.123456"),
    "ts": (1709287200123456789, f"{TEN}.123456"),
    "signed_up_at": (1709287200.25, f"{TEN}.25"),
}


def saved(form, row):
    if form == "parquet":
        pq.write_table(pa.Table.from_pylist([row]), file := io.BytesIO())
        return file.getvalue()
    return json.dumps([row]) if form == "json" else text(row, [row.values()])


@pytest.mark.parametrize("form", ["csv", "json", "parquet"])
def test_name_and_range_make_a_time(shop, form):
    row = {name: number for name, (number, _) in TIMES.items()}
    files = {"files": (f"t.{form}", saved(form, row))}

    dataset = accepted(shop.client.post("/v1/datasets", data={"name": shop.name}, files=files))
    accepted(shop.upsert("t", [row]))

    where = [{"column": name, "op": "=", "value": number} for name, number in row.items()]
    assert shop.rows("t", where) == [{"_row": n} | {name: time for name, (_, time) in TIMES.items()} for n in (1, 2)]
    assert codes(dataset) == []


def test_ids_phones_amounts_and_durations_stay_as_they_are(shop):
    names = ["order_id", "phone", "amount", "revenue_to_date", "elapsed_time_ns", "timestamp_id", "account_no"]

    dataset = shop.create(table_schema(), t=text(names, [[1709287200 + n] * len(names) for n in range(3)]))

    assert ("datetime" in shop.kinds("t").values(), codes(dataset)) == (False, [])


def test_the_remedy_of_a_warning_works(shop):
    cases = {
        "t": (["1709287200", "1709287201"], TEN),
        "seen_by": (["1709287200000000000", "1709287200000000001"], TEN),
        "closed_at": (["1709287200000", "0"], TEN),
        "order_date": (["45352.416667", "45353"], TEN),
        "batch": (["20240301.0", "20240302.0"], "2024-03-01"),
        "load_date": (["20240301100000", "20240302100000"], TEN),
    }
    file = text(cases, zip(*(cells for cells, _ in cases.values()), strict=True))
    details = warned(shop.create(table_schema(), t=file), "dates_as_numbers")
    schema = table_schema(**{each.split("'")[3]: json.loads(re.search("{.*?}", each)[0]) for each in details})

    assert codes(accepted(shop.put_schema(schema))) == []
    accepted(shop.upsert("t", file))
    where = [{"column": name, "op": "=", "value": cells[0]} for name, (cells, _) in cases.items()]
    assert shop.rows("t", where) == [{"_row": n} | {name: time for name, (_, time) in cases.items()} for n in (1, 3)]
    accepted(shop.put_table("t", file))
    assert shop.column("t", "closed_at") == [TEN, None]
    assert shop.column("t", "order_date") == [TEN, "2024-03-02"]


def test_a_late_row_out_of_range_leaves_numbers_and_a_warning(shop):
    dataset = shop.create(table_schema(), t="ts\n" + "1709287200\n" * 600 + "5\n")

    assert (shop.kinds("t"), codes(dataset)) == ({"ts": "numeric"}, ["dates_as_numbers"])


def test_later_rows_in_another_unit_are_named(shop):
    shop.create(table_schema(), t="ts,timestamp\n1709287200,1709287200000\n")

    assert "epoch_ms" in refused(shop.upsert("t", "ts\n1709287200000\n"), "not_a_time")["detail"]
    assert codes(accepted(shop.upsert("t", "timestamp\n1709287200\n"))) == ["doubtful_time_unit"]
    assert "epoch_s" in refused(shop.put_schema(table_schema(ts={"format": "unix"})), "invalid_format")["detail"]


def test_a_time_in_a_key_dates_its_rows_and_reaches_a_model(shop):
    rows = numbered("id,timestamp,y", 20, lambda n: 1709287200 + 86400 * n, lambda n: "ab"[n > 10])
    dataset = shop.create(table_schema(["id", "timestamp"]), t=rows)

    assert dataset["tables"]["t"]["time_column"] == "timestamp"
    accepted(shop.put_schema(table_schema(["id"])))
    model = Model(shop.client, root="t", target="y")
    model.train()
    assert model.predict(examples=[{"timestamp": 1709373600}]) == model.predict(
        examples=[{"timestamp": "2024-03-02T10:00:00"}]
    )
