"""The names of a model's segments. They are part of its description, so they go wherever that does."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress

from sqlalchemy.orm import Session

from kinwise.errors import Conflict, NotFound
from kinwise.model.deleted_rows import NO_KEY
from kinwise.model.segment_names import generated_names, is_true_of
from kinwise.model.stored import Stored
from kinwise.model.trained import Trained
from kinwise.model.wording.names import listed, quoted
from kinwise.services.models.registry import Models
from kinwise.services.models.versions import retrainable
from kinwise.storage.catalog import Catalog, ModelRecord
from kinwise_schemas.common import Notice
from kinwise_schemas.segments import Segment


class SegmentNames:
    def __init__(self, catalog: Catalog, models: Models) -> None:
        self._catalog, self._models = catalog, models

    def of(self, name: str, model: Trained, version: int | None = None) -> list[Segment]:
        """The segments of a ready model, in order of label. A model that is no clustering has none."""
        if model.outcome.task != "clustering" or (ready := self._models.ready(name, version)) is None:
            return []
        with self._catalog.transaction() as session:
            stored = _stored(session, ready[0])
        return _completed(model, stored)

    def rename(self, name: str, label: str, new_name: str | None) -> Segment:
        """With None, the segment gets a generated name again."""
        uid, _, model = self._models.load(name)
        model = _with_segment(name, model, label)
        with self._catalog.transaction() as session:
            # A version that is being trained has taken the names over already, or soon will.
            retrainable(session, name)
            if (record := session.get(ModelRecord, uid)) is None:
                raise Conflict(f"Model {name!r} was just trained anew.", code="already_training", model=name)
            kept = [each for each in _completed(model, _stored(session, uid)) if each.label != label]
            if new_name is not None:
                _check_free(name, kept, new_name)
                kept.append(Segment(label=label, name=new_name, renamed=True))
            segments = _completed(model, kept)
            record.description = record.description | {"segments": [each.model_dump() for each in segments]}
        return segments[model.outcome.classes.index(label)]

    def carried_over(self, name: str, model: Trained, version: int | None = None) -> tuple[list[Segment], list[Notice]]:
        """The segments of a model that follows a version, and a warning of the given names that are lost.

        One that persists keeps a name that a user gave, and a generated one for as long as it is true.
        """
        if model.outcome.task != "clustering":
            return [], []
        before: list[Segment] = []
        heirs: dict[int, int] = {}
        # There may be no earlier version, or its file may be damaged.
        with suppress(Conflict, NotFound):
            earlier = self._models.load(name, version)[2]
            if isinstance(earlier, Trained) and (before := self.of(name, earlier, version)):
                heirs = _heirs(earlier, model)
        kept = [
            before[old].model_copy(update={"label": model.outcome.classes[new]})
            for old, new in heirs.items()
            if before[old].renamed or is_true_of(model, new, before[old].name)
        ]
        lost = [quoted(each.name) for old, each in enumerate(before) if each.renamed and old not in heirs]
        detail = f"No segment has mostly the same members as {listed(lost)} had. Give those names again where they fit."
        return _completed(model, kept), [Notice(code="segment_names_dropped", detail=detail)] if lost else []


def _stored(session: Session, uid: str) -> list[Segment]:
    record = session.get(ModelRecord, uid)
    return list(map(Segment.model_validate, record.description.get("segments") or ())) if record else []


def _completed(model: Trained, kept: Sequence[Segment]) -> list[Segment]:
    renamed = {each.label for each in kept if each.renamed}
    names = generated_names(model, {each.label: each.name for each in kept})
    return [Segment(label=label, name=name, renamed=label in renamed) for label, name in names.items()]


def _heirs(earlier: Trained, later: Trained) -> dict[int, int]:
    """The later segment of each earlier one that persists: of the rows in both models, they share most of theirs."""
    if earlier.plan.root.table != later.plan.root.table:
        return {}
    was = {
        row: old
        for row, old, key in zip(_rows(earlier), _segments(earlier), earlier.keys, strict=True)
        if key != NO_KEY
    }
    moves = [(was[row], new) for row, new in zip(_rows(later), _segments(later), strict=True) if row in was]
    left, came = Counter(old for old, _ in moves), Counter(new for _, new in moves)
    return {old: new for (old, new), shared in Counter(moves).items() if 2 * shared > max(left[old], came[new])}


def _rows(model: Trained) -> Iterable[Hashable]:
    """A table with no key may be renumbered, and a later row can turn a key of numbers into text."""
    if model.fingerprints is not None:
        return model.fingerprints.tolist()
    return (tuple(map(str, key)) if isinstance(key, tuple) else str(key) for key in model.keys)


def _segments(model: Trained) -> list[int]:
    return model.targets.astype(int).tolist()


def _with_segment(name: str, model: Stored, label: str) -> Trained:
    if not isinstance(model, Trained) or model.outcome.task != "clustering":
        detail = f'Model {name!r} has no segments. Train one with "task": "clustering".'
        raise Conflict(detail, code="no_segments", model=name)
    if label not in model.outcome.classes:
        detail = f"Model {name!r} has no segment {label!r:.80}. Its labels go from 1 to {len(model.outcome.classes)}."
        raise NotFound(detail, code="unknown_segment", model=name)
    return model


def _check_free(name: str, others: Sequence[Segment], wanted: str) -> None:
    for other in others:
        if other.name.casefold() == wanted.casefold():
            detail = f"Segment {other.label} of model {name!r} is already named {other.name!r}. Choose another name."
            raise Conflict(detail, code="name_taken", model=name, segment=other.label)
