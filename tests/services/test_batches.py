"""Rows and whole tables that are sent night after night."""

import pytest

from tests.helpers.datasets import Shop, accepted, refused, table_schema
from tests.helpers.models import open_shop, sales_model
from tests.helpers.uploads import keys, links, numbered

USER = "id,age\n1,30\n2,41\n3,52\n"
POST = numbered("id,user_id", 6, lambda n: n % 3 + 1)


@pytest.fixture
def client(emptied_client):
    return emptied_client


@pytest.fixture(params=["inferred", "declared"])
def blog(client, request):
    shop = Shop(client)
    described = shop.create(user=USER, post=POST)
    if request.param == "declared":
        accepted(shop.put_schema(described))
    return shop


def counts(reply):
    return tuple(accepted(reply)[field] for field in ("inserted", "updated", "unchanged", "version"))


def test_repeated_rows_are_taken_once_and_unchanged_ones_make_no_version(shop):
    shop.create(table_schema(["id"]), t="id,age\n1,30\n2,41\n1,30\n")

    assert counts(shop.upsert("t", "id,age\n1,30\n2,42\n3,\n2,42\n3,\n")) == (1, 1, 1, 2)
    assert counts(shop.upsert("t", [{"id": 1, "age": 30.0}, {"id": 2}, {"id": 2}, {"id": 3, "age": None}])) == (
        0,
        0,
        3,
        2,
    )
    assert counts(shop.upsert("t", [])) == (0, 0, 0, 2)
    assert refused(shop.upsert("t", "id,age\n4,1\n4,1\n4,2\n"), "duplicate_key")["lines"] == [2, 4]
    refused(shop.upsert("t", [{"id": 1}, {"id": 1, "age": None}]), "duplicate_key")
    assert shop.rows("t") == [{"id": 1, "age": 30}, {"id": 2, "age": 42}, {"id": 3, "age": None}]


def test_equal_rows_with_no_key_are_all_kept(shop):
    shop.create(t="n,m\n1,2\n1,2\n")

    assert counts(shop.upsert("t", "n,m\n1,2\n1,2\n")) == (2, 0, 0, 2)
    refused(shop.patch(tables={"t": {"primary_key": ["n"]}}), "duplicate_key")
    assert accepted(shop.put_table("t", "n,m\n" + "1,2\n" * 4))["version"] == 2


def test_a_table_sent_again_makes_a_version_only_if_it_differs(blog):
    before = blog.describe()

    assert accepted(blog.put_table("user", USER)) == accepted(blog.put_table("user", USER + "2,41\n")) == before
    after = accepted(blog.put_table("user", "id,age\n1,30\n1,30\n2,41\n3,53\n"))

    assert (after["version"], keys(after), links(after)) == (before["version"] + 1, keys(before), links(before))
    assert blog.column("user", "age") == [30, 41, 53]


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("table", "text", "code", "cause", "key"),
    [
        ("user", "age\n30\n", "unknown_column", "'id', which is in its primary key", []),
        ("user", USER + "3,53\n", "duplicate_key", "line 4 and line 5", []),
        ("user", USER + ",53\n", "missing_key", "line 5", []),
        ("post", "id,n\n1,5\n", "unknown_column", "'user_id', which is in its foreign key to table 'user'", ["id"]),
    ],
)
def test_a_file_that_would_end_a_key_is_refused_unless_forced(blog, table, text, code, cause, key):
    before = blog.describe()

    problem = refused(blog.put_table(table, text), code)
    assert (cause in problem["detail"], problem["forcible"], blog.describe()) == (True, True, before)
    after = accepted(blog.put_table(table, text, force=True))

    assert (keys(after)[table], links(after)) == (key, set())
    assert after["tables"][table]["rows"] == text.count("\n") - 1


def test_a_deleted_table_takes_its_keys_and_leaves_ids_as_ids(blog):
    assert blog.delete_table("user").status_code == 204

    after = blog.describe()
    assert (keys(after), links(after), blog.kinds("post")["user_id"]) == ({"post": ["id"]}, set(), "key")
    refused(blog.delete_table("user"), "unknown_table", 404)
    assert blog.delete_table("post").status_code == 204
    assert blog.describe()["tables"] == {}


def test_a_deleted_table_is_linked_again_when_it_returns(shop):
    before = shop.create(user=USER, post=POST)
    shop.delete_table("user")

    assert links(accepted(shop.put_table("user", USER))) == links(before)


def test_models_are_left_alone_unless_forced(client):
    shop, model = open_shop(client), sales_model(client)
    model.train()

    accepted(shop.upsert("sale", shop.rows("sale")))
    gone = refused(shop.put_table("visit", "id,buyer_id,at\n1,1,2024-01-01\n"), "breaks_models", 409)
    deleted = refused(shop.delete_table("visit"), "breaks_models", 409)

    assert "column 'pages' of table 'visit' is gone" in gone["detail"]
    assert (deleted["models"], model.describe()["stale"]) == (["m"], False)
    assert shop.delete_table("visit", force=True).status_code == 204
    refused(model.post("predict", keys=[9]), "schema_changed", 409)


def test_replies_give_the_order_of_columns(shop):
    described = shop.create(t="name,2024,2023\na,1,2\n")

    assert described["column_order"] == {"t": ["name", "2024", "2023"]}
    assert accepted(shop.page("t"))["columns"] == ["_row", "name", "2024", "2023"]


def test_a_guessed_key_is_not_reconsidered_for_a_new_file(shop):
    def stock(first):
        return "sku_code,price\n" + "".join(f"{first}{n},{n % 4}\n" for n in range(30))

    before = shop.create(stock=stock("A"), item="id,size\n" + "".join(f"B{n},{n % 3}\n" for n in range(60)))

    replaced = accepted(shop.put_table("stock", stock("B")))
    patched = accepted(shop.patch(tables={"item": {"primary_key": ["id"]}}))

    assert keys(before) == keys(replaced) == keys(patched) == {"stock": ["sku_code"], "item": ["id"]}
