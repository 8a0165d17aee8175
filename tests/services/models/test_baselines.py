"""The best rule on one attribute, as a model's description gives it."""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from kinwise.examples.targets import Outcome
from kinwise.learn.held_out import Decision
from kinwise.learn.validation.splits import splits_of
from kinwise.model.wording.labels import Labels
from kinwise.services.models.baselines import baselines
from kinwise.tables.layout import Layout
from tests.helpers.forests import forest, training
from tests.helpers.models import open_shop, sales_model

HALVES = ["no"] * 20 + ["yes"] * 20
SAID = '"no" (100% of 20); otherwise "yes" (100% of 20).'


def rules(rows, ys):
    classes = tuple(sorted(set(ys))) if isinstance(ys[0], str) else ()
    task = "classification" if classes else "regression"
    outcome = Outcome(task, classes, {}, Decision(0 if len(classes) == 2 else None))
    examples = training(rows, [classes.index(y) for y in ys] if classes else ys, len(classes))
    root = SimpleNamespace(node=lambda: rows.node, walk=list)
    labels = Labels(SimpleNamespace(root=root, layout=Layout((), ())))
    return baselines(examples, splits_of(np.arange(len(ys)) % 5), outcome, labels)


@pytest.mark.parametrize(
    ("xs", "ys", "field", "words"),
    [
        ([512.3, 100] * 10 + [527.9, 900] * 10, HALVES, {}, f"If x is under 520, {SAID}"),
        ([19_783] * 20 + [19_787] * 20, HALVES, {"kind": "datetime"}, f"If x is before 2024-03-03, {SAID}"),
        ([27] * 20 + [34] * 20, HALVES, {"kind": "datetime", "is_age": True}, f"If x is under 30 days ago, {SAID}"),
        ([0, 1] * 10 + [2] * 20, HALVES, {"kind": "ordinal", "levels": ("S", "M", "L")}, f'If x is below "L", {SAID}'),
        ([np.nan] * 20 + [3, 4] * 10, HALVES, {}, f"If x is missing, {SAID}"),
        (
            ["Lyon", "Nice", None] * 5 + ["Paris"] * 25,
            ["no"] * 15 + ["yes"] * 25,
            {},
            'If x is "Lyon", "Nice" or missing, "no" (100% of 15); otherwise "yes" (100% of 25).',
        ),
        (
            list("abcdefgh") * 2 + ["z"] * 24,
            ["no"] * 16 + ["yes"] * 24,
            {},
            'If x is "a", "b", "c", "d", "e" or one of 3 more, "no" (100% of 16); otherwise "yes" (100% of 24).',
        ),
        (
            [np.nan] + [1] * 24 + [2] * 15,
            [12_345.6] * 25 + [0.5] * 15,
            {},
            "If x is under 2 or missing, 12,300 (the mean of 25); otherwise 0.5 (the mean of 15).",
        ),
        (
            [1] * 12 + [5] * 13 + [9] * 15,
            ["a"] * 12 + ["b"] * 13 + ["c"] * 15,
            {},
            'If x is under 3, "a" (100% of 12); else if under 7, "b" (100% of 13); otherwise "c" (100% of 15).',
        ),
        (
            [1] * 20 + [5] * 20,
            ["bad"] * 8 + ["good"] * 32,
            {},
            'If x is under 3, 40% of 20 are "bad"; otherwise 0% of 20 are "bad".',
        ),
    ],
)
def test_a_rule_is_in_the_users_own_terms(xs, ys, field, words):
    rows = forest(x=xs)
    (rule,) = rules(replace(rows, node=replace(rows.node, fields=(replace(rows.node.fields[0], **field),))), ys)

    assert (rule.column, rule.rule) == ("x", words)


def test_the_words_admit_it_where_the_metrics_are_of_other_attributes():
    rng = np.random.default_rng(0)
    (rule,) = rules(forest(**{f"noise{n}": rng.random(40) for n in range(30)}), HALVES)

    assert re.search(r"chosen without their rows, and in \d of 5 folds it was on noise\d+", rule.rule)


def test_there_is_none_without_attributes():
    assert rules(forest(x=np.ones(40)), HALVES) == []


def test_a_rule_has_the_models_metrics_and_threshold_and_needs_held_out_rows(emptied_client):
    open_shop(emptied_client)
    model = sales_model(emptied_client)
    described = model.train(threshold=0)
    (rule,) = described["baselines"]

    assert (rule["attribute"], rule["metrics"]["auc"]) == ("price", 1)
    assert list(rule["metrics"]) == list(described["metrics"])
    assert rule["metrics"]["accuracy"] == described["metrics"]["accuracy"] < 0.5
    assert model.train(train_keys=[2, 3])["baselines"] == []
