"""The training examples nearest to one that is predicted: a few by name, and more of them summed up."""

import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from scipy.special import bdtr

from kinwise.engine.arrays import Floats, Indices, indices
from kinwise.engine.data.forest import WORD
from kinwise.engine.features.summaries import Feature, Own, describe
from kinwise.engine.measures.measure import Examples
from kinwise.examples.targets import Outcome
from kinwise.learn.explain.cases import EVIDENCE, PRECEDENTS, closest
from kinwise.learn.explain.likeness import SharedValues
from kinwise.learn.explain.terms import WholeSet
from kinwise.learn.explain.tokens import MOST_NAMED
from kinwise.learn.explain.values import Raw, raw_values, source_field
from kinwise.model.wording.function_words import FUNCTION_WORDS
from kinwise.model.wording.names import listed, quoted
from kinwise.model.wording.sentences import Sentences
from kinwise.services.attributes import named, shown_value
from kinwise.services.queries.reasons import Explained
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise_schemas.explanations import Alike, ClassEvidence, NumberEvidence, Precedent

_UNLIKELY = 0.01  # Evidence disagrees if the score gives so few rows of its class this little chance,
_WIDE_GAP = 0.2  # and their share is this far below the score;
_WIDER_GAP = 0.35  # or this far if they are still the most, since the neighbours of a clear case are less clear.


def precedents_of(
    served: ServedModel, batch: Batch, outputs: Indices, scores: Sequence[float], reasons: Sequence[Explained]
) -> Iterator[dict[str, Any]]:
    """Each example's `novelty`, `precedents`, `rival` and `evidence`."""
    model, cases = served.model, served.model.cases
    assert cases is not None
    likeness = _Likeness(served, batch.examples)
    for n, distances in enumerate(cases.distances(model.measure, batch.examples, batch.own)):
        # Deleted rows count here, because they did in the distances that novelty is ranked among.
        novelty = cases.novelty(distances)
        distances[~served.comparable(batch.keys[n], served.training_index, model.cutoffs, served.present)] = np.inf
        nearest = closest(distances, EVIDENCE)
        # A row may be near at several cut-offs. It is named once.
        firsts = {model.keys[p]: p for p in nearest[::-1].tolist()}.values()
        shown = [p for p in nearest.tolist() if p in firsts][:PRECEDENTS]
        rivals = closest(np.where(model.targets != outputs[n], distances, np.inf), 1) if model.outcome.classes else ()
        positions = indices([*shown, *rivals])
        found = [
            Precedent(**identity, label=model.outcome.shown(model.targets[p]), similarity=1 - distances[p], alike=alike)
            for identity, p, alike in zip(
                served.identities(positions), positions, likeness.of(n, positions, reasons[n]), strict=True
            )
        ]
        yield {
            "novelty": novelty,
            "precedents": found[: len(shown)],
            "rival": next(iter(found[len(shown) :]), None),
            "evidence": evidence_of(model.outcome, model.targets[nearest], int(outputs[n]), scores[n]),
        }


def evidence_of(outcome: Outcome, targets: Floats, output: int, score: float) -> ClassEvidence | NumberEvidence | None:
    if not (rows := len(targets)):
        return None
    if not outcome.classes:
        # Where all have one value, a score that is off by a hair of that is no other.
        low, high, slack = targets.min(), targets.max(), max(np.ptp(targets) / 20, abs(targets.mean()) / 1000)
        agrees = low - slack <= score <= high + slack
        return NumberEvidence(rows=rows, mean=targets.mean(), low=low, high=high, agrees=agrees)
    counts = np.bincount(indices(targets), minlength=len(outcome.classes))
    hits, order = counts[output], np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    agrees = hits == counts.max()
    if outcome.task != "clustering":
        agrees = bdtr(hits, rows, score) >= _UNLIKELY or score - hits / rows < (_WIDER_GAP if agrees else _WIDE_GAP)
    return ClassEvidence(rows=rows, classes={outcome.classes[c]: counts[c] for c in order}, agrees=agrees)


class _Likeness:
    """Says what training examples share with each of some `examples`."""

    def __init__(self, served: ServedModel, examples: Examples) -> None:
        assert served.model.cases is not None
        self._model, self._examples, self._training = served.model, examples, served.model.cases.rows
        self._shared = SharedValues(served.model.reasoner, served.model.measure, self._training)
        self._read = cache(self._reading)

    def of(self, n: int, positions: Indices, why: Explained) -> Iterator[list[Alike]]:
        """For example n and each of these training examples, a few values: those of its reasons first."""
        encoded = self._examples.encoded(self._model.measure.encoder).values[n]
        for position, shared in zip(positions, self._shared.of(encoded, positions, why.terms), strict=True):
            yield [alike for term, value in shared if (alike := self._alike(n, position, term, value, why))]

    def _reading(self, term: int) -> tuple[Feature, dict[str, Any], Sentences, list[Raw]]:
        feature, labels = self._model.reasoner.terms.terms[term], self._model.labels
        assert not isinstance(feature, WholeSet)
        sentences, values = (
            Sentences(labels, feature, "this one"),
            raw_values(self._examples.forest, feature, self._examples.rows),
        )
        return feature, named(describe(labels.root, feature), sentences.label), sentences, values

    def _alike(self, n: int, position: int, term: int, theirs: Raw, why: Explained) -> Alike | None:
        feature, identity, sentences, values = self._read(term)
        field = source_field(self._model.labels.root, feature)
        if not (isinstance(feature, Own) and field and field.kind == "text"):
            ours, theirs = shown_value(field, values[n]), shown_value(field, values[n] if theirs is None else theirs)
            return Alike(**identity, text=sentences.of(theirs, ours), value=theirs, example_value=ours)
        if not (words := self._shared_words(feature, str(values[n] or ""), position, why)):
            return None
        text, both = f"{identity['name']} has {listed([*map(quoted, words)])} too", ", ".join(words)
        return Alike(**identity, text=text, value=both, example_value=both)

    def _shared_words(self, column: Own, text: str, position: int, why: Explained) -> list[str]:
        """The words that both have: those of a reason first, then the longest. A function word must be a reason."""
        bags = self._training.texts[self._model.measure.encoder.texts.index(column.field)]
        theirs = set(bags.words[bags.offsets[position] : bags.offsets[position + 1]].tolist())
        phrases = {phrase for told in why.told for phrase in told.words}
        telling, idle = {word for phrase in phrases for word in phrase.split()}, FUNCTION_WORDS - phrases
        words = [word for word in dict.fromkeys(WORD.findall(text.lower())) if zlib.crc32(word.encode()) in theirs]
        return sorted((word for word in words if word not in idle), key=lambda word: (word not in telling, -len(word)))[
            :MOST_NAMED
        ]
