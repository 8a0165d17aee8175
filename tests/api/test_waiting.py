"""With `?wait=`, a failed job answers with its own status."""

import pytest

from kinwise.client.connection import Refused
from kinwise.errors import Conflict, DiskFull, InvalidInput, TooLarge
from kinwise.learn import knn
from tests.helpers.datasets import refused
from tests.helpers.models import open_shop, sales_model

OWN = [kind("No.", code="own") for kind in (Conflict, TooLarge, InvalidInput, DiskFull)]


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("error", "status", "code"),
    [
        (ZeroDivisionError(), 500, "internal_error"),
        (Refused("No.", code="own"), 503, "own"),
        *((error, error.status, "own") for error in OWN),
    ],
)
def test_the_reply_and_the_job_agree(emptied_client, monkeypatch, error, status, code):
    def fail(*_):
        raise error

    open_shop(emptied_client)
    monkeypatch.setattr(knn, "learn_encoder", fail)

    refused(sales_model(emptied_client).request(), code, status)
    assert emptied_client.get("/v1/jobs").json()["items"][0]["error"]["status"] == status
