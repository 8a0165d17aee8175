"""A model's file with any array changed is refused, or else answers its queries. No kernel leaves its arrays.

To have the kernels check every index too, set NUMBA_BOUNDSCHECK=1 and a NUMBA_CACHE_DIR of its own.
"""

from collections import defaultdict
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

from kinwise.engine.measures import distance
from kinwise.model.format.parts import BY_TAG
from tests.helpers import baskets
from tests.helpers.forgery import Export
from tests.stored import networks, sample
from tests.stored.test_releases import unpack

STORED = Path(sample.__file__).parent


def poked(value):
    def edit(array, rng):
        changed = array.copy()
        changed.flat[rng.integers(array.size)] = value(array)
        return changed

    return edit


# Each has the kinds of array that it applies to.
EDITS = {
    "shorter": ("bif", lambda array, rng: array[:-1]),
    "longer": ("bif", lambda array, rng: np.concatenate([array, array[-1:]])),
    "empty": ("bif", lambda array, rng: array[:0]),
    "narrower": ("bif", lambda array, rng: array[..., :-1] if array.ndim > 1 else array[0, ...]),
    "one more dimension": ("bif", lambda array, rng: array[None]),
    "other type": ("bif", lambda array, rng: np.zeros(array.shape, rng.choice(["i1", "u8", "f2", ">f8", "U1"]))),
    "just past the last": ("i", poked(lambda array: array.max() + 1)),
    "far past the last": ("i", poked(lambda array: 2**62)),
    "negative": ("if", poked(lambda array: -1)),
    "NaN": ("f", poked(lambda array: np.nan)),
    "huge": ("f", poked(lambda array: 3e38)),
}


@pytest.fixture(scope="module")
def server(make_client, tmp_path_factory):
    """It has the datasets and models of a stored sample, and a copy of a model with regions."""
    folder, other = tmp_path_factory.mktemp("sample"), tmp_path_factory.mktemp("networks")
    unpack(STORED / "formats-2-networks.tar.xz", other)
    with make_client(unpack(STORED / "formats-3.tar.xz", folder)) as client:
        sample.import_copy(client, "regional", (other / "exports" / "regional-copy.kinwise").read_bytes())
        baskets.open_baskets(client, baskets.tables(customers=12, days=100), "baskets")
        baskets.recommender(client, "lists", dataset="baskets").train()
        yield client


@pytest.fixture(scope="module")
def exports(server):
    """Each model's description, and its export in today's format, which an import writes."""
    found = []
    for model in sample.ask(server, "models", None)["items"]:
        sample.import_copy(server, f"{model['name']}-today", server.get(f"/v1/models/{model['name']}/export").content)
        found.append((model, Export(server.get(f"/v1/models/{model['name']}-today/export").content)))
    return found


@pytest.fixture
def strays(monkeypatch):
    """The calls of the kernel for distances that would leave an array. Numba cannot check its vector loads."""
    kernel, found = distance.weighted_distances, []

    def checked(a, a_rows, b, b_rows, guarded, weights, owners, out, stride):
        inside = all(((at >= 0) & (at < len(of))).all() for at, of in ((a_rows, a), (b_rows, b), (owners, weights)))
        if inside and a.shape[1] == b.shape[1] == len(guarded) <= weights.shape[1] and len(owners) == len(a_rows):
            kernel(a, a_rows, b, b_rows, guarded, weights, owners, out, stride)
        else:
            found.append((a.shape, b.shape, weights.shape))

    monkeypatch.setattr(distance, "weighted_distances", checked)
    return found


def arrays_by_field(exports):
    """Wherever each field, such as `rows.values`, has an array that is not empty."""
    places = defaultdict(list)
    for model, export in exports:
        for position, (tag, fields) in enumerate(export.parts()):
            for name, value in fields.items():
                if (array := export.array(value)) is not None and array.size:
                    places[f"{tag}.{name}"].append((model, export, position, name, array))
    return places


def outcome(client, model, content):
    """What becomes of the file: "refused", "answers", or the first reply that is neither."""
    form = {"name": "forged"} | ({"dataset": model["dataset"]} if model["dataset"] else {})
    reply = client.post("/v1/model-imports?replace=true", data=form, files={"file": content})
    if reply.status_code != 201:
        return "refused" if reply.json()["code"] in ("damaged_model", "schema_changed") else reply.text
    example = {"gym": sample.EXAMPLE, "till": sample.BUYER, "": networks.EXAMPLES["regional"][0]}
    asks = [(part, None) for part in ("prototypes", "map", "curves", "drift")] + [
        ("predict", {"examples": [example.get(model["dataset"], {})], "explain": True}),
        ("predict", {"keys": [1, 2]}),
        ("recommend", {"keys": [1, 2], "explain": True}),
        ("similar", {"key": 3, "k": 2, "explain": True}),
    ]
    for path, body in asks:
        try:
            reply = client.request("POST" if body else "GET", f"/v1/models/forged/{path}", json=body)
        except Exception as error:
            return f"{path}: {error!r}"
        if reply.status_code >= 500:
            return f"{path}: {reply.text}"
    return "answers"


def holds_arrays(annotation):
    return annotation is np.ndarray or any(map(holds_arrays, get_args(annotation)))


def test_the_models_have_every_array_of_the_format(exports):
    fields = [(tag, name, info) for tag, part in BY_TAG.items() for name, info in part.model_fields.items()]

    assert set(arrays_by_field(exports)) == {f"{t}.{name}" for t, name, info in fields if holds_arrays(info.annotation)}


@pytest.mark.thorough(every=3)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("edit", EDITS)
def test_a_file_with_an_array_changed_is_refused_or_answers(server, exports, strays, edit):
    (kinds, change), rng = EDITS[edit], np.random.default_rng(list(edit.encode()))
    outcomes = {}
    for field, places in arrays_by_field(exports).items():
        model, export, position, name, array = places[rng.integers(len(places))]
        if array.dtype.kind in kinds:
            forged = export.with_field(position, name, change(array, rng))
            outcomes[field, model["name"]] = outcome(server, model, forged)

    assert {where: said for where, said in outcomes.items() if said not in ("refused", "answers")} == {}
    assert strays == []
    assert "refused" in outcomes.values()
