"""Model files of earlier formats, as plain data, made into today's."""

from collections.abc import Callable
from typing import Any

import numpy as np

Document = dict[str, Any]


def upgraded(document: Document, array: Callable[[str], np.ndarray]) -> Document:
    """Formats 1 and 2 had one width for all intervals, and let a target that is never negative be predicted so."""
    if document["format"] >= 3:
        return document
    objects = document["objects"]
    targets = objects[document["model"]["object"]]["fields"]["targets"]
    targets = np.array(targets["values"]) if "values" in targets else array(targets["array"])
    sign = 1 if targets.min() >= 0 else -1 if targets.max() <= 0 else 0
    for predictor in [each["fields"] for each in objects if each["type"] == "Predictor"]:
        head = objects[position := predictor["head"]["object"]]
        if head["type"] == "Uncalibrated":
            objects[position], predictor["head"] = _EVEN, None
        elif head["type"] == "Conformal":
            fields = {"estimates": _floats(0), "radii": _floats(head["fields"]["radius"]), "sign": sign}
            objects[position] = {"type": "Intervals", "fields": fields | {"spread": _EVEN}}
    return document


def _floats(*values: float) -> Document:
    return {"values": list(values), "type": "float64", "shape": [len(values)]}


_NO_COLUMNS = {"values": [], "type": "int64", "shape": [0]}
_EVEN = {"type": "Spread", "fields": {"columns": _NO_COLUMNS, "thresholds": _floats(), "factors": _floats()}}
