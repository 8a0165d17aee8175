"""Changing a dataset from the command line."""

import json

import pytest

from tests.helpers import commands
from tests.helpers.datasets import Shop
from tests.helpers.uploads import keys, links, numbered


@pytest.fixture
def site(make_site):
    with make_site() as site:
        Shop(site).create(user=numbered("id,age", 4, int), post=numbered("id,user_id,editor", 4, int, int))
        yield site


def test_a_dataset_is_corrected_filled_and_cut(site, tmp_path):
    def run(*arguments):
        return commands.run(*arguments, "--url", str(site.base_url))

    shop, file = Shop(site), tmp_path / "user.csv"
    options = "--link", "editor=user", "--unlink", "user_id=user", "--primary-key", "", "--kind", "id=ignore"
    corrected = json.loads(run("correct", "shop", "post", *options, "--if-version", 1, "--json").stdout)
    assert (links(corrected), keys(corrected)["post"]) == ({("post", "editor", "user")}, [])
    assert "changed at version 2" in run("correct", "shop", "post", "--kind", "id=", "--if-version", 1).stderr
    assert (shop.kinds("post")["id"], run("correct", "shop", "post").exit_code) == ("ignore", 2)
    (tmp_path / "patch.json").write_text('{"tables": {"user": {"columns": {"age": {"kind": "nominal"}}}}}')
    assert "Version 3" in run("correct", "shop", "--patch", tmp_path / "patch.json").stdout

    file.write_text("id,age\n1,1\n2,7\n5,5\n5,5\n")
    assert "1 inserted, 1 updated, 1 unchanged" in run("upsert", "shop", "user", file).stdout
    file.write_text("age,size\n1,2\n")
    assert "add --force" in run("put", "shop", "user", file).stderr
    assert run("put", "shop", "user", file, "--force").exit_code == 0
    assert shop.rows("user") == [{"_row": 1, "age": "1", "size": 2}]
    assert run("rm", "table", "shop/user").exit_code == 0
    assert list(shop.describe()["tables"]) == ["post"]
