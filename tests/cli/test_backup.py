import json
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from tests.helpers.commands import run
from tests.helpers.datasets import Shop, accepted, refused, table_schema
from tests.helpers.models import open_shop, sales_model

MANIFEST = "kinwise-backup.json"


@pytest.mark.thorough
def test_a_backup_taken_during_writes_is_restored(make_site, make_client, tmp_path):
    data, archive, stop = tmp_path / "data", tmp_path / "backup.zip", threading.Event()
    with make_site(data) as server, ThreadPoolExecutor(1) as thread:
        sales = open_shop(server).rows("sale")
        sales_model(server).train()
        answers = sales_model(server).answers([3, 4])
        question = {"dataset": "shop", "root": "sale", "target": "status", "algorithm": "knn"}
        folds = f"/v1/evaluations/{accepted(server.post('/v1/evaluations?wait=60', json=question))['id']}/predictions"
        predicted, log = accepted(server.get(folds)), Shop(server, "log")
        log.create(table_schema(["id"]), t="id\n1\n-1\n")

        def write():
            for n in count(2):
                accepted(log.upsert("t", [{"id": n}, {"id": -n}]))
                if stop.is_set():
                    return

        writing = thread.submit(write)
        try:
            acknowledged = log.describe()["version"]
            assert run("backup", archive, "--url", server.base_url).exit_code == 0
        finally:
            stop.set()
        writing.result()

        (data / "scratch" / "upload").touch()
        files = sorted(data.rglob("*"))
        for second in (("serve", "--port", 0), ("backup", tmp_path / "second.zip")):
            (sentence,) = run(*second, "--data-dir", data).stderr.splitlines()
            assert sentence.startswith("Another Kinwise is using the data directory")
        assert sorted(data.rglob("*")) == files

    assert run("restore", archive, "--data-dir", tmp_path / "restored").exit_code == 0
    with make_client(tmp_path / "restored") as client:
        assert Shop(client).rows("sale") == sales
        assert sales_model(client).answers([3, 4]) == answers
        assert accepted(client.get(folds)) == predicted
        log = Shop(client, "log")
        version = log.describe()["version"]
        assert version >= acknowledged
        assert log.column("t", "id", limit=10_000) == [key for n in range(1, version + 1) for key in (n, -n)]
        accepted(log.upsert("t", [{"id": 0}]))


def test_a_backup_needs_the_full_key(make_client):
    with make_client(api_key="full", read_key="read") as client:
        refused(client.post("/v1/backups", headers={"Authorization": "Bearer read"}), "read_only", 403)
        assert client.post("/v1/backups", headers={"Authorization": "Bearer full"}).content.startswith(b"PK")


def test_what_cannot_be_backed_up_or_restored_leaves_nothing(make_client, tmp_path):
    data, good, bad, target = (tmp_path / name for name in ("data", "good.zip", "bad.zip", "target"))
    with make_client(data) as client:
        Shop(client).create(t="a\n1\n")
    assert run("backup", good, "--data-dir", data).exit_code == 0
    content = good.read_bytes()
    with zipfile.ZipFile(good) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(entries[MANIFEST])

    def restore(changed):
        if isinstance(changed, bytes):
            bad.write_bytes(changed)
        else:
            with zipfile.ZipFile(bad, "w") as archive:
                for name, entry in changed.items():
                    archive.writestr(name, entry)
        result = run("restore", bad, "--data-dir", target)
        assert (result.exit_code, any(target.iterdir())) == ((1, False) if result.stderr else (0, True))
        return result.stderr

    newer = manifest | {"formats": manifest["formats"] | {"backup": 99}}
    assert "newer Kinwise" in restore(entries | {MANIFEST: json.dumps(newer)})
    assert "damaged" in restore(content[:-30])
    assert "damaged" in restore(content[:200] + bytes(50) + content[250:])
    assert "damaged" in restore(entries | {"catalog.duckdb": b"text"})
    assert "damaged" in restore({name: entry for name, entry in entries.items() if "datasets/" not in name})
    stray = manifest | {"files": [*manifest["files"], "../stray"]}
    assert restore(entries | {"../stray": b"", MANIFEST: json.dumps(stray)}) == ""
    assert list(tmp_path.rglob("stray")) == []
    assert "not empty" in run("restore", good, "--data-dir", data).stderr

    next(data.glob("datasets/*.duckdb")).write_text("damaged")
    assert "'shop' is damaged" in run("backup", good, "--data-dir", data).stderr
    assert "not a data directory" in run("backup", good, "--data-dir", tmp_path / "typo").stderr
    assert good.read_bytes() == content
    assert sorted(tmp_path.iterdir()) == [bad, data, good, target]
