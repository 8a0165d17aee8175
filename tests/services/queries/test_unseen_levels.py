"""A level that training never saw is named in every reply about a row that has it, and in no other."""

import json
import re

from tests.helpers.datasets import Shop, accepted
from tests.helpers.models import Model, condition, csv, keyed, link, one_table

NOMINAL = {"kind": "nominal"}
NEW = {"tier": "Platinum", "town": {"coast": "east"}, "call": [{"topic": "refund"}, {"topic": "rare"}]}
NAMED = {"tier": "'Platinum'", "town.coast": "'east'", "call.topic": "'refund'"}


def named(warnings):
    found = (re.match(r"Training never saw (.*) in '(.*?)',", each["detail"]) for each in warnings)
    return {match[2]: match[1] for match in found}


def open_club(client, members):
    schema = keyed(
        "member", "town", "call", links=[link("member", "town_id", "town"), link("call", "member_id", "member")]
    )
    shop = Shop(client)
    shop.create(
        schema,
        member=csv("id,town_id,tier,y", [(n, n % 2, ("Gold", "Silver")[n % 2], "ab"[n % 2]) for n in range(members)]),
        town="id,coast\n0,north\n1,south\n2,east\n",
        call=csv("id,member_id,topic", [(n, n, ("bill", "help")[n % 2] if n else "rare") for n in range(members)]),
    )
    return shop


def test_unseen_levels_of_the_root_its_lookups_and_its_sets_are_named(emptied_client):
    shop, model = open_club(emptied_client, 30), Model(emptied_client, root="member", target="y", max_depth=1)
    model.train(algorithm="auto")
    accepted(shop.upsert("member", [{"id": 99, "town_id": 2, "tier": "Platinum"}]))
    accepted(shop.upsert("call", [{"id": 99, "member_id": 99, "topic": "refund"}]))

    def replies(key, example):
        bodies = [
            model.post("predict", keys=[key]),
            model.post("predict", keys=[key]),
            model.post("predict", keys=[key], explain=True),
            model.post("predict", examples=[example] * 3),
            model.post("similar", key=key),
            model.post("similar", example=example),
            model.post("distances", a=[key], b=[1]),
            model.get("predictions", condition("id", "in", [1, key]), limit=1),
        ]
        file = model.get("predictions", condition("id", "=", key), format="parquet")
        found = [
            *(accepted(reply)["warnings"] for reply in bodies),
            json.loads(file.headers.get("Kinwise-Warnings", "[]")),
        ]
        return list(map(named, found))

    assert replies(99, NEW) == [NAMED] * 9
    assert accepted(model.post("predict", examples=[{"tier": "gold ", "call": [{"topic": "BILL"}]}]))["warnings"] == []
    assert replies(0, model.example(0)) == [{}] * 9
    assert named(accepted(model.post("predict", keys=[1], set={"tier": "Glod"}))["warnings"]) == {"tier": "'Glod'"}


def test_a_level_that_one_of_many_training_rows_had_is_not_named(emptied_client):
    open_club(emptied_client, 600)
    model = Model(emptied_client, root="member", target="y", max_depth=1, params={"set_distance": "profile"})
    model.train()

    assert accepted(model.get("predictions"))["warnings"] == []
    assert named(accepted(model.post("predict", examples=[NEW]))["warnings"]) == NAMED


def test_many_unseen_levels_make_a_few_short_warnings(emptied_client):
    names = [f"c{n}" for n in range(20)]
    rows = [(n, *["uv"[n % 2]] * len(names), "ab"[n % 2]) for n in range(12)]
    model = one_table(emptied_client, csv(",".join(["id", *names, "y"]), rows), columns=dict.fromkeys(names, NOMINAL))
    model.train()

    examples = [dict.fromkeys(names, f"{n}" * 500) for n in range(50)]
    details = [each["detail"] for each in accepted(model.post("predict", examples=examples))["warnings"]]

    assert (len(details), max(map(len, details)) < 500) == (6, True)
    assert ("and 45 more in 'c0'" in details[0], details[-1].endswith("'c9' and 10 more.")) == (True, True)
