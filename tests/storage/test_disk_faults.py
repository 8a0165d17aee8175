"""A full disk, on a small file system of the test's own, a lack of memory, and damaged files."""

import io
import random
import shutil
import subprocess
import zipfile
from contextlib import suppress

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kinwise.ingest.read import spool
from kinwise.storage.database import alias
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.jobs import submit
from tests.helpers.models import csv, open_shop, sales_model

EVALUATION = {"dataset": "shop", "root": "sale", "target": "status", "algorithm": "knn"}


@pytest.fixture
def disk(tmp_path):
    command = ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", tmp_path]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("Mounting a small tmpfs needs Linux, and the right to mount.")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(disk, leaving=0):
    with (disk / "filler").open("ab", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(1 << 20))
        file.truncate(file.tell() - leaving)


def noise(rows):
    return csv("id,text", [(n, random.Random(n).randbytes(500).hex()) for n in range(rows)])


def full(reply):
    refused(reply, "disk_full", 507)


def test_a_full_disk_refuses_writes_serves_reads_and_deletes_and_recovers(make_client, disk):
    large, packed = noise(1500), io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", "a,b\n" + "".join(f"{n},{n % 7}\n" for n in range(200_000)))
    with make_client(disk / "data") as client:
        shop, other = open_shop(client), Shop(client, "other")
        model, spare = sales_model(client), sales_model(client, "spare")
        model.train()
        spare.train()
        other.create(t="a\n1\n")
        before = shop.describe(), shop.rows("sale"), model.predict(keys=[3])

        fill(disk, leaving=1 << 20)
        full(client.post("/v1/datasets", data={"name": "new"}, files={"files": ("t.zip", packed.getvalue())}))
        fill(disk)
        full(Shop(client, "new").upload(t="a\n1\n"))
        full(Shop(client, "new").upload(t=large))
        full(shop.put_table("notes", large))
        full(shop.upsert("buyer", [{"id": n, "town": "Metz", "age": n} for n in range(10, 900)]))
        full(sales_model(client, "new").request())
        full(client.post("/v1/evaluations?wait=60", json=EVALUATION))
        full(model.get("predictions", format="csv"))
        full(client.post("/v1/backups"))

        assert (shop.describe(), shop.rows("sale"), model.predict(keys=[3])) == before
        assert {job["status"] for job in client.get("/v1/jobs").json()["items"]} <= {"ready", "failed"}
        for url in (spare.url, other.url):
            fill(disk)
            assert client.delete(url).status_code == 204
        assert [len([*disk.glob(f"data/{folder}/*")]) for folder in ("models", "evaluations", "scratch")] == [1, 0, 0]

        (disk / "filler").unlink()
        accepted(shop.upsert("buyer", [{"id": 10, "town": "Metz"}]))
        Shop(client, "new").create(t=large)
        sales_model(client, "new").train()
        fill(disk)

    with make_client(disk / "data") as client:
        assert Shop(client).column("buyer", "id") == [1, 2, 3, 4, 5, 6, 10]
        assert sales_model(client, "new").predict(keys=[3])
        assert client.delete("/v1/datasets/shop?cascade=true").status_code == 204


def limit_memory(monkeypatch, limit):
    """For the next service, as on a small machine."""
    connect = duckdb.connect

    def limited(*arguments, **options):
        if "temp_directory" in options.get("config", ()):
            options["config"] |= {"memory_limit": limit}
        return connect(*arguments, **options)

    monkeypatch.setattr(duckdb, "connect", limited)


@pytest.mark.parametrize("spiller", ["the reader", "DuckDB"])
def test_an_upload_that_cannot_spill_is_a_507_until_there_is_room(make_client, disk, monkeypatch, spiller):
    # Small as a file, and too large for memory as cells.
    table, file = pa.table({"note": ["word " * 30] * 300_000}), io.BytesIO()
    if spiller == "DuckDB":
        limit_memory(monkeypatch, "64MB")
        # The parts of a folder are joined in a table.
        with zipfile.ZipFile(file, "w") as archive, archive.open("large/part-0.parquet", "w") as part:
            pq.write_table(table, part)
    else:
        monkeypatch.setattr(spool, "_HELD_BYTES", 0)
        pq.write_table(table, file)
    with make_client(disk / "data", threads=1) as client:
        shop = Shop(client)
        shop.create(t=noise(50))
        before = shop.describe(), shop.rows("t")

        fill(disk, leaving=1 << 20)
        full(shop.put_table("large", file.getvalue()))
        assert (shop.describe(), shop.rows("t")) == before

        subprocess.run(["mount", "-o", "remount,size=256m", disk], check=True)
        assert accepted(shop.put_table("large", file.getvalue()))["tables"]["large"]["rows"] == len(table)


def test_an_upload_that_does_not_fit_in_memory_is_a_503_and_changes_nothing(make_client, monkeypatch):
    limit_memory(monkeypatch, "20MB")
    file = io.BytesIO()
    pq.write_table(pa.table({f"c{n}": range(3) for n in range(300)}), file)
    with make_client(threads=1) as client:
        shop = Shop(client)
        shop.create(t='{"a": 1}')
        before = shop.describe(), shop.rows("t")

        refused(shop.put_table("t", file.getvalue()), "out_of_memory", 503)

        assert (shop.describe(), shop.rows("t")) == before
        assert accepted(shop.upsert("t", [{"a": 2}]))["rows"] == 2


def test_a_job_that_runs_out_of_memory_fails_with_it(client):
    job = submit(client.app.state.service.jobs, lambda _: np.empty(1 << 60, np.uint8))
    client.get(f"/v1/jobs/{job}/events")

    assert client.get(f"/v1/jobs/{job}").json()["error"]["code"] == "out_of_memory"


def test_a_job_that_meets_a_full_disk_fails_with_it(make_client, disk):
    with make_client(disk / "data") as client:
        jobs = client.app.state.service.jobs

        def work(_):
            fill(disk)
            (disk / "result").write_text("more")

        job = submit(jobs, work)
        client.get(f"/v1/jobs/{job}/events")
        assert client.get(f"/v1/jobs/{job}").json()["error"]["code"] == "disk_full"


def test_a_dataset_recovers_from_a_failed_checkpoint(make_client, disk):
    with make_client(disk / "data") as client:
        shop = Shop(client)
        shop.create(t=noise(50))
        before = shop.rows("t")
        fill(disk)
        with shop.read() as snapshot:
            cursor = snapshot.cursor.cursor()
            snapshot.cursor.rollback()
            with cursor, pytest.raises(duckdb.Error, match="invalidated"):
                cursor.execute(f"CHECKPOINT {alias(snapshot.uid)}")

        assert shop.rows("t") == before
        (disk / "filler").unlink()
        assert accepted(shop.upsert("t", [{"id": 99, "text": "new"}]))["rows"] == 51


DAMAGES = {
    "empty": lambda _: b"",
    "text": lambda _: b"not a database" * 1000,
    "cut": lambda content: content[:20_000],
    "blocks": lambda content: content[:12_288] + bytes(byte ^ 1 for byte in content[12_288:]),
}


@pytest.mark.thorough
def test_a_damaged_file_fails_its_own_dataset_or_model_alone(make_client, tmp_path):
    paths = {}
    with make_client(tmp_path) as client:
        open_shop(client)
        sales_model(client, "broken").train()
        (model_file,) = tmp_path.glob("models/*")
        sales_model(client).train()
        for name in DAMAGES:
            Shop(client, name).create(t="a\n1\n")
            with Shop(client, name).read() as snapshot:
                paths[name] = tmp_path / "datasets" / f"{snapshot.uid}.duckdb"
    for name, path in paths.items():
        path.write_bytes(DAMAGES[name](path.read_bytes()))
    model_file.write_bytes(model_file.read_bytes()[:-100])

    with make_client(tmp_path) as client:
        assert accepted(client.get("/v1/datasets"))["total"] == len(DAMAGES) + 1
        for name, path in paths.items():
            refused(Shop(client, name).page("t"), "damaged_dataset", 409)
            refused(Shop(client, name).upsert("t", [{"a": 2}]), "damaged_dataset", 409)
            assert client.delete(f"/v1/datasets/{name}").status_code == 204
            assert not path.exists()
        refused(sales_model(client, "broken").post("predict", keys=[3]), "damaged_model", 409)
        assert client.delete("/v1/models/broken").status_code == 204
        assert sales_model(client).predict(keys=[3])
