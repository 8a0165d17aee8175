import gzip

import pytest

from benchmarks.errors import BenchmarkError
from benchmarks.peer import fingerprint
from benchmarks.sets import DataSet


def test_tables_are_named_after_their_files(folder):
    (folder / "line.item.csv.gz").write_bytes(gzip.compress(b"id\n1\n"))

    assert list(DataSet.read(folder).files) == ["line.item", "sale"]


def test_folds_are_read_by_repeat(folder):
    data = DataSet.read(folder)

    assert (data.folds(), data.test_divisor) == ([{"1": 0, "2": 1}, {"1": 1, "2": 0}], None)


def test_a_set_without_folds_is_tested_on_some_keys(folder):
    (folder / "folds.txt").unlink()
    (folder / "task.json").write_text('{"model": {}, "test": "id divisible by 10"}')
    data = DataSet.read(folder)

    assert (data.folds(), data.test_divisor) == ([], 10)


def test_a_folder_without_a_task_is_no_set(folder):
    (folder.parent / "other").mkdir()

    with pytest.raises(BenchmarkError, match=r"schema\.json is missing"):
        DataSet.read(folder.parent / "other")


@pytest.mark.parametrize(("file", "line"), [("sale.csv", "21,3,small\n"), ("folds.txt", "3,0,0\n")])
def test_a_changed_set_outdates_the_peers_cached_predictions(folder, file, line):
    before = fingerprint(DataSet.read(folder))
    assert fingerprint(DataSet.read(folder)) == before

    (folder / file).write_text((folder / file).read_text() + line)

    assert fingerprint(DataSet.read(folder)) != before
