"""Which of a table's datetimes dates its rows, and which ends their validity."""

import pytest

from kinwise.ingest.schema.time_names import creation_time, period_end
from tests.helpers.datasets import Shop, accepted, refused

PERIOD = "valid_from,valid_to\n2024-01-01,2024-02-01\n"


@pytest.mark.parametrize(
    ("table", "names", "time", "end"),
    [
        ("t", "updated_at created_at", "created_at", None),
        ("t", "CreatedDate LastModifiedDate SystemModstamp", "CreatedDate", None),
        ("t", "date_modified date_created deleted_at", "date_created", None),
        ("t", "inserted_at updated_at", "inserted_at", None),
        ("t", "createdat updatedat", "createdat", None),
        ("rental", "rental_date return_date last_update", "rental_date", None),
        ("deliveries", "promised delivery_date", "delivery_date", None),
        ("orders", "order_purchase_timestamp order_approved_at", "order_purchase_timestamp", None),
        ("click", "account_created_at event_time", "event_time", None),
        ("ticket", "closed opened", "opened", None),
        ("trip", "start_time end_time", "start_time", None),
        ("staff", "birth_date hire_date", "hire_date", None),
        ("t", "seen_at updated_at", "seen_at", None),
        ("t", "created_at valid_from valid_to", "valid_from", "valid_to"),
        ("t", "dbt_updated_at dbt_valid_from dbt_valid_to", "dbt_valid_from", "dbt_valid_to"),
        ("t", "EffectiveStartDate EffectiveEndDate", "EffectiveStartDate", "EffectiveEndDate"),
        ("offer", "created_at valid_until", "created_at", None),
        ("click", "account_created_at updated_at", None, None),
        ("t", "updated_at closed_at", None, None),
        ("t", "applied issued", None, None),
        ("t", "dob", None, None),
        ("t", "updated_at", None, None),
    ],
)
def test_names_tell_the_time_and_the_end(table, names, time, end):
    assert creation_time(table, names.split()) == time
    assert (time and period_end(table, time, names.split())) == end


def test_an_inferred_period_has_its_reasons_and_goes_with_its_start(emptied_client):
    shop = Shop(emptied_client)
    described = shop.create(t=PERIOD)
    table = described["tables"]["t"]
    assert (table["time_column"], table["end_column"]) == ("valid_from", "valid_to")
    assert {"time_column", "end_column"} <= set(table["reasons"])
    assert accepted(shop.put_schema(described))["tables"]["t"]["end_column"] == "valid_to"

    table["time_column"] = None
    changed = accepted(shop.put_schema(described | {"version": 2}))["tables"]["t"]
    copied = Shop(emptied_client, "copy").create(described, t=PERIOD)["tables"]["t"]

    assert [(each["time_column"], each.get("end_column")) for each in (changed, copied)] == [(None, None)] * 2


def test_a_table_that_had_no_dates_gets_its_time_with_them(emptied_client):
    shop = Shop(emptied_client)
    accepted(shop.put_schema(shop.create(t="x\n1\n")))

    assert accepted(shop.put_table("t", "x,at\n1,2024-01-01\n"))["tables"]["t"]["time_column"] == "at"


@pytest.mark.parametrize(
    ("said", "code"),
    [
        ({"end_column": "valid_to", "time_column": None}, "invalid_time_column"),
        ({"end_column": "valid_from"}, "invalid_time_column"),
        ({"end_column": "valid_to", "columns": {"valid_to": {"kind": "nominal"}}}, "invalid_time_column"),
        ({"end_column": "gone"}, "unknown_column"),
    ],
)
def test_an_end_column_must_end_a_period(emptied_client, said, code):
    assert refused(Shop(emptied_client).upload({"tables": {"t": said}}, t=PERIOD), code)["column"] == said["end_column"]
