"""Awkward shapes and names, from files with no more schema than they need, through to a model's answers."""

import csv
import io

from tests.helpers.datasets import accepted


def train(shop, root, **fields):
    request = {"name": "m", "dataset": shop.name, "root": root, "algorithm": "knn", **fields}
    return accepted(shop.client.post("/v1/models?wait=60", json=request))


def ask(shop, route, **body):
    return accepted(shop.client.post(f"/v1/models/m/{route}", json=body))


def lines(header, row, count=12):
    return "\n".join([header, *(row(n) for n in range(1, count + 1))]) + "\n"


def test_one_late_code_makes_the_keys_strings_and_a_child_still_joins(shop):
    dataset = shop.create(part=lines("id,n", lambda n: f"{n},{n % 7}", 30_000) + "R77,0\n", use="id,part_id\n1,12\n")

    assert (dataset["tables"]["part"]["rows"], dataset["warnings"]) == (30_001, [])
    assert shop.column("part", "id", [{"column": "id", "op": "in", "value": [12, "R77"]}]) == ["12", "R77"]
    train(shop, "use")
    assert accepted(shop.client.get("/v1/models/m/examples?key=1"))["part"]["n"] == 5


def test_a_target_of_two_numbers_is_two_classes_spelt_as_in_the_file(shop):
    shop.create(t=lines("id,x,y", lambda n: f"{n},{n % 5},{n % 2}.0"))

    model = train(shop, "t", target="y")

    assert (model["task"], model["classes"]) == ("classification", ["0.0", "1.0"])


def test_nominal_columns_are_equal_or_not(shop):
    shop.create(t="id,hue,cut\n1,red,oval\n2,red,flat\n3,tan,flat\n")
    train(shop, "t")

    assert ask(shop, "distances", a=[1, 2], b=[2, 3])["distances"] == [[0.5, 1], [0, 0.5]]


def test_a_primary_key_may_be_a_foreign_key(shop):
    link = {"table": "plan", "columns": ["id"], "references": "user"}
    shop.create({"foreign_keys": [link]}, user="id,age\n1,30\n2,40\n3,50\n", plan="id,tier\n1,gold\n3,free\n")
    train(shop, "user")

    plans = [accepted(shop.client.get(f"/v1/models/m/examples?key={key}"))["plan"] for key in (1, 2)]

    assert [[row["tier"] for row in rows] for rows in plans] == [["gold"], []]


def test_two_keys_to_one_table_have_names_of_their_own(shop):
    links = [{"table": "trip", "columns": [column], "references": "port"} for column in ("from_id", "to_id")]

    dataset = shop.create({"foreign_keys": links}, port="id\n1\n2\n", trip="id,from_id,to_id\n1,1,2\n")

    assert [(link["name"], link["reverse_name"]) for link in dataset["foreign_keys"]] == [
        ("port_by_from_id", "trip_by_from_id"),
        ("port_by_to_id", "trip_by_to_id"),
    ]


def test_names_from_sql_and_with_dots_and_quotes_work_everywhere(shop):
    shop.create(
        order=lines('id;select;"a""b";tank.temp', lambda n: f"{n};{'xy'[n % 2]};{n % 2 * 10 + n % 3};{n},5"),
        group=lines("id,order_id,from", lambda n: f"{n},{n},{n % 4}"),
    )

    model = train(shop, "order", target="select", ignore=["order.tank.temp"])
    near = ask(shop, "similar", key=1, k=1, where=[{"column": 'a"b', "op": ">", "value": 5}])["neighbors"]

    assert {each["column"] for each in model["inputs"]} == {'a"b', "from"}
    assert near[0]["row"]["select"] == "y"
    assert ask(shop, "predict", examples=[{'a"b': 11}])["predictions"][0]["prediction"] == "y"


def test_the_table_that_a_target_refers_to_is_not_read(shop):
    dataset = shop.create(
        genre="id,tempo\n1,90\n2,140\n", track=lines("id,genre_id,length", lambda n: f"{n},{n % 2 + 1},{n * 7 % 11}")
    )

    model = train(shop, "track", target="genre_id")

    assert [link["references"] for link in dataset["foreign_keys"]] == ["genre"]
    assert (model["classes"], [each["attribute"] for each in model["inputs"]]) == (["1", "2"], ["length"])


def test_a_formula_or_markup_stays_text_in_an_export(shop):
    shop.create(t=lines("id,note,y", lambda n: f"{n},{['=1+1', '<b>x</b>'][n % 2]},{'ab'[n % 2]}"))
    train(shop, "t", target="y")

    export = shop.client.get("/v1/models/m/predictions?format=csv").text

    assert {row["note"] for row in csv.DictReader(io.StringIO(export))} == {"'=1+1", "<b>x</b>"}
    assert set(shop.column("t", "note")) == {"=1+1", "<b>x</b>"}
