import pytest

from kinwise.errors import Conflict
from kinwise.services.service import Service
from kinwise.settings import Settings


def test_a_second_service_of_one_process_is_kept_out_until_the_first_closes(tmp_path):
    with Service(Settings(data_dir=tmp_path / "data")) as first:
        with pytest.raises(Conflict, match="Another Kinwise"):
            Service(Settings(data_dir=tmp_path / "data" / ".." / "data"))
        assert first.datasets.page().total == 0

    with Service(Settings(data_dir=tmp_path / "data")) as second:
        assert second.datasets.page().total == 0
