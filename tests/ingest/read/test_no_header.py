"""A file with no header keeps its first row, or the doubt is named."""

import pytest

from tests.helpers.datasets import accepted
from tests.helpers.uploads import codes


def declaring(**fields):
    return {"tables": {"t": {"primary_key": [], **fields}}}


def test_the_first_row_is_read_as_data_names_or_with_a_warning(shop):
    cases = {
        "1.5,2,7\n2.5,3,9\n4,1,1\n": (3, "no_header"),
        "1,1,1\n2,1,0\n": (2, "no_header"),
        "7,2024-01-05,Ann,\n8,2024-02-06,Bob,x\n": (2, "no_header"),
        "\nC001;Ann;2,5\nC002;Bob;3\n": (2, "no_header"),
        "C001,ann@example.com\nC002,bob@example.com\n": (2, "no_header"),
        "Ann,2019\nBob,2020\n": (2, "no_header"),
        "red,oval\nred,flat\ntan,oval\n": (3, "no_header"),
        "5\n6\n7\n": (3, "no_header"),
        "7,Ann,2.5\n": (1, "no_header"),
        "Ann,Lyon\nBob,Nice\nCy,Metz\n": (2, "data_as_header"),
        "?,Ann,x\n2,Bob,y\n": (1, "data_as_header"),
        "1,Ann,2.5\n\nx,Bob,y\n3,Cy,4\n": (1, "guessed_header"),
        "red\ntan\nred\n": (2, "data_as_header"),
        "7,pending,2.5\n8,3,1\n9,4,2\n": (2, "data_as_header"),
        "2023,2024\n5,6\n7,8\n": (2, "data_as_header"),
        "0,1,2\n5,6,7\n": (1, "data_as_header"),
        "land,2023,2024\nFR,6,7\n": (1, "data_as_header"),
        "id,2023,2024\n1,6,7\n": (1, None),
        "Name,Town\nAnn,Lyon\nBob,Nice\n": (2, None),
        "hue,cut\nred,oval\ntan,flat\n": (2, None),
        "field,type\nid,int\nname,text\n": (2, None),
    }
    names = {text: f"t{at}" for at, text in enumerate(cases)}

    dataset = shop.create({"foreign_keys": []}, **{name: text for text, name in names.items()})

    about = [each for each in dataset["warnings"] if "header" in each["code"]]
    found = {each["detail"].split("'")[1]: each["code"] for each in about}
    assert {text: (dataset["tables"][name]["rows"], found.get(name)) for text, name in names.items()} == cases
    assert len(about) == len(found)


@pytest.mark.parametrize(
    ("declared", "row"),
    [
        ({"header_row": 0}, {"column_1": 2023, "column_2": 2024}),
        ({"header_row": 0, "columns": {"b": {}, "a": {}}}, {"b": 2023, "a": 2024}),
        ({"header_row": 1}, {"2023": 5, "2024": 6}),
    ],
)
def test_a_declaration_settles_it(shop, declared, row):
    dataset = shop.create(declaring(**declared), t="2023,2024\n5,6\n")

    assert (shop.rows("t")[0], codes(dataset)) == ({"_row": 1, **row}, [])


def test_rows_are_added_with_or_without_the_declared_names(shop):
    shop.create(declaring(header_row=0, columns={"who": {}, "where": {}}), t="Ann,Lyon\n")

    accepted(shop.upsert("t", "Bob,Nice\n"))
    accepted(shop.upsert("t", "who,where\nCy,Metz\n"))

    assert shop.column("t", "who") == ["Ann", "Bob", "Cy"]


def test_a_table_with_no_header_takes_more_such_files(shop):
    assert shop.create(t="7,Ann,2.5\n8,Bob,3\n")["tables"]["t"]["header_row"] == 0

    accepted(shop.upsert("t", "9,Cy,4\n"))

    assert shop.column("t", "column_2") == ["Ann", "Bob", "Cy"]
