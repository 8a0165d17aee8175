"""What differs between machines changes nothing: the locale, CPU limits, media types, and how Ctrl-C arrives."""

import _thread
import mimetypes
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import pytest

from kinwise import web
from kinwise.cli.server import RunningServer
from kinwise.client.connection import connect
from kinwise.services.worker import run_worker
from tests.helpers.datasets import Shop

PRINT_THREADS = "from kinwise.settings import Settings; print(Settings().threads)"


def test_times_do_not_depend_on_the_locale_or_the_time_zone(make_server, monkeypatch):
    monkeypatch.setenv("LC_ALL", "th_TH.UTF-8")
    monkeypatch.setenv("TZ", "Asia/Bangkok")
    with make_server() as server:
        shop = Shop(server)
        shop.create(t="id,at,iso\n1,25/03/2024 10:00 +0100,2024-03-25T23:30:00-02:00\n")

        assert shop.kinds("t")["at"] == "datetime"
        assert [(row["at"][:16], row["iso"][:16]) for row in shop.rows("t")] == [
            ("2024-03-25T09:00", "2024-03-26T01:30")
        ]


@pytest.fixture
def several_cores():
    if not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("A limit of one core shows only on Linux, with several.")


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"cpu.max": "50000 100000"}),
        ("0::/system.slice/kinwise", {"system.slice/kinwise/cpu.max": "100000 100000"}),
        ("3:cpu,cpuacct:/docker/1", {"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000"}),
    ],
    ids=["v2", "v2-nested", "v1"],
)
def test_threads_keep_to_a_cpu_quota(several_cores, tmp_path, membership, files):
    """A process in a mount namespace of its own is shown these files as its cgroup."""
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    script = 'mount --bind "$0" /sys/fs/cgroup && mount --bind "$0/membership" /proc/$$/cgroup && exec "$@"'
    inside = ["unshare", "--mount", "sh", "-c", script, tmp_path]
    if not shutil.which("unshare") or subprocess.run([*inside, "true"], capture_output=True).returncode:
        pytest.skip("This needs the right to mount.")

    assert int(subprocess.check_output([*inside, sys.executable, "-c", PRINT_THREADS])) == 1


def test_threads_keep_to_the_affinity(several_cores):
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"

    assert int(subprocess.check_output([sys.executable, "-c", f"{pin}; {PRINT_THREADS}"])) == 1


@pytest.mark.parametrize(("options", "threads"), [([], 7), (["--nthreads", "3"], 3), (["--nworkers=2"], 0)])
def test_a_worker_has_the_threads_of_the_settings_unless_its_options_say(monkeypatch, options, threads):
    """To Dask, 0 threads are each process's share of the cores."""
    given = {}
    monkeypatch.setenv("KINWISE_THREADS", "7")
    monkeypatch.setattr("distributed.cli.dask_worker.main.callback", lambda **parsed: given.update(parsed))
    with pytest.raises(SystemExit):
        run_worker("tcp://127.0.0.1:8786", options)

    assert given["nthreads"] == threads


def test_the_dashboard_has_its_media_types_whatever_the_system_says(module_client, monkeypatch):
    static = Path(web.__file__).with_name("static")
    samples = {path.suffix: path.relative_to(static).as_posix() for path in static.rglob("*") if path.is_file()}
    mimetypes.init()
    for suffix in samples:
        monkeypatch.setitem(mimetypes.types_map, suffix, "application/x-wrong")

    def served(path):
        return module_client.get(path).headers["content-type"].partition(";")[0]

    assert served("/") == served("/docs") == "text/html"
    assert {suffix: served(f"/static/{name}") for suffix, name in samples.items()} == {
        ".css": "text/css",
        ".html": "text/html",
        ".js": "text/javascript",
        ".md": "text/markdown",
        ".svg": "image/svg+xml",
        ".txt": "text/plain",
    }


@contextmanager
def ended_by_ctrl_c(give_up):
    """As on Windows, the interrupt wakes no system call. A wait that misses it is ended by `give_up`."""
    left, missed = threading.Event(), threading.Event()

    def press():
        if not left.wait(0.2):
            _thread.interrupt_main()
        if not left.wait(20):
            missed.set()
            give_up()

    usual, thread = signal.signal(signal.SIGINT, signal.default_int_handler), threading.Thread(target=press)
    thread.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        left.set()
        thread.join()
        signal.signal(signal.SIGINT, usual)
    assert not missed.is_set()


def test_ctrl_c_ends_serving():
    serving = Future()
    with ended_by_ctrl_c(lambda: serving.set_result(None)):
        RunningServer("", serving).wait()


@pytest.mark.parametrize(
    "request_",
    [
        lambda connection: connection.call("GET", "datasets"),
        lambda connection: connection.download("POST", "backups", BytesIO(), "application/zip"),
    ],
    ids=["call", "download"],
)
def test_ctrl_c_ends_the_wait_for_a_silent_server(request_):
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        connect(f"127.0.0.1:{silent.getsockname()[1]}") as connection,
        ended_by_ctrl_c(silent.close),
    ):
        request_(connection)
