"""The reference is itself held to the worked example."""

import pytest
from numpy.testing import assert_allclose

from tests.reference.distance import Distance
from tests.reference.similarity import Similarity
from tests.reference.worked_example import CLINIC, DISTANCES, PAIRS, SHOP, SIMILARITIES


@pytest.mark.parametrize(("set_distance", "paper"), DISTANCES)
def test_distances(set_distance, paper):
    request = {"root": "customer", "params": {"set_distance": set_distance, "paper": paper}}

    matrix = Distance(SHOP, request).matrix(SHOP.tables["customer"])

    assert [matrix[a - 1][b - 1] for a, b in PAIRS] == pytest.approx(DISTANCES[set_distance, paper], abs=1e-5)


def test_similarities():
    similarity = Similarity(CLINIC, {"root": "patient", "params": {"set_distance": "chamfer"}})

    assert_allclose(similarity.matrix(CLINIC.tables["patient"]), SIMILARITIES, atol=1e-5)
