"""Finding the readings that fit all of a column's cells."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kinwise.ingest.columns.parser import is_usually_missing
from kinwise.ingest.columns.spellings.candidates import Reading, candidates, declared_spelling
from kinwise.ingest.columns.spellings.trials import SAMPLE_ROWS, Outcome, Trials
from kinwise.tables.column_stats import Form
from kinwise_schemas.datasets import ColumnSchema

_ROUNDS = 6


@dataclass
class Search:
    """`sample` holds a column's first values, and then those that ruled a reading out."""

    name: str
    asked: ColumnSchema
    sample: list[str]
    tried: dict[Reading, Outcome] = field(default_factory=dict)

    @property
    def formless(self) -> Reading:
        return Reading(None, declared_spelling(self.asked))

    @property
    def gaps(self) -> tuple[str, ...]:
        return next(iter(self.tried.values())).gaps

    @property
    def is_plain_integers(self) -> bool:
        """Those are numbers too, with no further trial."""
        return any(not self.tried[reading].notable for reading in self.fitting("integer"))

    def fitting(self, form: Form) -> list[Reading]:
        return [reading for reading, outcome in self.tried.items() if reading.form == form and outcome.fits]

    def untried(self) -> list[Reading]:
        readings = candidates(self.name, self.asked, dict.fromkeys(self.sample))
        left = [reading for reading in readings if reading not in self.tried]
        if self.is_plain_integers or any(reading.form == "integer" for reading in left):
            left = [reading for reading in left if reading.form != "number"]
        return left if left or self.tried else [self.formless]


def search_columns(trials: Trials, asked: Mapping[str, ColumnSchema]) -> dict[str, Search]:
    """The first rows rule out most readings, so that few are tried on all rows."""
    searches = {}
    for name, head in trials.heads(list(asked)).items():
        values = [text for text in head if not is_usually_missing(text) and text not in (asked[name].missing or ())]
        searches[name] = search = Search(name, asked[name], values)
        if not values and trials.rows > SAMPLE_ROWS:
            search.sample = trials.misfits(name, search.formless)
    going = list(searches)
    for _ in range(_ROUNDS):
        found = trials.run({name: searches[name].untried() for name in going})
        going = []
        for name, outcomes in found.items():
            search = searches[name]
            search.tried |= outcomes
            failed = [reading for reading, outcome in outcomes.items() if reading.form and not outcome.fits]
            if failed and not any(outcome.fits for outcome in outcomes.values()):
                search.sample += trials.misfits(name, failed[0])
                going.append(name)
            elif any(reading.form == "integer" for reading in outcomes) and not search.is_plain_integers:
                going.append(name)
    return searches
