import duckdb
import numpy as np
import pytest
from pyarrow import csv
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from benchmarks import (
    chamfer,
    cluster,
    financial,
    flights,
    generated,
    kernel,
    latency,
    limit,
    peer,
    scale,
    speed,
    targets,
)
from benchmarks.__main__ import app
from benchmarks.errors import BenchmarkError
from benchmarks.generated import own_sets, shared_set
from benchmarks.sets import DataSet
from benchmarks.training import Training
from kinwise.engine.measures.distance import distances


def test_generated_sets_are_seeded_and_hide_their_held_out_targets(tmp_path):
    sizes = np.array([50, 0, 3, 3, 3])
    made, again = own_sets(tmp_path / "a", sizes, 2), own_sets(tmp_path / "b", sizes, 2)
    items, events = (csv.read_csv(made.data.files[name]) for name in ("item", "event"))

    assert all(path.read_bytes() == again.data.files[name].read_bytes() for name, path in made.data.files.items())
    assert np.bincount(events["item_id"].to_numpy())[1:].tolist() == sizes.tolist()
    assert [row["item_id"] for row in items.to_pylist() if not row["outcome"]] == made.keys == [4, 5]


@pytest.mark.parametrize("size", [5, 100])
def test_the_signal_needs_the_whole_set_at_every_size(tmp_path, size):
    made = own_sets(tmp_path / "made", np.full(1000, size), 1000)
    amounts = csv.read_csv(made.data.files["event"])["amount"].to_numpy().reshape(1000, size)

    whole, part = (roc_auc_score(made.truth, rows.sum(axis=1)) for rows in (amounts, amounts[:, : size // 5]))

    assert roc_auc_score(made.truth, made.chances) > whole > 0.7 > part


def test_all_examples_share_one_look_up(tmp_path):
    data = shared_set(tmp_path / "shared", 7, 30)

    assert {name: csv.read_csv(path)["hub_id"].to_pylist() for name, path in data.files.items()} == {
        "item": [1] * 7,
        "hub": [1],
        "event": [1] * 30,
    }


def test_growth_is_given_with_and_without_the_idle_server():
    cells = scale.growth_of(Training(2, 500e6, 400e6), Training(22, 1500e6, 400e6))

    assert cells == ["2.0 → 22.0 s", "11.0×", "500 → 1,500 MB", "3.0×", "100 → 1,100 MB", "11.0×"]


def test_financial_compares_medians():
    ours = [financial.Cost(1, seconds - 1, seconds, 6e8) for seconds in (2, 3, 90)]

    row = financial.summary(financial.medians({"snn": ours, "Khiops": [financial.Cost(2, 2, 4, 4e8)]}))[0]

    assert row == ["`snn`", "1.00 s", "2.00 s", "3.00 s", "0.75×", "600 MB"]


def test_latency_gives_the_ratio_of_medians_and_the_tail():
    row = latency.summary("idle", [(0.004, 0.001)] * 98 + [(0.05, 0.001)] * 2)

    assert row == ["idle", "4.00 ms", "1.00 ms", "4.0×", "50.00 ms", "1.00 ms"]


def test_the_limit_does_all_the_work_that_it_counts():
    values, held = limit.operands()
    terms = held[0] * np.abs(values.reshape(-1, 1, limit.LANES) - held[1:])

    assert terms.size == limit.VALUES * limit.ANCHORS
    assert limit.sweep(values, held, 3) == pytest.approx(3 * terms.sum(), rel=1e-4)


def test_both_sides_of_chamfer_read_every_row():
    numbers, offsets = kernel.unit_range(np.random.default_rng(0).random((310, 4))), np.array([0, 1, 10, 310])
    encoder, side = chamfer.encoded(numbers, offsets)

    ours = distances(encoder, side, side, encoder.weights())

    assert ours == pytest.approx(chamfer.reduced_cdist(numbers, offsets) / 4, abs=1e-6)


def test_a_search_that_misses_a_nearer_row_is_refused():
    everyone = {key: key / 100 for key in range(30)}
    found = [{"key": key, "distance": distance} for key, distance in everyone.items()]

    flights.require_nearest(found[:10], everyone)
    for wrong in (found[:9] + found[10:11], found[:9], found[:9] + found[8:9]):
        with pytest.raises(BenchmarkError, match="not exact"):
            flights.require_nearest(wrong, everyone)


def test_cached_predictions_depend_only_on_the_pins_that_compute_them(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(peer, "LOCK", tmp_path / "lock")
    prints = []
    for pins in ("lightgbm==4.7.0\n", "khiops==11.0\nlightgbm==4.7.0\n", "lightgbm==4.7.1\n"):
        peer.LOCK.write_text(pins)
        prints.append(peer.fingerprint(DataSet.read(folder)))

    assert prints[0] == prints[1] != prints[2]


def test_a_part_that_fails_does_not_stop_the_next(tmp_path, monkeypatch):
    monkeypatch.setitem(speed.PARTS, "startup", speed.Part(lambda given: f"{given.threads} threads"))

    result = CliRunner().invoke(app, ["speed", f"--data={tmp_path}", "--only=load", "--only=startup", "--threads=3"])

    assert "3 threads" in result.stdout
    assert str(result.exception) == "These parts failed: load."


@pytest.mark.parametrize(("seconds", "verdict"), [(6.0, "Met"), (7.0, "**Missed**")])
def test_the_table_of_targets_states_a_miss(tmp_path, monkeypatch, seconds, verdict):
    timings = cluster.Scaling(cluster.Timing(1, 10.0, 10.0), cluster.Timing(2, seconds, 10.0))
    monkeypatch.setattr(targets, "OF_PART", {"cluster": targets.OF_PART["cluster"]})
    monkeypatch.setattr(cluster, "measure", lambda quick: timings)

    result = CliRunner().invoke(app, ["targets", f"--data={tmp_path}"])

    assert f"| {10 / seconds:.2f}× | ≥ 1.60× | {verdict} |" in result.stdout


def test_an_event_log_is_in_order_of_time_and_holds_the_signal_of_its_items(tmp_path, monkeypatch):
    monkeypatch.setattr(generated, "_WRITTEN", 3000)
    made = generated.event_log(tmp_path / "log", 1000, 10, unlabelled=400)
    events, items = (duckdb.read_csv(str(made.data.files[name])) for name in ("event", "item"))
    sums = dict(events.aggregate("item_id, sum(amount) / sqrt(count(*))").fetchall())
    days = [day for (day,) in events.select("day").fetchall()]

    assert (len(days), days) == (10_000, sorted(days))
    assert [key for (key,) in items.filter("outcome IS NULL").select("item_id").fetchall()] == made.keys
    assert np.corrcoef([sums.get(key, 0) for key in made.keys], made.chances)[0, 1] > 0.6
