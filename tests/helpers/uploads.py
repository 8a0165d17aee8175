"""Small tables to upload, and what a dataset's description says of them."""

import csv
import io


def text(header, rows):
    out = io.StringIO()
    csv.writer(out).writerows([header.split(",") if isinstance(header, str) else header, *rows])
    return out.getvalue()


def numbered(header, count, *makers):
    return text(header, [[n, *(make(n) for make in makers)] for n in range(1, count + 1)])


def links(dataset):
    return {(link["table"], *link["columns"], link["references"]) for link in dataset["foreign_keys"]}


def keys(dataset):
    return {name: table["primary_key"] for name, table in dataset["tables"].items()}


def warned(dataset, code):
    return [warning["detail"] for warning in dataset["warnings"] if warning["code"] == code]


def codes(dataset):
    return [warning["code"] for warning in dataset["warnings"]]
