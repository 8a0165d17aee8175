"""What ten times the data costs: more examples, and larger sets."""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.generated import Generated, own_sets
from benchmarks.report import megabytes, progress, table
from benchmarks.training import ALGORITHMS, Training, request_for, scratch, stored, timed_training, warm

# Examples, and rows in each one's set: before and after.
GROWTHS = (((20_000, 10), (200_000, 10)), ((1000, 200), (1000, 2000)))
HELD_OUT = 1000
HEADINGS = (
    *("examples × set size", "model", "time", "ratio", "peak memory", "ratio", "above idle", "ratio"),
    *("held-out AUC", "best possible"),
)


def run(threads: int, quick: bool = False) -> str:
    rows = []
    for growth in GROWTHS:
        shapes = [(count // 10 if quick else count, size) for count, size in growth]
        (before, best_before), (after, best_after) = (_measure(*shape, threads, quick) for shape in shapes)
        name = " → ".join(f"{count:,} × {size:,}" for count, size in shapes)
        for algorithm in ALGORITHMS:
            (small, small_auc), (large, large_auc) = before[algorithm], after[algorithm]
            scores = f"{small_auc:.3f} → {large_auc:.3f}", f"{best_before:.3f} → {best_after:.3f}"
            rows.append([name, f"`{algorithm}`", *growth_of(small, large), *scores])
    return table(HEADINGS, rows, threads=threads)


def growth_of(small: Training, large: Training) -> list[str]:
    """Time, peak memory and memory above idle, each followed by its ratio."""
    cells = [f"{small.seconds:.1f} → {large.seconds:.1f} s", f"{large.seconds / small.seconds:.1f}×"]
    for before, after in ((small.peak_bytes, large.peak_bytes), (small.added_bytes, large.added_bytes)):
        cells += [f"{before / 1e6:,.0f} → {megabytes(after)}", f"{after / before:.1f}×" if before else "–"]
    return cells


def _measure(count: int, size: int, threads: int, quick: bool) -> tuple[dict[str, tuple[Training, float]], float]:
    held_out = HELD_OUT // 10 if quick else HELD_OUT
    with scratch() as folder:
        made = own_sets(folder / "generated", np.full(count + held_out, size), held_out)
        found = {}
        with stored(made.data, threads) as data_dir:
            for algorithm in ALGORITHMS:
                with warm(data_dir, algorithm, threads) as server:
                    cost = timed_training(server, request_for(made.data, algorithm))
                    reply = server.call("POST", f"models/{algorithm}/predict", json={"keys": made.keys})
                auc = _auc(made, [each["probabilities"]["yes"] for each in reply["predictions"]])
                found[algorithm] = cost, auc
                progress(f"{count:,} × {size:,}, {algorithm}: {cost.seconds:.1f} s, {megabytes(cost.peak_bytes)}")
    return found, _auc(made, made.chances.tolist())


def _auc(made: Generated, chances: list[float]) -> float:
    return float(roc_auc_score(made.truth, chances))
