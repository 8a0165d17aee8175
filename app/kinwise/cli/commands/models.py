"""`train` and `evaluate`."""

from typing import Annotated

import typer

from kinwise.cli.command import Misuse
from kinwise.cli.options import AsJson, Destination, option
from kinwise.cli.question import QuestionOptions
from kinwise.cli.syntax import given

_FOLDS = "Folds"


def train(
    name: Annotated[str, typer.Argument(help="The new model's name.")],
    question: QuestionOptions,
    destination: Destination,
    replace: Annotated[
        bool, typer.Option("--replace", help="Become the live version of a model of this name.")
    ] = False,
    plan: Annotated[bool, typer.Option("--plan", help="Show what the model would see; train nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Train a model, and show how good it is.

    Examples:
      kinwise train risk --target loan.status --as-of date
      kinwise train kinds --root client --segments 5
      kinwise train again --root client --events sale --within 90d --above 0
      kinwise train next --root client --events sale/product --aggregate list --within 30d
    """
    from kinwise.cli import calls
    from kinwise.cli.session import connected
    from kinwise.cli.show.kinds import recommends, shower
    from kinwise.cli.show.terminal import screen
    from kinwise.client.routes import follow_job, start_job

    body = question.body() | {"name": name}
    with connected(destination) as (connection, report):
        body = calls.complete_question(connection, body)
        report("Checking the question", 0, None)
        if plan:
            reply = connection.call("POST", "model-plans", json=body)
        else:
            queued = start_job(connection, "models", json=body, params={"replace": replace})
            reply = follow_job(connection, queued, f"models/{name}", report)
            importances = [] if recommends(body) else calls.importances(connection, reply)
    if out := screen(destination, reply, as_json=as_json):
        if plan:
            shower(body).show_plan(out, body, reply)
        else:
            shower(body).show_model(out, reply, importances)


def evaluate(
    question: QuestionOptions,
    destination: Destination,
    model: Annotated[str | None, typer.Argument(help="Start from this model's question. Options outrank it.")] = None,
    folds: Annotated[int | None, option(_FOLDS, "N", "5 unless given.")] = None,
    repeats: Annotated[int | None, option(_FOLDS, "N", "Split this many times.")] = None,
    group_by: Annotated[str | None, option(_FOLDS, "COLUMN", "Rows that share its value stay together.")] = None,
    by_time: Annotated[
        bool, option(_FOLDS, None, "Always train on the past. Usual under --as-of.", "--by-time")
    ] = False,
    test_from: Annotated[str | None, option(_FOLDS, "TIME", "One split, at this time.")] = None,
    as_json: AsJson = False,
) -> None:
    """Cross-validate a way to learn, and keep no model.

    Examples:
      kinwise evaluate --target molecule.musk --folds 10 --repeats 3
      kinwise evaluate risk --algorithm snn --test-from 1998-01-01
    """
    from kinwise.cli import calls
    from kinwise.cli.session import connected
    from kinwise.cli.show.models import show_evaluation
    from kinwise.cli.show.terminal import screen
    from kinwise.client.routes import follow_job, path_of, start_job

    shuffled = repeats is not None or group_by is not None
    if ((by_time or test_from) and shuffled) or (test_from and folds is not None):
        raise Misuse("Folds by time take --folds or --test-from, and neither --repeats nor --group-by.")
    body = question.body()
    with connected(destination) as (connection, report):
        if model is not None:
            earlier = connection.call("GET", path_of("models", model))["request"]
            if body.get("algorithm", earlier.get("algorithm")) != earlier.get("algorithm"):
                earlier.pop("params", None)
            body = earlier | body
        body.pop("name", None)
        body = calls.complete_question(connection, body)
        timed = body.get("as_of") or isinstance(body.get("target"), dict)
        by = "time" if by_time or test_from or (timed and folds is not None and not shuffled) else None
        body |= given(cv=given(folds=folds, repeats=repeats, group_by=group_by, by=by, test_from=test_from))
        report("Checking the question", 0, None)
        queued = start_job(connection, "evaluations", json=body)
        evaluation = follow_job(connection, queued, f"evaluations/{queued['id']}", report)
    if out := screen(destination, evaluation, as_json=as_json):
        show_evaluation(out, evaluation)
