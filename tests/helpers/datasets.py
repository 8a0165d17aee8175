"""A short way to say things to one dataset over HTTP."""

import json


class Shop:
    def __init__(self, client, name="shop"):
        self.client, self.name, self.url = client, name, f"/v1/datasets/{name}"

    def upload(self, schema=None, query="", **tables):
        files = [("files", (f"{table}.csv", text)) for table, text in tables.items()]
        data = {"name": self.name} | ({} if schema is None else {"schema": json.dumps(schema)})
        return self.client.post(f"/v1/datasets{query}", data=data, files=files)

    def create(self, schema=None, **tables):
        return accepted(self.upload(schema, **tables))

    def describe(self):
        return accepted(self.client.get(f"{self.url}/schema"))

    def put_schema(self, schema):
        return self.client.put(f"{self.url}/schema", json=schema)

    def patch(self, **patch):
        return self.client.patch(f"{self.url}/schema", json=patch)

    def put_table(self, table, text, **params):
        return self.client.put(f"{self.url}/tables/{table}", content=text, params=params)

    def delete_table(self, table, **params):
        return self.client.delete(f"{self.url}/tables/{table}", params=params)

    def kinds(self, table):
        return {name: column["kind"] for name, column in self.describe()["tables"][table]["columns"].items()}

    def page(self, table, where=None, **params):
        params |= {"where": json.dumps(where)} if where else {}
        return self.client.get(f"{self.url}/tables/{table}/rows", params=params)

    def rows(self, table, where=None, **params):
        return accepted(self.page(table, where, **params))["items"]

    def column(self, table, name, where=None, **params):
        return [row[name] for row in self.rows(table, where, **params)]

    def upsert(self, table, rows):
        body = rows if isinstance(rows, str | bytes) else json.dumps(rows)
        return self.client.post(f"{self.url}/tables/{table}/rows", content=body)

    def delete_rows(self, table, keys):
        return self.client.post(f"{self.url}/tables/{table}/rows/delete", json={"keys": keys})

    def read(self):
        return self.client.app.state.service.datasets.read(self.name)


def table_schema(key=None, **columns):
    """The schema of one table, `t`."""
    return {"tables": {"t": {"primary_key": key or [], "columns": columns}}}


def accepted(reply):
    assert reply.is_success, reply.text
    return reply.json()


def refused(reply, code, status=422):
    assert (reply.status_code, reply.json().get("code")) == (status, code), reply.text
    return reply.json()
