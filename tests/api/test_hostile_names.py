"""No name becomes a path, SQL or a header."""

import csv
import io
import random
import re
import zipfile
from urllib.parse import quote

import pyarrow.parquet
import pytest

from tests.helpers.datasets import Shop, accepted
from tests.helpers.files import as_csv
from tests.helpers.models import Model, condition, keyed, link

PIECES = [
    *("'", '"', "`", "\\", "--", "?", "$1", "%s", "{0}", ":x", "*", "..", "<b>", "é😀"),
    *('"; DROP TABLE t; --', "') OR 1=1 --", "x-forged: 1"),
]
STORED = re.compile(r"reserve|catalog\.duckdb(\.wal)?|\w+/[0-9a-f]{32}(\.\w+)+")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The working directory. The data directory is so deep in it that a climb stays in sight."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        yield home


@pytest.fixture(scope="module")
def deep_client(make_client, home):
    with make_client(home / "a/b/c/data") as client:
        yield client


@pytest.fixture
def client(deep_client, home):
    yield deep_client
    files = [path.relative_to(home).as_posix() for path in home.rglob("*") if path.is_file()]
    assert [file for file in files if not STORED.fullmatch(file.removeprefix("a/b/c/data/"))] == []


@pytest.mark.parametrize("seed", range(2))
def test_tables_columns_and_values_stay_text(client, home, seed):
    rng = random.Random(seed)
    pieces = [*PIECES, "/*", "%2e%2e%2f", "../../x", f"{home}/x", f"'; COPY (SELECT 1) TO '{home}/x'; --"]
    size, target, amount, good, bad = (f"n{n}{''.join(rng.sample(pieces, len(pieces))[n % 2 :: 2])}z" for n in range(5))
    # A table's name is one segment of a URL, so it has no slash.
    root, child = (f"t{n}{''.join(rng.sample(PIECES, 6))}z" for n in range(2))
    shop = Shop(client, f"d{seed}..x")
    schema = keyed(root, child, links=[link(child, "parent", root)])
    schema["tables"][root]["columns"] = {"id": {}, size: {}, target: {"kind": "nominal"}}
    schema["tables"][child]["columns"] = {"id": {}, "parent": {}, amount: {}}
    accepted(shop.put_schema(schema))
    labels = [(good, bad)[n > 5] for n in range(12)]
    accepted(shop.put_table(quote(root), as_csv([("id", size, target), *((n, n * 1.5, labels[n]) for n in range(12))])))
    accepted(shop.put_table(quote(child), as_csv([("id", "parent", amount), *((n, n // 2, n / 4) for n in range(24))])))
    model = Model(client, f"m{seed}..x", dataset=shop.name, root=root, target=target)
    model.train()

    assert shop.column(quote(root), "id", condition(target, "=", bad), sort=f"-{size}") == [11, 10, 9, 8, 7, 6]
    assert model.example(3)[child][0][amount] == 1.5
    assert [one["prediction"] for one in model.predict(examples=[model.example(0), model.example(11)])] == [good, bad]
    assert {one["key"] for one in model.similar(key=0, where=condition(target, "=", bad))} <= set(range(6, 12))
    text, parquet = (model.get("predictions", format=kind) for kind in ("csv", "parquet"))
    assert {row["_prediction"] for row in csv.DictReader(io.StringIO(text.text))} == {good, bad}
    assert set(pyarrow.parquet.read_table(io.BytesIO(parquet.content))["_prediction"].to_pylist()) == {good, bad}
    for reply in (text, parquet, model.get("export")):
        assert re.fullmatch(r'attachment; filename="[\w.-]+"', reply.headers["content-disposition"])


def test_file_names_and_archive_entries_are_no_paths(client, home):
    for n, name in enumerate(["../../../up.csv", f"{home}/rooted.csv", "..\\..\\back.csv", "a/../../*'\";--.csv"]):
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as zipped:
            zipped.writestr(name, "id,x\n1,2\n")
        for way, file in {"file": (name, "id,x\n1,2\n"), "zip": ("all.zip", archive.getvalue())}.items():
            reply = client.post("/v1/datasets", data={"name": f"{way}{n}"}, files={"files": file})

            assert reply.status_code in (201, 422), reply.text
            assert all(table["rows"] == 1 for table in reply.json().get("tables", {}).values())


def test_a_dataset_or_model_takes_no_such_name(client):
    Shop(client).create(t="id,y\n1,a\n2,b\n3,a\n4,b\n")
    for name in ("..", "../x", "a/b", "a\\b", "a'b", 'a"b', "a\r\nx-forged: 1", "a\n", "a\0", ".a"):
        in_url = quote(name, safe="").replace(".", "%2E")
        replies = [
            Shop(client, name).upload(t="id\n1\n"),
            Model(client, name, root="t", target="y").request(),
            client.put(f"/v1/datasets/{in_url}/schema", json={}),
            client.get(f"/v1/models/{in_url}/predictions?format=csv"),
            client.get(f"/v1/models/{in_url}/export"),
            *(client.delete(f"/v1/{kind}/{in_url}") for kind in ("datasets", "models", "evaluations")),
        ]

        assert {reply.status_code for reply in replies} <= {404, 422}, name
