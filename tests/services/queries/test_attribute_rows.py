"""What a model sees of each row."""

from datetime import datetime
from io import BytesIO
from random import Random

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import roc_auc_score

from kinwise.services.queries import attribute_rows
from tests.helpers.datasets import accepted, refused
from tests.helpers.future import future_model, open_history
from tests.helpers.models import Model, condition, csv, keyed, link, one_table


def exported(model, where=None, **params):
    return pq.read_table(BytesIO(model.get("attributes", where, format="parquet", **params).raise_for_status().content))


def test_attributes_are_in_their_columns_own_units(shop, monkeypatch):
    monkeypatch.setattr(attribute_rows, "_BLOCK_CELLS", 50)
    users = [
        (
            n,
            n * 1000.25 if n else "",
            "ab"[n % 2],
            n % 3 == 0,
            f"2024-01-{n + 1:02} 10:30",
            "lo" if n < 5 else "hi",
            n % 2,
        )
        for n in range(20)
    ]
    sales = [(n, n % 19, n * n) for n in range(50)]
    schema = keyed("user", "sale", links=[link("sale", "user_id", "user")])
    schema["tables"]["user"]["columns"] = {"size": {"levels": ["lo", "hi"]}}
    shop.create(schema, user=csv("id,pay,town,vip,joined,size,y", users), sale=csv("id,user_id,price", sales))
    model = Model(shop.client, root="user", target="y", as_of=False, params={"set_distance": "profile"})
    model.train()

    rows = {row["id"]: row for row in exported(model).to_pylist()}
    page = accepted(model.get("attributes", condition("town", "=", "b"), limit=2))

    own = {"id": 3, "pay": 3000.75, "town": "b", "vip": True, "joined": datetime(2024, 1, 4, 10, 30), "size": "lo"}
    assert {name: rows[3][name] for name in own} == own
    assert (len(rows), rows[0]["pay"], "y" in rows[0]) == (20, None, False)
    assert [rows[n]["sale.max(price)"] for n in range(20)] == [
        max((price for _, user, price in sales if user == n), default=None) for n in range(20)
    ]
    assert (page["total"], [item["key"] for item in page["items"]]) == (10, [1, 3])
    assert page["items"][1]["values"] | {"id": 3, "_version": 1} == rows[3] | {"joined": "2024-01-04T10:30:00"}
    assert "Highest sale price" in [column["name"] for column in page["columns"]]
    assert model.get("attributes", condition("id", "<", 0), format="csv").text.startswith('"id","pay","town"')
    refused(model.get("attributes", at="2024-01-01"), "unused_at")


def test_the_future_is_seen_at_a_time(emptied_client):
    open_history(emptied_client)
    model = future_model(emptied_client)
    model.train()

    early, late = (exported(model, at=at) for at in ("2023-03-01", "2023-11-01"))

    assert set(early["_at"].to_pylist()) == {datetime(2023, 3, 1)}
    ages = [table.sort_by("id")["age(joined)"][0].as_py() for table in (early, late)]
    assert ages[1] - ages[0] == (datetime(2023, 11, 1) - datetime(2023, 3, 1)).days


def test_a_training_rows_score_does_not_tell_its_own_target(emptied_client):
    rng = Random(0)

    def row(n):
        """One word tells the target three times in four. The others are noise, by which a fit knows its rows."""
        y, noise = rng.randrange(2), [f"w{rng.randrange(1500)}" for _ in range(12)]
        cue = ("cold", "warm")[y if rng.random() < 0.75 else 1 - y]
        return n, " ".join([cue, cue, *noise]), y

    rows = [row(n) for n in range(800)]
    text = csv("id,note,y", [(n, note, y if n < 400 else "") for n, note, y in rows])
    model = one_table(emptied_client, text, columns={"note": {"kind": "text"}}, algorithm="auto")
    model.train()

    table = exported(model).sort_by("id")

    (name,) = [column["attribute"] for column in accepted(model.get("attributes"))["columns"] if column["fitted"]]
    scores, truth = table[name].to_numpy(), np.array([y for *_, y in rows])
    trained, new = (roc_auc_score(truth[part], scores[part]) for part in (slice(400), slice(400, None)))
    assert new > 0.65
    assert trained == pytest.approx(new, abs=0.08)
    assert table["note"][0].as_py() == rows[0][1]
