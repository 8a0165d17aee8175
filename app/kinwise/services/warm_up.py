"""Filling the kernels' cache ahead of their use. `python -m kinwise.services.warm_up` does it, and waits.

Other processes compile, so the compiler neither holds this one's interpreter nor stays in its memory. Work that needs
a kernel before they have reached it compiles that one itself.
"""

import hashlib
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from kinwise.engine import kernels

# Each holds its own LLVM, so one for every core would ask for more memory than the service does.
_MOST_PROCESSES = 2
_SOURCES = Path(kernels.__file__).parent


@contextmanager
def compiling(threads: int) -> Iterator[list[subprocess.Popen[bytes]]]:
    """Compile in the background what has not been compiled since the install, until the block is left."""
    shares = min(threads, _MOST_PROCESSES)
    # -P keeps the working directory, which may be anyone's, off the path of imports.
    command = [sys.executable, "-P", "-m", __spec__.name]
    missing = [share for share in range(shares) if not _receipt(share, shares).exists()]
    processes = []
    try:
        with suppress(OSError):
            for share in missing:
                arguments = [*command, str(share), str(shares)]
                processes.append(subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL))
        yield processes
    finally:
        for process in processes:
            process.terminate()
            process.wait()


def compile_all() -> bool:
    """Wait until the cache is full. False if a compiler failed."""
    with compiling(_MOST_PROCESSES) as processes:
        return all(process.wait() == 0 for process in processes)


def _receipt(share: int, shares: int) -> Path:
    """Where a share is noted as done. Asking Numba itself would load the compiler. No result depends on this note."""
    digest = hashlib.sha256(f"{sys.version} {version('numba')} {_SOURCES}".encode())
    for source in sorted(_SOURCES.glob("*.py")):
        digest.update(source.read_bytes())
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or _SOURCES / "__pycache__")
    return folder / f"compiled-{digest.hexdigest()[:16]}-{share + 1}-of-{shares}"


def _compile(share: int, shares: int) -> None:
    if not kernels.cache_is_kept():
        return
    for each in kernels.every_kernel()[share::shares]:
        each.compiled()
    with suppress(OSError):
        _receipt(share, shares).touch()


def _main(arguments: list[str]) -> int:
    if not arguments:
        return 0 if compile_all() else 1
    if sys.platform != "win32":
        os.nice(10)
    # Ctrl-C reaches the server's whole process group.
    with suppress(KeyboardInterrupt):
        _compile(*map(int, arguments))
    return 0


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))
