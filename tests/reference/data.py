"""Related tables as lists of dicts. A missing value is None; a time is a `date` or a `datetime`."""

from dataclasses import dataclass


@dataclass
class Data:
    """`schema` is as the API takes it, with every kind, key, time column and name spelt out."""

    schema: dict
    tables: dict[str, list[dict]]

    def columns(self, table):
        return self.schema["tables"][table]["columns"]

    def primary_key(self, table):
        return self.schema["tables"][table].get("primary_key", [])

    def time_column(self, table):
        return self.schema["tables"][table].get("time_column")

    def key_of(self, table, row):
        parts = [row[column] for column in self.primary_key(table)]
        return parts[0] if len(parts) == 1 else parts

    def row(self, table, key):
        (found,) = (row for row in self.tables[table] if self.key_of(table, row) == key)
        return found

    def joins(self, foreign_key, child, parent):
        values = [child[column] for column in foreign_key["columns"]]
        return values == [parent[column] for column in self.primary_key(foreign_key["references"])]
