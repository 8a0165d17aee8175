"""A table of records, and its model with no target."""

from tests.helpers.files import as_csv
from tests.helpers.models import one_table


def records_model(client, name, rows, key=("id",), **fields):
    cells = [["" if value is None else value for value in row.values()] for row in rows]
    model = one_table(client, as_csv([list(rows[0]), *cells]), key, name=name, **{"target": None} | fields)
    model.train()
    return model
