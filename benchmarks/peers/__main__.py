"""`python -m benchmarks.peers {fit,folds} FOLDER OUTPUT`: run the peer on one set, and write JSON."""

import argparse
import json
import os
import time
import warnings
from pathlib import Path
from typing import Any

from benchmarks.memory import peak_rss
from benchmarks.peers.boosting import fit, out_of_fold
from benchmarks.peers.features import features_of
from benchmarks.peers.tables import read_tables
from benchmarks.sets import DataSet


def time_one_fit(data: DataSet, threads: int) -> dict[str, Any]:
    """From files to a model of all rows. Imports are not timed, as a server's start is not."""
    start = time.perf_counter()
    tables = read_tables(data)
    features = features_of(data, tables)
    fit(data, features, tables.target, threads)
    return {"seconds": time.perf_counter() - start, "peak_bytes": peak_rss(os.getpid())}


def predict_folds(data: DataSet, threads: int) -> dict[str, Any]:
    tables = read_tables(data)
    features = features_of(data, tables)
    return {"features": features.shape[1], "predictions": list(out_of_fold(data, features, tables.target, threads))}


MODES = {"fit": time_one_fit, "folds": predict_folds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=MODES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    # featuretools would repeat pandas' deprecations at every cut-off.
    warnings.simplefilter("ignore", FutureWarning)
    result = MODES[arguments.mode](DataSet.read(arguments.folder), arguments.threads)
    arguments.output.write_text(json.dumps(result), encoding="utf-8")


if __name__ == "__main__":
    main()
