"""Forests and training sets made straight from arrays, with no tables behind them."""

import numpy as np

from kinwise.engine.arrays import offsets_of
from kinwise.engine.data.forest import Forest, Labels, Sets
from kinwise.engine.data.shape import Field, Node
from kinwise.learn.protocol import Training


def forest(path=(), sets=(), ages=None, kinds=None, **columns):
    """Lists of strings are nominal, with None for missing. `sets` holds (sizes, child forest) pairs."""
    fields, values = [], []
    for name, column in columns.items():
        nominal = any(isinstance(value, str) for value in column)
        fields.append(Field(path, name, (kinds or {}).get(name, "nominal" if nominal else "numeric")))
        values.append(labels(column) if nominal else np.array(column, float))
    size = len(next(iter(columns.values()))) if columns else len(sets[0][0])
    node = Node(path, path[-1] if path else "root", tuple(fields), tuple(child.node for _, child in sets))
    held = tuple(Sets(np.arange(size), offsets_of(sizes), child) for sizes, child in sets)
    return Forest(node, size, tuple(values), held, ages is not None, None if ages is None else np.array(ages, float))


def labels(column):
    names = sorted({value for value in column if value is not None})
    return Labels(np.array([-1 if value is None else names.index(value) for value in column]), names)


def random_forest(rng, size, path=(), depth=2):
    """Numbers with gaps, a nominal column, a text, and nested sets of which some are empty."""
    sets = []
    if depth:
        sizes = rng.integers(0, 5, size)
        sets.append((sizes, random_forest(rng, int(sizes.sum()), (*path, f"level{depth}"), depth - 1)))
    return forest(
        path,
        sets,
        kinds={"note": "text"},
        x=np.where(rng.random(size) < 0.2, np.nan, rng.normal(size=size)),
        y=rng.integers(0, 4, size),
        hue=[str(value) for value in rng.choice(["red", "tan", "blue"], size)],
        note=[" ".join(rng.choice(list("abcdef"), rng.integers(0, 4))) for _ in range(size)],
    )


def training(rows, targets, classes=2, **options):
    return Training(rows, np.arange(rows.size), np.array(targets, float), classes, **options)


def blobs(rng, size=200, classes=2, noise=3):
    """Classes that two columns separate well, beside columns of noise."""
    targets = np.arange(size) % classes
    angle = 2 * np.pi * targets / classes
    columns = {"x": 3 * np.cos(angle) + rng.normal(size=size), "y": 3 * np.sin(angle) + rng.normal(size=size)}
    return training(forest(**columns, **{f"noise{n}": rng.random(size) for n in range(noise)}), targets, classes)
