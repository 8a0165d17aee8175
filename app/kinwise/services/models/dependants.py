"""The models that a change to their dataset would break."""

from contextlib import suppress

from sqlalchemy import select

from kinwise.errors import Conflict, NotFound
from kinwise.services.models.registry import Models
from kinwise.storage.catalog import Catalog, ModelRecord
from kinwise.tables.layout import Layout


def broken_models(catalog: Catalog, models: Models, dataset: str, before: Layout, after: Layout) -> dict[str, str]:
    """Why each ready model that can read the tables as they are could not read them afterwards, by its name."""
    with catalog.transaction() as session:
        names = session.scalars(select(ModelRecord.name).distinct().where(ModelRecord.dataset == dataset)).all()
    causes = {}
    for name in sorted(names):
        with suppress(Conflict, NotFound):
            _, read, model = models.load(name)
            if read == dataset and not model.plan.misfit(before) and (cause := model.plan.misfit(after)):
                causes[name] = cause
    return causes
