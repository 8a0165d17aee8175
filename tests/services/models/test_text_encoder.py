"""Asking for a sentence encoder on a server that cannot run one. The hub is a port of the test's own."""

import socket
import subprocess
import sys
import threading

import pytest

from kinwise.engine.features import sentence_files, sentences
from kinwise.examples import parameters
from tests.helpers.datasets import accepted, refused
from tests.helpers.models import csv, ended, one_table

NAME = "all-MiniLM-L6-v2"
ASKED = {"algorithm": "auto", "params": {"text_encoder": NAME}}


def notes(client):
    rows = [(n, f"note {n % 3} of {n}", n % 7, "ab"[n % 2]) for n in range(12)]
    return one_table(client, csv("id,note,x,y", rows), columns={"note": {"kind": "text"}}, **ASKED)


@pytest.fixture(autouse=True)
def _no_hub(monkeypatch, tmp_path):
    """No encoder is loaded or cached, and the hub refuses connections."""
    constants = pytest.importorskip("huggingface_hub.constants")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda *_, **__: address)
        monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: pytest.fail("It tried to download."))
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(sentences, "_encoders", {})
        monkeypatch.setattr(sentence_files, "_downloads", {})
        monkeypatch.setattr(sentence_files, "_folder", None)
        yield


def test_the_extra_is_not_imported_unless_it_is_asked_for():
    check = "import sys, kinwise.engine.features.sentences; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", check], text=True).split()

    assert not {"huggingface_hub", "onnxruntime", "tokenizers"} & set(imported)


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"algorithm": "knn"}, "unknown_parameter"),
        ({"target": None, "task": "clustering"}, "unknown_parameter"),
        ({"target": None}, "invalid_parameter"),
        ({"ignore": ["t.note"]}, "no_text_column"),
    ],
)
def test_an_encoder_with_nothing_to_do_is_refused(emptied_client, fields, code):
    model = notes(emptied_client)

    refused(model.request(**fields), code)
    refused(model.ask_plan(**fields), code)


def test_without_the_extra_every_job_is_refused_at_once_but_a_plan_is_not(emptied_client, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    model = notes(emptied_client)
    question = {"dataset": "shop", "root": "t", "target": "y"}
    comparison = question | {"candidates": ["knn", ASKED]}

    assert "pip install '.[text]'" in refused(model.request(""), "missing_extra", 409)["detail"]
    refused(emptied_client.post("/v1/evaluations", json=question | ASKED), "missing_extra", 409)
    refused(emptied_client.post("/v1/comparisons", json=comparison), "missing_extra", 409)
    assert accepted(emptied_client.get("/v1/models"))["items"] == []
    assert model.plan()["examples"] == 12


def test_with_no_network_the_way_round_is_named(emptied_client):
    detail = refused(notes(emptied_client).request(""), "encoder_not_downloaded", 409)["detail"]

    assert "hf download" in detail
    assert "KINWISE_ENCODER_DIR" in detail


def test_a_folder_with_missing_or_other_files_is_refused(make_client, tmp_path):
    with make_client(encoder_dir=tmp_path) as client:
        model = notes(client)
        assert "'tokenizer.json'" in refused(model.request(""), "encoder_not_downloaded", 409)["detail"]
        (tmp_path / NAME).mkdir()
        (tmp_path / NAME / "tokenizer.json").write_text("{}")
        assert "--force-download" in refused(model.request(""), "damaged_encoder", 409)["detail"]

    assert sentence_files._downloads == {}


def test_a_slow_download_holds_no_request_and_is_made_once(emptied_client, monkeypatch):
    started, finish = [], threading.Event()

    def slowly(*_):
        started.append(True)
        finish.wait(60)
        raise OSError

    monkeypatch.setattr(sentence_files, "_cached_or_fetched", slowly)
    monkeypatch.setattr(parameters, "_PATIENCE_SECONDS", 0)
    model = notes(emptied_client)
    jobs = []
    try:
        for name in ("one", "two"):
            jobs.append(accepted(model.request("", name=name))["job"])
            emptied_client.post(f"/v1/jobs/{jobs[-1]}/cancel")
        assert started == [True]
    finally:
        finish.set()
        for job in jobs:
            ended(emptied_client, job)
