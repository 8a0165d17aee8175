"""The cache of loaded models."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from kinwise.services.cache import Cache


def test_the_least_recently_used_goes_first():
    cache = Cache(2)
    for key in "abac":
        cache.put(key, "kept")

    assert [cache.get(key, lambda: "made") for key in "acb"] == ["kept", "kept", "made"]


def test_a_failure_is_not_kept():
    cache = Cache(1)
    with pytest.raises(ZeroDivisionError):
        cache.get("a", lambda: 1 / 0)

    assert cache.get("a", lambda: 2) == 2


def test_threads_share_one_value():
    cache = Cache(1)
    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(lambda _: cache.get("a", object), range(16)))

    assert len(set(values)) == 1


def test_values_are_dropped_by_weight_but_never_the_latest():
    cache = Cache(9, lambda _, value: len(value), 5)
    for key in "abc":
        cache.put(key, [key, key])
    assert cache.values() == [["b", "b"], ["c", "c"]]

    cache.peek("b").extend("bbbb")
    cache.trim()
    assert cache.values() == [["b"] * 6]
