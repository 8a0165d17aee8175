"""Work on a real Dask scheduler and two worker processes."""

import os
import sys

import numpy as np
import pytest
from distributed import Client

from kinwise.engine import executors
from kinwise.engine.executors import Batch, distribute, using_cluster
from kinwise.errors import InvalidInput, TooLarge
from kinwise.services.evaluations import cross_validation
from kinwise.services.jobs import cluster
from kinwise.services.queries.serving import blocks
from kinwise.services.service import Service
from kinwise.settings import Settings
from tests.helpers import clusters
from tests.helpers.clusters import Processes, until
from tests.helpers.datasets import Shop, accepted
from tests.helpers.models import ALGORITHMS, Model, csv, keyed, link, open_shop

SALES = {"dataset": "shop", "root": "sale", "target": "status", "as_of": "day"}


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    started = Processes(tmp_path_factory.mktemp("dask"))
    try:
        yield started
    finally:
        started.close()


@pytest.fixture(scope="module")
def api(processes, make_client):
    processes.start_scheduler()
    processes.start_workers()
    with make_client(dask_scheduler=processes.address) as client:
        open_shop(client)
        x, y = np.random.default_rng(0).random((2, 1500)).round(3)
        Shop(client, "waves").create(
            keyed("t", "part", links=[link("part", "t_id", "t")]),
            t=csv("id,x,y", zip(range(1500), x, (np.sin(60 * x) + y).round(3), strict=True)),
            part=csv("id,t_id,size", [(n, n % 1500, y[n % 1500] + n % 2) for n in range(2500)]),
        )
        yield client


@pytest.fixture
def offered(monkeypatch):
    """The name of each batch that is offered to the cluster, with how many of its tasks were left to the server."""
    seen, run = [], cluster.DaskCluster.__call__

    def record(self, batch):
        run(self, batch)
        seen.append((batch.work.__name__, len(batch.unfinished())))

    monkeypatch.setattr(cluster.DaskCluster, "__call__", record)
    return seen


def kill_at_first_result(monkeypatch, processes, work):
    """Kill a worker that has tasks in hand. Returns a list that then holds its address."""
    killed, finish = [], Batch.finish

    def kill_and_finish(batch, task, result):
        if batch.work is work and not killed:
            holding = processes.admin.processing()
            killed.append(max(holding, key=lambda worker: len(holding[worker])))
            processes.kill_worker(killed[0])
        finish(batch, task, result)

    monkeypatch.setattr(Batch, "finish", kill_and_finish)
    return killed


def on_both_workers(processes, action):
    processes.wait_for_workers()
    before = processes.counts("executed_count")
    result = action()
    assert all(count > before[worker] for worker, count in processes.counts("executed_count").items())
    return result


def runs_here():
    done = []
    places = distribute(clusters.process_id, None, range(3), large=True, on_done=lambda: done.append(os.getpid()))
    assert done == [os.getpid()] * 3
    return os.getpid() in places


@pytest.mark.thorough
def test_work_stays_here_until_the_scheduler_and_its_workers_return(processes, monkeypatch, caplog):
    monkeypatch.setattr(cluster, "REST_SECONDS", 0)
    with using_cluster(cluster.DaskCluster(processes.address)):
        processes.close()
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "TIMEOUT_SECONDS", 0.2)
            assert runs_here()
        assert f"{processes.address} cannot be used" in caplog.text
        processes.start_scheduler()
        assert runs_here()
        assert "It has no workers" in caplog.text
        processes.start_workers()
        until(processes.admin.nthreads)
        assert not runs_here()


@pytest.mark.thorough
def test_folds_equal_the_local_ones_and_outlive_a_worker(api, processes, offered, monkeypatch):
    def evaluate():
        run = accepted(api.post("/v1/evaluations?wait=120", json=SALES | {"cv": {"folds": 6}}))
        return run["folds"], run["metrics"], accepted(api.get(f"/v1/evaluations/{run['id']}/predictions"))

    def compare():
        run = accepted(api.post("/v1/comparisons?wait=120", json=SALES | {"candidates": ["knn", "snn"]}))
        return run["candidates"], run["tests"]

    evaluated, compared = evaluate(), compare()
    assert offered == []
    monkeypatch.setattr(cross_validation, "DISTRIBUTE_FROM", 0)
    assert on_both_workers(processes, evaluate) == evaluated
    assert on_both_workers(processes, compare) == compared
    killed = kill_at_first_result(monkeypatch, processes, cross_validation._score_fold)
    assert evaluate() == evaluated
    assert killed
    assert offered == [("_score_fold", 0)] * 4


def listed(api, name, **fields):
    """A function that scores every sale afresh, and lists the predictions."""
    model = Model(api, name, **SALES | fields)

    def predictions(monkeypatch, spread):
        model.train()
        with monkeypatch.context() as patch:
            patch.setattr(blocks, "BLOCK_EXAMPLES", 4)
            if not spread:
                patch.setattr(executors, "_clusters", [])
            lines = model.get("predictions", format="csv", explain=True).text.splitlines()
        return [line.rpartition(",")[0] for line in lines]  # Without the version.

    return predictions


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_batch_scoring_equals_the_local_one(api, processes, offered, monkeypatch, algorithm):
    matched = {"params": {"set_distance": "chamfer"}} if algorithm == "knn" else {}
    predictions = listed(api, "scored", algorithm=algorithm, **matched)
    local = predictions(monkeypatch, False)
    assert on_both_workers(processes, lambda: predictions(monkeypatch, True)) == local
    assert offered == [("_if_read", 0)]


def test_batch_scoring_outlives_the_only_worker_that_holds_the_model(api, processes, offered, monkeypatch, caplog):
    predictions, scatter, killed = listed(api, "scored"), Client.scatter, []

    def scatter_and_kill(*given, **options):
        future = scatter(*given, **options)
        if not killed:
            killed.extend(processes.admin.who_has([future])[future.key])
            processes.kill_worker(*killed)
        return future

    local = predictions(monkeypatch, False)
    processes.wait_for_workers()
    monkeypatch.setattr(Client, "scatter", scatter_and_kill)
    assert predictions(monkeypatch, True) == local
    assert "lost some work" in caplog.text
    assert offered == [("_if_read", 0)]


def test_cancelling_a_job_stops_its_running_tasks(api, processes, monkeypatch):
    monkeypatch.setattr(cross_validation, "DISTRIBUTE_FROM", 0)
    processes.wait_for_workers()
    monkeypatch.setattr(cross_validation, "_score_fold", clusters.endless)
    job = accepted(api.post("/v1/evaluations?wait=0", json=SALES))["job"]
    until(lambda: any(processes.counts("executing_count").values()))
    api.app.state.service.jobs.cancel(job)
    until(lambda: accepted(api.get(f"/v1/jobs/{job}"))["status"] == "cancelled")
    until(lambda: not any(processes.counts("executing_count").values()))
    until(lambda: not any(processes.admin.has_what().values()))


def test_a_kinwise_error_arrives_as_itself(api, processes):
    processes.wait_for_workers()
    with pytest.raises(TooLarge, match="Too much") as raised:
        distribute(clusters.refuse, None, range(2), large=True)
    assert raised.value.code == "too_much"
    assert raised.value.fields["worker"] in processes.admin.nthreads()


def test_workers_with_other_versions_are_not_used(api, processes, monkeypatch, caplog):
    processes.wait_for_workers()
    monkeypatch.setattr(cluster, "VERSIONS", "kinwise 0.0.1")
    with using_cluster(cluster.DaskCluster(processes.address)):
        assert runs_here()
    assert "but the server has kinwise 0.0.1" in caplog.text


def test_without_the_extra_the_service_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InvalidInput, match=r"pip install .*\[cluster\]"):
        Service(Settings(data_dir=tmp_path, dask_scheduler="tcp://127.0.0.1:0"))
