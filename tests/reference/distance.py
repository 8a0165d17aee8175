"""The relational distance. `b` is always on the prototype's side."""

from statistics import fmean

from tests.reference.trees import Trees


class Distance:
    """What a model's request, in the API's words, learns from its training rows."""

    def __init__(self, data, request):
        self.trees = Trees(data, request)
        params = request.get("params", {})
        self.paper = params.get("paper", False)
        self.set_distance = params["set_distance"]
        self.weights = request.get("weights", [])
        self.training = [self.trees.example(row) for row in training_rows(data, request)]
        self.seen = {}
        self.terms = {}
        self._learn(None, self.trees.attributes, self.training)

    def _learn(self, node, attributes, rows):
        """A node's `terms` are what its distance averages: each is one column, or sets that count as one."""
        terms = {}
        for attribute in attributes:
            values = [row[attribute] for row in rows]
            if attribute.kind == "set":
                self._learn(attribute, attribute.attributes, [member for value in values for member in value])
                referenced_row = attribute.path[:-1]
                terms.setdefault(referenced_row if self.paper else attribute, []).append(attribute)
            elif len(set(values)) > 1:
                self.seen[attribute] = [value for value in values if value is not None]
                terms[attribute] = [attribute]
        self.terms[node] = list(terms.values())

    def matrix(self, rows):
        examples = [self.trees.example(row) for row in rows]
        return [[self.between(a, b) for b in examples] for a in examples]

    def between(self, a, b, node=None):
        parts = [fmean(self._weight(k) * self.of(k, a[k], b[k]) for k in term) for term in self.terms[node]]
        return fmean(parts) if parts else 0.0

    def _weight(self, attribute):
        return next((entry["weight"] for entry in self.weights if attribute.is_named_by(entry)), 1.0)

    def of(self, attribute, x, y):
        if attribute.kind == "set":
            return self._of_sets(attribute, x, y)
        if x is None or y is None:
            return 0.0 if x is None and y is None else 0.5
        if attribute.kind in ("nominal", "boolean"):
            return float(x != y)
        if attribute.kind == "ordinal":
            return abs(x - y) / (len(attribute.spec["levels"]) - 1)
        if attribute.kind == "text":
            return 1 - len(x & y) / len(x | y)
        span = max(self.seen[attribute]) - min(self.seen[attribute])
        return min(abs(x - y) / span, 1.0) if span else 0.0

    def _of_sets(self, node, left, right):
        if not left or not right:
            return 1.0 if left or right else 0.0
        pairs = [[self.between(a, b, node) for b in right] for a in left]
        from_left = [min(row) for row in pairs]
        from_right = [min(column) for column in zip(*pairs, strict=True)]
        return {
            "ribl": sum(from_left) / len(right) if len(left) < len(right) else sum(from_right) / len(left),
            "chamfer": (fmean(from_left) + fmean(from_right)) / 2,
            "hausdorff": max(from_left + from_right),
            "single": min(from_left),
            "average": fmean(d for row in pairs for d in row),
        }[self.set_distance]


def training_rows(data, request):
    """Those of `train_keys`, or all, less any with no target or no time."""
    root = request["root"]
    rows = [data.row(root, key) for key in request["train_keys"]] if "train_keys" in request else data.tables[root]
    needed = [request[field] for field in ("target", "as_of") if field in request]
    return [row for row in rows if all(row[column] is not None for column in needed)]
