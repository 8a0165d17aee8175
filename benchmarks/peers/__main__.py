"""`python -m benchmarks.peers MODE FOLDER OUTPUT`: run a peer on what a folder holds, and write JSON."""

import argparse
import json
import os
import warnings
from pathlib import Path
from pkgutil import resolve_name

from benchmarks.memory import peak_rss

# Each is imported only when it runs, so that no peer's memory counts another's libraries.
MODES = {
    "fit": "fitting:time_one_fit",
    "folds": "fitting:predict_folds",
    "split": "fitting:time_test_split",
    "overdrafts": "overdrafts:run",
    "khiops": "selective_bayes:run",
    "gower": "searching:time_gower",
    "neighbours": "searching:time_neighbours",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=MODES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    # featuretools would repeat pandas' deprecations at every cut-off.
    warnings.simplefilter("ignore", FutureWarning)
    result = resolve_name(f"benchmarks.peers.{MODES[arguments.mode]}")(arguments.folder, arguments.threads)
    arguments.output.write_text(json.dumps(result | {"peak_bytes": peak_rss(os.getpid())}), encoding="utf-8")


if __name__ == "__main__":
    main()
