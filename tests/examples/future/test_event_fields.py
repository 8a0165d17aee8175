"""The events of a target with `where` say whether they pass it."""

import numpy as np
import pytest

from kinwise.examples.study import prepare
from kinwise_schemas.models import ModelRequest
from tests.helpers.datasets import accepted
from tests.helpers.future import BUYS, SPENDS, future_model, history, open_history
from tests.helpers.models import Model, condition

LARGE = condition("total", ">", 50)


def test_they_hold_what_the_target_counts_unless_that_is_hidden(emptied_client):
    shop, model = open_history(emptied_client), future_model(emptied_client)

    def worked_out(target, **fields):
        with shop.read() as snapshot:
            request = ModelRequest(**model.fields | {"target": target} | fields)
            nodes = [sets.rows for sets in prepare(snapshot, request, 10**8).fetch()[0].forest.walk()]
        return {
            field.column: node.numbers(n, np.arange(node.size))
            for node in nodes
            for n, field in enumerate(node.node.fields)
            if "where" in field.column
        }

    found = worked_out(SPENDS | {"where": LARGE})
    passes, totals = found["rows where total > 50"], found["total where total > 50"]
    assert (set(passes), np.isnan(totals).tolist()) == ({0, 1}, (passes == 0).tolist())
    assert set(totals[passes == 1]) <= {row[4] for row in history()["invoice"] if row[4] > 50}

    counted = BUYS | {"column": "total", "where": condition("id", "in", list(range(1, 99)))}
    assert [len(name) < 100 for name in worked_out(counted)] == [True]
    assert worked_out(SPENDS) == worked_out(SPENDS | {"where": LARGE}, ignore=["invoice.total"]) == {}
    assert worked_out(BUYS | {"where": condition("paid", "is_null", False)}) == {}


def test_inline_examples_and_exported_models_have_them_too(emptied_client):
    open_history(emptied_client)
    model = future_model(emptied_client, target=SPENDS | {"where": LARGE + condition("customer_id", "!=", 4)})

    names = {each["attribute"] for each in model.train(max_depth=1)["inputs"]}
    files = {"file": ("m.kinwise", model.get("export").content)}
    accepted(emptied_client.post("/v1/model-imports", data={"name": "copy"}, files=files))

    assert "invoice.mean(rows where total > 50 and customer_id != 4)" in names
    inline = Model(emptied_client, "copy").predict(examples=[model.example(2), model.example(4)])
    stored = [each["prediction"] for each in model.predict(keys=[2, 4])]
    assert [each["prediction"] for each in inline] == pytest.approx(stored)
