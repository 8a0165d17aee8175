"""Jobs, on a real catalog. Events order the threads, so nothing here depends on timing."""

import asyncio
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
from sqlalchemy import select

from kinwise.errors import Conflict, InvalidInput, QueueFull
from kinwise.services.jobs.queue import Jobs
from kinwise.settings import Settings
from kinwise.storage.catalog import Catalog, DatasetRecord, JobRecord
from tests.helpers.jobs import submit


@pytest.fixture
def catalog(tmp_path):
    with closing(Catalog(tmp_path / "catalog.duckdb")) as catalog:
        yield catalog


@pytest.fixture
def jobs(catalog):
    with closing(Jobs(Settings(job_workers=1, max_queued_jobs=2), catalog)) as jobs:
        yield jobs


def ended(jobs, job_id):
    return asyncio.run(jobs.wait(job_id, 60))


def start_endless(jobs, **options):
    started = threading.Event()

    def work(report):
        report(0.5, "Half way")
        report(0.2, None)
        started.set()
        while True:
            threading.Event().wait(0.002)
            report(None, None)

    job_id = submit(jobs, work, "endless", **options)
    assert started.wait(60)
    return job_id


def nothing(report):
    report(None, "Done")


def add_dataset(session, uid):
    session.add(DatasetRecord(name="result", uid=uid))


def results(catalog):
    with catalog.transaction() as session:
        return list(session.scalars(select(DatasetRecord.uid)))


def test_a_job_that_returns_is_ready_and_is_remembered(jobs, catalog):
    job = ended(jobs, submit(jobs, nothing, record=add_dataset))

    assert (job.status, job.progress, job.message, job.error) == ("ready", 1, "Done", None)
    assert job.created_at <= job.started_at <= job.finished_at
    assert results(catalog) == [job.id]
    with catalog.transaction() as session:
        assert session.get_one(JobRecord, job.id).arguments == {"number": 0}
    with closing(Jobs(Settings(), catalog)) as restarted:
        assert restarted.get(job.id) == job


def test_progress_never_goes_back_and_a_wait_can_run_out(jobs):
    job = asyncio.run(jobs.wait(start_endless(jobs), 0.01))

    assert (job.status, job.progress, job.message) == ("running", 0.5, "Half way")


def test_a_refusal_fails_the_job_and_is_raised_again(jobs):
    def work(report):
        raise InvalidInput("One class only.", code="one_class", column="status")

    job = ended(jobs, submit(jobs, work))

    assert job.status == "failed"
    with pytest.raises(InvalidInput, match="One class only") as raised:
        jobs.raise_if_failed(jobs.get(job.id))
    assert (raised.value.code, raised.value.fields) == ("one_class", {"column": "status"})


def test_a_bug_is_logged_and_is_a_500(jobs, caplog):
    job = ended(jobs, submit(jobs, lambda report: 1 / 0))

    assert (job.status, job.error.status, job.error.code) == ("failed", 500, "internal_error")
    assert "ZeroDivisionError" in caplog.text


def test_a_job_is_cancelled_queued_or_running_and_finishes_once(jobs):
    calls = []
    running = start_endless(jobs, cleaned=lambda: calls.append("running"))
    queued = submit(jobs, lambda report: calls.append("ran"), cleaned=lambda: calls.append("queued"))

    assert [jobs.cancel(queued).status for _ in range(2)] == ["cancelled", "cancelled"]
    jobs.cancel(running)
    assert ended(jobs, running).status == "cancelled"
    jobs.close()
    assert calls == ["queued", "running"]


def test_a_full_queue_changes_nothing_and_cancelling_makes_room(jobs, catalog):
    start_endless(jobs)
    queued = [submit(jobs, nothing) for _ in range(2)]

    with pytest.raises(QueueFull):
        submit(jobs, nothing, record=add_dataset)
    assert (jobs.page(10, None).total, results(catalog)) == (3, [])
    jobs.cancel(queued[0])
    assert jobs.get(submit(jobs, nothing)).status == "queued"


def test_a_refused_record_leaves_no_job(jobs, catalog):
    def record(session, job_id):
        add_dataset(session, job_id)
        raise Conflict("In use.", code="name_in_use")

    with pytest.raises(Conflict):
        submit(jobs, nothing, record=record)
    assert (jobs.page(10, None).total, results(catalog)) == (0, [])


@pytest.mark.parametrize("status", ["ready", "cancelled", "failed"])
def test_a_result_lands_only_with_the_status_ready(jobs, catalog, status):
    def work(job):
        if status == "cancelled":
            jobs.cancel(job.id)
        with jobs.commit(job) as session:
            add_dataset(session, "made")
            if status == "failed":
                raise Conflict("Gone.", code="gone")
        jobs.cancel(job.id)
        job.report()

    jobs.handlers["test"] = SimpleNamespace(work=work, clean_up=lambda job: None)
    with jobs.submit("test", "thing", {}) as (_, job_id):
        pass
    job = ended(jobs, job_id)

    assert job.status == jobs.get(job.id).status == status
    assert results(catalog) == (["made"] if status == "ready" else [])


def test_closing_cancels_every_job(jobs):
    ids = [start_endless(jobs), submit(jobs, nothing)]

    jobs.close()

    assert [jobs.get(job_id).status for job_id in ids] == ["cancelled", "cancelled"]


def test_jobs_left_by_a_crash_have_failed(catalog):
    with catalog.transaction() as session:
        session.add_all(JobRecord(id=s, kind="test", resource="a", status=s) for s in ("queued", "running", "ready"))

    with closing(Jobs(Settings(), catalog)) as jobs:
        found = {job.id: (job.status, job.error and job.error.code) for job in jobs.page(10, None).items}

    assert found == {
        "queued": ("failed", "interrupted"),
        "running": ("failed", "interrupted"),
        "ready": ("ready", None),
    }


def test_watching_gives_each_change_and_the_end(jobs):
    job_id = start_endless(jobs)

    async def statuses():
        seen = []
        async for job in jobs.watch(jobs.get(job_id)):
            seen.append(job.status)
            jobs.cancel(job_id)
        return seen

    assert asyncio.run(statuses()) == ["running", "cancelled"]
