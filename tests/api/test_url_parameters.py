"""A URL parameter that a route would pass over is refused."""

import re

import pytest

from tests.helpers.datasets import refused
from tests.helpers.models import open_shop

ROWS = "/v1/datasets/shop/tables/sale/rows"


@pytest.fixture(scope="module")
def api(module_client):
    open_shop(module_client)
    return module_client


def test_every_route_refuses_an_unknown_one_and_none_of_its_own(api):
    for path, operations in api.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            url = re.sub(r"\{\w+\}", "absent", path)
            own = {each["name"]: "1" for each in operation.get("parameters", []) if each["in"] == "query"}

            problem = refused(api.request(method, url, params=own | {"typo": "1"}), "unknown_parameter")

            assert problem["field"] == "typo"


@pytest.mark.parametrize(("typed", "meant"), [("wher", "where"), ("sortt", "sort"), ("Limit", "limit")])
def test_the_nearest_name_is_suggested(api, typed, meant):
    assert f"Did you mean {meant!r}?" in refused(api.get(ROWS, params={typed: ""}), "unknown_parameter")["detail"]


def test_a_refused_request_changes_nothing(api):
    refused(api.delete("/v1/datasets/shop?dry_run=true"), "unknown_parameter")

    assert api.get(ROWS).json()["total"] == 24


def test_only_a_list_may_be_repeated(api):
    refused(api.get(f"{ROWS}?where=[]&where=[]"), "repeated_parameter")
    refused(api.get("/v1/models/absent/examples?key=1&key=2"), "unknown_model", 404)


@pytest.mark.parametrize("page", ["/", "/docs"])
def test_a_link_to_a_page_may_carry_any(api, page):
    assert api.get(f"{page}?utm_source=mail").status_code == 200
