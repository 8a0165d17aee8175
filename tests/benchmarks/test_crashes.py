import subprocess
import sys
from dataclasses import replace
from random import Random

import pytest

from benchmarks import crashes
from benchmarks.audit import check
from benchmarks.errors import BenchmarkError
from benchmarks.ledger import KINDS, Holdings, towards
from benchmarks.server import Server
from benchmarks.steps import Stepper

WRITER = """
import os, threading
def write():
    with open("draft", "wb", buffering=0) as file:
        for _ in range(3):
            file.write(b"xy")
    os.rename("draft", "done")
    os.remove("done")
go = threading.Event()
thread = threading.Thread(target=lambda: go.wait() and write())
thread.start()
print(flush=True)
input()
go.set()
"""


@pytest.mark.thorough
def test_nothing_acknowledged_is_lost_to_a_kill():
    kills = crashes.measure(kills=3, seed=0, turns=["sync", "retraining that erases", "rollback"])

    assert [kill.kind for kill in kills] == ["sync", "retraining that erases", "rollback"]
    assert any(kill.step for kill in kills)


@pytest.mark.skipif(sys.platform != "linux", reason="It needs dnotify.")
@pytest.mark.parametrize(
    ("kill_at", "action", "left"),
    [(3, "write", {"draft": b"xyxy"}), (5, "rename", {"done": b"xyxyxy"}), (None, "deletion", {})],
)
def test_a_kill_lands_right_after_the_chosen_step(tmp_path, kill_at, action, left):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-S", "-c", WRITER], cwd=tmp_path, **pipes) as writer:
        writer.stdout.readline()
        with Stepper(writer.pid, [tmp_path]) as stepper:
            writer.stdin.write(b"\n")
            steps = stepper.follow(lambda: writer.poll() is not None, kill_at)

    assert (len(steps), steps[-1].action, steps[2].added) == (kill_at or 6, action, range(2, 4))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == left


def test_the_ledger_reaches_every_kind_of_change():
    held, random = Holdings(), Random(0)
    for kind in random.choices(list(KINDS), k=150):
        made = []
        while kind not in made:
            change = towards(kind, held, random)
            held = change.after
            made.append(change.kind)
            assert len(made) < 30


def test_the_check_sees_a_lost_change_and_a_stray_file(make_client, tmp_path):
    with make_client(tmp_path) as client:
        server, held, random = Server(client, 0), Holdings(), Random(0)
        for kind in ("upload", "training"):
            change = towards(kind, held, random)
            server.call(change.method, change.path, **change.request)
            held = change.after
        unsent = {
            part: towards(kind, held, random).after
            for part, kind in [("datasets", "sync"), ("versions", "retraining that holds back"), ("runs", "run")]
        }

        assert check(server, tmp_path, unsent["datasets"], held) == held
        for part, claimed in [*unsent.items(), ("evaluations", replace(held, evaluations=1))]:
            with pytest.raises(BenchmarkError, match=f"The {part} are not as acknowledged"):
                check(server, tmp_path, claimed)
        (tmp_path / "models" / "stray.draft").touch()
        with pytest.raises(BenchmarkError, match="stray"):
            check(server, tmp_path, held)
