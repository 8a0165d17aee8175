"""A sample of what small, plain tables do not put in a model file: regions, a logistic layer, gaps, similarities."""

import json
import math
from datetime import date, timedelta
from random import Random

SCHEMA = {
    "tables": {
        "plot": {
            "primary_key": ["id"],
            "columns": {
                "hour": {"similarity": {"period": 24}},
                "depth": {"similarity": {"alpha": 2, "beta": 0.5}},
                "soil": {"similarity": {"pairs": [["clay", "loam", 0.75]]}},
                "rows": {"kind": "numeric", "similarity": {"overlap": True}},
            },
        }
    }
}
MODELS = {
    "regional": {"dataset": "field", "root": "point", "target": "height"},
    "gaps": {"dataset": "garden", "root": "plot", "target": "thrives"},
    "expert": {"dataset": "garden", "root": "plot", "target": "thrives", "algorithm": "snn"},
    "logistic": {
        "dataset": "depot",
        "root": "engine",
        "target": {"path": ["fault"], "within": "30d", "above": 0},
        "cutoffs": {"every": "30d"},
    },
}
PLOTS = [{"hour": 23, "depth": 4.5, "soil": "loam", "rows": 2}, {"hour": 1, "depth": None, "soil": "sand", "rows": 3}]
EXAMPLES = {
    "regional": [{"x": 12, "y": 80}, {"x": 55, "y": 41}, {"x": 97, "y": None}],
    "gaps": PLOTS,
    "expert": PLOTS,
    "logistic": [{"wear": 95, "load": 90, "fault": [{"day": "2024-06-03"}]}, {"wear": 10, "load": 50}],
}


def field():
    """Over 2,500 points on terraces, whose edges one coarse network cannot follow."""
    rng = Random(0)
    terraces = [[rng.randint(0, 9) for _ in range(10)] for _ in range(10)]
    points = [(rng.randint(0, 99), rng.randint(0, 99)) for _ in range(2600)]
    lines = [f"{n},{x},{y},{terraces[x // 10][y // 10] + 0.5}" for n, (x, y) in enumerate(points, 1)]
    return {"point.csv": "\n".join(["id,x,y,height", *lines])}


def garden():
    """A missing depth says something of the target."""
    rng = Random(1)
    lines = ["id,hour,depth,soil,rows,thrives"]
    for n in range(1, 41):
        hour, soil = rng.randint(0, 23), rng.choice(["clay", "loam", "sand"])
        depth = "" if n % 4 == 0 else rng.randint(10, 90) / 10
        thrives = "yes" if depth == "" or (soil != "sand" and not 6 < hour < 18) else "no"
        lines.append(f"{n},{hour},{depth},{soil},{rng.randint(1, 3)},{thrives}")
    return {"plot.csv": "\n".join(lines)}


def depot():
    """Over 2,500 pairs of an engine and a cut-off, few of which a fault follows."""
    rng = Random(2)
    engines, faults = ["engine_id,wear,load"], ["engine_id,day"]
    for n in range(1, 301):
        wear, load = rng.randint(0, 99), rng.randint(0, 99)
        engines.append(f"{n},{wear},{load}")
        risk = 1 / (1 + math.exp(11 - 0.08 * wear - 0.03 * load))
        days = [30 * month + rng.randrange(30) for month in range(12) if rng.random() < risk]
        faults += [f"{n},{date(2024, 1, 1) + timedelta(day)}" for day in days]
    return {"engine.csv": "\n".join(engines), "fault.csv": "\n".join(faults)}


UPLOADS = [
    ({"name": "field"}, field),
    ({"name": "garden", "schema": json.dumps(SCHEMA)}, garden),
    ({"name": "depot"}, depot),
]


def requests():
    """The requests whose answers the sample records."""
    asks = [("datasets/garden", None), ("models", None)]
    for name, examples in EXAMPLES.items():
        asks += [
            (f"models/{name}/predict", {"keys": list(range(1, 21))}),
            (f"models/{name}/predict", {"keys": [4], "explain": True}),
            (f"models/{name}/similar", {"key": 4, "k": 3}),
            (f"models/{name}/predict", {"examples": examples}),
            (f"models/{name}-copy/predict", {"examples": examples, "explain": True}),
        ]
    return asks
