import numpy as np
import pytest

from benchmarks.papers import rivals
from benchmarks.papers.rivals import RIVALS, Sheet, evaluate_rival
from benchmarks.sets import DataSet


def test_columns_are_read_by_kind_and_encoded_from_the_training_rows(tmp_path):
    (tmp_path / "t.csv").write_text(
        "id,n,grade,colour,y\n1,1,high,red,no\n2,3,low,,yes\n3,,high,blue,no\n4,12,,red,no\n"
    )
    columns = {"grade": {"kind": "ordinal", "levels": ["low", "high"]}, "colour": {"kind": "nominal"}}
    schema = {"tables": {"t": {"primary_key": ["id"], "columns": columns}}}
    sheet = Sheet.read(DataSet(tmp_path, schema, {"model": {"root": "t", "target": "y", "task": "classification"}}))
    assert (sheet.keys, sheet.targets.tolist()) == (["1", "2", "3", "4"], [0, 1, 0, 0])
    # Missing, red, n and grade.
    assert sheet.encoder().fit(sheet.cells[:2]).transform(sheet.cells[2:]).tolist() == [[0, 0, 0, 1], [0, 1, 10, 0]]


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("name", RIVALS)
@pytest.mark.parametrize("classify", [True, False])
def test_a_rival_learns_from_the_training_fold_alone(name, classify, monkeypatch):
    for grid, values in {"CENTRES": (4,), "COSTS": (10,), "SHARPNESSES": (1,)}.items():
        monkeypatch.setattr(rivals, grid, values)
    keys = np.arange(60)
    side, folds = keys % 2, keys // 30
    cells = (side + np.random.default_rng(0).normal(0, 0.01, 60)).astype(object)[:, None]

    def losses(targets):
        sheet = Sheet(list(map(str, keys)), cells, [False], targets.astype(float), classify)
        return evaluate_rival(name, sheet, [dict(zip(sheet.keys, folds, strict=True))]).overall

    # The second rule is reversed from one fold to the other, so only a leak could get it right.
    learnable, reversed_rule = losses(side), losses(side ^ folds)
    assert learnable["MSE"] < 0.02
    assert reversed_rule["MSE"] > 0.75
    assert (learnable.get("error"), reversed_rule.get("error")) == ((0, 100) if classify else (None, None))
