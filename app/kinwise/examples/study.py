"""A question, checked against one version of its dataset, with the rows that it will learn from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.data.shape import WeightRule
from kinwise.engine.features.encoder import PROFILE
from kinwise.errors import InvalidInput
from kinwise.examples.budget import FEWEST_SAMPLED, check_attributes, check_matching
from kinwise.examples.conditions.population import described, nobody, numbers_in, population_of
from kinwise.examples.conditions.sieves import check_sight, sight_refusals, sight_warnings
from kinwise.examples.fetch.forests import forest_of
from kinwise.examples.fetch.reach import AT, Tables, reach
from kinwise.examples.fetch.roots import keys_in, stored_roots
from kinwise.examples.future.earlier import with_earlier
from kinwise.examples.future.training_rows import by_cutoff, future_examples
from kinwise.examples.parameters import check_algorithm, check_weights, params_of
from kinwise.examples.plan import Plan, make_plan
from kinwise.examples.targets import Outcome, read_targets
from kinwise.examples.time_leaks import later_refusals, overwritten_columns, time_refusals, time_warnings
from kinwise.ingest.schema.time_columns import with_times
from kinwise.learn.protocol import Params, Training
from kinwise.tables.keys import Key, canonical_keys, unknown_key
from kinwise.tables.layout import Column
from kinwise.tables.snapshots import Snapshot
from kinwise.tables.times import DAY, microseconds, shifted
from kinwise_schemas.common import Notice
from kinwise_schemas.models import Headcount, ListTarget, Population, Question, Sample, Setup

# Examples to learn from, and the warnings so far.
Fetched = tuple[Training, list[Notice]]


@dataclass(frozen=True)
class Study:
    """`version` is the dataset's uid and version. `roots`, `keys` and `targets` have an entry for each example."""

    question: Question
    version: tuple[str, int]
    tables: Tables
    plan: Plan
    params: Params
    rules: tuple[WeightRule, ...]
    outcome: Outcome
    roots: pa.Table
    keys: list[Key]
    targets: Floats
    warnings: list[Notice]
    refusals: list[InvalidInput]
    population: Population | None
    sample: Sample | None = None

    @cached_property
    def cutoffs(self) -> Indices | None:
        """Each example's, in a question about the future."""
        return microseconds(self.roots[AT]) if self.plan.future else None

    @cached_property
    def ends(self) -> Indices | None:
        """When each example's target became known, if the question says: for the future, at its window's end."""
        if self.plan.known_after:
            return self.plan.known_after.known_from(self.tables.layout.table(self.question.root), self.roots)
        return shifted(microseconds(self.roots[AT]), self.plan.future.within) if self.plan.future else None

    @property
    def is_dated(self) -> bool:
        return self.plan.is_dated

    @property
    def classes(self) -> int:
        return len(self.outcome.classes)

    @cached_property
    def setup(self) -> Setup:
        return Setup(
            dataset_version=self.version[1],
            algorithm=self.question.algorithm,
            task=self.outcome.task,
            examples=len(self.keys),
            sample=self.sample,
            population=self.population,
            classes=list(self.outcome.classes) or None,
            positive=self.outcome.positive,
            threshold=self.outcome.decision.threshold,
            cutoffs=None if self.cutoffs is None else by_cutoff(self.cutoffs, self.outcome, self.targets),
        )

    def resumed(self, snapshot: Snapshot) -> "Study | None":
        """The same study, reading through a later snapshot. None if the dataset has changed in between."""
        if self.version != (snapshot.uid, snapshot.version):
            return None
        return replace(self, tables=replace(self.tables, cursor=snapshot.cursor, source=snapshot.source))

    def take(self, positions: Indices) -> "Study":
        keys = [self.keys[at] for at in positions.tolist()]
        return replace(self, roots=self.roots.take(positions), keys=keys, targets=self.targets[positions])

    def fetch(self) -> Fetched:
        """Read all that the examples reach."""
        check_attributes(self.plan.root.node(), len(self.keys), self.tables.max_cells)
        reached = reach(self.tables, self.plan, with_earlier(self.tables, self.plan, self.roots))
        times = None if reached.as_of is None else reached.as_of / DAY
        forest, seed = forest_of(reached), self.question.seed
        if self.params.fixed_distance not in (None, PROFILE):
            check_matching(forest, self.params.max_set_size, self.tables.max_cells)
        ends = None if self.ends is None else self.ends / DAY
        training = Training(forest, reached.all_rows, self.targets, self.classes, times, self.rules, seed, ends=ends)
        training = replace(training, own_times=self.plan.as_of is not None, class_names=self.outcome.classes)
        uncut = [*time_warnings(self.plan), *sight_warnings(population_of(self.plan))]
        return training, [*self.warnings, *{each.detail: each for each in uncut}.values()]


def prepare(
    snapshot: Snapshot, question: Question, max_cells: int, *, like: Study | None = None, positive: str | None = None
) -> Study:
    """A study that may be learnt from. The arguments are those of `examine`."""
    study = examine(snapshot, question, max_cells, like=like, positive=positive)
    if study.refusals:
        raise study.refusals[0]
    return study


def examine(
    snapshot: Snapshot, question: Question, max_cells: int, *, like: Study | None = None, positive: str | None = None
) -> Study:
    """Check all that can be checked from the root table and the related rows' times.

    A question that would read the future can still be planned, so those faults are the study's `refusals`.
    A study has the cut-offs of one that it is `like`, though it may read other tables, which end at another time.
    `positive` is the class of interest of the model that this one is to replace.
    """
    if isinstance(question.target, ListTarget):
        raise InvalidInput(
            "A list of items is not cross-validated. Train it as a model: its `metrics` come from the latest of its "
            "`cutoffs`, or from held-out links, beside two `baselines`.",
            code="unsupported_task",
        )
    declared = snapshot.state.declared
    layout = with_times(snapshot.layout, declared)
    tables = Tables(snapshot.cursor, layout, snapshot.source, max_cells)
    if question.root in declared.tables and question.root not in snapshot.state.stats:
        raise _no_examples(question, "has no rows. Add some first.", "empty_table")
    plan, params = make_plan(layout, question), params_of(question)
    check_sight(sieve := population_of(plan))
    rules = plan.weight_rules(question.weights)
    check_weights(params, plan.root.node(), rules)
    table = layout.table(question.root)
    wanted = None if question.train_keys is None else canonical_keys(table, question.train_keys)
    roots = stored_roots(tables, plan, wanted, target=True)
    if wanted is not None:
        found = set(keys_in(table, roots))
        for key in wanted:
            if key not in found:
                raise unknown_key(table, key)
    if not len(roots):
        fault = "has no rows. Add some first." if wanted is None else "is given no rows: `train_keys` is empty."
        raise _no_examples(question, fault, "empty_table")
    column: Column | None
    if plan.future:
        cutoffs = None if like is None or like.cutoffs is None else np.unique(like.cutoffs)
        roots, column, counts, warnings = future_examples(tables, plan, question, wanted, cutoffs)
    else:
        counts = []
        if plan.where:
            members = numbers_in(tables, sieve)
            counts = [Headcount(at=None, rows=len(members), of=table.rows)]
            if not len(roots := stored_roots(tables, plan, wanted, target=True, among=members)):
                raise nobody(sieve, among_keys=wanted is not None)
        roots, warnings = _usable(question, roots, plan.as_of and f"v{table.column(plan.as_of).slot}")
        roots, unknown = _known(question, plan, roots)
        column, warnings = None if plan.target is None else table.column(plan.target), warnings + unknown
    outcome, targets = read_targets(question, column, roots, positive)
    check_algorithm(question, outcome, len(roots))
    overwritten, notices = overwritten_columns(tables, plan, roots)
    if overwritten:
        plan = make_plan(layout, question.model_copy(update={"ignore": [*question.ignore, *overwritten]}))
    check_attributes(plan.root.node(), min(len(roots), 2 * FEWEST_SAMPLED), max_cells)
    roots = roots if column is None else roots.drop_columns(["target", "spelling"])
    keys, refusals = keys_in(table, roots), list(time_refusals(tables, declared, question, plan, roots))
    if sieve.root.steps:
        later = (
            ()
            if plan.is_dated
            else later_refusals(tables, declared, question, sieve, stored_roots(tables, sieve, wanted))
        )
        refusals += sight_refusals(tables, declared, sieve, later)
    version, warnings, about = (snapshot.uid, snapshot.version), warnings + notices, described(sieve, counts)
    return Study(
        question, version, tables, plan, params, rules, outcome, roots, keys, targets, warnings, refusals, about
    )


def _usable(question: Question, roots: pa.Table, time: str | None) -> tuple[pa.Table, list[Notice]]:
    """The rows that have a target and a time, where those are asked for."""
    if question.target is not None:
        roots = roots.filter(pc.is_valid(roots["target"]))
        if not len(roots):
            raise _no_examples(question, f"has no row with a value in {question.target!r}.", "no_examples")
    if not time or not (untimed := roots[time].null_count):
        return roots, []
    if untimed == len(roots):
        raise _no_examples(question, f"has no row to learn from with a time in {question.as_of!r}.", "no_examples")
    detail = f"{untimed:,} rows of {question.root!r} have no {question.as_of!r}: they are neither learnt nor predicted."
    return roots.filter(pc.is_valid(roots[time])), [Notice(code="untimed_rows", detail=detail)]


def _known(question: Question, plan: Plan, roots: pa.Table) -> tuple[pa.Table, list[Notice]]:
    """The rows whose target has become known. What another holds, such as "running", is not its outcome."""
    if plan.known_after is None or (name := plan.known_after.column) is None:
        return roots, []
    known = roots.filter(pc.is_valid(roots[f"v{plan.layout.table(question.root).column(name).slot}"]))
    if len(known) == len(roots):
        return roots, []
    remedy = "If only some outcomes get such a time, give `known_after` a duration."
    if len(pc.unique(known["target"])) < 2:
        fault = f"has fewer than two values of {plan.target!r} in the rows with a time in {name!r}. {remedy}"
        raise _no_examples(question, fault, "no_examples")
    detail = (
        f"{len(roots) - len(known):,} rows of {question.root!r} have a {plan.target!r} but no {name!r}, so it is not "
        f"known yet: they are predicted, but not learnt from. {remedy}"
    )
    return known, [Notice(code="outcomes_not_known", detail=detail)]


def _no_examples(question: Question, fault: str, code: str) -> InvalidInput:
    return InvalidInput(f"Table {question.root!r} {fault}", code=code, table=question.root)
