"""Runs, the track record and a night's summary, for people."""

from typing import Any

from kinwise.cli.show.terminal import Screen
from kinwise.cli.text import counted, key_text, percent, shown
from kinwise.cli.words import PLAIN, Words

Reply = dict[str, Any]
# The first of these that a run has is its headline.
_HEADLINES = {"auc": "AUC", "accuracy": "accuracy", "mae": "mean error", "map": "MAP", "new_map": "MAP of new items"}
_ID = 8


def show_run(out: Screen, run: Reply) -> None:
    out.say(f"Kept {_run_text(run)}")
    out.warnings(run["warnings"])
    out.next(["runs", run["model"], run["id"][:_ID]], *[["track-record", run["model"]]] * (run["task"] != "clustering"))


def show_runs(out: Screen, model: str, page: Reply) -> None:
    if not page["items"]:
        _none_yet(out, model)
        return
    out.say(f"{_some(page, 'run')} of {model}, the latest first.")
    out.table(
        ["run", "at", "version", "rows", "status", "reasons", "attributes moved"],
        [
            [
                *(run["id"][:_ID], run["at"], run["version"], run["rows"], run["status"]),
                *("yes" if run["request"].get("explain") else "no", _moved(run)),
            ]
            for run in page["items"]
        ],
    )


def show_scores(out: Screen, model: str, page: Reply, words: Words) -> None:
    items = page["items"]
    out.say(f"{_some(page, 'line')} of run {page['run'][:_ID]}: version {page['version']} of {model}, at {page['at']}.")
    if items and "item" in items[0]:
        lines = [[key_text(e["key"]), e["rank"], key_text(e["item"]), percent(e["score"]), e["because"]] for e in items]
        out.table(["key", "rank", "item", "chance", "because"], lines, needed=4)
    elif items:
        lines = [
            [
                *(key_text(row["key"]), words.outcome(row["prediction"]), percent(row["probability"])),
                words.outcome(row["actual"]),
                next((reason["text"] for reason in row["reasons"] or ()), None),
            ]
            for row in items
        ]
        out.table(["key", "prediction", "probability", "actual", "main reason"], lines)
    out.warnings(page["warnings"])


def show_track_record(out: Screen, model: str, page: Reply, words: Words) -> None:
    if not (runs := page["items"]):
        _none_yet(out, model)
        return
    metric = _headline(page["latest"] or runs[0])
    out.say(f"{_some(page, 'run')} of {model}, the latest first.")
    out.table(
        ["at", "version", f"promised {_HEADLINES[metric]}", "realised", "predicted", "actual", "outcomes", "moved"],
        [
            [
                *(run["at"], run["version"], (run["promised"] or {}).get(metric), (run["realised"] or {}).get(metric)),
                *(*_rates(run, words), _outcomes(run), _moved(run)),
            ]
            for run in runs
        ],
    )
    if page["latest"]:
        out.say(_judged_text(page["latest"], words), gap=True)
    out.warnings({each["code"]: each for run in reversed(runs) for each in run["warnings"]}.values())


def show_refreshed(out: Screen, night: Reply) -> None:
    if synced := night["sync"]:
        counts = (f"{sum(t[n] for t in synced['tables'].values()):,} {n}" for n in ("inserted", "updated", "deleted"))
        out.say(f"Sync: {', '.join(counts)}." if synced["changed"] else "Sync: nothing has changed.")
    if retrained := night["retrain"]:
        said = {"failed": "it failed.", "held_back": f"version {retrained['version']} is held back."}
        out.say(f"Retrain: {said.get(retrained['outcome'], retrained['detail'])}")
    if run := night["run"]:
        out.say(f"Run: {'kept' if night['new_run'] else 'nothing has changed since'} {_run_text(run)}")
    if written := night["written"]:
        out.say(f"Write: {counted(written['rows'], 'row')} to table {written['table']} of {written['database']}.")
    if night["track_record"]:
        out.say(f"Track record: {_judged_text(night['track_record'])}")
    steps = (night[step] for step in ("sync", "run", "written") if night[step])
    out.warnings({warning["detail"]: warning for step in steps for warning in step["warnings"]}.values())


def _none_yet(out: Screen, model: str) -> None:
    out.say(f"Model {model} has no run yet.")
    out.next(["run", model])


def _some(page: Reply, thing: str) -> str:
    whole = counted(page["total"], thing)
    return whole if len(page["items"]) == page["total"] else f"{len(page['items']):,} of {whole}"


def _run_text(run: Reply) -> str:
    return f"run {run['id'][:_ID]}: {counted(run['rows'], 'row')} at {run['at']}, by version {run['version']}."


def _moved(run: Reply) -> str | None:
    return run["drift"] and f"{run['drift']['moved']} of {run['drift']['attributes']}"


def _headline(run: Reply) -> str:
    figures = run["realised"] or run["promised"] or {}
    return next((name for name in _HEADLINES if figures.get(name) is not None), "auc")


def _rates(run: Reply, words: Words) -> list[str]:
    figures = run["realised"] or run["promised"] or {}
    is_share = run["classes"] or figures.keys() & {"map", "new_map"}
    return [percent(rate) if is_share else words.outcome(rate) for rate in (run["predicted_rate"], run["actual_rate"])]


def _outcomes(run: Reply) -> str:
    if run["status"] == "pending":
        return f"due {run['due']}" if run["due"] else f"{run['awaited']:,} awaited"
    count = f"{run['outcomes']:,}" + (f" of {run['outcomes'] + run['awaited']:,}" if run["awaited"] else "")
    return f"{count}, in training" if run["in_training"] else count


def _judged_text(run: Reply, words: Words = PLAIN) -> str:
    metric, (predicted, actual) = _headline(run), _rates(run, words)
    promised, realised = (shown((run[side] or {}).get(metric)) for side in ("promised", "realised"))
    rates = f" It predicted {predicted}, and it came to {actual}." if run["actual_rate"] is not None else ""
    return (
        f"The run at {run['at']} has {_HEADLINES[metric]} {realised} on {counted(run['outcomes'], 'outcome')}, "
        f"where version {run['version']} promised {promised}.{rates}"
    )
