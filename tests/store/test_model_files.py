"""Model files: what they keep, and what happens when one cannot be read."""

import io
import json
from dataclasses import MISSING, dataclass, fields
from pathlib import Path

import numpy as np
import pytest

from kinwise.errors import Conflict
from kinwise.model.model_files import FORMAT_VERSION, ModelFiles
from kinwise.model.trained import STORED_TYPES


@dataclass(frozen=True)
class Box:
    content: object


@pytest.fixture
def files(tmp_path):
    return ModelFiles(tmp_path, [Box])


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def document(content):
    return saved(np.savez, document=np.frombuffer(json.dumps(content).encode(), np.uint8))


@pytest.mark.parametrize("shape", [(0, 3), (2, 2), (40, 40)])
def test_an_array_keeps_its_type_shape_and_gaps(files, shape):
    array = np.random.default_rng(0).random(shape, np.float32)
    array[:1, :2] = np.nan, np.inf
    files.write("a", Box(array))

    np.testing.assert_array_equal(files.read("a", "m").content, array, strict=True)


def test_plain_values_return_and_what_was_shared_stays_so(files):
    shared = Box(("007", 2**60, None, {"array": 1.5}))
    files.write("a", Box((shared, shared)))

    first, second = files.read("a", "m").content
    assert first == shared
    assert first is second


@pytest.mark.parametrize(
    "content",
    [
        None,
        b"",
        b"text",
        document({"format": 1})[:-30],
        saved(np.save, np.arange(3)),
        document([]),
        document({"format": "one"}),
        document({"format": 1, "objects": [], "model": {"object": 0}}),
        document({"format": 1, "objects": [{"type": "Other", "fields": {}}], "model": None}),
        document({"format": 1, "objects": [{"type": "Box", "fields": {"other": 1}}], "model": None}),
        document({"format": 1, "objects": [{"type": "Box", "fields": []}], "model": None}),
    ],
    ids=range(11),
)
def test_a_damaged_file_is_named_without_the_servers_paths(files, tmp_path, content):
    if content is not None:
        (tmp_path / "models" / "a.npz").write_bytes(content)

    with pytest.raises(Conflict, match="'risk' is missing or damaged") as caught:
        files.read("a", "risk")
    assert str(tmp_path) not in caught.value.detail


def test_a_newer_format_asks_for_an_upgrade(files, tmp_path):
    (tmp_path / "models" / "a.npz").write_bytes(document({"format": FORMAT_VERSION + 1}))

    with pytest.raises(Conflict, match="Upgrade Kinwise"):
        files.read("a", "m")


def test_sweeping_keeps_only_the_models_named(files, tmp_path):
    files.write("kept", Box(1))
    files.write("lost", Box(2))
    (tmp_path / "models" / "half.draft").touch()
    files.sweep({"kept"})

    assert [path.name for path in (tmp_path / "models").iterdir()] == ["kept.npz"]


def test_the_stored_types_keep_their_names_and_fields():
    """Model files name these. A new field needs a default; any other change needs a new format and a migration."""
    pinned = json.loads(Path(__file__).with_name("model_format.json").read_text())
    known = {kind.__name__: fields(kind) for kind in STORED_TYPES}

    for name, stored in pinned.items():
        assert set(stored) <= {field.name for field in known[name]}, name
        assert all(field.default is not MISSING for field in known[name] if field.name not in stored), name
