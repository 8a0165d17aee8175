"""`python -m benchmarks.peers.script SCRIPT ARGUMENT…`: run a script, and print its CPU seconds without its imports."""

import runpy
import sys
import time
from contextlib import redirect_stdout
from io import StringIO


class _Clock(StringIO):
    """Notes when the script first prints, which is with its result. What it saves afterwards is for the benchmark."""

    stopped: float | None = None

    def write(self, text: str) -> int:
        self.stopped = self.stopped or time.process_time()
        return len(text)


def main() -> None:
    del sys.argv[0]
    # Under another name, it only imports and defines.
    runpy.run_path(sys.argv[0])
    clock, started = _Clock(), time.process_time()
    with redirect_stdout(clock):
        runpy.run_path(sys.argv[0], run_name="__main__")
    print((clock.stopped or time.process_time()) - started)


if __name__ == "__main__":
    main()
