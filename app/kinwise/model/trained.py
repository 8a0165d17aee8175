"""A trained model, as it is stored."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.data import shape
from kinwise.engine.features import scales
from kinwise.engine.features.summaries import Feature, describe
from kinwise.engine.measures.measure import Measure, Weighted
from kinwise.examples import plan
from kinwise.examples.targets import Outcome
from kinwise.learn import fitting, protocol
from kinwise.learn.drift import Reference
from kinwise.learn.explain.background import Background
from kinwise.learn.explain.cases import Cases
from kinwise.learn.explain.importances import Importance
from kinwise.learn.explain.maps import Map
from kinwise.learn.explain.reasons import Reasoner
from kinwise.learn.explain.traits import Trait
from kinwise.learn.held_out import HeldOut
from kinwise.model.known_levels import KnownLevels
from kinwise.model.wording.labels import Labels
from kinwise.model.wording.sentences import Sentences
from kinwise.tables.key_index import KeyIndex
from kinwise.tables.keys import Key


@dataclass(frozen=True)
class Trained:
    """All that a model needs, so that later changes to the tables never alter it.

    `keys` and `targets` are those of the training examples, in the order that positions refer to. If the root
    table has no primary key, so are the `fingerprints` of their rows. In clustering, a target is a segment.
    In a question about the future, a key comes once for each of its `cutoffs`; once imported, `end` is where
    its data ended at the export. `set_levels` are all that training read in its sets, however rare.
    """

    plan: plan.Plan
    outcome: Outcome
    keys: tuple[Key, ...]
    targets: Floats
    measure: Measure
    predictor: fitting.Predictor | None = None
    prototypes: protocol.Prototypes | None = None
    prototype_rows: tuple[dict[str, Any], ...] = ()
    fingerprints: Indices | None = None
    background: Background | None = None
    cases: Cases | None = None
    matcher: Weighted | None = None
    held_out: HeldOut | None = None
    importances: tuple[Importance, ...] = ()
    traits: tuple[tuple[Trait, ...], ...] = ()
    map: Map | None = None
    cutoffs: Indices | None = None
    reference: Reference | None = None
    end: int | None = None
    set_levels: tuple[tuple[shape.Field, scales.LevelScale], ...] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return self.outcome.classes

    @cached_property
    def reasoner(self) -> Reasoner:
        assert self.predictor is not None
        assert self.background is not None
        return Reasoner(self.predictor, self.background)

    @cached_property
    def index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    @cached_property
    def levels(self) -> KnownLevels:
        return KnownLevels.of(self.measure.encoder, self.reference, self.set_levels)

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.plan)

    @cached_property
    def features(self) -> dict[shape.Attribute, Feature]:
        """What each attribute that the model reads, or counts for drift, is made of."""
        encoders = self.background.encoders if self.background else [self.measure.encoder]
        found = [feature for encoder in encoders for feature in encoder.features]
        found += [bins.feature for bins in (self.reference.bins if self.reference else ())]
        return {describe(self.labels.root, feature): feature for feature in found}

    def sentences(self, attribute: shape.Attribute, beside: str) -> Sentences:
        return Sentences(self.labels, self.features.get(attribute, attribute), beside)
