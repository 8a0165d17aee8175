"""The commit that ends a training: which version is live afterwards, and the decision in words."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlalchemy.orm import Session

from kinwise.services.jobs.live_job import Cancelled
from kinwise.services.models.registry import Models, stored_description
from kinwise.services.models.versions import versions_of
from kinwise.services.upkeep.erasure import Erased
from kinwise.services.upkeep.judging import Verdict
from kinwise.storage.catalog import ModelNameRecord, ModelRecord
from kinwise_schemas.models import Model
from kinwise_schemas.versions import Decision, Erasure, Promote


@dataclass
class Succession:
    """What a job has found: the version that it `made`, or else the one that learnt from the `same` already.

    `live` is the version that was live when the job began. Versions may have been promoted or deleted since.
    """

    queued: ModelRecord
    promote: Promote
    digest: str
    dataset_version: int
    live: Model | None
    same: int | None = None
    made: Model | None = None
    verdict: Verdict = field(default_factory=Verdict)
    erased: list[Erased] = field(default_factory=list)

    @property
    def intended(self) -> int | None:
        """The version that is to go live, if any is."""
        wanted = self.promote == "always" or (self.promote == "if_not_worse" and not self.verdict.is_worse)
        return self.made.version if self.made and (wanted or self.live is None) else None

    def carry_out(self, session: Session, models: Models) -> Decision | None:
        """Change the records. A first training has no decision."""
        if (record := session.get(ModelRecord, self.queued.uid)) is None:
            raise Cancelled
        if (named := session.get(ModelNameRecord, record.name)) is None:
            assert self.made is not None
            models.keep(session, record, self.made, self.digest, live=True)
            return None
        records = {each.version: each for each in versions_of(session, record.name) if each.is_ready}
        erasures = list(self._erase(session, records))
        same = records.get(self.same or 0)
        if not (self.made or same):
            # The version that made this training needless was deleted meanwhile.
            raise Cancelled
        named.live, why = self._choice(named.live, is_retired=named.live not in records)
        decision = Decision(
            **self.verdict.figures,
            outcome="unchanged" if same else "promoted" if named.live == record.version else "held_back",
            promote=self.promote,
            version=None if same else record.version,
            live=named.live,
            erasures=erasures,
            text=" ".join(filter(None, [why, self.verdict.text, *map(_erasure_text, erasures)])),
        )
        if self.made:
            made = self.made.model_copy(update={"decision": decision})
            models.keep(session, record, made, self.digest, live=named.live == record.version)
        elif same:
            # It is what this version of the dataset would have given, so it is not stale.
            same.description = same.description | {"dataset_version": self.dataset_version}
            session.delete(record)
        return decision

    def _erase(self, session: Session, records: dict[int, ModelRecord]) -> Iterator[Erasure]:
        for each in self.erased:
            if (old := records.pop(each.erasure.version, None)) is None:
                continue
            session.delete(old)
            if each.described:
                same = {name: getattr(old, name) for name in ("name", "version", "dataset", "job", "created_at")}
                records[old.version] = ModelRecord(uid=each.uid, description=stored_description(each.described), **same)
                session.add(records[old.version])
            yield each.erasure

    def _choice(self, live: int, *, is_retired: bool) -> tuple[int, str]:
        """The version that is live from now on, and why."""
        if self.same is not None:
            nothing = f"There is nothing new to learn from since version {self.same}, so no version was made."
            if is_retired:
                return self.same, f"{nothing} It is now live, because version {live} had to be retired."
            return live, f"{nothing} Version {live} stays live."
        new = self.queued.version
        was_switched = self.promote == "if_not_worse" and self.live is not None and self.live.version != live
        if self.intended and not was_switched:
            asked = ", as `promote` is `always`" if self.verdict.is_worse else ""
            return new, f"Version {new} is live{asked}."
        if is_retired:
            return new, f"Version {new} is live, only because version {live} had to be retired."
        if was_switched:
            return live, f"Version {new} is held back, because version {live} was promoted by hand meanwhile."
        asked = ", as `promote` is `never`" if self.promote == "never" else ""
        return live, f"Version {new} is held back{asked}, and version {live} stays live."


def _erasure_text(erasure: Erasure) -> str:
    rows = f"{erasure.rows:,} deleted row{'s' * (erasure.rows != 1)}" if erasure.rows else "deleted related rows"
    if erasure.action == "cleaned":
        return f"Version {erasure.version} was fitted again without {rows}."
    return f"Version {erasure.version} held {rows}, and was retired: {erasure.reason}."
