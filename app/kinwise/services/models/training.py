"""Training a model of any kind: from a question to what is stored."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from kinwise.engine.arrays import indices
from kinwise.examples.choices.study import ChoiceStudy, study_choices
from kinwise.examples.fetch.roots import fingerprints
from kinwise.examples.parameters import check_encoder, check_texts
from kinwise.examples.study import Fetched, Study, examine, prepare
from kinwise.learn.drift import learn_reference
from kinwise.learn.explain.background import learn_background
from kinwise.learn.explain.cases import learn_cases
from kinwise.learn.explain.maps import draw_map
from kinwise.learn.explain.parts import learn_matcher
from kinwise.learn.protocol import Training
from kinwise.model.known_levels import set_levels
from kinwise.model.stored import Stored
from kinwise.model.trained import Trained
from kinwise.services.attributes import inputs_of
from kinwise.services.cache import Lazy
from kinwise.services.jobs.live_job import Report
from kinwise.services.models.learning import Learnt, learn
from kinwise.services.models.preview import input_warnings, plan_model
from kinwise.services.models.recommenders import plan_recommender, train_recommender
from kinwise.services.models.sampling import listed, sized
from kinwise.tables.rows import rows_by_key
from kinwise.tables.snapshots import Snapshot
from kinwise_schemas.common import Notice
from kinwise_schemas.models import Findings, ListTarget, Model, ModelPlan, Question

AnyStudy = Study | ChoiceStudy
S = TypeVar("S", Study, ChoiceStudy)


@dataclass(frozen=True)
class Kind(Generic[S]):
    """All that differs between the kinds of model, until its study is made.

    `prepare` is given the class of interest of the model that is to be replaced. `check` may wait, so nothing is held.
    """

    plan: Callable[[Snapshot, Question, int], ModelPlan]
    prepare: Callable[[Snapshot, Question, int, str | None], S]
    check: Callable[[S], None] = lambda _: None


def kind_of(question: Question) -> Kind[Any]:
    if isinstance(question.target, ListTarget):
        return Kind(
            lambda *asked: plan_recommender(study_choices(*asked)),
            lambda snapshot, question, max_cells, _: study_choices(snapshot, question, max_cells),
        )
    return Kind(_plan, _prepare, lambda study: check_encoder(study.params, study.plan.root.node()))


@dataclass(frozen=True)
class Lesson:
    """A study, and what it has fetched, which is then read once however many steps need it."""

    snapshot: Snapshot
    study: AnyStudy
    _fetched: Lazy[Fetched] = field(default_factory=Lazy)

    @classmethod
    def sized(cls, snapshot: Snapshot, study: AnyStudy, report: Report) -> "Lesson":
        """Of as many of the study's examples as are worth learning from."""
        if isinstance(study, ChoiceStudy):
            return cls(snapshot, study)
        some, fetched = sized(study, report)
        return cls(snapshot, some, Lazy(fetched))

    @property
    def fetched(self) -> Fetched:
        assert isinstance(self.study, Study)
        return self._fetched.get(self.study.fetch)

    def learnt(self, report: Report) -> tuple[Stored, Findings]:
        if isinstance(self.study, ChoiceStudy):
            return train_recommender(self.snapshot, self.study, report)
        return _train(self.snapshot, self.study, *self.fetched, report)


def _prepare(snapshot: Snapshot, question: Question, max_cells: int, positive: str | None) -> Study:
    return listed(lambda asked: prepare(snapshot, asked, max_cells, positive=positive), snapshot, question)


def _plan(snapshot: Snapshot, question: Question, max_cells: int) -> ModelPlan:
    study = listed(lambda asked: examine(snapshot, asked, max_cells), snapshot, question)
    check_texts(study.params, study.plan.root.node())
    return plan_model(study)


def _train(
    snapshot: Snapshot, study: Study, training: Training, warnings: list[Notice], report: Report
) -> tuple[Trained, Findings]:
    report(0.1, "Learning")
    learnt = learn(study, training, report)
    report(0.93, "Preparing the explanations")
    model = _assemble(snapshot, study, training, learnt)
    encoders = model.predictor.encoders if model.predictor else [model.measure.encoder]
    warnings = [*warnings, *input_warnings(study, training, list(encoders)), *learnt.findings.warnings]
    return model, learnt.findings.model_copy(update={"inputs": inputs_of(learnt.measure.encoder), "warnings": warnings})


def _assemble(snapshot: Snapshot, study: Study, training: Training, learnt: Learnt) -> Trained:
    """The model, with all that it needs to answer and explain itself after the tables have changed."""
    root, predictor = snapshot.layout.table(study.question.root), learnt.predictor
    prototypes = indices([]) if learnt.prototypes is None else learnt.prototypes.positions
    return Trained(
        plan=study.plan,
        outcome=learnt.outcome,
        keys=tuple(study.keys),
        targets=learnt.targets,
        cutoffs=study.cutoffs,
        fingerprints=None if root.primary_key else fingerprints(study.tables, study.plan, study.keys),
        measure=learnt.measure,
        predictor=predictor,
        prototypes=learnt.prototypes,
        prototype_rows=tuple(row or {} for row in rows_by_key(snapshot, root, [study.keys[at] for at in prototypes])),
        held_out=learnt.held_out,
        importances=learnt.importances,
        traits=learnt.traits,
        matcher=learn_matcher(learnt.measure, training, study.params),
        map=draw_map(learnt.measure, training, prototypes),
        background=learn_background(predictor, replace(training, targets=learnt.targets)) if predictor else None,
        cases=learn_cases(predictor.scorer, training) if predictor else None,
        reference=learn_reference(training),
        set_levels=tuple(set_levels(training.forest)),
        end=training.forest.end,
    )


def described_as_ready(queued: Model, study: AnyStudy, model: Stored, findings: Findings) -> Model:
    """The description of the ready model. The study may be of later data than the one that was queued."""
    ready = {
        "status": "ready",
        "request": study.question.model_dump(mode="json", exclude_unset=True),
        "classes": list(model.classes) or None,
    }
    return Model.model_validate(dict(queued) | dict(study.setup) | dict(findings) | ready)
