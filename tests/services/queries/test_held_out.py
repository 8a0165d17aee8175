"""The predictions behind `metrics`: scikit-learn gets the same figures from their file."""

from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from kinwise.learn.calibration import Estimates
from kinwise.learn.held_out import HeldOut, pool
from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.future import bought, future_model, open_history
from tests.helpers.models import Model, condition, csv, one_table, warned
from tests.stored.test_releases import unpack


def noisy(client, name, target, rows=90, **fields):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    cells = zip(range(rows), x, map(target, x + rng.normal(size=rows)), strict=True)
    model = one_table(client, csv("id,x,y", cells), name=name, **fields)
    model.train()
    return model


@pytest.fixture(scope="module")
def two(module_client):
    return noisy(module_client, "two", lambda y: "bad" if y > 0.5 else "good", threshold=0.3)


def file_of(model, form="parquet", **params):
    content = BytesIO(model.get("held-out", format=form, **params).raise_for_status().content)
    return pd.read_parquet(content) if form == "parquet" else pd.read_csv(content)


def recomputed(model, form="parquet"):
    held, about = file_of(model, form), model.describe()
    actual, said = held["_actual"], held["_prediction"]
    if about["task"] == "regression":
        return {
            "mse": metrics.mean_squared_error(actual, said),
            "mae": metrics.mean_absolute_error(actual, said),
            "r2": metrics.r2_score(actual, said),
            "coverage": actual.between(held["_low"], held["_high"]).mean(),
        }
    classes, aucs = sorted(about["classes"]), []
    apart = accepted(model.get("held-out", limit=1))["ranked_within_folds"]
    for label in classes:
        folds = [
            (rows["_actual"] == label, rows[f"_probability_{label}"]) for _, rows in held.groupby(held["_fold"] * apart)
        ]
        mixed = [(truth, scores) for truth, scores in folds if truth.nunique() == 2]
        pairs = [truth.sum() * (~truth).sum() for truth, _ in mixed]
        aucs += [np.average([metrics.roc_auc_score(*fold) for fold in mixed], weights=pairs)] if mixed else []
    return {
        "accuracy": metrics.accuracy_score(actual, said),
        "log_loss": metrics.log_loss(actual, held[[f"_probability_{label}" for label in classes]], labels=classes),
        "auc": np.mean(aucs) if aucs else None,
    }


def assert_gives_the_metrics(model, form="parquet"):
    found, stated = recomputed(model, form), model.describe()["metrics"]
    assert found == pytest.approx({name: stated[name] for name in found}, abs=1e-6), model.url


def test_the_file_gives_the_metrics_of_classes_and_of_numbers(module_client, two):
    assert_gives_the_metrics(two, "csv")
    assert_gives_the_metrics(noisy(module_client, "three", lambda y: "abc"[np.digitize(y, [-0.5, 0.5])]))
    assert_gives_the_metrics(noisy(module_client, "number", float), "csv")
    assert file_of(two)["_fold"].value_counts().to_dict() == dict.fromkeys(range(5), 18)


def test_the_future_has_cut_offs_and_is_ranked_within_folds(module_client):
    open_history(module_client)
    model = future_model(module_client)
    stated, items = model.train()["metrics"], model.items("held-out")

    assert_gives_the_metrics(model)
    held = file_of(model)
    assert metrics.roc_auc_score(held["_actual"] == "true", held["_probability"]) != pytest.approx(stated["auc"])
    assert [item["actual"] for item in items] == [bought(item["key"], item["at"]) for item in items]
    assert [fold for _, fold in sorted({(item["at"], item["fold"]) for item in items})] == [0, 1, 2]
    assert {item["at"] for item in model.items("held-out", condition("_at", ">", "2023-10-01"))} == {"2023-11-01"}


def test_folds_with_rising_positions_and_one_baseline_are_told_apart():
    parts = [HeldOut(np.array(rows), Estimates(np.zeros((2, 1))), np.ones((2, 1))) for rows in ([0, 1], [2, 3], [4, 5])]

    held = pool(parts)

    assert {tuple(held.positions[held.folds == fold]) for fold in range(3)} == {(0, 1), (2, 3), (4, 5)}


def test_pages_are_filtered_and_sorted_as_the_file_is(two):
    wrong = [*condition("_correct", "=", False), *condition("x", ">", -1)]
    first = accepted(two.get("held-out", wrong, sort="-_error", limit=5))
    items = first["items"] + two.items("held-out", wrong, sort="-_error", cursor=first["next"])

    held = (
        file_of(two).query("_actual != _prediction and x > -1").sort_values(["_error", "id"], ascending=[False, True])
    )
    assert (
        [item["key"] for item in items]
        == held["id"].tolist()
        == file_of(two, where=wrong, sort="-_error")["id"].tolist()
    )
    assert first["total"] == len(items) > 5
    assert [item["error"] for item in items] == pytest.approx(
        [1 - item["probabilities"][item["row"]["y"]] for item in items]
    )
    refused(two.get("held-out", condition("_prediction", "=", "bda")), "unknown_class")
    refused(two.get("held-out", sort="z"), "unknown_column")


def test_deleted_rows_are_left_out_and_targets_stay_those_of_training(module_client):
    model, shop = noisy(module_client, "changed", float, rows=20), Shop(module_client, "changed")
    before = model.items("held-out")
    accepted(shop.delete_rows("t", [0]))
    accepted(shop.upsert("t", [{"id": 1, "x": 0, "y": 99}, {"id": 50, "x": 0, "y": 1}]))

    page, groups = accepted(model.get("held-out")), accepted(model.get("groups", by="id"))

    assert page["items"] == [before[1] | {"row": {"id": 1, "x": 0, "y": 99}}, *before[2:]]
    assert file_of(model)["id"].tolist() == [group["value"] for group in groups["items"]] == list(range(1, 20))
    assert warned(page) == warned(groups) == {"deleted_rows"}


def test_a_model_with_nothing_to_list_says_why(module_client, two):
    tiny = noisy(module_client, "tiny", float, rows=3)
    aimless = Model(module_client, "aimless", dataset="two", root="t")
    aimless.train()
    exported = two.get("export").content
    accepted(module_client.post("/v1/model-imports", data={"name": "alone"}, files={"file": exported}))

    for model, code in ((tiny, "too_few_rows"), (aimless, "no_target"), (Model(module_client, "alone"), "no_dataset")):
        refused(model.get("held-out", format="csv"), code, 409)
        refused(model.get("groups", by="x"), code, 409)


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("sample", ["formats-1", "formats-2"])
def test_models_of_earlier_releases_answer(make_client, tmp_path, sample):
    with make_client(unpack(Path(__file__).parents[2] / "stored" / f"{sample}.tar.xz", tmp_path)) as client:
        about = [each for each in accepted(client.get("/v1/models"))["items"] if each["metrics"] and each["dataset"]]
        assert about
        for model in (Model(client, each["name"]) for each in about[::3]):
            groups = accepted(model.get("groups", by="_fold"))
            assert groups["overall"]["rows"] > 0
            if not warned(groups):
                assert_gives_the_metrics(model)
