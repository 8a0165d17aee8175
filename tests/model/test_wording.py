"""Attributes and their values as sentences."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from kinwise.engine.data.shape import Attribute
from kinwise.engine.features.derived import Calendar, Comparison, Key, MissingIndicator, Where
from kinwise.engine.features.summaries import BELOW_ZERO, DISTINCT, GAP, SINCE, TREND, Own, Summary
from kinwise.examples.plan import make_plan
from kinwise.model.wording.labels import Labels
from kinwise.model.wording.names import capitalised, quoted, spoken
from kinwise.model.wording.quantities import is_same, number, pair
from kinwise.model.wording.sentences import Sentences
from kinwise.tables.layout import Column, ForeignKey, Layout, Table
from kinwise_schemas.models import Question

STORAGE = {"numeric": "DOUBLE", "datetime": "TIMESTAMP", "boolean": "BOOLEAN"}


def table(name, columns, time=None):
    kinds = {"id": "key"} | columns
    made = (Column(each, kind, STORAGE.get(kind, "VARCHAR"), n) for n, (each, kind) in enumerate(kinds.items()))
    return Table(name, name, tuple(made), ("id",), time, 9)


def link(child, column, parent, name=None, reverse=None):
    return ForeignKey(child, (column,), parent, ("id",), name or parent, reverse or child)


def labels_of(tables, links, **fields):
    question = Question(dataset="d", root=tables[0].name, **fields)
    return Labels(make_plan(Layout(tuple(tables), tuple(links)), question))


def own(node, column):
    return Own(next(n for n, field in enumerate(node.fields) if field.column == column))


def set_at(node, name):
    return next((n, child) for n, child in enumerate(node.sets) if child.table == name)


ROOT_COLUMNS = {"age": "numeric", "tier": "nominal", "vip": "boolean", "created_at": "datetime", "asked": "datetime"}
PURCHASE_COLUMNS = {"day": "datetime", "amount": "numeric", "kind": "nominal", "note": "text", "gift": "boolean"}
SHOP = labels_of(
    [
        table("customer", ROOT_COLUMNS | {"account_id": "key", "y": "nominal"}),
        table("purchase", PURCHASE_COLUMNS | {"customer_id": "key"}, "day"),
        table("item", {"purchase_id": "key", "price": "numeric", "returned": "boolean"}),
        table("account", {"opened": "datetime", "date": "datetime", "account_type": "nominal"}),
        table("trans", {"account_id": "key", "at": "datetime", "balance": "numeric"}, "at"),
    ],
    [
        link("purchase", "customer_id", "customer"),
        link("item", "purchase_id", "purchase"),
        link("customer", "account_id", "account"),
        link("trans", "account_id", "account"),
    ],
    target="y",
    as_of="asked",
)
ROOT = SHOP.root
(P, PURCHASE), (T, TRANS) = set_at(ROOT, "purchase"), set_at(ROOT, "trans")
AMOUNT, DAY, KIND = (own(PURCHASE, name) for name in ("amount", "day", "kind"))
REFUNDS = Where(AMOUNT.field, KIND.field, "refund")


def purchases(op, of=None, window=None, level=None):
    return Summary(P, op, own(PURCHASE, of) if isinstance(of, str) else of, level, window)


def items(op, of=None, level=None):
    position, node = set_at(PURCHASE, "item")
    return Summary(position, op, of and own(node, of), level)


def trans(op, of=None, window=None):
    return Summary(T, op, of and own(TRANS, of), window=window)


RECENT = Comparison(purchases("count", None, "30d"), "ratio", purchases("count"))
RISE = Comparison(purchases("mean", AMOUNT, "30d"), "difference", purchases("mean", AMOUNT, "90d"))
SENTENCES = {
    "Age is 23 (typical: 48)": (own(ROOT, "age"), 23.0, 48.0),
    "Age is 48": (own(ROOT, "age"), 48.0, 48.0),
    "Age is missing (typical: 48)": (own(ROOT, "age"), None, 48.0),
    "Age is 0.3 (typical: about the same)": (own(ROOT, "age"), 0.1 + 0.2, 0.3),
    'Tier is "gold" (typical: blank)': (own(ROOT, "tier"), "gold", " "),
    "Vip is true (typical: false)": (own(ROOT, "vip"), "true", "false"),
    "Created 57 years ago (typical: 11 years)": (own(ROOT, "created_at"), 20_826.0, 4000.0),
    "The account was opened 12 days ago (typical: 64 days)": (own(ROOT, "opened"), 12.0, 64.0),
    "The account's date is in 3 days (typical: 64 days)": (own(ROOT, "date"), -3.0, 64.0),
    "Month of the account's date is May (typical: July)": (Calendar(own(ROOT, "date").field, "month"), 5.0, 7.0),
    "Number of purchases in the last 7 days is 3 (typical: 1)": (purchases("count", None, "7d"), 3.0, 1.0),
    "No purchases in the last 3 years (typical: 4)": (purchases("count", None, "1095d"), 0.0, 4.0),
    "The account has 12 trans rows in the last hour (typical: 1)": (trans("count", None, "1h"), 12.0, 1.0),
    "The account has 1 trans (typical: 40)": (trans("count"), 1.0, 40.0),
    'The account\'s type is "joint"': (own(ROOT, "account_type"), "joint", "joint"),
    "Last purchase 12 days ago (typical: 64 days)": (purchases("min", DAY), 12.0, 64.0),
    "Last purchase 6 hours ago (typical: never)": (purchases("min", DAY), 0.25, None),
    "No purchases (typical: the last one 64 days ago)": (purchases("min", DAY), None, 64.0),
    "First purchase among the last 3 was 9 days ago (typical: 62 days)": (purchases("max", DAY, "3 rows"), 9.0, 62.0),
    "Last purchase's amount was 10 (typical: 5)": (purchases("mean", AMOUNT, "1 rows"), 10.0, 5.0),
    "Average amount in the last 3 purchases is 20.6 (typical: 5)": (purchases("mean", AMOUNT, "3 rows"), 20.61, 5.0),
    "The account's lowest trans balance in the last 90 days was −820 (typical: 14,300)": (
        trans("min", "balance", "90d"),
        -820.0,
        14_300.0,
    ),
    'Total purchase amount where kind is "refund" is 70 (typical: 0)': (purchases("sum", REFUNDS), 70.0, 0.0),
    'No purchases with known amount where kind is "refund" (typical: highest amount 35)': (
        purchases("max", REFUNDS),
        None,
        35.0,
    ),
    '40% of purchases in the last 30 days have kind "refund" (typical: 8.2%)': (
        purchases("share", KIND, "30d", "refund"),
        0.4,
        0.082,
    ),
    'None of the purchases have note with "late" (typical: 50%)': (purchases("share", "note", level="late"), 0.0, 0.5),
    "9.8% of the account's trans rows have balance below zero (typical: 0%)": (
        trans(BELOW_ZERO, "balance"),
        0.098,
        0.0,
    ),
    "Last purchase where gift is true was 1 day ago (typical: never)": (
        purchases(SINCE, "gift", level="true"),
        1.0,
        None,
    ),
    "Average time between purchases is 51 days (typical: 29 days)": (purchases(GAP, DAY), 51.0, 29.0),
    "Fewer than two purchases, so no time between them (typical: 29 days)": (purchases(GAP, DAY), None, 29.0),
    "Trend of purchase amount is −0.261 a day (typical: +0.1 a day)": (purchases(TREND, AMOUNT), -0.261, 0.1),
    "Number of different kind values in purchases is 4 (typical: 2)": (purchases(DISTINCT, KIND), 4.0, 2.0),
    "Number of days with purchases is 4 (typical: 2)": (purchases(DISTINCT, Calendar(DAY.field, "date")), 4.0, 2.0),
    "Average purchase time of day is 14:30 (typical: 09:00)": (
        purchases("mean", Calendar(DAY.field, "hour")),
        14.5,
        9.0,
    ),
    "Number of items is 15 (typical: 10)": (purchases("sum", items("count")), 15.0, 10.0),
    "Highest item price was 99 (typical: 10)": (purchases("max", items("max", "price")), 99.0, 10.0),
    "Average item price per purchase is 47 (typical: 3)": (purchases("mean", items("mean", "price")), 47.0, 3.0),
    "Average share of items returned per purchase is 78% (typical: 17%)": (
        purchases("mean", items("share", "returned", "true")),
        0.78,
        0.17,
    ),
    "Share of items not returned in the last purchase was 50% (typical: 100%)": (
        purchases("mean", items("share", "returned", "false"), "1 rows"),
        0.5,
        1.0,
    ),
    "Number of purchases in the last 30 days is 80% of the all-time number (typical: 50%)": (RECENT, 0.8, 0.5),
    "Number of purchases in the last 30 days cannot be compared with the all-time number, as one is missing or zero "
    "(typical: 50%)": (RECENT, None, 0.5),
    "Average purchase amount in the last 30 days is 2.5 below that in the last 90 days (typical: the same)": (
        RISE,
        -2.5,
        0.0,
    ),
    "Average purchase amount is 4.9 times its spread (typical: 3 times)": (
        Comparison(purchases("mean", AMOUNT), "ratio", purchases("spread", AMOUNT)),
        4.9,
        3.0,
    ),
    'Highest purchase amount where kind is "refund" in the last 30 days is 104% of the average purchase amount in '
    "that time (typical: 42%)": (
        Comparison(purchases("max", REFUNDS, "30d"), "ratio", purchases("mean", AMOUNT, "30d")),
        1.04,
        0.42,
    ),
    "Old.name is 2 (typical: 1)": (Attribute("old.name", "numeric", (), "name"), 2.0, 1.0),
}


@pytest.mark.parametrize("sentence", SENTENCES)
def test_each_kind_of_attribute_has_its_sentence(sentence):
    feature, value, typical = SENTENCES[sentence]
    assert Sentences(SHOP, feature).of(value, typical) == sentence


def test_what_has_no_sentence_has_a_name():
    account = next(n for n, key in enumerate(ROOT.identifiers) if key.table == "account")
    assert str(SHOP.of(Key(account))) == "account"
    assert str(SHOP.of(MissingIndicator(own(ROOT, "age").field))) == "lack of age"
    assert str(SHOP.of(RECENT)) == "number of purchases in the last 30 days relative to the all-time number"
    assert str(SHOP.of_set(TRANS.path)) == "the account's trans rows"
    assert str(SHOP.of_column((*PURCHASE.path, "item"), "price")) == "purchase item price"


@pytest.mark.parametrize(
    ("parent", "child", "column", "none", "highest"),
    [
        ("customers", "orders", "order_total", "No orders", "highest order total"),
        ("companies", "addresses", "floor", "No addresses", "highest address floor"),
        ("company", "delivery", "kg", "No deliveries", "highest delivery kg"),
        ("account", "trans", "amount", "No trans rows", "highest trans amount"),
        ("Invoice", "InvoiceLine", "UnitPrice", "No invoice lines", "highest invoice line unit price"),
        ("USER", "LOGIN", "MS", "No LOGIN rows", "highest LOGIN MS"),
        ("客户", "订单", "金额", "No 订单 rows", "highest 订单 金额"),
        ("клиент", "заказ", "сумма", "No заказ rows", "highest заказ сумма"),
        ("tank", "log", "tank.temp", "No logs", "highest log tank.temp"),
        ("tank", "log", 'a "b" {c}', "No logs", 'highest log a "b" {c}'),
    ],
)
def test_awkward_names_are_kept_readable(parent, child, column, none, highest):
    labels = labels_of([table(parent, {}), table(child, {"of": "key", column: "numeric"})], [link(child, "of", parent)])
    assert Sentences(labels, Summary(0, "count")).of(0.0, 0.0) == none
    assert str(labels.of(Summary(0, "max", Own(0)))) == highest


def test_two_keys_to_one_table_are_told_apart():
    keys = [link("trip", key, "port", f"port_by_{key}", f"trip_by_{key}") for key in ("originID", "home_port_id")]
    trip = table("trip", {"originID": "key", "home_port_id": "key", "load": "numeric"})
    port = table("port", {"depth": "numeric"})
    trips, ports = labels_of([trip, port], keys, max_depth=1), labels_of([port, trip], keys, max_depth=1)
    assert {str(trips.of(Own(n))) for n in (1, 2)} == {"the origin port's depth", "the home port's depth"}
    assert {str(ports.of(Summary(n, "count"))) for n in (0, 1)} == {
        "number of trips as origin",
        "number of trips as home port",
    }


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("driverRef", "Driver ref"),
        ("HTTPStatus", "HTTP status"),
        ("pH", "pH"),
        ("kWh", "kWh"),
        ("état_civil", "État civil"),
        ("__", "__"),
    ],
)
def test_a_name_starts_a_sentence(name, said):
    assert capitalised(spoken(name)) == said


def test_a_quoted_level_is_short_and_has_a_clear_end():
    assert [quoted('5" nail'), quoted("two\nlines"), quoted("x" * 99)] == ['“5" nail”', '"two lines"', f'"{"x" * 59}…"']


@pytest.mark.parametrize(
    ("unit", "value", "typical", "said"),
    [
        (None, 1.234e-9, -0.0, ("1.23e-09", "0")),
        (None, 0.00001234, 0.5, ("0.0000123", "0.5")),
        (None, -3.5e21, 1_234_567.8, ("−3.5e+21", "1,234,568")),
        (None, 2008.0, 1975.0, ("2008", "1975")),
        (None, 9890.0, 1920.0, ("9,890", "1,920")),
        (None, 47.6305, 47.5718, ("47.63", "47.57")),
        (None, 1_000_000.25, 1_000_000.0, ("1,000,000.2", "1,000,000")),
        (None, "a" * 70 + " north", "a" * 70 + " south", (f'"…{"a" * 19} north"', f'"…{"a" * 19} south"')),
        ("share", 0.0820, 0.0826, ("8.2%", "8.3%")),
        ("share", 0.9996, 0.5, ("99.96%", "50%")),
        ("days", 1 / 1440, 27.0, ("1 minute", "27 days")),
        ("days", 20_826.0, 20_900.0, ("57 years", "57.2 years")),
        ("times", 11.2, 5.54, ("11 times", "5.5 times")),
        ("hour", 23.9999, 12.5, ("00:00", "12:30")),
        ("hour", 12.501, 12.5, ("12:30:04", "12:30:00")),
        ("weekday", 7.0, 3.2, ("Sunday", "about Wednesday")),
        ("month", 3.1, 3.2, ("about March (3.1)", "about March (3.2)")),
        ("time", "2024-03-01T00:00:00", "2024-03-01T08:30:15", ("2024-03-01", "2024-03-01 08:30")),
        ("time", "2024-03-01T08:30:02", "2024-03-01T08:30:15", ("2024-03-01 08:30:02", "2024-03-01 08:30:15")),
    ],
)
def test_values_have_their_unit_and_the_digits_that_tell_them_apart(unit, value, typical, said):
    assert pair(unit, value, typical) == said


NUMBERS = st.floats(-1e300, 1e300, allow_subnormal=False)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(NUMBERS)
def test_a_number_reads_back_to_three_digits(value):
    assert float(number(value).replace(",", "").replace("−", "-")) == pytest.approx(value, rel=0.005, abs=0)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from([None, "share", "days", "times", "per day"]), NUMBERS, st.integers(0, 10))
def test_values_that_differ_never_read_the_same(unit, value, closeness):
    typical = value * (1 + 10.0**-closeness)
    assume(not is_same(value, typical))
    ours, theirs = pair(unit, value, typical)
    assert ours != theirs
