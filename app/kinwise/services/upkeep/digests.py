"""One number for all that a training would learn from, to tell whether there is anything new."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from hashlib import sha256

import numpy as np
from scipy.sparse import issparse

from kinwise.examples.choices.study import ChoiceStudy
from kinwise.services.models.training import Lesson
from kinwise.tables.times import shifted


def digest_of(lesson: Lesson) -> str:
    """Of the question and its examples as they are fetched: so not of unread columns, or rows that no example sees."""
    study, digest = lesson.study, sha256(lesson.study.question.model_dump_json().encode())
    if isinstance(study, ChoiceStudy):
        read = _choices(study)
    else:
        read = repr(study.keys), study.outcome.classes, study.outcome.decision, lesson.fetched[0]
    for part in _parts(read):
        digest.update(part)
    return digest.hexdigest()


def _choices(study: ChoiceStudy) -> tuple[object, ...]:
    """What was known when the last window ended, and what each trial wants."""
    end = int(shifted(np.array(study.cutoffs[-1:]), study.plan.within)[0]) if study.plan.within else None
    trials = [replace(trial, past=None) for trial in study.trials]  # type: ignore[arg-type]
    return study.cutoffs, trials, study.ledger.past(end)


def _parts(value: object) -> Iterator[bytes | memoryview]:
    if isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode()
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
    elif issparse(value):
        yield from _parts([getattr(value, name) for name in ("indptr", "indices", "data")])
    elif is_dataclass(value):
        yield from _parts([getattr(value, field.name) for field in fields(value) if field.init])
    elif isinstance(value, dict):
        yield from _parts(list(value.items()))
    elif isinstance(value, list | tuple) and not all(isinstance(each, str) for each in value):
        yield f"[{len(value)}".encode()
        for each in value:
            yield from _parts(each)
    else:
        yield f"{sorted(value) if isinstance(value, frozenset) else value!r},".encode()
