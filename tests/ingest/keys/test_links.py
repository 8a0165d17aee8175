import pytest

from tests.helpers.datasets import accepted, refused

TABLES = {"port": "id,code,hub\n1,A,\n2,B,1\n", "trip": "from_id,to_id,code\n1,2.0,A\n2,,A\n"}


def link(column, table="trip", references="port", **more):
    return {"table": table, "columns": [column], "references": references, **more}


def schema(*links, **tables):
    return {"tables": {"port": {"primary_key": ["id"]}, **tables}, "foreign_keys": list(links)}


def names(description):
    return [(key["name"], key["reverse_name"]) for key in description["foreign_keys"]]


def test_default_names_that_collide_are_told_apart(shop):
    description = shop.create(schema(link("from_id"), link("to_id"), link("hub", "port")), **TABLES)

    assert description["warnings"] == []
    assert names(description) == [
        ("port_by_from_id", "trip_by_from_id"),
        ("port_by_to_id", "trip_by_to_id"),
        ("port_by_hub", "port_by_hub_set"),
    ]


def test_a_default_name_gives_way_to_a_column(shop):
    description = shop.create(schema(link("port")), port=TABLES["port"], trip="port\n1\n")

    assert names(description) == [("port_by_port", "trip")]


def test_names_stay_when_a_key_is_added(shop):
    shop.create(schema(link("from_id")), **TABLES)

    description = accepted(shop.put_schema(schema(link("from_id"), link("to_id"))))

    assert names(description) == [("port", "trip"), ("port_by_to_id", "trip_by_to_id")]


def test_referenced_columns_must_stay_unique(shop):
    shop.create(schema(link("code", referenced_columns=["code"])), **TABLES)

    assert refused(shop.upsert("port", [{"id": 3, "code": "A"}]), "duplicate_key")["column"] == "code"
    assert [warning["code"] for warning in accepted(shop.delete_rows("port", [1]))["warnings"]] == ["orphan_rows"]


@pytest.mark.parametrize(
    ("declared", "code"),
    [
        (schema(link("nope")), "unknown_column"),
        (schema(link("to_id", references="nope")), "unknown_table"),
        (schema(link("hub", "port", "trip"), trip={"primary_key": []}), "invalid_foreign_key"),
        (schema(link("to_id"), link("to_id")), "invalid_foreign_key"),
        (schema(link("id", "port")), "invalid_foreign_key"),
        (schema(link("to_id", referenced_columns=["id", "code"])), "invalid_foreign_key"),
        (schema(link("to_id", name="code")), "name_collision"),
        (
            schema(
                link("to_id"),
                port={"primary_key": ["id"], "columns": {"id": {"kind": "nominal"}}},
                trip={"columns": {"to_id": {"kind": "numeric"}}},
            ),
            "key_kinds_differ",
        ),
    ],
)
def test_a_foreign_key_that_cannot_work_is_refused(shop, declared, code):
    refused(shop.upload(declared, **TABLES), code)
