"""Kernels are compiled at their first use, or ahead of it by other processes."""

import os
import subprocess
import sys

import numpy as np
import pytest

from kinwise.engine import kernels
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


@pytest.fixture
def compilers_run(tmp_path, monkeypatch):
    """Gives the compilers another program, and an empty cache."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return lambda program: monkeypatch.setattr(warm_up, "_COMMAND", [sys.executable, "-S", "-u", "-c", program])


def test_a_full_cache_starts_no_compiler(compilers_run, tmp_path):
    asked = tmp_path / "asked"
    compilers_run(f"import sys\nfor line in sys.stdin: open({str(asked)!r}, 'a').write(line); print('noise\\n' + line)")

    assert warm_up.compile_all()
    assert warm_up.compile_all()
    assert sorted(asked.read_text().split()) == sorted(each.name for each in kernels.every_kernel())


def test_a_kernel_that_is_needed_is_compiled_next(compilers_run):
    compilers_run("import sys, time\nfor line in sys.stdin: time.sleep(0.1); print(line)")
    last = max(reversed(kernels.every_kernel()), key=lambda each: warm_up._urgency(each.name))

    with warm_up.compiling() as compilers:
        compilers.wait_for(last)

        assert last.name not in compilers.missing
        assert len(compilers.missing) > len(kernels.every_kernel()) / 2
    assert compilers.missing
    assert not warm_up._receipt().exists()


def test_work_does_not_wait_for_compilers_that_have_failed(compilers_run):
    compilers_run("input()")

    with warm_up.compiling() as compilers:
        compilers.wait_for(ranges_of)

    assert ranges_of.name in compilers.missing
    assert not warm_up.compile_all()


@pytest.mark.thorough
def test_the_process_that_needs_a_kernel_only_loads_it(tmp_path):
    program = """
from kinwise.engine.kernels.summaries import ranges_of
from kinwise.services.warm_up import compiling
with compiling():
    stats = ranges_of.compiled().stats
print(stats.cache_hits.total(), stats.cache_misses.total())
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}

    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True).split() == ["1", "0"]


@pytest.mark.thorough
def test_kernels_compile_where_no_cache_can_be_written(tmp_path):
    # Told to look only at NUMBA_CACHE_DIR, which is not set, Numba finds no place, as on a read-only system.
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "TMPDIR": str(tmp_path)}
    environment.pop("NUMBA_CACHE_DIR", None)
    program = "from kinwise.engine.kernels.summaries import ranges_of; ranges_of.compiled()"

    subprocess.run([sys.executable, "-c", program], env=environment, check=True)

    assert not list(tmp_path.iterdir())
