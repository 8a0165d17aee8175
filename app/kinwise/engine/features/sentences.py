"""Texts as vectors, from a frozen sentence encoder. The `text` extra is imported only when one is asked for."""

import os
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from hashlib import blake2b
from importlib import import_module
from pathlib import Path

import numpy as np

from kinwise.engine.arrays import Indices, Singles, blocks, indices
from kinwise.engine.features.sentence_files import NETWORK, RELEASES, TOKENIZER, EncoderUnavailable, verified_files
from kinwise.engine.threads import checkpoint, parallel_map

DIMENSIONS: dict[str, int] = {name: release.width for name, release in RELEASES.items()}

_REMEMBERED = 65_536  # Vectors that a process keeps of each encoder: about 120 MB at a width of 384.
_SORTED = 8192  # Texts that are sorted by length together, which bounds the tokens that are held.
_BATCH = 512  # Tokens in one run of the network. More are no quicker, and would delay a cancellation.
# Characters that are read for each token of the limit. A cell may have millions, and prose has about five to a token.
_CHARACTERS = 64

# A text's digest and its tokens.
_Text = tuple[bytes, Indices]
_Vectors = dict[bytes, Singles]


def require(name: str) -> None:
    """Load the encoder, downloading it if need be, or raise `EncoderUnavailable` with what to do."""
    _loaded(name)


def embed(name: str, texts: Sequence[str]) -> Singles:
    """A row of length 1 for each text: the mean of its tokens' vectors, as far as the encoder reads."""
    encoder = _loaded(name)
    vectors = np.empty((len(texts), DIMENSIONS[name]), np.float32)
    firsts: dict[str, int] = {}
    sources = indices([firsts.setdefault(text, position) for position, text in enumerate(texts)])
    distinct = list(firsts.values())
    for block in blocks(len(distinct), _SORTED):
        vectors[distinct[block]] = encoder.vectors([texts[position] for position in distinct[block]])
    repeats = np.flatnonzero(sources != np.arange(len(texts)))
    vectors[repeats] = vectors[sources[repeats]]
    return vectors


class _Encoder:
    """A loaded encoder, with the vectors that it made last. Threads that want the same texts share the work."""

    def __init__(self, paths: dict[str, Path], limit: int) -> None:
        from onnxruntime import InferenceSession, SessionOptions
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(paths[TOKENIZER])
        tokenizer.padding, tokenizer.truncation = None, Truncation(limit)
        self._tokenizer, self._characters = tokenizer.compile(), limit * _CHARACTERS
        options = SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._network = InferenceSession(paths[NETWORK], options, providers=["CPUExecutionProvider"])
        self._lock = threading.Lock()
        self._kept: OrderedDict[bytes, Singles] = OrderedDict()
        self._coming: dict[bytes, Future[_Vectors]] = {}

    def vectors(self, texts: Sequence[str]) -> list[Singles]:
        read = [text[: self._characters].encode(errors="replace") for text in texts]
        keys = [blake2b(text, digest_size=16).digest() for text in read]
        with self._lock:
            found = self._recalled(keys)
        new = {key: text.decode() for key, text in zip(keys, read, strict=True) if key not in found}
        for made, awaited in parallel_map(self._make, self._batches(new)):
            found |= made | {key: future.result()[key] for key, future in awaited.items()}
        return [found[key] for key in keys]

    def _recalled(self, keys: Sequence[bytes]) -> _Vectors:
        found = {key: self._kept[key] for key in keys if key in self._kept}
        for key in found:
            self._kept.move_to_end(key)
        return found

    def _batches(self, texts: dict[bytes, str]) -> Iterator[list[_Text]]:
        """The texts of a batch have the same number of tokens. So none is padded, and none affects another."""
        by_length: defaultdict[int, list[_Text]] = defaultdict(list)
        for key, text in texts.items():
            checkpoint()
            tokens = indices(self._tokenizer.encode(text).ids)
            by_length[len(tokens)].append((key, tokens))
        for length, alike in sorted(by_length.items(), reverse=True):
            yield from (alike[block] for block in blocks(len(alike), _BATCH // length))

    def _make(self, batch: list[_Text]) -> tuple[_Vectors, dict[bytes, Future[_Vectors]]]:
        """The vectors that are known or made here, and those that another thread is making just now."""
        promise: Future[_Vectors] = Future()
        with self._lock:
            found = self._recalled([key for key, _ in batch])
            awaited = {key: self._coming[key] for key, _ in batch if key in self._coming}
            own = {key: tokens for key, tokens in batch if key not in found and key not in awaited}
            self._coming |= dict.fromkeys(own, promise)
        made: _Vectors = {}
        try:
            made = dict(zip(own, self._run(list(own.values())), strict=True)) if own else {}
            promise.set_result(made)
        except BaseException as error:
            promise.set_exception(error)
            raise
        finally:
            with self._lock:
                for key in own:
                    del self._coming[key]
                self._kept.update(made)
                while len(self._kept) > _REMEMBERED:
                    self._kept.popitem(last=False)
        return found | made, awaited

    def _run(self, texts: list[Indices]) -> list[Singles]:
        tokens = np.stack(texts)
        inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        (states,) = self._network.run(["last_hidden_state"], inputs)
        return [mean / np.linalg.norm(mean) for mean in states.mean(axis=1)]


_encoders: dict[str, _Encoder] = {}
_loading = threading.Lock()


def _loaded(name: str) -> _Encoder:
    if name not in _encoders:
        _import_extra(name)
        # This is outside the lock: a thread that waited for that during a download could not be cancelled.
        paths = verified_files(name)
        with _loading:
            if name not in _encoders:
                _encoders[name] = _Encoder(paths, RELEASES[name].tokens)
    return _encoders[name]


def _import_extra(name: str) -> None:
    # ONNX Runtime would report its use to its maker, from the moment that it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        for package in ("huggingface_hub", "onnxruntime", "tokenizers"):
            import_module(package)
    except ImportError as error:
        raise EncoderUnavailable(
            f"The encoder {name!r} needs the `text` extra, and the server cannot import {package}. "
            "Run `pip install '.[text]'` in Kinwise's checkout, or train without `text_encoder`.",
            code="missing_extra",
            encoder=name,
        ) from error
