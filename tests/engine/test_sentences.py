"""The real encoder. These tests skip where it cannot be had."""

from concurrent.futures import CancelledError, ThreadPoolExecutor

import numpy as np
import pytest

from kinwise.engine.features import sentence_files, sentences
from kinwise.engine.features.sentences import DIMENSIONS, embed, require
from kinwise.engine.threads import watched_by
from tests.helpers.models import csv, one_table

VERBS = ("I like", "we need", "they sell", "where is the")
NAME = "all-MiniLM-L6-v2"


@pytest.fixture(autouse=True)
def runs(monkeypatch):
    """The size of each batch that the network is given. The encoder starts with no vectors."""
    try:
        require(NAME)
    except sentence_files.EncoderUnavailable as error:
        if error.code == "damaged_encoder":
            raise
        pytest.skip(error.detail)
    encoder, sizes = sentences._encoders[NAME], []
    run = encoder._run
    encoder._kept.clear()
    monkeypatch.setattr(encoder, "_run", lambda texts: sizes.append(len(texts)) or run(texts))
    return sizes


def test_texts_that_mean_the_same_lie_close_with_no_word_in_common():
    vectors = embed(NAME, ["My car was stolen", "A thief took the vehicle", "It will rain tomorrow"])

    assert (vectors.shape, vectors.dtype) == ((3, DIMENSIONS[NAME]), np.float32)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3


def test_a_vector_stays_what_stored_models_learnt_from():
    assert embed(NAME, ["This is an example sentence"])[0, :3] == pytest.approx([0.0677, 0.0635, 0.0487], abs=1e-4)


def test_any_text_has_a_vector_of_length_one():
    assert np.linalg.norm(embed(NAME, ["", " \n", "\0", "\ud800", "猫 🙂", "x" * 10**6]), axis=1) == pytest.approx(1)
    assert embed(NAME, []).shape == (0, DIMENSIONS[NAME])


def test_a_text_is_read_up_to_the_encoders_limit():
    full, longer, last_differs = embed(NAME, ["word " * 254, "word " * 254 + "cat", "word " * 253 + "cat"])

    assert longer == pytest.approx(full, abs=1e-6)
    assert last_differs != pytest.approx(full, abs=1e-4)


def test_a_vector_does_not_depend_on_its_batch():
    texts = ["a red car", "a blue boat", "a much longer text about nothing at all", "the old man"]
    together = embed(NAME, texts)
    sentences._encoders[NAME]._kept.clear()

    assert np.vstack([embed(NAME, [text]) for text in texts]) == pytest.approx(together, abs=1e-6)


def test_each_text_is_computed_once_for_all_threads_and_calls(runs, monkeypatch):
    monkeypatch.setattr(sentences, "_SORTED", 7)
    texts = [f"{'very ' * (n % 4)}late {n % 20}" for n in range(30)]
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: embed(NAME, texts), range(4))

    assert sum(runs) == 20
    assert all((other == first).all() for other in others)
    assert (embed(NAME, texts[::-1]) == first[::-1]).all()
    assert (first[20:] == first[:10]).all()


def test_the_vectors_used_longest_ago_are_forgotten(runs, monkeypatch):
    monkeypatch.setattr(sentences, "_REMEMBERED", 2)
    for text in ("a", "b", "a", "c", "a", "b"):
        embed(NAME, [text])

    assert sum(runs) == 4
    assert len(embed(NAME, list("uvwxyz"))) == 6


def test_a_cancellation_stops_it_between_batches(runs):
    def stop_after_one():
        if runs:
            raise CancelledError

    texts = ["go " * n for n in range(30)]
    with watched_by(stop_after_one), pytest.raises(CancelledError):
        embed(NAME, texts)

    assert len(runs) < 30
    assert not sentences._encoders[NAME]._coming


def test_a_folder_serves_in_place_of_the_hub(tmp_path, monkeypatch):
    expected = embed(NAME, ["from a folder"])
    (tmp_path / NAME).symlink_to(sentence_files.verified_files(NAME)[sentence_files.TOKENIZER].parent)
    monkeypatch.setattr(sentences, "_encoders", {})
    monkeypatch.setattr(sentence_files, "_folder", tmp_path)
    monkeypatch.delattr(sentence_files, "_from_hub")

    assert (embed(NAME, ["from a folder"]) == expected).all()


def test_a_model_that_asks_for_it_understands_words_that_training_never_saw(emptied_client):
    kinds = {"food": "bread cheese apples soup rice pasta", "vehicle": "car truck bus train bicycle scooter"}
    notes = [(f"{verb} {word}", kind) for kind, words in kinds.items() for word in words.split() for verb in VERBS]
    text = csv("id,note,y", [(n, *row) for n, row in enumerate(notes)])
    model = one_table(emptied_client, text, columns={"note": {"kind": "text"}}, algorithm="auto")

    model.train(params={"text_encoder": NAME})

    answers = model.predict(examples=[{"note": f"I like {word}"} for word in ("potatoes", "a van", "pizza", "a tram")])
    assert [answer["prediction"] for answer in answers] == ["food", "vehicle"] * 2
