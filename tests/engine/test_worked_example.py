"""The worked example's distances and similarities, through the API."""

import pytest
from numpy.testing import assert_allclose

from tests.reference.client import distances, train, upload
from tests.reference.worked_example import CLINIC, DISTANCES, PAIRS, SHOP, SIMILARITIES


@pytest.fixture(scope="module")
def client(module_client):
    return module_client


@pytest.fixture(scope="module")
def shop(client):
    return upload(client, SHOP)


@pytest.mark.parametrize(("set_distance", "paper"), DISTANCES)
def test_distances(client, shop, set_distance, paper):
    params = {"set_distance": set_distance, "paper": paper}
    model = train(client, shop, {"root": "customer", "algorithm": "knn", "params": params})

    matrix = distances(client, model, [1, 2, 3, 4])["distances"]

    assert [matrix[a - 1][b - 1] for a, b in PAIRS] == pytest.approx(DISTANCES[set_distance, paper], abs=1e-5)


def test_similarities(client):
    model = train(client, upload(client, CLINIC), {"root": "patient", "algorithm": "snn"})

    reply = distances(client, model, [1, 2, 3, 4, 5])

    assert_allclose(reply["similarities"], SIMILARITIES, atol=1e-5)
    assert_allclose(reply["distances"], [[1 - s for s in row] for row in SIMILARITIES], atol=1e-5)
