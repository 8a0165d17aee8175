"""A small example whose figures were worked out apart from both the product and the reference."""

from tests.reference.data import Data

KEY, NUMERIC, NOMINAL = {"kind": "key"}, {"kind": "numeric"}, {"kind": "nominal"}


def _data(tables, references=()):
    """A table's first column is its primary key, and a foreign key is named after the table that it references."""
    schema = {
        name: {"primary_key": list(columns)[:1], "time_column": None, "columns": columns}
        for name, (columns, _) in tables.items()
    }
    keys = [
        {"table": child, "columns": [f"{parent}_id"], "references": parent, "name": parent, "reverse_name": child}
        for child, parent in references
    ]
    rows = {name: [dict(zip(columns, row, strict=True)) for row in rows] for name, (columns, rows) in tables.items()}
    return Data({"tables": schema, "foreign_keys": keys}, rows)


SHOP = _data(
    {
        "region": ({"region_id": KEY, "climate": NOMINAL}, [(1, "wet"), (2, "dry")]),
        "customer": (
            {"customer_id": KEY, "region_id": KEY, "age": NUMERIC},
            [(1, 1, 20), (2, 1, 60), (3, 2, None), (4, 2, 30)],
        ),
        "ticket": (
            {"ticket_id": KEY, "customer_id": KEY, "topic": NOMINAL},
            [(1, 1, "late"), (2, 3, "late"), (3, 3, "broken")],
        ),
        "purchase": (
            {"purchase_id": KEY, "customer_id": KEY, "amount": NUMERIC, "channel": NOMINAL},
            [(1, 1, 10, "web"), (2, 1, 50, "shop"), (3, 2, 20, "web"), (4, 2, 30, "web"), (5, 3, 110, "shop")],
        ),
        "item": (
            {"item_id": KEY, "purchase_id": KEY, "quantity": NUMERIC},
            [(1, 1, 1), (2, 1, 5), (3, 2, 2), (4, 3, 1), (5, 5, 3)],
        ),
    },
    [("customer", "region"), ("ticket", "customer"), ("purchase", "customer"), ("item", "purchase")],
)

PAIRS = [(1, 2), (2, 1), (1, 3), (2, 3), (1, 4), (3, 4), (3, 3)]

# By `set_distance` and `paper`: the distance of each of PAIRS.
DISTANCES = {
    ("ribl", False): [0.55417, 0.56875, 0.41042, 0.72500, 0.81250, 0.62500, 0.00000],
    ("chamfer", False): [0.57188, 0.57188, 0.54271, 0.83333, 0.81250, 0.62500, 0.00000],
    ("hausdorff", False): [0.62917, 0.62917, 0.83333, 0.85833, 0.81250, 0.62500, 0.00000],
    ("single", False): [0.50833, 0.50833, 0.44583, 0.82500, 0.81250, 0.62500, 0.00000],
    ("average", False): [0.61562, 0.61562, 0.63958, 0.84167, 0.81250, 0.62500, 0.12500],
    ("ribl", True): [0.53611, 0.54583, 0.52361, 0.73333, 0.75000, 0.50000, 0.00000],
}

CLINIC = _data(
    {
        "patient": (
            {
                "id": KEY,
                "blood": NOMINAL,
                "pain": {"kind": "ordinal", "levels": ["low", "mid", "high"]},
                "pulse": NUMERIC,
            },
            [
                (1, "A", "low", 60),
                (2, "A", "mid", 80),
                (3, "B", "high", 100),
                (4, "A", "low", None),
                (5, "B", "mid", 70),
            ],
        )
    }
)

SIMILARITIES = [
    [0.84427, 0.55599, 0.00000, 0.73547, 0.34036],
    [0.55599, 0.84427, 0.35894, 0.54153, 0.53430],
    [0.00000, 0.35894, 0.87288, 0.16667, 0.56005],
    [0.73547, 0.54153, 0.16667, 0.73547, 0.26433],
    [0.34036, 0.53430, 0.56005, 0.26433, 0.87288],
]
