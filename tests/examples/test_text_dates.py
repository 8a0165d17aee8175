"""One stray word among a set's dates must not let its later rows in."""

from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.models import Model, csv, link


def test_the_model_is_refused_until_the_column_is_settled(client):
    def schema(**visit):
        return {"tables": {"visit": visit}, "foreign_keys": [link("visit", "t_id", "t")]}

    shop = Shop(client)
    shop.create(
        schema(),
        t=csv("id,day,x,y", [(n, "2024-01-15", n % 7, "ab"[n % 2]) for n in range(30)]),
        visit=csv("t_id,seen", [(n % 30, f"2024-01-{n % 28 + 1:02}" if n else "soon") for n in range(60)]),
    )
    model = Model(client, root="t", target="y", as_of="day")

    assert refused(model.request(), "time_column_needed")["choices"] == ["seen"]
    for settled in (schema(time_column=None), schema(columns={"seen": {"kind": "datetime", "missing": ["soon"]}})):
        accepted(shop.put_schema(settled))
        assert model.train()["status"] == "ready"
