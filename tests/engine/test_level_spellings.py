"""`Gold`, `gold` and `gold ` are one level, wherever a model or a condition meets them."""

import numpy as np
import pytest

from tests.helpers.datasets import Shop
from tests.helpers.models import ALGORITHMS, Model, condition, csv, keyed, link, one_table

TIERS = ("Gold", "Silver", "Bronze")


def careless(level, rng):
    return rng.choice([level, level.lower(), f"{level.lower()} ", f" {level.upper()}"], p=[0.55, 0.15, 0.15, 0.15])


def members(client, name, spell):
    """Each member has a tier, a town with one, and three visits with one. All bear on `y`."""
    rng, slips = np.random.default_rng(0), np.random.default_rng(1)
    own, town, visits = rng.integers(3, size=90), rng.integers(30, size=90), rng.integers(3, size=(90, 3))
    y = (own == 0) * 1 + (town % 3 == 1) + (visits == 2).sum(axis=1) > 1
    tiers = [spell(TIERS[tier], slips) for tier in own]
    Shop(client, name).create(
        keyed("member", "town", "visit", links=[link("member", "town_id", "town"), link("visit", "of", "member")]),
        member=csv("id,town_id,tier,y", zip(range(90), town, tiers, y, strict=True)),
        town=csv("id,tier", [(n, spell(TIERS[n % 3], slips)) for n in range(30)]),
        visit=csv("id,of,tier", [(n, n // 3, spell(TIERS[tier], slips)) for n, tier in enumerate(visits.ravel())]),
    )


@pytest.fixture(scope="module")
def api(module_client):
    members(module_client, "clean", lambda level, _: level)
    members(module_client, "messy", careless)
    return module_client


def trained(api, dataset, **fields):
    model = Model(api, dataset, dataset=dataset, root="member", target="y", **fields)
    model.train()
    return model


def chances(model, **asked):
    return [each["probabilities"]["True"] for each in model.predict(**asked)]


def shouted(value):
    if isinstance(value, dict):
        return {key: f"{item.upper()} " if key == "tier" else shouted(item) for key, item in value.items()}
    return list(map(shouted, value)) if isinstance(value, list) else value


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    "fields",
    [*({"algorithm": name} for name in ALGORITHMS), {"params": {"set_distance": "chamfer"}}],
    ids=[*ALGORITHMS, "matched"],
)
def test_careless_spelling_changes_nothing_in_training_or_in_a_request(api, fields):
    clean, messy, keys = trained(api, "clean", **fields), trained(api, "messy", **fields), list(range(8))
    expected = chances(clean, keys=keys)

    assert len(set(expected)) > 1
    assert chances(messy, keys=keys) == pytest.approx(expected, abs=1e-5)
    assert chances(clean, examples=[shouted(clean.example(key)) for key in keys]) == pytest.approx(expected, abs=1e-5)
    assert messy.describe()["inputs"] == clean.describe()["inputs"]


@pytest.mark.parametrize(("op", "value"), [("=", "gold"), ("!=", "GOLD "), ("in", ["gold", "bronze"])])
def test_a_condition_finds_every_spelling_and_cells_keep_theirs(api, op, value):
    wanted = {each.strip().title() for each in np.ravel(value)}
    expected = [row["id"] for row in Shop(api, "clean").rows("member") if (row["tier"] in wanted) != (op == "!=")]
    found = Shop(api, "messy").rows("member", condition("tier", op, value))

    assert [row["id"] for row in found] == expected
    assert len({row["tier"] for row in found}) >= 4


def levels_of(client, name, cells, **fields):
    model = one_table(client, csv("id,v,y", [(n, v, n % 2) for n, v in enumerate(cells)]), name=name, **fields)
    return model, model.train()["inputs"][0]["levels"]


@pytest.mark.parametrize("codes", [("a", "A", "b", "B"), ("AA", "Aa", "aa"), ("mW", "MW"), ("x7Kq", "X7kQ", "x7kq")])
def test_distinct_codes_stay_apart(emptied, codes):
    _, levels = levels_of(emptied, "codes", codes * 10 + (f"{codes[0]} ",))

    assert sorted(levels) == sorted(codes)
    assert len(Shop(emptied, "codes").rows("t", condition("v", "=", codes[0]))) == 11


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["M"] * 20 + ["m"] + ["F"] * 9 + ["f "], ["M", "F"]),
        (["No", "no", "No", "Yes"] * 5, ["No", "Yes"]),
        (["PayPal", "paypal", "PayPal", "cash"] * 5, ["PayPal", "cash"]),
    ],
)
def test_slips_and_words_are_no_codes(emptied, cells, expected):
    assert levels_of(emptied, "words", cells)[1] == expected


def test_an_experts_pairs_match_any_spelling_and_can_keep_two_apart(emptied):
    def model(name, *pair):
        columns = {"v": {"similarity": {"pairs": [[*pair, 0.8]]}}}
        return levels_of(emptied, name, ["Gold", "Silver", "Bronze", "Gold", "gold"] * 6, columns=columns, **snn)

    snn = {"algorithm": "snn"}
    loose, levels = model("loose", "GOLD", "silver ")
    (gaps,) = loose.distances([4], [0, 1, 2])

    assert levels == ["Gold", "Bronze", "Silver"]
    assert gaps[0] < gaps[1] < gaps[2]
    assert model("apart", "Gold", "gold")[1] == ["Gold", "Bronze", "Silver", "gold"]


def test_a_condition_names_an_ordinal_level_in_any_spelling(emptied):
    levels_of(emptied, "ranks", TIERS * 4, columns={"v": {"levels": list(TIERS[::-1])}})

    assert set(Shop(emptied, "ranks").column("t", "v", condition("v", ">=", "silver "))) == {"Gold", "Silver"}


@pytest.fixture
def emptied(api):
    yield api
    for name in {each["name"] for each in api.get("/v1/datasets").json()["items"]} - {"clean", "messy"}:
        api.delete(f"/v1/datasets/{name}?cascade=true").raise_for_status()
