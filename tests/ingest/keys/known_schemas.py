"""Well-known schemas, with generated rows and their true keys.

A table is its number of rows and its columns: `name*` counts the rows, `name>parent` refers to a parent, `name+` is
part of a composite key, `name:kind` holds one of `_VALUES`, and any other a small integer.
"""

import random
from datetime import date, timedelta

from tests.helpers.uploads import text

_VALUES = {
    "code": lambda rng, name, n: f"{name[:2].upper()}{n * 37 + 100:X}Q",
    "name": lambda rng, name, n: f"{name} {rng.getrandbits(32):x}",
    "word": lambda rng, name, n: f"{name} {rng.choice('abcd')}",
    "date": lambda rng, name, n: date(2020, 1, 1) + timedelta(rng.randrange(900)),
    "sum": lambda rng, name, n: rng.randrange(10**5) / 100,
    "line": lambda rng, name, n: n // 40 + 1,
    "": lambda rng, name, n: rng.randint(1, 9),
}

SCHEMAS = {
    "tpch": {
        "region": (5, "r_regionkey* r_name:name"),
        "nation": (25, "n_nationkey* n_name:name n_regionkey>region"),
        "supplier": (10, "s_suppkey* s_name:name s_nationkey>nation s_phone:name s_acctbal:sum"),
        "customer": (30, "c_custkey* c_name:name c_nationkey>nation c_mktsegment:word"),
        "part": (23, "p_partkey* p_name:name p_size"),
        "partsupp": (60, "ps_partkey+>part ps_suppkey+>supplier ps_availqty"),
        "orders": (40, "o_orderkey* o_custkey>customer o_orderdate:date o_totalprice:sum"),
        "lineitem": (120, "l_orderkey+>orders l_partkey>part l_suppkey>supplier l_linenumber+:line l_quantity"),
    },
    "northwind": {
        "Categories": (8, "CategoryID* CategoryName:name"),
        "Customers": (30, "CustomerID*:code CompanyName:name City:word PostalCode:name Phone:name"),
        "Employees": (9, "EmployeeID* LastName:name City:word HireDate:date"),
        "Shippers": (3, "ShipperID* CompanyName:name"),
        "Products": (23, "ProductID* ProductName:name CategoryID>Categories UnitPrice:sum"),
        "Orders": (40, "OrderID* CustomerID>Customers EmployeeID>Employees OrderDate:date ShipperID>Shippers"),
        "OrderDetails": (90, "OrderID+>Orders ProductID+>Products UnitPrice:sum Quantity"),
    },
    "sakila": {
        "language": (6, "language_id* name:name"),
        "film": (30, "film_id* title:name language_id>language original_language_id>language length"),
        "actor": (23, "actor_id* last_name:name last_update:date"),
        "film_actor": (70, "actor_id+>actor film_id+>film last_update:date"),
        "address": (40, "address_id* address:name postal_code:name"),
        "customer": (30, "customer_id* email:name address_id>address create_date:date"),
        "inventory": (50, "inventory_id* film_id>film"),
        "rental": (60, "rental_id* rental_date:date inventory_id>inventory customer_id>customer"),
        "payment": (60, "payment_id* customer_id>customer rental_id>rental amount:sum payment_date:date"),
    },
    "hepatitis": {
        "patient": (30, "sex:word age m_id*"),
        "biopsy": (7, "fibros activity b_id*"),
        "exam": (41, "got gpt in_id*"),
        "rel11": (30, "b_id+>biopsy m_id+>patient"),
        "rel12": (41, "in_id+>exam m_id+>patient"),
    },
    "airline": {
        "airline": (4, "name:name carrier*:code"),
        "port": (12, "name:name alt faa*:code"),
        "leg": (60, "delay carrier>airline origin>port dest>port leg_no*"),
    },
}


def generate(name, seed=None):
    """The tables as CSV, and their true schema. A `seed` shuffles the tables and their columns, and nothing else."""
    rng, tables, ids = random.Random(0), {}, {}
    schema = {"tables": {}, "foreign_keys": []}
    for table, (count, listed) in SCHEMAS[name].items():
        columns, key = {}, []
        for entry in listed.split():
            marked, _, parent = entry.partition(">")
            marked, _, kind = marked.partition(":")
            column = marked.rstrip("*+")
            key += [column] * (column != marked)
            if parent:
                columns[column] = [ids[parent][n % len(ids[parent])] for n in range(count)]
                schema["foreign_keys"].append({"table": table, "columns": [column], "references": parent})
            elif marked.endswith("*") and not kind:
                columns[column] = list(range(1, count + 1))
            else:
                columns[column] = [_VALUES[kind](rng, column, n) for n in range(count)]
        tables[table], ids[table], schema["tables"][table] = columns, columns[key[0]], {"primary_key": key}
    order = random.Random(seed)

    def arranged(names):
        return list(names) if seed is None else order.sample(list(names), len(names))

    headers = {table: arranged(tables[table]) for table in arranged(tables)}
    rows = {table: zip(*map(tables[table].get, header), strict=True) for table, header in headers.items()}
    return {table: text(header, rows[table]) for table, header in headers.items()}, schema
