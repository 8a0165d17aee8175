import fcntl
import os
from contextlib import closing

import pytest
from sqlalchemy import select

from kinwise.errors import Conflict
from kinwise.services.service import Service
from kinwise.settings import Settings
from kinwise.storage.catalog import Catalog, EvaluationRecord


@pytest.mark.thorough
def test_deleted_records_do_not_pile_up_in_the_catalog(tmp_path):
    with closing(Catalog(tmp_path / "catalog.duckdb")) as catalog:
        for n in range(12):
            with catalog.transaction() as session:
                description = {"text": os.urandom(300_000).hex()}
                session.add(EvaluationRecord(id=str(n), kind="evaluation", job="", description=description))
                if n:
                    session.delete(session.get(EvaluationRecord, str(n - 1)))
        with catalog.transaction() as session:
            assert session.scalars(select(EvaluationRecord.description)).all() == [description]

        # Seven megabytes were written.
        assert sum(path.stat().st_size for path in tmp_path.glob("catalog.*")) < 4e6


def test_a_directory_is_refused_while_its_owner_has_no_catalog_open(tmp_path):
    owner = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(owner, fcntl.LOCK_EX)

    with pytest.raises(Conflict, match="Another Kinwise"):
        Service(Settings(data_dir=tmp_path))
    os.close(owner)
    Service(Settings(data_dir=tmp_path)).close()
