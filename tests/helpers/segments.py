"""People in three planted segments."""

import numpy as np

from tests.helpers.models import csv, one_table


def people(groups):
    """Group 0 is rich, group 1 is old, and group 2 lives in Nice."""
    noise = np.random.default_rng(0).normal(size=(len(groups), 2)).round(2)
    rows = [
        (n, 20 + 100 * (group == 0) + 3 * a, 30 + 40 * (group == 1) + b, "Nice" if group == 2 else "Lyon")
        for n, (group, (a, b)) in enumerate(zip(groups, noise, strict=True))
    ]
    return csv("id,income,age,town", rows)


def segmented(client):
    table = people([0] * 40 + [1] * 30 + [2] * 20)
    model = one_table(client, table, target=None, task="clustering", params={"segments": 3})
    model.train()
    return model


def names(model):
    return [segment["name"] for segment in model.items("prototypes")]


def rename(model, label, name):
    return model.client.patch(f"{model.url}/segments/{label}", json={"name": name})
