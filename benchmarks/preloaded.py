"""Importing this loads the code of a server, so that each one that is forked from this process starts at once.

Much is loaded only at its first use, so one service runs here and is closed again, with all its threads.
"""

import gc
import os
from random import Random

from benchmarks.ledger import Holdings, towards
from benchmarks.server import connected
from benchmarks.training import scratch
from kinwise.cli.commands.servers import without_unused
from kinwise.settings import Settings


def _rehearse() -> None:
    from kinwise.cli.server import running

    with (
        scratch() as folder,
        running(Settings(data_dir=folder, port=0)) as started,
        connected(os.getpid(), started.url, folder / "server.log") as server,
    ):
        held, random = Holdings(), Random(0)
        for kind in ("upload", "training", "sync", "run", "retraining that erases", "evaluation"):
            change = towards(kind, held, random)
            server.call(change.method, change.path, **change.request)
            held = change.after


for name in [name for name in os.environ if name.startswith("KINWISE_")]:
    del os.environ[name]
os.environ["KINWISE_THREADS"] = "1"
with without_unused():
    _rehearse()
gc.freeze()
