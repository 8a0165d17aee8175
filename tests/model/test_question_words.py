"""A question and its outcomes, in words."""

import pytest

from kinwise.model.wording.question import word_question
from kinwise_schemas.models import Question

PAID = [{"column": "status", "op": "=", "value": "paid"}, {"column": "net_amount", "op": ">", "value": "100"}]


def worded(target, root="customer", classes=("true", "false"), **fields):
    """A request reads the same whether or not its defaults are filled in."""
    request = {"dataset": "shop", "root": root, "target": target, **fields}
    wording = word_question(request, classes)
    assert word_question(Question.model_validate(request).model_dump(mode="json"), classes) == wording
    return wording


@pytest.mark.parametrize(
    ("target", "true", "false"),
    [
        ({"above": 0}, "an invoice", "no invoice"),
        ({"below": 1}, "no invoice", "an invoice"),
        ({"below": 0.5}, "no invoice", "an invoice"),
        ({"above": 2}, "at least 3 invoices", "fewer than 3 invoices"),
        ({"below": 2.5}, "fewer than 3 invoices", "at least 3 invoices"),
        ({"above": 0, "path": ["account", "trans"]}, "a trans row", "no trans row"),
        ({"above": 0, "path": ["unit_by_seller_id"]}, "a unit as seller", "no unit as seller"),
        ({"above": 0, "column": "paidAt"}, "an invoice with any paid at", "no invoice with any paid at"),
        (
            {"above": 0, "where": PAID},
            'an invoice with status "paid" and net amount over 100',
            'no invoice with status "paid" and net amount over 100',
        ),
        (
            {"aggregate": "sum", "column": "total_due", "above": 12500.5},
            "total invoice total due over 12,500.5",
            "total invoice total due 12,500.5 or less",
        ),
        (
            {"aggregate": "min", "column": "balance", "below": 0},
            "lowest invoice balance under 0",
            "lowest invoice balance 0 or more",
        ),
    ],
)
def test_both_classes_say_what_happens(target, true, false):
    classes = worded({"path": ["invoice"], "within": "60d"} | target).classes
    assert [classes[label].text for label in ("true", "false")] == [f"{x} in the next 60 days" for x in (true, false)]


def test_a_question_is_about_its_class_of_interest():
    target = {"path": ["purchases"], "within": "1mo", "above": 0}
    assert worded(target, "customers").question == "chance of a purchase in the next month, for each customer"
    assert worded(target, "customers", positive=False).question.startswith("chance of no purchase")


def test_sums_classes_lists_and_columns_are_worded():
    sales = {"path": ["sale"], "within": "4w"}
    total = worded(sales | {"aggregate": "sum", "column": "amount"}, classes=None)
    assert (total.target, total.period, total.classes) == ("total sale amount in the next 4 weeks", "4 weeks", {})
    first = worded(sales | {"aggregate": "first", "column": "kind"}, classes=["web"]).classes["web"]
    assert (first.name, first.chance) == ("web", 'chance that the first sale kind in the next 4 weeks is "web"')
    assert worded({"path": ["sale", "product"], "aggregate": "list"}).question == "missing products, for each customer"
    assert worded("has_left").classes["true"].chance == "probability that has left is true"
    assert worded("status", classes=["bad"]).classes["bad"].chance == "probability of bad"
