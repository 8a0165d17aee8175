"""Plans, models and evaluations."""

from typing import Any

from kinwise.cli.show.population import show_population
from kinwise.cli.show.terminal import Screen
from kinwise.cli.text import counted, percent, shown
from kinwise.cli.words import Words

_METRICS = {"auc": "AUC", "map": "MAP", "r2": "R²", "mse": "mean squared error", "mae": "mean absolute error"}
_SHARES = ("accuracy", "balanced_accuracy", "coverage", "predicted_rate", "actual_rate")
# More would not fit a line, or a confusion table the screen.
_MOST_CLASSES = 12


def headline(scored: dict[str, Any]) -> str:
    """The one score that says most."""
    metrics = scored["metrics"] or {}
    name = next((name for name in ("auc", "r2", "accuracy") if metrics.get(name) is not None), None)
    return f"{_METRICS.get(name, name)} {_figure(name, metrics[name])}" if name else "-"


def show_plan(out: Screen, request: dict[str, Any], plan: dict[str, Any]) -> None:
    out.title(f"Plan for {Words.of(plan).question} in {request['dataset']}. Nothing was trained.")
    sizes = f"{counted(plan['examples'], 'example')}, compared by {counted(len(plan['attributes']), 'attribute')}."
    out.say(f"{plan['task'].capitalize()} of {sizes}" if plan["task"] else sizes)
    show_population(out, plan)
    if plan["classes"]:
        out.say(f"Classes: {_balance(plan, plan['classes'])}.")
    nodes = [
        ("/".join(node["path"]) or node["table"], f"{node['rows']:,}", len(node["attributes"]), _set_sizes(node))
        for node in plan["nodes"]
    ]
    out.table(["reads", "rows", "attributes", "rows in a set"], nodes)
    if cutoffs := plan["cutoffs"]:
        rows = [(one["at"], one["examples"], _balance(plan, one["classes"] or {}) or one["mean"]) for one in cutoffs]
        out.table(["cut-off", "examples", "classes" if plan["classes"] else "mean"], rows)
    out.warnings(plan["warnings"])


def show_model(out: Screen, model: dict[str, Any], importances: list[dict[str, Any]]) -> None:
    name = model["name"]
    if not _introduce(out, f"Model {name}", model):
        return
    if model["stale"]:
        out.say("The dataset has changed since it was trained.", "yellow")
    _scores(out, model, model["metrics_method"])
    if telling := [one for one in importances if one["importance"] > 0]:
        most = telling[0]["importance"]
        rows = [
            (one["text"], f"{one['importance']:.3g}", out.bar(one["importance"] / most), one["mostly"] or "")
            for one in telling
        ]
        headings = ["depends most on", "importance", "", *["mostly"] * any(one["mostly"] for one in telling)]
        out.table(headings, [row[: len(headings)] for row in rows], needed=2)
    out.warnings(model["warnings"])
    steps = [["predict", name, "--explain"], ["prototypes", name]] if model["task"] else []
    out.next(*steps, ["similar", name, "KEY"])


def show_evaluation(out: Screen, evaluation: dict[str, Any]) -> None:
    if not _introduce(out, f"Evaluation {evaluation['id'][:8]}", evaluation):
        return
    _scores(out, evaluation, evaluation["method"])
    if (confusion := evaluation["confusion"]) and len(confusion) <= _MOST_CLASSES:
        name = Words.of(evaluation).outcome
        rows = [(name(actual), *(counts.get(label, 0) for label in confusion)) for actual, counts in confusion.items()]
        out.table(["actual", *(f"predicted {name(label)}" for label in confusion)], rows)
    out.warnings(evaluation["warnings"])
    out.say("To keep such a model, ask `kinwise train NAME` the same question.", "dim", gap=True)


def _introduce(out: Screen, title: str, learnt: dict[str, Any]) -> bool:
    """Show a model's or an evaluation's heading, and return whether it is ready."""
    request = learnt["request"]
    out.title(f"{title}: {Words.of(learnt).question}" + (f" in {learnt['dataset']}" if learnt["dataset"] else ""))
    drawn = f" drawn from {sample['of']:,}" if (sample := learnt.get("sample")) else ""
    facts = [learnt["task"], counted(learnt["examples"], "example") + drawn]
    facts += [f"algorithm {request.get('algorithm', 'auto')}"]
    facts += [request.get("as_of") and f"as of {request['as_of']}"]
    facts += [learnt["positive"] and f"positive class {_positive(learnt)}"]
    sentence = ", ".join(filter(None, facts))
    out.say(f"{sentence[0].upper()}{sentence[1:]}.")
    show_population(out, learnt)
    if learnt["status"] != "ready":
        out.say(f"Status: {learnt['status']}. {(learnt['error'] or {}).get('detail', '')}", "yellow")
    return bool(learnt["status"] == "ready")


def _positive(learnt: dict[str, Any]) -> str:
    """Its label, which filters and files go by, and what that means."""
    label, name = learnt["positive"], Words.of(learnt).outcome(learnt["positive"])
    return name if name == label else f"{label} ({name})"


def _scores(out: Screen, scored: dict[str, Any], method: str | None) -> None:
    if not (metrics := scored["metrics"]):
        return
    baseline, folds = scored["baseline"] or {}, scored.get("folds", [])
    rules, rows = scored.get("baselines", []), []
    for name, value in metrics.items():
        row = [_METRICS.get(name, name.replace("_", " ")), _figure(name, value), _figure(name, baseline.get(name))]
        row += [_figure(name, rule["metrics"].get(name)) for rule in rules]
        if len(folds) > 1:
            each = [fold["metrics"][name] for fold in folds if fold["metrics"].get(name) is not None]
            row.append(f"{_figure(name, min(each))} to {_figure(name, max(each))}" if each else "-")
        rows.append(row)
    headings = ["held out", "score", "baseline", *["one rule"] * len(rules), "over the folds"]
    out.table(headings[: len(rows[0])], rows, needed=3)
    guess = "the mean" if scored["task"] == "regression" else "the commonest class"
    out.say(f"Method: {(method or 'held out').rstrip('.')}. The baseline always says {guess}.", "dim", gap=True)
    for rule in rules:
        out.say(f"The best rule on one attribute: {rule['rule']}", gap=True)


def metric_rows(columns: list[dict[str, float | None]]) -> list[list[str]]:
    """A row for each metric: its name, and its figure in each column."""
    return [
        [_METRICS.get(name, name.replace("_", " ")), *(_figure(name, each.get(name)) for each in columns)]
        for name in columns[0]
    ]


def _figure(name: str, value: float | None) -> str:
    if name in _SHARES:
        return percent(value)
    return shown(value) if value is None or name in ("mse", "mae") else f"{value:.3f}"


def _balance(plan: dict[str, Any], classes: dict[str, int]) -> str:
    first = Words.of(plan).tally(list(classes.items())[:_MOST_CLASSES])
    return first + (", …" if len(classes) > _MOST_CLASSES else "")


def _set_sizes(node: dict[str, Any]) -> str:
    sizes = node["set_sizes"]
    return f"{sizes['min']:,} to {sizes['max']:,}, mean {sizes['mean']:,.1f}" if sizes else ""
