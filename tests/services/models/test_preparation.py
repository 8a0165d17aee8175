"""A request is prepared once, unless its dataset changes while its job waits."""

import pytest

from kinwise.examples import study
from tests.helpers.datasets import accepted
from tests.helpers.jobs import endless, submit
from tests.helpers.models import ended, open_shop

QUESTION = {"dataset": "shop", "root": "sale", "target": "status", "as_of": "day", "algorithm": "knn"}
REQUESTS = {"models": {"name": "m"}, "evaluations": {"cv": {"by": "time", "folds": 2}}}


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("route", REQUESTS)
@pytest.mark.parametrize("deleted", [[], [1, 2]])
def test_a_job_prepares_its_request_again_only_on_other_data(make_client, monkeypatch, route, deleted):
    calls, read_targets = [], study.read_targets
    monkeypatch.setattr(study, "read_targets", lambda *given: calls.append(1) or read_targets(*given))
    with make_client(job_workers=1) as client:
        shop, jobs = open_shop(client), client.app.state.service.jobs
        blocker = submit(jobs, endless)
        queued = client.post(f"/v1/{route}", json=QUESTION | REQUESTS[route])
        if deleted:
            accepted(shop.delete_rows("sale", deleted))

        jobs.cancel(blocker)

        assert ended(client, accepted(queued)["job"])["status"] == "ready"
        assert accepted(client.get(queued.headers["location"]))["examples"] == 24 - len(deleted)
    assert len(calls) == (2 if deleted else 1)
