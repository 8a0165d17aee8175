"""What a prototype says of its members, held against the tables; and the names of segments."""

from statistics import median_high

import numpy as np
import pytest

from kinwise_schemas.models import Model as Described
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.models import ALGORITHMS, Model, csv, keyed, link, one_table
from tests.helpers.segments import names, rename, segmented

RNG = np.random.default_rng(0)
# The first 25 buy often, and those from 45 on dearly. `months` repeats `age`. The shops split them in the same way.
BUYERS = {n: {"age": 20 + int(RNG.integers(40)), "shop": int(n < 25)} for n in range(70)}
AMOUNTS = {
    n: [int(RNG.integers(10, 20)) + 80 * (n >= 45) for _ in range(RNG.integers(1, 4) + 8 * (n < 25))] for n in BUYERS
}
FROM_TABLES = {
    "age": lambda n: BUYERS[n]["age"],
    "months": lambda n: 12 * BUYERS[n]["age"],
    "sale.count()": lambda n: len(AMOUNTS[n]),
    **{f"sale.{op}(amount)": lambda n, op=op: getattr(np, op)(AMOUNTS[n]) for op in ("mean", "min", "max", "sum")},
}


@pytest.fixture(scope="module")
def buyers(make_site):
    rows = [(n, one["age"], 12 * one["age"], one["shop"], "ab"[n < 25]) for n, one in BUYERS.items()]
    sales = enumerate((n, amount) for n in BUYERS for amount in AMOUNTS[n])
    with make_site() as site:
        Shop(site).create(
            keyed("buyer", "sale", "shop", links=[link("sale", "buyer_id", "buyer"), link("buyer", "shop_id", "shop")]),
            buyer=csv("id,age,months,shop_id,kind", rows),
            sale=csv("id,buyer_id,amount", [(n, *sale) for n, sale in sales]),
            shop="id\n0\n1\n",
        )
        yield Model(site, root="buyer", target="kind")


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    "fields",
    [*({"algorithm": each} for each in ALGORITHMS), {"target": None, "task": "clustering", "ignore": ["buyer.kind"]}],
    ids=[*ALGORITHMS, "segments"],
)
def test_traits_and_weights_are_true_of_the_tables(buyers, fields):
    buyers.train(**fields)
    prototypes = buyers.items("prototypes")

    assert any(trait["path"] == ["sale"] for each in prototypes for trait in each["distinctive"])
    for prototype in prototypes[:6]:
        members = {each["key"] for each in buyers.items("members", key=prototype["key"])}
        for trait in prototype["distinctive"]:
            # What the shop's other buyers do is no trait, though it would part these best.
            read = FROM_TABLES[trait["attribute"]]
            ours, theirs = ([read(n) for n in BUYERS if (n in members) == side] for side in (True, False))
            value, typical = median_high(ours), median_high(theirs)
            agreeing = np.mean(np.sign(np.subtract(ours, typical)) == np.sign(value - typical))
            assert (trait["value"], trait["typical"], trait["share"]) == pytest.approx((value, typical, agreeing))
            assert agreeing >= (0.6 if len(members) >= 5 else 1)
        columns = [(trait["column"] or "").replace("months", "age") for trait in prototype["distinctive"]]
        assert len(set(columns)) == len(columns)
        whole = accepted(buyers.get("prototype", key=prototype["key"]))
        assert prototype | {"version": whole["version"]} == whole | {"weights": whole["weights"][:5]}
        assert sum(weight["share"] for weight in whole["weights"]) == pytest.approx(1)
        known = {each["attribute"]: each["value"] for each in whole["weights"] if each["attribute"] in FROM_TABLES}
        assert known == pytest.approx({name: FROM_TABLES[name](prototype["key"]) for name in known}, rel=1e-4)
        assert known


def test_segments_are_named_in_the_tables_words(buyers):
    ignored = ["buyer.kind", "buyer.age", "buyer.months", "shop"]
    kinds = Model(buyers.client, "kinds", root="buyer", task="clustering", ignore=ignored)
    described = kinds.train(params={"segments": 3})
    segments = kinds.items("prototypes")

    frequent, dear = (next(each for each in segments if each["key"] in keys) for keys in (range(25), range(45, 70)))

    assert "many sales" in frequent["name"].lower()
    assert "Number of sales is 10 (others: 2)" in [trait["text"] for trait in frequent["distinctive"]]
    assert "high" in dear["name"].lower()
    assert "amount" in dear["name"]
    assert len({each["name"] for each in segments}) == 3
    model = Described.model_validate(described | {"inputs": described["inputs"] * 100})
    assert max(len(repr(model)), len(str(model))) < 2000
    assert f"inputs=<{len(model.inputs)} items>" in repr(model)


def test_a_small_region_does_not_tell_a_deleted_members_value(client):
    rows = [*((n, n, "low") for n in range(20)), (20, 900, "high"), (21, 987, "high")]
    model = one_table(client, csv("id,x,y", rows), target=None, task="clustering", ignore=["t.y"])
    model.train(params={"segments": 2})
    before = model.items("prototypes")[1]

    accepted(Shop(client).put_table("t", csv("id,x,y", rows[:-1])))

    assert before["distinctive"][0]["value"] == 987
    assert model.items("prototypes")[1]["size"] == 1
    assert "987" not in model.get("prototypes").text


def test_a_name_is_a_users_text_and_survives_a_restart(make_client, tmp_path):
    with make_client(tmp_path) as client:
        model = segmented(client)
        generated = names(model)
        given = accepted(rename(model, "2", " <b>Aînés</b>'; -- "))
        refused(rename(model, "1", "<B>aînés</B>'; --"), "name_taken", 409)
        refused(rename(model, "4", "x"), "unknown_segment", 404)
        assert {rename(model, "1", name).status_code for name in (" ", "a\nb", "x" * 81, 5)} == {422}
    with make_client(tmp_path) as client:
        model = Model(client, "shop")
        kept = names(model)
        accepted(rename(model, "2", None))
        assert names(model) == generated

    assert [name.split(",")[0] for name in generated] == ["High income", "High age", 'Town "Nice"']
    assert given == {"label": "2", "name": "<b>Aînés</b>'; --", "renamed": True}
    assert kept == [generated[0], given["name"], generated[2]]
