"""What a model sees of each row, in the columns' own units: paged, or exported."""

from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.engine.arrays import Flags, Floats, Indices, blocks
from kinwise.engine.data.forest import Labels
from kinwise.engine.features.derived import Indicator, MissingIndicator
from kinwise.engine.features.scales import NumberScale
from kinwise.engine.features.scores import Score, TokenWeights
from kinwise.engine.features.summaries import Feature, Own, describe, values_of
from kinwise.exports import Format, row_limit, write_parts
from kinwise.learn.explain.values import source_field
from kinwise.model.wording.names import capitalised
from kinwise.services.paging import next_cursor, offset_of
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.blocks import over_blocks, read_part
from kinwise.services.queries.serving.reader import training_positions
from kinwise.services.queries.serving.rosters import roster_of
from kinwise.services.queries.serving.served_model import ServedModel, shown_key
from kinwise.services.queries.serving.stored_rows import passing
from kinwise.tables.keys import Key
from kinwise.tables.values import json_value
from kinwise_schemas.attributes import AttributeColumn, AttributePage, AttributeRow
from kinwise_schemas.common import Condition, Notice

# The values that are held at once, however many rows and attributes there are.
_BLOCK_CELLS = 2**20
# The last millisecond of 9999, which often stands for "never". Rounding must not carry a time past it.
_LAST_MILLISECOND = 253_402_300_799_999


def page_attributes(
    served: ServedModel, *, where: Sequence[Condition] = (), limit: int = 100, cursor: str | None = None
) -> AttributePage:
    """Return one page of the rows that pass `where`."""
    seen, offset = _Seen(served, where), offset_of(cursor)
    positions, total = seen.positions[offset : offset + limit], len(seen.positions)
    batch = read_part(served, seen.roster, positions)
    columns = {
        name: list(map(json_value, seen.values(each, batch).to_pylist())) for name, each in seen.features.items()
    }
    items = [
        AttributeRow(
            key=shown_key(key),
            at=served.time,
            values={name: each[n] for name, each in columns.items()},
        )
        for n, key in enumerate(batch.keys)
    ]
    return AttributePage(
        items=items,
        total=total,
        next=next_cursor(offset, limit, total),
        columns=seen.columns(),
        warnings=seen.warnings(),
    )


def export_attributes(
    served: ServedModel, file: IO[bytes], form: Format, *, where: Sequence[Condition] = ()
) -> list[Notice]:
    """Write the key, the cut-off if there is one, and the attributes. Returns the warnings."""
    seen = _Seen(served, where)
    keys = dict(zip((column.name for column in served.root.key_columns), seen.roster.key_columns, strict=True))

    def parts() -> Iterator[pa.Table]:
        for positions, batch in over_blocks(served, seen.roster, seen.positions[: row_limit()], lambda _, read: read):
            for block in blocks(len(batch), _BLOCK_CELLS // (len(seen.features) + 1)) or [slice(0, 0)]:
                some = batch.take(np.arange(block.start, block.stop))
                columns = {name: values.take(positions[block]) for name, values in keys.items()}
                if served.time is not None:
                    columns["_at"] = pa.array(np.full(len(some), served.cutoff), pa.timestamp("us"))
                # A part of the key that is an attribute too is written once.
                columns |= {name: seen.values(each, some) for name, each in seen.features.items() if name not in keys}
                yield pa.table(columns)

    write_parts(parts(), file, form)
    return seen.warnings()


class _Seen:
    """The model's `features` by name, and the `positions` in its `roster` of those that were asked for."""

    def __init__(self, served: ServedModel, where: Sequence[Condition]) -> None:
        self._served = served
        self.roster = roster_of(served)
        self.positions = np.flatnonzero(passing(served, self.roster, where))
        self.features: dict[str, Feature] = {}
        for feature in dict.fromkeys(_read(served)):
            name = describe(served.model.measure.encoder.node, feature).name
            self.features[f"{name} ({len(self.features) + 1})" if name in self.features else name] = feature

    def columns(self) -> list[AttributeColumn]:
        found = []
        for name, feature in self.features.items():
            label, fitted = self._served.model.labels.of(feature), isinstance(feature, Score)
            words = f"score of {label}" if _is_token_score(feature) else str(label)
            found.append(AttributeColumn(attribute=name, name=capitalised(words), unit=label.unit, fitted=fitted))
        return found

    def values(self, feature: Feature, batch: Batch) -> pa.Array:
        forest, rows = batch.examples.forest, batch.examples.rows
        field = source_field(forest.node, feature)
        if isinstance(feature, Own) and isinstance(held := forest.gather(forest.columns[feature.field], rows), Labels):
            text = pa.array([None if code < 0 else held.values[code] for code in held.codes.tolist()], pa.string())
            return pc.equal(text, "true") if field and field.kind == "boolean" else text
        numbers = values_of(forest, feature, rows)
        if _is_token_score(feature):
            numbers = np.where(self._is_learnt(batch.keys, batch.own), self._held_out(feature, batch.own), numbers)
        missing = ~np.isfinite(numbers)
        known = np.where(missing, 0, numbers)
        if field and field.kind == "ordinal":
            return pa.array(field.levels, pa.string()).take(pa.array(known.astype(np.int64), mask=missing))
        if field and field.kind == "datetime" and not field.is_age:
            moments = np.minimum(np.round(known * 86_400_000).astype(np.int64), _LAST_MILLISECOND)
            return pa.array(moments * 1000, pa.timestamp("us"), mask=missing)
        return pa.array(known, pa.float64(), mask=missing)

    def warnings(self) -> list[Notice]:
        found = self._served.time_warnings()
        if matched := sorted({".".join(each.encoder.node.path) for one in self._served.encoders for each in one.sets}):
            detail = f"The model also compares the rows of {', '.join(matched)} one by one. No column stands for that."
            found.append(Notice(code="matched_sets", detail=detail))
        if self._withholds():
            detail = (
                "Some rows' scores are left empty: the model learnt from their targets, and keeps no held-out score "
                "for them at this time. Ask `at` one of its cut-offs, or after the window of the last."
            )
            found.append(Notice(code="scores_withheld", detail=detail))
        return found

    def _withholds(self) -> bool:
        if not (scores := list(filter(_is_token_score, self.features.values()))):
            return False
        keys, cutoffs = self.roster.keys_at(self.positions), self.roster.cutoffs
        own = training_positions(self._served, keys, None if cutoffs is None else cutoffs[self.positions])
        learnt = own[self._is_learnt(keys, own)]
        return any(np.isnan(self._held_out(score, learnt)).any() for score in scores)

    def _is_learnt(self, keys: Sequence[Key | None], own: Indices) -> Flags:
        """Whose target the model has learnt from, at this time or at one whose window overlaps it."""
        return (own >= 0) | (self._served.has_learnt(own) & (self._served.training_index.last(keys) >= 0))

    def _held_out(self, score: Feature, own: Indices) -> Floats:
        """The scores from fits that had not seen these rows, which the model's cases keep. NaN where there is none."""
        model, found = self._served.model, np.full(len(own), np.nan)
        encoder = model.measure.encoder
        if model.cases is not None and score in encoder.features:
            scale = encoder.scales[k := encoder.features.index(score)]
            assert isinstance(scale, NumberScale)
            found[own >= 0] = scale.decode(model.cases.rows.values[own[own >= 0], k])
        return found


def _is_token_score(feature: Feature) -> bool:
    """Such a score was fitted to a training row's own target. Linked outcomes leave that out by themselves."""
    return isinstance(feature, Score) and isinstance(feature.scorer, TokenWeights)


def _read(served: ServedModel) -> Iterator[Feature]:
    """The root's columns in their order, each as a whole, and then what is worked out."""
    fields, others = set[int](), list[Feature]()
    for encoder in served.encoders:
        fields.update(encoder.texts)
        for feature in encoder.features:
            if isinstance(feature, Own | Indicator | MissingIndicator):
                fields.add(feature.field)
                continue
            others.append(feature)
            if isinstance(feature, Score) and (field := feature.scorer.bag.own_field) is not None:
                fields.add(field)
    yield from map(Own, sorted(fields))
    yield from others
