"""The manifest: all that a model's file holds, by section, and how it becomes a `Trained`."""

from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from pydantic import Field, SkipValidation, TypeAdapter

from kinwise.learn.fitting import Predictor
from kinwise.model.deleted_rows import NO_KEY
from kinwise.model.format.arrays import Indices, array_of, between
from kinwise.model.format.attributes import DAYS, LevelScale, LocallyWeighted, Measure, Weighted
from kinwise.model.format.explanations import Drift, Explanations, Map
from kinwise.model.format.networks import TARGETS, Intervals, Networks, Segments, Softmax
from kinwise.model.format.parts import Builder, Part
from kinwise.model.format.question import Input, Question
from kinwise.model.format.rules import SOME, shape
from kinwise.model.trained import Trained
from kinwise.tables.keys import KeyPart
from kinwise.tables.times import DAY

# Training refuses targets beyond 1e100, and a mean of such may round up.
_LARGEST_TARGET = 2e100

Times = Annotated[np.ndarray, array_of(np.int64, bounds=(DAYS[0] * DAY, DAYS[1] * DAY))]


class Examples(Part, tag="examples"):
    """The types of the keys follow from the root table's."""

    keys: Annotated[SkipValidation[tuple[Any, ...]], shape(SOME)]
    targets: Annotated[np.ndarray, array_of(np.float64), shape("keys"), TARGETS]
    fingerprints: Annotated[Indices | None, shape("keys")]
    cutoffs: Annotated[Times | None, shape("keys")]
    end: Annotated[int, Field(ge=DAYS[0] * DAY, le=DAYS[1] * DAY)] | None

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        plan = builder.build(builder.model.question.plan)
        _keys_type(len(plan.layout.table(plan.root.table).primary_key)).validate_python(self.keys)
        return (plan.future is None) == (self.cutoffs is None)


@lru_cache(maxsize=16)
def _keys_type(columns: int) -> TypeAdapter[Any]:
    """A table with no key columns numbers its rows. A deleted row has the empty key."""
    key: Any = int if columns == 0 else KeyPart if columns == 1 else tuple[(KeyPart,) * columns]  # type: ignore[misc]
    return TypeAdapter(tuple[key | tuple[()], ...], config=Part.model_config)


class Manifest(Part, tag="model", builds=Trained):
    """`attributes` is the model's own measure, and `matcher` one that pairs child rows where that does not.

    A model that only compares has no `networks`, `head` or `explanations`, and a clustering has no `head`.
    """

    question: Question
    examples: Examples
    attributes: Measure
    networks: Networks | None
    head: Softmax | Intervals | None
    explanations: Explanations | None
    set_levels: tuple[tuple[Input, LevelScale], ...]
    matcher: Weighted | None
    map: Map
    drift: Drift | None

    @property
    def outputs(self) -> int:
        """A network has an output for each class, or one for a number."""
        return len(self.question.outcome.classes) or 1

    @property
    def owners(self) -> int:
        """The rows of weights that the model's measure has."""
        return len(self.attributes.prototypes) if isinstance(self.attributes, LocallyWeighted) else 1

    def are_targets(self, values: np.ndarray) -> bool:
        """Positions of classes, or numbers; NaN if the model has no target."""
        if self.networks is None:
            return bool(np.isnan(values).all())
        if self.question.outcome.classes:
            return between(values, 0, self.outputs - 1) and np.array_equal(values, np.floor(values))
        return between(values, -_LARGEST_TARGET, _LARGEST_TARGET)

    @classmethod
    def fields_of(cls, source: Any) -> dict[str, Any]:
        predictor = source.predictor
        return {
            "question": Question.fields_of(source),
            "examples": Examples.fields_of(source),
            "attributes": source.measure,
            "networks": predictor and predictor.scorer,
            "head": predictor and predictor.head,
            "explanations": predictor and Explanations.fields_of(source),
            "set_levels": source.set_levels,
            "matcher": source.matcher,
            "map": source.map,
            "drift": source.reference,
        }

    def make(self, fields: dict[str, Any], builder: Builder) -> Trained:
        return Trained(
            **fields["question"],
            **fields["examples"],
            measure=fields["attributes"],
            predictor=fields["networks"] and Predictor(fields["networks"], fields["head"]),
            **fields["explanations"] or {},
            set_levels=fields["set_levels"],
            matcher=fields["matcher"],
            map=fields["map"],
            reference=fields["drift"],
        )

    def is_consistent(self, built: Trained, builder: Builder) -> bool:
        task, classes = built.outcome.task, len(built.outcome.classes)
        if self.networks is None:
            return (self.head, self.explanations, built.plan.target_name, classes) == (None, None, None, 0)
        if isinstance(self.networks, Segments):
            answers = task == "clustering" and classes > 0 and self.head is None
        elif isinstance(self.head, Softmax):
            answers = task == "classification" and classes > 1
        else:
            answers = task == "regression" and classes == 0 and self.head is not None
        return answers and (task == "clustering") == (built.plan.target_name is None) and self._maps_prototypes()

    def _maps_prototypes(self) -> bool:
        """A prototype is off the map only if its row and those of all its members were deleted."""
        if self.explanations is None:
            return False
        held = self.explanations.prototypes
        off = ~np.isin(held.positions, self.map.positions)
        members = np.setdiff1d(np.flatnonzero(off[held.regions]), held.positions)
        return all(self.examples.keys[position] == NO_KEY for position in np.append(held.positions[off], members))
