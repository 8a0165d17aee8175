"""Following a process through its steps on disk, and killing it at one of them. It needs Linux.

What a kill leaves behind depends only on which writes, renames and deletions came before it. So the kernel is asked to
stop the thread that has just made one (dnotify, with SIGSTOP as its signal), and to say which it was (inotify). The
process itself runs no code for this.
"""

import ctypes
import fcntl
import os
import select
import signal
import struct
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from benchmarks.errors import BenchmarkError

# IN_MODIFY, IN_MOVED_TO, IN_CREATE and IN_DELETE.
_ACTIONS = {0x2: "write", 0x80: "rename", 0x100: "creation", 0x200: "deletion"}
# IN_MOVED_FROM, which stops a thread too, and is no step of its own.
_WATCHED = sum(_ACTIONS) | 0x40
_EVENT = struct.Struct("iIII")
_F_SETOWN_EX, _F_OWNER_TID = 15, 0
_POLL_SECONDS = 0.005


@dataclass(frozen=True)
class Step:
    """For a write that made its file longer, `added` has the positions of the new bytes."""

    action: str
    path: Path
    added: range = range(0)


class Stepper:
    """Within its block, the process stops after each step in these folders, and only `follow` lets it go on."""

    def __init__(self, pid: int, folders: Sequence[Path]) -> None:
        self._process, self._folders = psutil.Process(pid), folders
        self._threads: set[int] = set()
        self._open = ExitStack()

    def __enter__(self) -> Self:
        libc = ctypes.CDLL(None)
        self._events = libc.inotify_init1(os.O_NONBLOCK)
        self._watched = {libc.inotify_add_watch(self._events, bytes(at), _WATCHED): at for at in self._folders}
        if -1 in self._watched:
            raise BenchmarkError(f"Cannot watch {self._watched[-1]}: that needs inotify, and a free instance of it.")
        self._open.callback(os.close, self._events)
        self._watch_new_threads()
        self._sizes = self._file_sizes()
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()
        self._signal(signal.SIGCONT)

    def follow(self, is_over: Callable[[], bool], kill_at: int | None = None) -> list[Step]:
        """The steps until the work is over, or until the process is killed after `kill_at` of them."""
        steps: list[Step] = []
        while True:
            was_over = is_over()
            if not select.select([self._events], [], [], 0 if was_over else _POLL_SECONDS)[0]:
                if was_over:
                    return steps
                self._watch_new_threads()
                continue
            self._wait_until_stopped()
            steps += self._read()
            if kill_at is not None and len(steps) >= kill_at:
                self._signal(signal.SIGKILL)
                return steps
            self._watch_new_threads()
            self._signal(signal.SIGCONT)

    def _watch_new_threads(self) -> None:
        """A signal to the process would go to its main thread, and the one that writes would run on meanwhile."""
        for thread in set(self._thread_ids()) - self._threads:
            self._threads.add(thread)
            for folder in self._folders:
                descriptor = os.open(folder, os.O_RDONLY)
                self._open.callback(os.close, descriptor)
                with suppress(ProcessLookupError):
                    fcntl.fcntl(descriptor, _F_SETOWN_EX, struct.pack("ii", _F_OWNER_TID, thread))
                    fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGSTOP)
                    changes = fcntl.DN_MODIFY | fcntl.DN_CREATE | fcntl.DN_DELETE | fcntl.DN_MULTISHOT
                    fcntl.fcntl(descriptor, fcntl.F_NOTIFY, changes)

    def _thread_ids(self) -> list[int]:
        with suppress(FileNotFoundError, ProcessLookupError):
            return [int(task.name) for task in Path(f"/proc/{self._process.pid}/task").iterdir()]
        return []

    def _wait_until_stopped(self) -> None:
        # The kernel's own signal is missing if its step came just before the last SIGCONT.
        self._signal(signal.SIGSTOP)
        still = (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
        for thread in self._thread_ids():
            with suppress(psutil.NoSuchProcess):
                while psutil.Process(thread).status() not in still:
                    time.sleep(_POLL_SECONDS / 10)

    def _read(self) -> Iterator[Step]:
        events, before = os.read(self._events, 1 << 20), self._sizes
        self._sizes = self._file_sizes()
        while events:
            watch, mask, _, length = _EVENT.unpack_from(events)
            name, events = events[_EVENT.size : _EVENT.size + length].rstrip(b"\0"), events[_EVENT.size + length :]
            path = self._watched[watch] / os.fsdecode(name)
            if action := _ACTIONS.get(mask):
                sizes = (before.get(path, 0), self._sizes.get(path, 0)) if action == "write" else (0, 0)
                yield Step(action, path, range(*sizes))

    def _file_sizes(self) -> dict[Path, int]:
        return {path: path.stat().st_size for folder in self._folders for path in folder.iterdir()}

    def _signal(self, number: int) -> None:
        with suppress(psutil.NoSuchProcess):
            self._process.send_signal(number)
