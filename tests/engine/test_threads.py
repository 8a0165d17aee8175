import threading
import weakref

import numpy as np
import pytest

from kinwise.engine.threads import parallel_map, use_threads, watched_by


@pytest.fixture(autouse=True)
def _three_threads():
    use_threads(3)


def test_nested_work_keeps_its_order():
    assert parallel_map(lambda i: parallel_map(lambda j: i * j, range(4)), range(9)) == [
        [i * j for j in range(4)] for i in range(9)
    ]


def test_work_runs_on_several_threads_at_once():
    barrier = threading.Barrier(3, timeout=30)

    assert sorted(parallel_map(lambda _: barrier.wait(), range(3))) == [0, 1, 2]


def test_finished_work_is_freed_while_the_pool_is_busy():
    everyone_is_busy = threading.Barrier(3, timeout=30)

    def nested(_):
        everyone_is_busy.wait()
        result = weakref.ref(parallel_map(np.zeros, [5, 5])[0])
        freed = result() is None
        everyone_is_busy.wait()
        return freed

    assert parallel_map(nested, range(3)) == [True] * 3


def test_a_watcher_stops_the_work_on_every_thread():
    done = []

    def watcher():
        if len(done) >= 5:
            raise InterruptedError

    with watched_by(watcher), pytest.raises(InterruptedError):
        parallel_map(done.append, range(1000))

    assert 5 <= len(done) <= 7
