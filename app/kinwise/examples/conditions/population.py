"""Which root rows pass a `where`: a model's population, or those that a list is narrowed to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Flags, Indices, blocks, indices
from kinwise.errors import InvalidInput, TooLarge
from kinwise.examples.clauses import clauses_of
from kinwise.examples.conditions.facts import Facts, read_facts
from kinwise.examples.conditions.sieves import check_sight, sieve_of, sight_refusals, timeless
from kinwise.examples.conditions.words import population_text
from kinwise.examples.fetch.data_end import dataset_end
from kinwise.examples.fetch.reach import Given, Tables
from kinwise.examples.plan import Plan
from kinwise.tables.layout import Table
from kinwise.tables.snapshots import Snapshot
from kinwise_schemas.common import Condition
from kinwise_schemas.datasets import DatasetSchema
from kinwise_schemas.models import Headcount, Population

_AT_ONCE = 2**22  # Pairs of a row and a cut-off.
_NO_LIMIT = 2**40


def population_of(plan: Plan) -> Plan:
    """The sieve of a plan's own `where`."""
    return sieve_of(plan, plan.where)


def checked_sieve(tables: Tables, declared: DatasetSchema, plan: Plan, where: Sequence[Condition]) -> Plan:
    """The sieve of a query's conditions, in the tables as they are now, and by the plan's rules of time."""
    sieve = sieve_of(replace(plan, layout=tables.layout), clauses_of(tables.layout, plan.root.table, where))
    check_sight(sieve)
    for refusal in sight_refusals(tables, declared, sieve):
        raise refusal
    return sieve


def facts_of(tables: Tables, sieve: Plan, rows: Indices | Given | None = None, cutoffs: Indices | None = None) -> Facts:
    """`read_facts`, at the data's end if the question has no time."""
    needs_end = not sieve.is_dated and any(clause.last for clause in sieve.where)
    return read_facts(tables, sieve, rows, cutoffs, dataset_end(tables) if needs_end else 0)


def passing(tables: Tables, sieve: Plan, numbers: Indices, cutoffs: Indices | None = None) -> Flags:
    """Whether each of the stored rows with these numbers passes, at its cut-off or its own time."""
    return facts_of(tables, sieve, numbers, cutoffs).passing(numbers, cutoffs)


def numbers_in(tables: Tables, sieve: Plan, cutoff: int | None = None) -> Indices:
    """The numbers of the rows that pass, at this cut-off or their own time."""
    facts = facts_of(tables, sieve, None, None if cutoff is None else indices([cutoff]))
    return facts.numbers[facts.passing(facts.numbers, None if cutoff is None else np.full(len(facts.numbers), cutoff))]


def numbers_today(snapshot: Snapshot, table: Table, where: Sequence[Condition]) -> Indices:
    """The numbers of a table's rows that pass, with no model: every stored row counts."""
    # At one time, no more is held than a few numbers for each of the table's rows.
    tables = Tables(snapshot.cursor, snapshot.layout, snapshot.source, _NO_LIMIT)
    plan = timeless(snapshot.layout, table.name)
    return numbers_in(tables, checked_sieve(tables, snapshot.state.declared, plan, where))


def members_at(tables: Tables, sieve: Plan, cutoffs: Indices) -> pa.Table:
    """The number of each `root` row that passes, beside each cut-off at which it does, as `start`."""
    facts, count = facts_of(tables, sieve, None, cutoffs), 0

    def parts() -> Iterator[pa.Table]:
        nonlocal count
        for part in blocks(len(cutoffs), max(_AT_ONCE // max(len(facts.numbers), 1), 1)):
            numbers, times = np.repeat(facts.numbers, len(cutoffs[part])), np.tile(cutoffs[part], len(facts.numbers))
            passes = facts.passing(numbers, times)
            if 2 * (count := count + int(passes.sum())) > tables.max_cells:
                raise TooLarge(
                    f"The rows of {sieve.root.table!r} that pass `where` at {len(cutoffs):,} cut-offs are more than "
                    "fits. Give fewer `cutoffs`, narrow `where`, or raise KINWISE_MAX_FOREST_CELLS.",
                    code="too_many_rows",
                    table=sieve.root.table,
                )
            yield pa.table({"root": numbers[passes], "start": times[passes]})

    return pa.concat_tables([pa.table({"root": indices([]), "start": indices([])}), *parts()])


def described(sieve: Plan, counts: list[Headcount]) -> Population | None:
    return Population(text=population_text(sieve), counts=counts) if sieve.where else None


def nobody(sieve: Plan, *, among_keys: bool) -> InvalidInput:
    start = "The `train_keys` name" if among_keys else "There are"
    detail = f"{start} no {population_text(sieve)}, so there is nothing to learn from. Check `where`."
    return InvalidInput(detail, code="no_examples", table=sieve.root.table)
