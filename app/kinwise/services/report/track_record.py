"""What a model's stored runs promised, beside what then happened."""

from dataclasses import dataclass

from kinwise.services.report.quality import Measure, measures_of
from kinwise.services.report.subject import Subject
from kinwise_schemas.runs import TrackedRun, TrackRecord

RUNS = 400  # That are read: a year of nights, of which the latest still await their outcomes.
_SHOWN = 12


@dataclass(frozen=True)
class Record:
    """The latest `runs` that are `judged`, the earliest first; and how many more are `waiting` for outcomes."""

    measure: Measure
    runs: list[TrackedRun]
    judged: int
    waiting: int
    verdict: str | None


def record_of(subject: Subject, found: TrackRecord) -> Record:
    """A run whose version had learnt from its outcomes is no test, and takes no part."""
    fair, measure = [run for run in found.items if not run.in_training], measures_of(subject)[0]
    judged = [run for run in fair if run.realised and subject.may_show(run.outcomes)]
    verdict = _verdict(measure, judged[0]) if judged else None
    waiting = sum(run.status == "pending" for run in fair)
    return Record(measure, judged[:_SHOWN][::-1], len(judged), waiting, verdict)


def _verdict(measure: Measure, run: TrackedRun) -> str | None:
    promised, realised = ((figures or {}).get(measure.name) for figures in (run.promised, run.realised))
    if promised is None or realised is None:
        return None
    standing = {1: "better than", 0: "about as well as", -1: "worse than"}[measure.standing(realised, promised)]
    return (
        f"In use, its predictions of {run.at[:10]} did {standing} its test had promised. {measure.title}: "
        f"{measure.write(realised)} against {measure.write(promised)}, on {run.outcomes:,} outcomes"
        f"{' so far' * (run.status == 'partial')}."
    )
