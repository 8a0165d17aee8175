"""Seeded random requests for models of the generator's data."""

from random import Random

from tests.reference.generator import AS_OF, ROOT, TARGET
from tests.reference.trees import Trees

MATCHING = ["ribl", "chamfer", "hausdorff", "single", "average"]


def random_request(seed, data, *, weighted):
    """A model with no target, which uses a random few of the options that shape its inputs."""
    rng = Random(f"request {seed}")
    request = {"root": ROOT, "params": {"set_distance": MATCHING[seed % 5], "paper": rng.random() < 0.3}}
    options = [
        (0.4, {"max_depth": rng.randint(1, 2)}),
        (0.6, {"as_of": AS_OF} | rng.choice([{}, {"window": "4d"}])),
        (0.5, {"train_keys": [data.key_of(ROOT, row) for row in rng.sample(data.tables[ROOT][:-1], 6)]}),
    ]
    for chance, option in options:
        request |= option if rng.random() < chance else {}
    request["ignore"] = [f"{ROOT}.{TARGET}", *rng.sample(_ignorable(rng, data, request), rng.randint(0, 1))]
    if weighted:
        request["weights"] = _random_weights(rng, data, request)
    return request


def every_attribute(attributes):
    for attribute in attributes:
        yield attribute
        yield from every_attribute(attribute.attributes)


def _ignorable(rng, data, request):
    """One entry of each form."""
    key = rng.choice(data.schema["foreign_keys"])
    related = [attribute for attribute in every_attribute(Trees(data, request).attributes) if attribute.path]
    columns = [attribute for attribute in related if attribute.column and attribute.table != ROOT]
    return [
        rng.choice(list(data.tables)[1:]),
        f"{key['table']}.{key['columns'][0]}",
        {"path": list(rng.choice(related).path)},
        *({"table": attribute.table, "column": attribute.column} for attribute in columns[:1]),
    ]


def _random_weights(rng, data, request):
    attributes = list(every_attribute(Trees(data, request).attributes))
    sets = [{"path": list(attribute.path)} for attribute in attributes if not attribute.column]
    columns = sorted({(attribute.table, attribute.column) for attribute in attributes if attribute.column})
    # Under `paper` several sets are one attribute, so a weight for one of them has no defined meaning.
    selectors = [] if request["params"]["paper"] else sets
    selectors += [{"table": table, "column": column} for table, column in columns]
    chosen = rng.sample(selectors, min(len(selectors), rng.randint(0, 3)))
    return [selector | {"weight": rng.choice([0, 0.5, 1.5])} for selector in chosen]
