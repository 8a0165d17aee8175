"""The client splits what the service finds too large, unless that would change a dataset in parts."""

import pytest

from kinwise import Client
from kinwise.client.connection import Refused
from kinwise.ingest import limits


def test_rows_examples_and_keys_past_the_limit_of_values(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_VALUES", 150)
    (tmp_path / "t.csv").write_text("id,x,y\n" + "".join(f"{n},{n % 9},{'ab'[n % 9 > 4]}\n" for n in range(40)))
    with Client(data_dir=tmp_path / "data") as client:
        client.load("d", tmp_path / "t.csv")
        client.train("m", dataset="d", root="t", target="y", algorithm="knn")

        assert list(client.predict("m", examples=[{"x": 0}, {"x": 8}] * 40)["_prediction"]) == ["a", "b"] * 40
        assert client.upsert("d", "t", [{"id": n} for n in range(40, 300)]).inserted == 260
        with pytest.raises(Refused, match=r"260 keys are too many.*fewer at a time") as refusal:
            client.delete_rows("d", "t", [*range(40, 300)])
        assert (refusal.value.code, refusal.value.status) == ("too_many_values", 413)
        assert client.delete_rows("d", "t", [*range(40, 100)]).rows == 240
