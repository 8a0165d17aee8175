"""Model files of formats 1 and 2, as plain data, made into today's. Nothing else knows those formats.

They named each object after its class. An upgrade changes no argument, and keeps every object at its position, so
references stay true. It checks nothing: its result is checked as any manifest is.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

Plain = dict[str, Any]

_TAGS = {
    "Attribute": "attribute", "Background": "background", "Bags": "word_bags", "Bins": "bins", "Blend": "blend",
    "Cases": "precedents", "Classifier": "nearest_prototype", "Column": "column", "Conformal": "intervals",
    "Decision": "decision", "Dissimilarity": "dissimilarity", "Encoder": "encoder",
    "Estimates": "estimates", "Expert": "expert_similarity", "Field": "input", "ForeignKey": "foreign_key",
    "Future": "event_target", "Gap": "missing_indicator", "HeldOut": "held_out", "Importance": "importance",
    "Indicator": "level_indicator", "Landmarks": "landmarks", "Layer": "layer", "Layout": "tables",
    "LevelScale": "level_scale", "Link": "link", "LocallyWeighted": "locally_weighted_distance", "Map": "map",
    "MatchedSet": "matched_set", "Nearest": "landmark_distance", "Neighbours": "nearest_neighbours",
    "Network": "similarity_network", "Neurons": "exponential_neurons", "Normalised": "similarity",
    "NumberScale": "number_scale", "Outcome": "outcome", "Own": "column_value", "Plan": "plan",
    "Prototypes": "prototypes", "Recipe": "recipe", "Reference": "drift", "Regional": "regional_network",
    "Rows": "rows", "Segments": "segments", "Sets": "sets", "Shape": "similarity_curve",
    "Similarity": "expert_similarity", "Softmax": "softmax", "Spelling": "spelling", "Step": "step",
    "Summary": "summary", "Table": "table", "Tally": "bin_counts", "Trait": "trait", "Weighted": "weighted_distance",
    "Whole": "dense_network",
}  # fmt: skip
# The matcher of a model with at most this many examples saw them all, so it has all the levels of their sets.
_MATCHER_SAMPLE = 500
_DROPPED = ("Detail", "Node", "Predictor", "Trained", "Uncalibrated")
_RENAMED = {"Classifier": {"sites": "positions"}, "Normalised": {"shape": "curve"}, "Segments": {"held": "prototypes"}}
_ADDED_IN_2: dict[str, Plain] = {
    "Plan": {"future": None},
    "Spelling": {"styled": False, "unit": ""},
    "Trained": {"cutoffs": None, "reference": None, "end": None},
}
_ADDED_IN_3: dict[str, Plain] = {
    "Bins": {"ignoring": "nothing"},
    "Indicator": {"ignoring": "nothing"},
    "LevelScale": {"ignoring": "case"},
    "Neighbours": {"places": None},
    "Outcome": {"ignoring": "nothing"},
    "Step": dict.fromkeys(("end_column", "known_after", "as_of"))
    | {name: [] for name in ("known_in_advance", "identifiers", "event_fields")},
    "Summary": {"ignoring": "nothing"},
    "Table": {"end_column": None, "known_in_advance": []},
}
# By tag. Files of format 3 that were written before its release may lack these too.
_ADDED_TO_PARTS: dict[str, Plain] = {
    "choice_plan": {"population": []},
    "plan": {"where": []},
    "step": {"is_aged": False, "earlier": []},
    "trait": {"feature": None, "share": None},
}


def upgrade(document: Plain, array: Callable[[Plain], np.ndarray]) -> Plain:
    """The document in today's format. `array` reads one that the document refers to."""
    if document["format"] == 1:
        document = _with_defaults(document, _ADDED_IN_2) | {"format": 2}
    if document["format"] == 2:
        document = _tagged(_with_defaults(document, _ADDED_IN_3), array)
    parts = [each and _ADDED_TO_PARTS.get(each["tag"], {}) | each for each in document["objects"]]
    return document | {"objects": parts}


def upgrade_request(request: Plain, model_format: int) -> Plain:
    """An exported model's request. Before format 3, leaving out `as_of` meant what false does now."""
    reads_all_rows = model_format < 3 and isinstance(request.get("target"), str) and request.get("as_of") is None
    return request | {"as_of": False} if reads_all_rows else request


def _with_defaults(document: Plain, added: dict[str, Plain]) -> Plain:
    def filled(each: Plain) -> Plain:
        return each | {"fields": added[each["type"]] | each["fields"]} if each["type"] in added else each

    return document | {"objects": list(map(filled, document["objects"]))}


def _tagged(document: Plain, array: Callable[[Plain], np.ndarray]) -> Plain:
    def fields(reference: Plain) -> Plain:
        return document["objects"][reference["object"]]["fields"]

    model = fields(document["model"])
    plan = fields(model["plan"])

    def part(kind: str, old: Plain) -> Plain:
        new = {_RENAMED.get(kind, {}).get(name, name): value for name, value in old.items()}
        if kind == "Encoder":
            new["path"] = fields(new.pop("node"))["path"]
        elif kind == "Recipe":
            del new["detail"]
        elif kind == "Conformal":
            new = _intervals(old["radius"], array(model["targets"]))
        elif kind == "Step" and old["link"] is None and plan["future"] is None:
            # Except at cut-offs, no time of the root's own row was hidden.
            (table,) = (each for each in map(fields, fields(plan["layout"])["tables"]) if each["name"] == old["table"])
            new["known_in_advance"] = [c["name"] for c in map(fields, table["columns"]) if c["storage"] == "TIMESTAMP"]
        # A type that format 2 did not have gets a tag that format 3 does not.
        return new | {"tag": _TAGS.get(kind)}

    def levels(encoder: Plain) -> Iterator[list[Plain]]:
        inputs = fields(encoder["node"])["fields"]
        for feature, scale in zip(encoder["features"], encoder["scales"], strict=True):
            if "levels" in fields(scale):
                yield [inputs[fields(feature)["field"]], scale]
        for matched in map(fields, encoder["sets"]):
            yield from levels(fields(matched["encoder"]))

    def section(tag: str, *names: str) -> Plain:
        return {"tag": tag} | {name: model[name] for name in names}

    predictor = model["predictor"] and fields(model["predictor"])
    matcher = model["matcher"] if len(model["keys"]) <= _MATCHER_SAMPLE else None
    explaining = "prototypes", "prototype_rows", "background", "cases", "held_out", "importances", "traits"
    manifest = section("model", "matcher", "map") | {
        "question": section("question", "plan", "outcome"),
        "examples": section("examples", "keys", "targets", "fingerprints", "cutoffs", "end"),
        "attributes": model["measure"],
        "networks": predictor and predictor["scorer"],
        "head": predictor and predictor["head"],
        "explanations": predictor and section("explanations", *explaining),
        "set_levels": list(levels(fields(fields(matcher)["encoder"]))) if matcher else [],
        "drift": model["reference"],
    }
    objects = [None if each["type"] in _DROPPED else part(each["type"], each["fields"]) for each in document["objects"]]
    return {"format": 3, "objects": objects, "model": manifest}


def _intervals(radius: float, targets: np.ndarray) -> Plain:
    """All intervals had one width. A target that is never negative could be predicted so, which was a fault."""

    def inline(*values: float, dtype: str = "float64") -> Plain:
        return {"values": list(values), "type": dtype, "shape": [len(values)]}

    spread = {"tag": "interval_factors", "columns": inline(dtype="int64"), "thresholds": inline(), "factors": inline()}
    sign = 1 if targets.min() >= 0 else -1 if targets.max() <= 0 else 0
    return {"estimates": inline(0), "radii": inline(radius), "spread": spread, "sign": sign}
