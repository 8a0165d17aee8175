"""A trained model, as it is stored."""

from dataclasses import dataclass
from typing import Any

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.data import forest, rows, shape
from kinwise.engine.features import encoder, scales
from kinwise.engine.features import summaries as profiles
from kinwise.engine.measures import measure as measures
from kinwise.engine.measures import similarity
from kinwise.examples import future_target as future
from kinwise.examples import places, plan
from kinwise.examples.targets import Outcome
from kinwise.learn import auto, calibration, fitting, intervals, knn, protocol, ridge, segments
from kinwise.learn import held_out as scoring
from kinwise.learn.drift import Bins, Reference, Tally
from kinwise.learn.explain import maps as mapping
from kinwise.learn.explain.cases import Cases
from kinwise.learn.explain.importances import Importance
from kinwise.learn.explain.reasons import Background
from kinwise.learn.explain.traits import Trait
from kinwise.learn.papers import lfw_rnpc, snn
from kinwise.tables import layout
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
    measure: measures.Measure
    predictor: fitting.Predictor | None = None
    prototypes: protocol.Prototypes | None = None
    prototype_rows: tuple[dict[str, Any], ...] = ()
    fingerprints: Indices | None = None
    background: Background | None = None
    cases: Cases | None = None
    matcher: measures.Weighted | None = None
    held_out: scoring.HeldOut | None = None
    importances: tuple[Importance, ...] = ()
    traits: tuple[tuple[Trait, ...], ...] = ()
    map: mapping.Map | None = None
    cutoffs: Indices | None = None
    reference: Reference | None = None
    end: int | None = None
    set_levels: tuple[tuple[shape.Field, scales.LevelScale], ...] = ()


# The names of these types and of their fields are the format of model files.
STORED_TYPES: tuple[type, ...] = (
    *(Trained, Outcome, plan.Plan, plan.Step, places.Link, future.Future),
    *(layout.Layout, layout.Table, layout.Column, layout.ForeignKey, layout.Similarity, layout.Spelling),
    *(shape.Node, shape.Field, shape.Expert, shape.Attribute, forest.Sets, rows.Rows, rows.Bags),
    *(encoder.Encoder, encoder.Recipe, encoder.MatchedSet, scales.NumberScale, scales.LevelScale),
    *(profiles.Own, profiles.Summary, profiles.Detail, similarity.Normalised, similarity.Shape),
    *(measures.Weighted, measures.LocallyWeighted, measures.Dissimilarity),
    *(fitting.Predictor, calibration.Softmax, intervals.Intervals, protocol.Prototypes, scoring.Decision),
    *(Background, Cases, Importance, Trait, scoring.HeldOut, calibration.Estimates),
    *(segments.Segments, intervals.Spread, mapping.Map, Reference, Bins, Tally),
    *(ridge.Layer, knn.Neighbours, lfw_rnpc.Classifier, snn.Network, *auto.STORED),
)
