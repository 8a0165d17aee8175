import csv
import json
import zlib
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from benchmarks.papers.domains import CLASSES, DOMAINS

each_domain = pytest.mark.parametrize("domain", DOMAINS, ids=lambda domain: domain.name)


def read(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_domains_have_the_papers_sizes(tmp_path):
    sets = [domain.write(tmp_path) for domain in DOMAINS]
    assert [sorted(data.files) for data in sets] == [["item"], ["item", "part"], ["item", "part"]]
    assert [len(data.schema["foreign_keys"]) for data in sets] == [0, 1, 1]
    counts = [Counter(row["class"] for row in read(data.files["item"])) for data in sets]
    assert counts == [{"a": 100, "b": 100}, {"a": 100, "b": 100}, {"a": 400, "b": 400}]
    assert [len(domain.boxes()) for domain in DOMAINS] == [2, 8, 8]


@each_domain
def test_no_two_boxes_overlap(domain):
    for (low, high), (other_low, other_high) in combinations(np.concatenate(domain.boxes()), 2):
        assert (np.minimum(high, other_high) <= np.maximum(low, other_low)).any()


@each_domain
def test_each_attribute_tells_the_classes_apart_in_as_many_regions(domain):
    boxes = domain.boxes()
    differs = (boxes[:, 0] != boxes[:, 1]).any(axis=1)
    assert set(differs.sum(axis=1)) == {1}
    assert set(differs.sum(axis=0)) == {domain.regions // (2 * domain.tables)}


@each_domain
def test_an_example_and_all_its_parts_lie_in_one_box_of_its_class(domain):
    tables, boxes = domain.rows(), domain.boxes()
    regions = Counter()
    for key, x, y, label in tables["item"][1:]:
        points = [[x, y, u, v] for _, item, u, v in tables["part"] if item == key] if "part" in tables else [[x, y]]
        assert 1 <= len(points) <= 5
        own = boxes[:, CLASSES.index(label)]
        (region,) = [i for i, (low, high) in enumerate(own) if ((low - 1e-4 <= points) & (points <= high + 1e-4)).all()]
        regions[region] += 1
    assert len(regions) == domain.regions
    assert max(regions.values()) - min(regions.values()) <= 2


def test_the_domains_stay_as_they_were_fixed():
    sums = [zlib.crc32(json.dumps(domain.rows()).encode()) for domain in DOMAINS]
    assert sums == [409356361, 3113969489, 89600955]
