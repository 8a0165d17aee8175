"""What earlier releases stored opens whole, and keeps its scores and distances. Explanations follow today's code."""

import json
import tarfile
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest

from kinwise.storage.database import alias
from kinwise.storage.sql import first_row
from kinwise.tables.state import FORMAT_VERSION
from tests.helpers.datasets import Shop, accepted
from tests.stored.sample import SCHEMA, ask, import_copy

SAMPLES = sorted(Path(__file__).parent.glob("*.tar.xz"))
# These replies and fields explain or advise. They must still be given, but need not say what they said.
EXPLAINING_ROUTES = ("/importances", "/map")
EXPLAINING_FIELDS = {"explanation", "distinctive", "importance", "warnings"}


def unpack(sample, directory):
    with tarfile.open(sample) as archive:
        archive.extractall(directory, filter="data")
    return directory / "data"


def as_then(now, then):
    """A reply less the fields that were added since, with the numbers that are close enough put back as they were."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: as_then(now.get(name, "lost"), value) for name, value in then.items()}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_then, now, then))
    return then if isinstance(then, float) and now == pytest.approx(then, abs=1e-4, rel=1e-4) else now


def less_explanations(reply):
    if isinstance(reply, dict):
        return {name: less_explanations(value) for name, value in reply.items() if name not in EXPLAINING_FIELDS}
    return list(map(less_explanations, reply)) if isinstance(reply, list) else reply


def without_faults(reply):
    """A recorded reply, less the faults fixed since: no sample's target is ever negative, so no bound is either.

    A neighbour is listed once, at its nearest cut-off.
    """
    if "neighbors" in reply:
        keys = [each["key"] for each in reply["neighbors"]]
        reply["neighbors"] = [each for n, each in enumerate(reply["neighbors"]) if each["key"] not in keys[:n]]
    for prediction in reply["predictions"] if isinstance(reply.get("predictions"), list) else ():
        if prediction["interval"]:
            prediction["interval"] = [max(bound, 0.0) for bound in prediction["interval"]]
    return reply


def check_answer(client, path, body, then):
    """The request is answered as it was `then`, but for explanations, which must add up to the recorded score."""
    # A list of prototypes had all their weights.
    now = ask(client, path + "?weights=1000" * path.endswith("/prototypes"), body)
    assert now.keys() >= then.keys(), path
    if not path.endswith(EXPLAINING_ROUTES):
        kept = without_faults(less_explanations(then))
        if "neighbors" in kept:
            now["neighbors"] = now["neighbors"][: len(kept["neighbors"])]
        assert as_then(now, kept) == kept, path
    if body and body.get("explain"):
        for new, old in zip(now["predictions"], then["predictions"], strict=True):
            told = new["explanation"]
            score = old["probabilities"][told["for"]] if old["probabilities"] else old["prediction"]
            total = told["base"] + told["rest"] + sum(reason["effect"] for reason in told["reasons"])
            assert total == pytest.approx(score, abs=1e-4, rel=1e-4), path


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_a_stored_sample_keeps_its_scores_and_distances(make_client, tmp_path, sample):
    with make_client(unpack(sample, tmp_path)) as client:
        for path, body, then in json.loads((tmp_path / "answers.json").read_text()):
            check_answer(client, path, body, then)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_a_stored_samples_models_can_be_moved(make_client, tmp_path, sample):
    """Both the files that its release exported, and today's exports of the models that it stored."""
    with make_client(unpack(sample, tmp_path)) as old, make_client() as new:
        answers = json.loads((tmp_path / "answers.json").read_text())
        files = {path.stem: path.read_bytes() for path in tmp_path.glob("exports/*")}
        for name in {model["name"] for model in ask(old, "models", None)["items"]} - set(files):
            files[name] = old.get(f"/v1/models/{name}/export").content
        for name, content in files.items():
            import_copy(new, name, content)

        for path, body, then in answers:
            if path.endswith("/prototypes") or "examples" in (body or {}):
                check_answer(new, path, body, then)


def test_the_samples_of_format_2_hold_the_types_that_few_models_have(tmp_path):
    documents = []
    for path in unpack(Path(__file__).with_name("formats-2-networks.tar.xz"), tmp_path).glob("models/*.npz"):
        with np.load(path) as arrays:
            documents.append(json.loads(arrays["document"].tobytes()))

    held = {entry["type"] for document in documents for entry in document["objects"]}
    assert held >= {"Regional", "Future", "Gap", "Expert", "Similarity"}


def test_a_dataset_takes_todays_format_when_it_is_written(make_client, tmp_path):
    with make_client(unpack(Path(__file__).with_name("formats-1.tar.xz"), tmp_path)) as client:

        def stored_format():
            with client.app.state.service.datasets.read("gym") as snapshot:
                return first_row(snapshot.cursor, f"SELECT format FROM {alias(snapshot.uid)}.meta")[0]

        before = stored_format()
        accepted(Shop(client, "gym").upsert("member", [{"id": 1, "fee": 22}]))

        assert (before, stored_format()) == (1, FORMAT_VERSION)


def test_a_table_from_before_inference_keeps_its_kinds_and_its_row_numbers(make_client, tmp_path):
    with make_client(unpack(Path(__file__).with_name("formats-1.tar.xz"), tmp_path)) as client:
        shop = Shop(client, "loose")

        added = accepted(shop.upsert("sheet", [{"id": 1, "zip": 1001, "due": "soon", "ok": 1}]))
        kinds = shop.kinds("sheet")
        predicted = client.post("/v1/models/loose/predict", json={"keys": [13]})
        replaced = accepted(shop.put_table("sheet", "id,zip,due,ok\n5,1001,soon,1\n", force=True))

    assert (added["inserted"], predicted.status_code) == (1, 200)
    assert kinds == {"id": "numeric", "zip": "numeric", "due": "nominal", "ok": "numeric"}
    assert replaced["tables"]["sheet"]["primary_key"] == []


def test_a_column_from_before_inference_is_read_again_when_its_declared_spelling_goes(make_client, tmp_path):
    with make_client(unpack(Path(__file__).with_name("formats-1.tar.xz"), tmp_path)) as client:
        shop, schema = Shop(client, "gym"), deepcopy(SCHEMA)
        accepted(shop.upsert("visit", [{"member_id": 1, "day": "13/02/2024", "paid": "1,250"}]))
        declared = ask(client, "datasets/gym/tables/visit/rows", None)["items"]
        del schema["tables"]["visit"]["columns"]

        accepted(shop.put_schema(schema))

        assert (declared[-1]["day"], declared[-1]["paid"]) == ("2024-02-13", 1.25)
        assert ask(client, "datasets/gym/tables/visit/rows", None)["items"] == declared
