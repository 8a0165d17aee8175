from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest
from pydantic import TypeAdapter

from kinwise.tables.layout import Layout
from kinwise.tables.rows import rows_by_key
from tests.helpers.datasets import Shop, accepted, refused, table_schema

SCHEMA = table_schema(["id"], hue={"missing": ["-"], "similarity": {"pairs": [["red", "tan", 0.5]]}})
ROWS = "id,hue\n1,red\n"


def test_a_snapshot_outlives_changes_and_deletion(make_client, tmp_path):
    with make_client(tmp_path) as client:
        shop = Shop(client)
        shop.create(SCHEMA, t=ROWS)
        with shop.read() as snapshot:
            accepted(shop.upsert("t", [{"id": 1, "hue": "tan"}]))
            accepted(shop.put_table("t", "id,hue\n2,blue\n"))
            assert client.delete(shop.url).status_code == 204
            shop.create(t="x\n1\n")

            assert rows_by_key(snapshot, snapshot.layout.table("t"), [1]) == [{"id": 1, "hue": "red"}]
        assert list(tmp_path.glob(f"datasets/{snapshot.uid}*")) == []


def test_datasets_survive_a_restart_and_strays_do_not(make_client, tmp_path):
    with make_client(tmp_path) as client:
        before = Shop(client).create(SCHEMA, t=ROWS)
    stray = tmp_path / "datasets" / "0123.duckdb"
    stray.touch()

    with make_client(tmp_path) as client:
        assert (Shop(client).describe(), Shop(client).rows("t")) == (before, [{"id": 1, "hue": "red"}])
    assert not stray.exists()


def test_a_newer_format_is_refused_but_can_be_listed_and_deleted(make_client, tmp_path):
    with make_client(tmp_path) as client:
        Shop(client).create(t=ROWS)
    with duckdb.connect(next(tmp_path.glob("datasets/*.duckdb"))) as file:
        file.execute("UPDATE meta SET format = format + 1")

    with make_client(tmp_path) as client:
        refused(client.get("/v1/datasets/shop"), "newer_format", 409)
        assert client.get("/v1/datasets").json()["items"][0]["warnings"][0]["code"] == "newer_format"
        assert client.delete("/v1/datasets/shop").status_code == 204


def test_concurrent_writers_take_turns(client):
    shop = Shop(client)
    shop.create(SCHEMA, t=ROWS)

    def write_and_read(index):
        reply = accepted(shop.upsert("t", [{"id": index % 4, "hue": f"tan {index}"}]))
        assert len(set(ids := shop.column("t", "id"))) == len(ids)
        return reply["version"]

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(write_and_read, range(12))) == list(range(2, 14))
    assert shop.column("t", "id", sort="id") == [0, 1, 2, 3]


def test_a_layout_survives_json(client):
    Shop(client).create(SCHEMA, t=ROWS)
    adapter = TypeAdapter(Layout)

    with Shop(client).read() as snapshot:
        assert adapter.validate_json(adapter.dump_json(snapshot.layout)) == snapshot.layout
        assert snapshot.layout.table("t").column("hue").similarity.pairs == (("red", "tan", 0.5),)


def test_sql_cannot_read_files_outside_the_data(client, tmp_path):
    Shop(client).create(t=ROWS)
    (tmp_path / "other.csv").write_text(ROWS)

    with Shop(client).read() as snapshot, pytest.raises(duckdb.PermissionException):
        snapshot.cursor.execute("FROM read_csv(?)", [str(tmp_path / "other.csv")])
