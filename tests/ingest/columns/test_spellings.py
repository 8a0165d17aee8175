"""Numbers, times and gaps are read however a file spells them, with nothing declared."""

import csv
import io
import random
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.helpers.datasets import accepted, refused, table_schema
from tests.helpers.models import Model


def as_file(delimiter=",", **columns):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([columns, *zip(*columns.values(), strict=True)])
    return text.getvalue()


def warned(description):
    return [(warning["code"], warning["detail"].split("'")[3]) for warning in description["warnings"]]


def columns_of(description):
    return {name: column | {"reason": None} for name, column in description["tables"]["t"]["columns"].items()}


def equal(column, value):
    return [{"column": column, "op": "=", "value": value}]


NUMBERS = {
    "comma": (["20,5", "21,75", "3"], [20.5, 21.75, 3]),
    "english": (["1,234.5", "12", "1,234,567"], [1234.5, 12, 1234567]),
    "german": (["1.234,5", "1.234", "-0,5"], [1234.5, 1234, -0.5]),
    "spaces": (["1 234,5", "1\u00a0234", "1\u202f234\u202f567"], [1234.5, 1234, 1234567]),
    "swiss": (["1'234.5", "CHF 12", "1\u2019000"], [1234.5, 12, 1000]),
    "indian": (["₹12,34,567.5", "₹1", "1,00,000"], [1234567.5, 1, 100000]),
    "dollars": (["$1,200.50", "-$3", "($4.25)"], [1200.5, -3, -4.25]),
    "euros": (["12,50 €", "-3 €", "1.000 €"], [12.5, -3, 1000]),
    "shares": (["12.5%", "100 %", "0"], [12.5, 100, 0]),
    "guarded": (["'-$3.50", "'+$2", "$1"], [-3.5, 2, 1]),
    "minuses": (["\u22125", "7.5-", "(2)"], [-5, -7.5, -2]),
    "gaps": (["1", "Null", "#DIV/0!"], [1, None, None]),
    "dashes": (["-", "N.A.", "2.5"], [None, None, 2.5]),
}
TIMES = {
    "british": (["03/04/2022", "25/4/2022 08:30"], ["2022-04-03", "2022-04-25T08:30:00"]),
    "american": (["4/25/22 1:05 PM", "4/3/22 12:00:01am"], ["2022-04-25T13:05:00", "2022-04-03T00:00:01"]),
    "dotted": (["03.04.2022", "25.04.2022, 08:30:15"], ["2022-04-03", "2022-04-25T08:30:15"]),
    "slashed": (["2022/4/3", "n/a"], ["2022-04-03", None]),
    "named": (["03-APR-22", "25-sep-99"], ["2022-04-03", "1999-09-25"]),
    "spoken": (["April 3rd, 2022", "Sept. 25, 2022"], ["2022-04-03", "2022-09-25"]),
    "mailed": (
        ["Sun, 03 Apr 2022 10:00:00 GMT", "Mon, 25 Apr 2022 10:00 +0200"],
        ["2022-04-03T10:00:00", "2022-04-25T08:00:00"],
    ),
    "zoned": (["2022-04-03 10:00:00 UTC", "2022-04-25 01:00 +02:00"], ["2022-04-03T10:00:00", "2022-04-24T23:00:00"]),
    "order_date": (["20220403", "20220425"], ["2022-04-03", "2022-04-25"]),
    "months": (["2022-04", "2022-12"], ["2022-04-01", "2022-12-01"]),
}


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(("cases", "kind"), [(NUMBERS, "numeric"), (TIMES, "datetime")])
def test_usual_spellings_are_read_found_by_filters_and_kept(shop, cases, kind):
    cells = {name: case[0] for name, case in cases.items()}
    description = shop.create(t=as_file(**cells))
    rows = shop.rows("t")

    assert {name: [row[name] for row in rows] for name in cases} == {name: case[1] for name, case in cases.items()}
    assert (set(shop.kinds("t").values()), warned(description)) == ({kind}, [])
    for index, row in enumerate(rows):
        where = [test for name in cases if row[name] is not None for test in equal(name, cells[name][index])]
        assert shop.rows("t", where) == [row]
    assert columns_of(accepted(shop.put_schema(description))) == columns_of(description)
    assert shop.rows("t") == rows
    accepted(shop.put_schema(table_schema(**{name: {"kind": "text"} for name in cases})))
    assert {name: [row[name] for row in shop.rows("t")] for name in cases} == cells


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("text", "values", "code"),
    [
        ("x\n03/04/2022\n25/04/2022\n", ["2022-04-03", "2022-04-25"], None),
        ("x\n03/04/2022\n", ["2022-04-03"], "ambiguous_dates"),
        ("x,y\n03/04/2022,12/25/2022\n", ["2022-03-04"], None),
        ("x\n03.04.2022\n", ["2022-04-03"], "ambiguous_dates"),
        ("x\n25/04/55\n", ["2055-04-25"], "ambiguous_century"),
        ("x,y\n1.234,a\n", [1.234], None),
        ('x,y\n"1,234",a\n', [1234], "ambiguous_numbers"),
        ('x,y\n"1,234",2.5\n', [1234], None),
        ("x;y\n1,234;a\n2,345;b\n", [1.234, 2.345], None),
        ("x;y\n1.234;a\n2.345;b\n", [1.234, 2.345], "ambiguous_numbers"),
        ("x;y\n1.234;2,5\n2.000;3\n", [1234, 2000], None),
        ("x\n5%\n0.5\n", [5, 0.5], "mixed_percentages"),
        ("x\n$3\n€4\n", ["$3", "€4"], "numbers_as_text"),
        ('x\n"1,5"\n2.5\n', ["1,5", "2.5"], "numbers_as_text"),
        ("x\n25/04/2022\n04/25/2022\n", ["25/04/2022", "04/25/2022"], "dates_as_text"),
        ("x\n+420 123 456 789\n", ["+420 123 456 789"], None),
        ("x\n10.11.12\n", ["2012-11-10"], "ambiguous_dates"),
        ("x\n12_03_4\n", ["12_03_4"], None),
    ],
)
def test_what_reads_two_ways_is_settled_by_the_table_or_warned_of(shop, text, values, code):
    description = shop.create(t=text)

    assert (shop.column("t", "x"), warned(description)) == (values, [(code, "x")] if code else [])


def test_a_late_row_decides(shop):
    many = 21_000
    columns = {
        "day": ["03/04/2022"] * many + ["04/25/2022"],
        "n": ["1.234"] * many + ["1.234,5"],
        "m": ["7"] * many + ["2,7"],
        "late": [""] * many + ["$5"],
        "mixed": ["2022-03-04"] * many + ["25 April 2022"],
    }

    assert warned(shop.create(t=as_file(**columns))) == []
    assert [[row[name] for name in columns] for row in shop.rows("t", sort="-_row", limit=2)] == [
        ["2022-04-25", 1234.5, 2.7, 5, "2022-04-25"],
        ["2022-03-04", 1234, 7, None, "2022-03-04"],
    ]


def test_later_rows_are_read_as_the_first_were(shop):
    shop.create(table_schema(["id"]), t='id,day,n\n1,04/25/2022,"1.234,5 €"\n')

    accepted(shop.upsert("t", "id,day,n\n2 ,03/04/2022,1.234\n"))
    accepted(
        shop.upsert("t", [{"id": 3, "day": "03/04/2022", "n": "2,5 €"}, {"id": 4, "day": "2022-03-04", "n": 1.234}])
    )

    assert shop.column("t", "n", equal("day", "03/04/2022")) == [1234, 2.5, 1.234]
    assert shop.column("t", "id") == [1, 2, 3, 4]
    assert refused(shop.upsert("t", "id,day\n5,04/26/2022\n6,26/04/2022\n"), "not_a_time")["line"] == 3
    assert refused(shop.upsert("t", "id,n\n5,$3\n"), "not_a_number")["line"] == 2
    assert refused(shop.upsert("t", "id,day\n5,04/26/22\n"), "not_a_time")["line"] == 2


def test_a_correction_reads_the_file_again_and_leaves_json_values(shop):
    shop.create(table_schema(), t='day,n,m\n03/04/2022,"1,234",7\n')
    accepted(shop.upsert("t", [{"day": "2022-04-03", "n": 2.5, "m": 2.345}]))

    description = accepted(
        shop.put_schema(table_schema(day={"format": "%m/%d/%Y"}, n={"decimal": ","}, m={"decimal": ","}))
    )

    assert warned(description) == []
    assert shop.column("t", "day") == ["2022-03-04", "2022-04-03"]
    assert (shop.column("t", "n"), shop.column("t", "m")) == ([1.234, 2.5], [7, 2.345])


def test_a_replacement_that_reads_two_ways_is_read_as_its_forerunner_was(shop):
    shop.create(t='day,n\n04/25/2022,"2,5"\n')

    assert warned(accepted(shop.put_table("t", "day,n\n03/04/2022,1.234\n"))) == []
    assert (shop.column("t", "day"), shop.column("t", "n")) == (["2022-03-04"], [1234])


def test_a_declared_kind_still_learns_its_spelling(shop):
    shop.create(t='a,b\n"007,5",20220403\n')

    accepted(shop.put_schema(table_schema(a={"kind": "numeric"}, b={"kind": "datetime"})))

    assert shop.rows("t") == [{"_row": 1, "a": 7.5, "b": "2022-04-03"}]
    assert refused(shop.put_table("t", 'a\n"1,5"\nmany\n'), "not_a_number")["line"] == 3


def test_gaps_among_words_and_keys(shop):
    columns = {
        "n": ["1", "NA", "3"],
        "hue": ["red", "?", "NA"],
        "country": ["FR", "NA", "NULL"],
        "sign": ["+", "-", "None"],
        "owner": ["7", "\\N", "8"],
    }
    description = shop.create(table_schema(owner={"kind": "key"}), t=as_file(**columns))

    assert [shop.column("t", name) for name in list(columns)[1:]] == [
        ["red", None, None],
        ["FR", "NA", None],
        ["+", "-", "None"],
        [7, None, 8],
    ]
    assert columns_of(accepted(shop.put_schema(description))) == columns_of(description)
    accepted(shop.put_schema(table_schema(hue={"missing": []})))
    assert shop.column("t", "hue") == columns["hue"]


def test_codes_identifiers_and_prose_are_told_from_measurements(shop):
    rng, rows = random.Random(0), range(40)
    words = ["the", "parcel", "came", "late", "but", "whole", "and", "dry"]
    expected = {
        "key": {
            "ticketId": [1000 + i for i in rows],
            "contact": [f"user{i}@example.com" for i in rows],
            "phone": [f"555 123 {400 + i}" for i in rows],
        },
        "nominal": {
            "zip": [10000 + i for i in rows],
            "store_id": [i % 5 for i in rows],
            "status_code": [200 + i % 3 for i in rows],
            "name": [f"Airport number {i}" for i in rows],
        },
        "numeric": dict.fromkeys(["paid", "humid", "num_items", "number_of_rooms", "lines_of_code"], rows),
        "text": {"review": [" ".join(rng.choices(words, k=7)) for _ in rows]},
    }
    columns = {name: cells for group in expected.values() for name, cells in group.items()}

    described = shop.create(table_schema(), t=as_file(**columns))["tables"]["t"]["columns"]
    accepted(shop.upsert("t", [dict.fromkeys(columns, 1)] * 40))

    assert shop.kinds("t") == {name: kind for kind, group in expected.items() for name in group}
    assert all(column["reason"] for column in described.values())


@pytest.mark.parametrize("seed", range(8))
def test_random_spellings_read_back_the_same_values(shop, seed):
    rng = random.Random(seed)
    group, point = rng.choice([(",", "."), (".", ","), (" ", ","), ("\u00a0", ","), ("'", "."), ("", ",")])
    unit, minus = rng.choice(["{}", "${}", "{} €", "{}%"]), rng.choice(["-{}", "({})", "\u2212{}"])
    day = rng.choice(["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%Y", "%B %d, %Y", "%Y/%m/%d", "%m-%d-%Y"])
    clock, case = rng.choice([" %H:%M", " %I:%M %p", " %H:%M:%S"]), rng.choice([str, str.upper, str.lower])
    numbers = [rng.choice([None, 1, 1, 1]) and round(rng.gauss() * 10 ** rng.randint(0, 7), 2) for _ in range(60)]
    times = [datetime(2001, 1, 1) + timedelta(rng.randrange(8000), 60 * rng.choice([0, 61, 799])) for _ in numbers]

    def number(value):
        if value is None:
            return case(rng.choice(["", "n/a", "Null", "-", "#value!"]))
        text = unit.format(f"{abs(value):,.2f}".translate({44: group, 46: point}))
        return minus.format(text) if value < 0 else text

    spelt = [case(time.strftime(day + clock * bool(time.hour))) for time in times]

    assert warned(shop.create(t=as_file(rng.choice(",;\t"), n=map(number, numbers), at=spelt))) == []
    assert shop.column("t", "n") == numbers
    assert shop.column("t", "at") == [time.isoformat().removesuffix("T00:00:00") for time in times]


def test_a_respelt_file_gives_the_clean_one_s_predictions(shop):
    rng = random.Random(0)
    prices = [round(rng.uniform(1, 5000), 2) for _ in range(40)]
    days = [datetime(2020, 1, 1) + timedelta(rng.randrange(900)) for _ in prices]
    hues = [rng.choice(["red", "tan", ""]) for _ in prices]
    same = {"id": range(40), "y": ["high" if price > 2500 else "low" for price in prices]}
    clean = as_file(**same, price=prices, day=[day.date() for day in days], hue=hues)
    euros = [f"{price:,.2f} €".translate({44: ".", 46: ","}) for price in prices]
    respelt = as_file(
        ";", **same, price=euros, day=[f"{day:%d/%m/%y}" for day in days], hue=[hue or "?" for hue in hues]
    )
    model, answers = Model(shop.client, root="t", target="y"), []
    shop.create(table_schema(["id"]))

    for text, example in [
        (clean, {"price": 2400.5, "day": "2021-04-03"}),
        (respelt, {"price": "2.400,50 €", "day": "03/04/21", "hue": "?"}),
    ]:
        accepted(shop.put_table("t", text))
        model.train()
        answers.append((model.predict(examples=[example]), model.distances([0, 1], [2, 3, 4])))

    assert answers[0] == answers[1]


def test_a_file_s_own_types_outrank_guesses_and_yield_to_declarations(shop):
    grades = pa.array(["1", "2"]).dictionary_encode()
    pq.write_table(pa.table({"blob": [b"\xff", b"\0"], "grade": grades, "n": [1.234, 2.345]}), file := io.BytesIO())

    shop.create(table_schema(), t=file.getvalue())
    assert shop.kinds("t") == {"blob": "ignore", "grade": "nominal", "n": "numeric"}

    accepted(shop.put_schema(table_schema(grade={"kind": "numeric"})))
    assert shop.rows("t")[0].items() >= {"grade": 1, "n": 1.234}.items()


def test_a_dash_beside_a_currency_is_zero(shop):
    shop.create(t='id,usd,eur\n1," $1,200.50 ","3,50 €"\n2, $-   ,- €\n3, $(4.00),-2 €\n')

    assert (shop.column("t", "usd"), shop.column("t", "eur")) == ([1200.5, 0, -4], [3.5, 0, -2])
    assert shop.column("t", "id", [{"column": "usd", "op": "=", "value": "$ -"}]) == [2]
