"""Model files: what they keep, their pinned format, and what happens when one cannot be read."""

import io
import json
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from kinwise.errors import Conflict
from kinwise.learn.calibration import Softmax
from kinwise.model.format import networks, parts
from kinwise.model.format.files import FORMAT_VERSION, ModelFiles
from kinwise.model.format.parts import BY_TAG, InvalidManifest
from tests.helpers.models import open_shop, sales_model


@pytest.fixture
def files(tmp_path):
    return ModelFiles(tmp_path)


@pytest.fixture(scope="module")
def model(module_client):
    open_shop(module_client)
    sales_model(module_client, "m").train()
    return module_client.app.state.service.models.load("m")[2]


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def document(content):
    return saved(np.savez, document=np.frombuffer(json.dumps(content).encode(), np.uint8))


def assert_same(found, expected):
    if isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(found, expected, strict=True)
    elif is_dataclass(expected):
        assert type(found) is type(expected)
        for field in fields(expected):
            assert_same(getattr(found, field.name), getattr(expected, field.name))
    elif isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        assert found == expected


def test_a_model_returns_whole_and_what_was_shared_stays_so(files, model):
    row = {"tag": "007", "array": 2**60, "dict": None, "object": 1.5}
    model = replace(model, prototype_rows=(row,) * len(model.prototype_rows))
    files.write("a", model)
    found = files.read("a", "m")

    assert_same(found, model)
    assert found.measure is found.predictor.scorer.measure
    assert found.measure.encoder is found.background.encoders[0]


def test_a_model_that_would_not_open_again_is_not_written(files, model, tmp_path):
    with pytest.raises(InvalidManifest, match=r"`examples\.targets` has the wrong shape"):
        files.write("a", replace(model, targets=model.targets[1:]))
    assert list((tmp_path / "models").iterdir()) == []


def test_a_class_and_its_field_can_be_renamed_under_a_stored_file(files, model, monkeypatch):
    @dataclass(frozen=True)
    class Platt:
        scale: float
        biases: np.ndarray

    files.write("before", model)
    monkeypatch.setattr(networks.Softmax, "builds", Platt)
    monkeypatch.setattr(networks.Softmax, "renamed", {"slope": "scale"})
    monkeypatch.setitem(parts.BY_CLASS, Platt, networks.Softmax)
    monkeypatch.delitem(parts.BY_CLASS, Softmax)
    files.write("after", renamed := files.read("before", "m"))

    assert renamed.predictor.head.scale == model.predictor.head.slope
    with np.load(files.path("before")) as before, np.load(files.path("after")) as after:
        assert before["document"].tobytes() == after["document"].tobytes()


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
        document({"format": 2, "objects": [{"type": "Other", "fields": {}}], "model": {"object": 0}}),
        document({"format": 3, "objects": [{"tag": "other"}], "model": {"object": 0}}),
        document({"format": 3, "objects": [{"tag": "column_value", "field": 0}], "model": {"object": 0}}),
        document({"format": 3, "objects": [{"tag": "summary", "of": {"object": 0}}], "model": None}),
    ],
    ids=range(12),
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


def test_sweeping_keeps_only_the_models_named(files, model, tmp_path):
    files.write("kept", model)
    files.write("lost", model)
    (tmp_path / "models" / "half.draft").touch()
    files.sweep({"kept"})

    assert [path.name for path in (tmp_path / "models").iterdir()] == ["kept.npz"]


def test_the_format_keeps_its_tags_and_fields():
    """Once a format is released, a change here needs a new version and a step in `upgrades.py`."""
    pinned = json.loads(Path(__file__).with_name("format.json").read_text())

    assert pinned == {"format": FORMAT_VERSION} | {tag: sorted(part.model_fields) for tag, part in BY_TAG.items()}


def test_a_part_stores_every_field_of_what_it_builds():
    """A field with a default would otherwise be lost unnoticed."""
    sections = [BY_TAG[tag] for tag in ("question", "examples", "explanations")]
    for part in set(BY_TAG.values()) - set(sections):
        stored = {part.renamed.get(name, name).split(".")[0] for name in part.model_fields}
        if part.tag == "model":
            stored |= {"measure", "predictor", "reference", *(name for each in sections for name in each.model_fields)}

        assert {field.name for field in fields(part.builds) if field.init} - stored == set(), part.tag
