from dataclasses import replace
from random import Random

import pytest

from benchmarks import crashes
from benchmarks.errors import BenchmarkError
from benchmarks.ledger import Holdings, towards
from benchmarks.server import Server


@pytest.mark.thorough
def test_nothing_acknowledged_is_lost_to_a_kill():
    assert crashes.run(kills=2, seed=0).total() == 2


def test_the_check_sees_a_lost_change_and_a_stray_file(make_client, tmp_path):
    with make_client(tmp_path) as client:
        server, upload = Server(client, 0), towards("upload", Holdings(), Random(0))
        server.call(upload.method, upload.path, **upload.request)
        held, unsent = upload.after, towards("row upsert", upload.after, Random(0))

        assert crashes.check(server, tmp_path, held, unsent) == held
        for claimed in (unsent.after, replace(held, datasets={})):
            with pytest.raises(BenchmarkError, match="datasets are not as acknowledged"):
                crashes.check(server, tmp_path, claimed, None)
        (tmp_path / "models" / "stray.draft").touch()
        with pytest.raises(BenchmarkError, match="stray"):
            crashes.check(server, tmp_path, held, None)
