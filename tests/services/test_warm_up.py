"""Kernels are compiled at their first use, or ahead of it by other processes."""

import os
import subprocess
import sys

import numpy as np
import pytest

from kinwise.engine.kernels.summaries import ranges_of
from kinwise.services import warm_up


@pytest.mark.thorough
def test_the_service_is_imported_without_what_only_learning_needs():
    program = "import sys, kinwise.cli.main, kinwise.cli.server; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()

    assert {"alembic", "numba", "pandas", "scipy.optimize", "scipy.stats", "sklearn"} & set(loaded) == set()


def test_a_kernel_has_one_signature_whatever_it_is_given():
    offsets, rows = np.array([0, 2, 5]), np.array([4, 0])
    writable = ranges_of(offsets, rows)
    offsets.flags.writeable = False

    assert ranges_of(offsets, rows).tolist() == writable.tolist() == [1, 0]
    with pytest.raises(TypeError, match="No matching definition"):
        ranges_of(offsets.astype(np.int32), rows)
    assert len(ranges_of.compiled().signatures) == 1


def test_compilers_start_for_what_is_not_done_and_end_with_the_server(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    with warm_up.compiling(threads=8) as both:
        assert [process.poll() for process in both] == [None, None]
    assert None not in [process.poll() for process in both]

    monkeypatch.setattr(warm_up.kernels, "every_kernel", lambda: [ranges_of])
    warm_up._compile(0, 2)

    with warm_up.compiling(threads=8) as rest:
        assert [process.args[-2:] for process in rest] == [["1", "2"]]


@pytest.mark.thorough
def test_kernels_compile_where_no_cache_can_be_written(tmp_path):
    # Told to look only at NUMBA_CACHE_DIR, which is not set, Numba finds no place, as on a read-only system.
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "TMPDIR": str(tmp_path)}
    environment.pop("NUMBA_CACHE_DIR", None)
    program = "from kinwise.engine.kernels.summaries import ranges_of; ranges_of.compiled()"

    subprocess.run([sys.executable, "-c", program], env=environment, check=True)

    assert not list(tmp_path.iterdir())
