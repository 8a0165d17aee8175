"""A trained model, as it is stored."""

from dataclasses import dataclass
from typing import Any

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.data import shape
from kinwise.engine.features import scales
from kinwise.engine.measures.measure import Measure, Weighted
from kinwise.examples import plan
from kinwise.examples.targets import Outcome
from kinwise.learn import fitting, protocol
from kinwise.learn.drift import Reference
from kinwise.learn.explain.cases import Cases
from kinwise.learn.explain.importances import Importance
from kinwise.learn.explain.maps import Map
from kinwise.learn.explain.reasons import Background
from kinwise.learn.explain.traits import Trait
from kinwise.learn.held_out import HeldOut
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
