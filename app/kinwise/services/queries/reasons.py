"""The reasons for a batch of predictions, in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinwise.engine.arrays import Floats, Indices, blocks
from kinwise.engine.data.shape import Attribute
from kinwise.engine.features.derived import Comparison
from kinwise.engine.features.scores import LinkedOutcomes, Score
from kinwise.engine.features.summaries import Feature, Own, Summary, describe
from kinwise.engine.measures.landmarks import Nearest
from kinwise.engine.threads import checkpoint
from kinwise.examples.fetch.reach import Tables
from kinwise.learn.explain.child_rows import rows_showing
from kinwise.learn.explain.terms import WholeSet
from kinwise.learn.explain.values import raw_values, source_field
from kinwise.model.trained import Trained
from kinwise.model.wording.names import capitalised
from kinwise.model.wording.sentences import Sentences
from kinwise.services.attributes import named, shown_value
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.services.queries.tellers import Cases, Told, tell_links, tell_tokens, tell_witness, tell_words
from kinwise_schemas.explanations import Reason

_BLOCK = 2048  # The examples whose effects are held at once.


@dataclass(frozen=True)
class Explained:
    """An example's reasons, the largest effect first, each with its term."""

    base: float
    terms: list[int]
    effects: list[float]
    told: list[Told]


def explained(
    model: Trained,
    tables: Tables | None,
    batch: Batch,
    outputs: Indices,
    count: int | None = None,
    *,
    with_rows: bool = True,
) -> Iterator[Explained]:
    """The reasons, or the first `count`, of each example's score for its output. Finding child rows takes longer."""
    reasoner = model.reasoner
    for encoder in reasoner.terms.numbers if len(batch) > _BLOCK else ():
        batch.examples.encoded(encoder)
    for block in blocks(len(batch), _BLOCK):
        checkpoint()
        part = batch.take(np.arange(block.start, block.stop))
        found = reasoner.reasons(part.examples, part.own, outputs[block])
        terms, effects = found.terms[:, :count], found.effects[:, :count]
        told = np.empty(terms.shape, object)
        for term in np.unique(terms[terms >= 0]).tolist():
            rows, ranks = np.nonzero(terms == term)
            cases = Cases(
                model, tables, part.take(rows), outputs[block][rows], np.sign(effects[rows, ranks]), with_rows
            )
            for row, rank, each in zip(rows.tolist(), ranks.tolist(), _tell(cases, term), strict=True):
                told[row, rank] = each
        sizes = (terms >= 0).sum(axis=1).tolist()
        columns = found.bases.tolist(), sizes, terms.tolist(), effects.tolist(), told.tolist()
        for base, size, *lists in zip(*columns, strict=True):
            yield Explained(base, *(items[:size] for items in lists))


def replies(served: ServedModel, found: Sequence[Explained]) -> list[list[Reason]]:
    identities = {term: _identity(served, term) for term in {term for each in found for term in each.terms}}
    return [
        [
            Reason(**identities[term], **vars(told), effect=effect)
            for term, effect, told in zip(each.terms, each.effects, each.told, strict=True)
        ]
        for each in found
    ]


def _identity(served: ServedModel, number: int) -> dict[str, object]:
    labels, term = served.model.labels, served.model.reasoner.terms.terms[number]
    if isinstance(term, WholeSet):
        path = labels.root.sets[term.positions[0]].path
        return named(Attribute(".".join(path), "set", path, None), labels.of_set(path))
    attribute = describe(labels.root, term)
    if isinstance(term, Score | Nearest):
        # These are told through what they read, so their own numbers have no name here.
        name = ".".join(filter(None, [*attribute.path, attribute.column]))
        attribute = Attribute(name, attribute.kind, attribute.path, attribute.column)
    return named(attribute, labels.of(term))


def _tell(cases: Cases, number: int) -> list[Told]:
    terms = cases.model.reasoner.terms
    term, typical = terms.terms[number], terms.typical[number]
    match term:
        case WholeSet():
            return _tell_whole(cases, term)
        case Nearest():
            assert isinstance(typical, float | None)
            return tell_witness(cases, term, typical)
        case Score(scorer=LinkedOutcomes()):
            assert isinstance(typical, float)
            return tell_links(cases, term, typical)
        case Score():
            return tell_tokens(cases, term)
        case Own() if terms.node.fields[term.field].kind == "text":
            return tell_words(cases, term, next(iter(terms.scores(number)), None))
    return _tell_values(cases, term, typical)


def _tell_values(cases: Cases, feature: Feature, typical: float | str | None) -> list[Told]:
    examples, labels = cases.batch.examples, cases.model.labels
    sentences, field = Sentences(labels, feature), source_field(labels.root, feature)
    values, usual = raw_values(examples.forest, feature, examples.rows), shown_value(field, typical)
    shown = {value: shown_value(field, value) for value in set(values)}
    distinct = {value: Told(sentences.of(each, usual), each, usual) for value, each in shown.items()}
    found = [distinct[value] for value in values]
    summary = feature.first if isinstance(feature, Comparison) else feature
    if not (cases.with_rows and isinstance(summary, Summary)):
        return found
    signs: Floats = np.where(np.array(values, np.float64) < np.array(typical, np.float64), -1.0, 1.0)
    rows = cases.child_rows(rows_showing(examples.forest, summary, examples.rows, signs))
    return [told if told.value is None else replace(told, rows=row) for told, row in zip(found, rows, strict=True)]


def _tell_whole(cases: Cases, term: WholeSet) -> list[Told]:
    """Of a set whose effect no summary accounts for, all that can be said is which rows it has."""
    labels, count = cases.model.labels, Summary(term.positions[0], "count")
    subject = capitalised(str(labels.of_set(labels.root.sets[count.set].path)))
    return [
        replace(told, text=f"{subject}, all {told.value:,.0f} taken together, are unlike those of most examples")
        for told in _tell_values(cases, count, None)
    ]
