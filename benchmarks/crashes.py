"""Killing a server at the steps of its commits, and checking what it holds once it is started again."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from random import Random

import httpx2

from benchmarks.audit import check
from benchmarks.errors import BenchmarkError
from benchmarks.forked import Life, life
from benchmarks.ledger import KINDS, Change, Holdings, towards
from benchmarks.report import progress, table
from benchmarks.server import Server
from benchmarks.steps import Step, Stepper
from benchmarks.training import scratch
from kinwise.services.warm_up import compile_all

RECOVERY, SHUTDOWN = "recovery", "shutdown"
# Each kind of change has a turn, and those of every night have more.
TURNS = (
    *KINDS,
    SHUTDOWN,
    *("sync", "retraining that erases", "retraining that promotes", "promotion by hand", "rollback") * 2,
    *("sync", "retraining that erases", RECOVERY, "run", "sync", RECOVERY, SHUTDOWN),
)
_FOLDERS = ("", "datasets", "models", "runs", "evaluations")
# The share of turns that first count a kind's steps anew, since their number varies with what is stored.
_RECOUNTED = 0.1
# The share of kills after an append that also lose the end of its bytes, as a kill in the middle of it would.
_TORN = 0.5


@dataclass
class Kill:
    """`step` is the last that the server took, and None if it had finished. `whole` says what the next start found."""

    kind: str
    step: str | None
    whole: bool | None = None


class Crashes:
    """The lives of a server on one data directory."""

    def __init__(self, folder: Path, seed: int) -> None:
        self._directory, self._log, self._random = folder / "data", folder / "server.log", Random(seed)
        self._held = Holdings()
        # The change that the last kill cut short, which may be found whole or absent.
        self._cut: tuple[Change, Kill] | None = None
        self._counts: dict[str, list[int]] = defaultdict(list)
        self.kills: list[Kill] = []

    def live(self, kind: str | None) -> None:
        """Start a server, check it, and kill it in this kind of work."""
        with life(self._directory, self._log) as current:
            try:
                if kind == RECOVERY:
                    self._kill_in(current, kind, current.begin, current.has_begun)
                    return
                current.begin()
                with current.server() as server:
                    self._check(server)
                    if kind == SHUTDOWN:
                        self._kill_in(current, kind, current.process.terminate, lambda: not current.process.is_alive())
                    elif kind:
                        self._kill_in_change(current, server, kind)
            except (BenchmarkError, httpx2.TransportError) as error:
                after = f"After {len(self.kills)} kills, the last being {self.kills[-2:]}"
                raise BenchmarkError(f"{after}: {error}\n{self._log.read_text()[-3000:]}") from error

    def _check(self, server: Server) -> None:
        change, kill = self._cut or (None, None)
        self._held = check(server, self._directory, self._held, *[change.after] if change else [])
        if change and kill:
            kill.whole = self._held == change.after
        self._cut = None

    def _kill_in_change(self, current: Life, server: Server, kind: str) -> None:
        is_counted = bool(self._counts[kind]) and self._random.random() > _RECOUNTED
        while (change := towards(kind, self._held, self._random)).kind != kind or not is_counted:
            if not self._make(current, server, change, is_aimed=False):
                raise BenchmarkError(f"The server went away during {change.kind}, though it was not killed.")
            is_counted |= change.kind == kind
        if not self._make(current, server, change, is_aimed=True):
            self._cut = change, self.kills[-1]

    def _make(self, current: Life, server: Server, change: Change, *, is_aimed: bool) -> bool:
        """Whether the change was acknowledged."""
        path = change.path
        if change.of_latest:
            path += "/" + server.call("GET", f"{path}?limit=1")["items"][0]["id"]
        with ThreadPoolExecutor(1) as sender, self._stepper(current) as stepper:
            reply = sender.submit(server.call, change.method, path, **change.request)
            self._follow(current, stepper, change.kind, reply.done, is_aimed=is_aimed)
        try:
            reply.result()
        except httpx2.TransportError:
            return False
        self._held = change.after
        return True

    def _kill_in(self, current: Life, kind: str, begin: Callable[[], None], is_over: Callable[[], bool]) -> None:
        with self._stepper(current) as stepper:
            begin()
            self._follow(current, stepper, kind, is_over, is_aimed=True)

    def _stepper(self, current: Life) -> Stepper:
        return Stepper(current.pid, [self._directory / folder for folder in _FOLDERS])

    def _follow(
        self, current: Life, stepper: Stepper, kind: str, is_over: Callable[[], bool], *, is_aimed: bool
    ) -> None:
        """Count the work's steps. If it `is_aimed` at, kill after one of them, or else as soon as it is over."""
        counts = self._counts[kind]
        aim = self._random.randint(1, self._random.choice(counts)) if is_aimed and counts else None
        steps = stepper.follow(is_over, aim)
        is_hit = aim is not None and len(steps) >= aim
        if steps and not is_hit:
            counts.append(len(steps))
        if is_aimed and (is_hit or current.process.is_alive()):
            current.process.kill()
            current.process.join()
            self.kills.append(Kill(kind, self._tear(steps[-1]) + _named(steps[-1]) if is_hit else None))
            progress(f"Kill {len(self.kills)}: {kind}, after {self.kills[-1].step or 'its end'}.")

    def _tear(self, step: Step) -> str:
        if len(step.added) < 2 or step.path.suffix == ".duckdb" or self._random.random() > _TORN:
            return ""
        os.truncate(step.path, self._random.choice(step.added[1:]))
        return "torn "


def _named(step: Step) -> str:
    """Such as "write of `models/*.draft`"."""
    name = step.path.name if step.path.parent.name not in _FOLDERS else f"{step.path.parent.name}/{step.path.name}"
    return f"{step.action} of `{re.sub('[0-9a-f]{32}', '*', name)}`"


def measure(kills: int, seed: int, turns: Sequence[str] = TURNS) -> list[Kill]:
    """The first fault stops the run."""
    compile_all()
    with scratch() as folder:
        crashes, kinds = Crashes(folder, seed), cycle(turns)
        while len(crashes.kills) < kills:
            crashes.live(next(kinds))
        crashes.live(None)
    return crashes.kills


def run(kills: int, seed: int) -> str:
    landed = measure(kills, seed)
    rows = []
    for kind in dict.fromkeys(kill.kind for kill in landed):
        own = [kill for kill in landed if kill.kind == kind]
        found = Counter(kill.whole for kill in own)
        rows.append([kind, len(own), sum(kill.step is None for kill in own), found[False], found[True]])
    steps = Counter(kill.step for kill in landed if kill.step)
    return "\n\n".join(
        [
            table(["work", "kills", "just after its end", "found absent", "found whole"], rows, threads=1),
            "\n".join(f"{count:4} after a {step}" for step, count in steps.most_common()),
            f"Nothing was lost or half-made in {len(landed):,} kills.",
        ]
    )
