"""Corrections that merge, and that never undo another's."""

from pathlib import Path

import pytest

from tests.helpers.datasets import Shop, accepted, refused
from tests.helpers.uploads import keys, links, numbered
from tests.stored.test_releases import unpack

USER = numbered("id,age,joined", 5, lambda n: 20 + n, lambda n: f"2024-01-0{n}")
POST = numbered("id,user_id,editor,stars", 8, lambda n: n % 5 + 1, lambda n: n % 2 + 1, lambda n: n % 3)
LIKE = numbered("id,post_id", 6, int)
AUTHOR = {"table": "post", "columns": ["user_id"], "references": "user"}
EDITOR = {"table": "post", "columns": ["editor"], "references": "user"}


@pytest.fixture
def client(emptied_client):
    return emptied_client


@pytest.fixture
def blog(client):
    shop = Shop(client)
    shop.create(user=USER, post=POST)
    return shop


def stars(**fields):
    return {"post": {"columns": {"stars": fields or None}}}


def test_patches_add_up_and_later_tables_get_their_keys(blog):
    before = blog.describe()
    accepted(blog.patch(tables=stars(kind="nominal")))
    after = accepted(blog.patch(tables=stars(missing=["0"]) | {"user": {"time_column": None}}))

    assert after["tables"]["post"]["columns"]["stars"] == {"kind": "nominal", "missing": ["0"]}
    assert (after["tables"]["user"]["time_column"], after["foreign_keys"]) == (None, before["foreign_keys"])
    later = accepted(blog.put_table("like", LIKE))
    assert (keys(later)["like"], links(later)) == (["id"], links(before) | {("like", "post_id", "post")})


def test_withdrawn_declarations_are_inferred_again(blog):
    before = blog.describe()
    user = {"primary_key": [], "time_column": None}
    accepted(blog.patch(tables=stars(kind="ordinal", levels=[0, 1, 2]) | {"user": user}))

    after = accepted(blog.patch(tables=stars() | {"user": {"primary_key": None, "infer": ["time_column"]}}))

    assert after == before | {"version": 3}


def test_another_kind_ends_what_belonged_to_the_old_one(blog):
    accepted(blog.put_schema(blog.describe()))
    ordered = accepted(blog.patch(tables=stars(levels=[0, 1, 2])))
    after = accepted(blog.patch(tables=stars(kind="numeric") | {"user": {"columns": {"joined": {"kind": "text"}}}}))

    assert ordered["tables"]["post"]["columns"]["stars"]["kind"] == "ordinal"
    assert after["tables"]["post"]["columns"]["stars"] == {"kind": "numeric"}
    assert after["tables"]["user"]["time_column"] is None


@pytest.mark.parametrize("removal", [{"remove_foreign_keys": [AUTHOR]}, {"foreign_keys": []}])
def test_removed_keys_stay_removed(blog, removal):
    accepted(blog.patch(**removal, tables={"post": {"primary_key": []}}))

    accepted(blog.patch(tables=stars(kind="nominal")))
    accepted(blog.put_table("post", POST + "9,1,1,1\r\n"))
    accepted(blog.put_table("user", USER + "6,30,2024-02-01\r\n"))
    after = accepted(blog.put_table("badge", numbered("id,user_id", 5, int)))

    assert (links(after), keys(after)["post"], after["warnings"]) == ({("badge", "user_id", "user")}, [], [])
    assert ("post", "user_id", "user") in links(accepted(blog.patch(foreign_keys=None)))


@pytest.mark.parametrize("listed", [False, True])
def test_one_foreign_key_is_added_and_one_removed(blog, listed):
    if listed:
        accepted(blog.put_schema(blog.describe()))

    both = accepted(blog.patch(add_foreign_keys=[EDITOR | {"name": "edited_by"}]))
    accepted(blog.patch(remove_foreign_keys=[AUTHOR]))
    after = accepted(blog.put_table("post", POST + "9,1,1,1\r\n"))

    assert links(both) == {("post", "user_id", "user"), ("post", "editor", "user")}
    assert [link["name"] for link in after["foreign_keys"]] == ["edited_by"]
    assert blog.kinds("post") == {"id": "key", "user_id": "nominal", "editor": "key", "stars": "numeric"}
    assert links(accepted(blog.patch(foreign_keys=None))) == {("post", "user_id", "user")}


def test_a_patch_that_names_nothing_known_is_refused(blog):
    assert "'post'" in refused(blog.patch(tables={"posts": {}}), "unknown_table")["detail"]
    refused(blog.patch(tables={"post": {"columns": {"star": None}}}), "unknown_column")
    refused(blog.patch(add_foreign_keys=[AUTHOR | {"columns": ["who"]}]), "unknown_column")
    refused(blog.patch(remove_foreign_keys=[EDITOR]), "unknown_foreign_key")
    refused(blog.patch(tables={"post": {"primary_key": ["stars"]}}), "duplicate_key")
    assert blog.describe()["version"] == 1


def test_a_correction_that_changes_nothing_makes_no_version(blog):
    after = accepted(blog.patch(tables=stars(kind="nominal"), add_foreign_keys=[EDITOR]))

    for patch in ({}, after, {"tables": stars(kind="nominal")}, {"add_foreign_keys": [EDITOR, AUTHOR]}):
        assert accepted(blog.patch(**patch)) == after
    declared = accepted(blog.put_schema(after))
    assert accepted(blog.put_schema(declared)) == declared == blog.describe()


@pytest.mark.parametrize("method", ["PUT", "PATCH"])
def test_a_correction_of_an_outdated_schema_is_a_conflict(blog, method):
    def send(body, tag=None):
        return blog.client.request(method, f"{blog.url}/schema", json=body, headers={"If-Match": tag} if tag else {})

    read = blog.client.get(f"{blog.url}/schema")
    accepted(blog.upsert("post", [{"id": 9}]))
    accepted(blog.put_table("user", USER + "6,30,2024-02-01\r\n"))
    first = send({"version": 1, "tables": stars(kind="nominal")}, read.headers["etag"])
    accepted(blog.upsert("post", [{"id": 10}]))

    assert (read.headers["etag"], first.headers["etag"]) == ('"1"', '"4"')
    for reply in (send(read.json()), send({}, '"3"'), send({"version": 3}, '"4"'), send({"version": 6})):
        assert refused(reply, "stale_schema", 409).items() >= {"version": 5, "schema_version": 4}.items()
    refused(send({}, "soon"), "invalid_value")
    assert blog.kinds("post")["stars"] == "nominal"
    accepted(send({}, 'W/"4"'))


def test_a_new_table_outdates_a_schema(blog):
    accepted(blog.put_table("like", LIKE))

    refused(blog.patch(version=1), "stale_schema", 409)


def test_a_dataset_of_an_old_format_is_corrected_by_its_version(make_client, tmp_path):
    with make_client(unpack(Path(__file__).parents[1] / "stored/formats-2.tar.xz", tmp_path)) as client:
        shop = Shop(client, "loose")
        read = shop.describe()
        accepted(shop.delete_rows("sheet", [1]))

        refused(shop.patch(version=read["version"] - 1), "stale_schema", 409)
        after = accepted(shop.patch(version=read["version"], tables={"sheet": {"time_column": None}}))

    assert (keys(after), links(after), after["version"]) == (keys(read), links(read), read["version"] + 2)
