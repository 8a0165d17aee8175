import json

import pytest


@pytest.fixture
def folder(tmp_path):
    """A small set's folder, with two repeats of folds."""
    folder = tmp_path / "shop"
    folder.mkdir()
    task = {"model": {"root": "sale", "target": "size", "task": "classification"}}
    (folder / "task.json").write_text(json.dumps(task))
    (folder / "schema.json").write_text(json.dumps({"tables": {"sale": {"primary_key": ["id"]}}}))
    rows = [f"{key},{key * 1.5},{'large' if key > 10 else 'small'}\n" for key in range(1, 21)]
    (folder / "sale.csv").write_text("id,amount,size\n" + "".join(rows))
    (folder / "folds.txt").write_text("id,r0,r1\n1,0,1\n2,1,0\n")
    return folder
