"""Past a stated limit, a request is refused and leaves nothing."""

import gzip
import json

import pyarrow as pa
import pytest

from kinwise.errors import TooLarge
from kinwise.ingest.limits import FREE_BYTES, Limits, UnpackQuota
from kinwise.settings import Settings
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.files import parquet, send, sqlite, workbook, zipped

LIMITS = {
    "max_upload_bytes": 50_000,
    "max_json_bytes": 5_000,
    "max_unpacked_bytes": 200_000,
    "max_tables": 3,
    "max_columns": 4,
    "max_cell_length": 100,
    "max_nesting": 6,
}
BOMB = b"n\n" + b"1\n" * 500_000
WIDE = dict.fromkeys("abcde", 1)
LONG = "x" * 101
DEEP = '{"a": ' * 7 + "1" + "}" * 7


def nested_zip(depth):
    return zipped({"t.zip": nested_zip(depth - 1)} if depth > 1 else {"t.csv": "n\n1\n"})


PAST = [
    ("upload_too_large", {"t.csv": BOMB}),
    ("unpacked_too_large", {"t.csv.gz": gzip.compress(BOMB)}),
    ("unpacked_too_large", {"t.zip": zipped({"t.csv": BOMB})}),
    ("unpacked_too_large", {"t.xlsx": workbook(t=[[str(row) + "x" * 30_000] for row in range(10)])}),
    ("unpacked_too_large", {"t.parquet": parquet({"n": pa.nulls(1_000_000, pa.int8())})}),
    ("unpacked_too_large", {"t.parquet": parquet({"n": [["x" * 1000]] * 1000})}),
    ("workbook_too_large", {"t.xlsx": workbook(t={"A1": "n", "XFD1048576": 1})}),
    ("json_too_large", {"t.json": json.dumps({"t": [{"n": 1}] * 1000})}),
    ("too_many_tables", {f"{name}.csv": "n\n1\n" for name in "abcd"}),
    ("too_many_tables", {f"{name}.csv": "n\n1\n" for name in "abcdef"}),
    ("too_many_tables", {"t.db": sqlite("".join(f"CREATE TABLE {name} (n);" for name in "abcd"))}),
    ("too_many_columns", {"t.csv": "a,b,c,d,e\n1,2,3,4,5\n"}),
    ("too_many_columns", {"t.json": json.dumps([{name: 1} for name in WIDE])}),
    ("too_many_columns", {"t.parquet": parquet({name: [1] for name in WIDE})}),
    ("too_many_columns", {"t.xlsx": workbook(t=[list(WIDE)])}),
    ("cell_too_long", {"t.csv": f"a,b\n1,{LONG}\n"}),
    ("cell_too_long", {"t.parquet": parquet({"n": [LONG]})}),
    ("too_deep", {"t.json": f"[{DEEP}]"}),
    ("too_deep", {"t.json": '[{"a": ' + "[" * 2000 + "]" * 2000 + "}]"}),
    ("too_deep", {"t.zip": nested_zip(7)}),
]


@pytest.fixture(scope="module")
def client(make_client):
    with make_client(**LIMITS) as client:
        Shop(client, "full").create(a="n\n1\n", b="n\n1\n", c="n\n1\n")
        yield client


@pytest.mark.parametrize(("code", "files"), PAST, ids=[f"{code}-{min(files)}" for code, files in PAST])
def test_files_past_a_limit_are_refused(client, code, files):
    refused(send(Shop(client), files), code, 422 if code == "too_deep" else 413)

    assert client.get("/v1/datasets/shop").status_code == 404
    assert not list((client.app.state.service.settings.data_dir / "scratch").glob("tmp*"))


def test_files_at_the_limits_are_read(client):
    files = {
        "a.csv.gz": gzip.compress(b"n\n" + b"1\n" * 70_000),
        "b.json": json.dumps([dict.fromkeys("abcd", LONG[1:])] * 20),
        "c.zip": nested_zip(6),
    }

    assert len(accepted(send(Shop(client, "edge"), files))["tables"]) == 3


@pytest.mark.parametrize("content_type", ["text/csv", "multipart/form-data; boundary=x"])
def test_a_chunked_body_is_counted(client, content_type):
    chunks = iter([b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n', BOMB])

    reply = client.put("/v1/datasets/full/tables/a", content=chunks, headers={"content-type": content_type})

    refused(reply, "upload_too_large", 413)
    assert reply.headers["content-type"] == "application/problem+json"


def test_json_bodies_are_limited(client):
    shop, url = Shop(client, "full"), "/v1/models/m/predict"

    refused(client.post(url, content=iter([b" " * 5001])), "json_too_large", 413)
    refused(client.post(url, content=f'{{"examples": [{DEEP}]}}'), "too_deep")
    refused(shop.upsert("a", [{"n": 1}] * 1000), "json_too_large", 413)
    refused(shop.upsert("a", [{"n": LONG}]), "cell_too_long", 413)
    refused(shop.upsert("a", [WIDE]), "too_many_columns", 413)


def test_a_dataset_cannot_grow_past_the_limit_on_tables(client):
    shop = Shop(client, "full")

    refused(shop.put_table("d", "n\n1\n"), "too_many_tables", 413)
    refused(shop.put_schema({"tables": {"d": {}}}), "too_many_tables", 413)
    accepted(shop.put_table("c", "n\n2\n"))


def test_a_small_upload_may_unpack_to_less_than_a_large_one():
    limits = Limits(Settings())

    UnpackQuota(limits, sent=FREE_BYTES).spend(20 * FREE_BYTES)
    with pytest.raises(TooLarge, match="KINWISE_MAX_UNPACK_RATIO"):
        UnpackQuota(limits, sent=1000).spend(FREE_BYTES + 1)
