"""Model files: a zip of NumPy arrays and one JSON document. Never a pickle, so opening one runs no code."""

import json
import logging
import zlib
from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from kinwise.errors import Conflict
from kinwise.model.model_upgrades import upgraded
from kinwise.storage.folder import Folder

log = logging.getLogger(__name__)

FORMAT_VERSION = 3
# A flipped bit in a zip's directory can claim encryption or an unknown compression, which are RuntimeErrors.
_UNREADABLE = (OSError, EOFError, BadZipFile, zlib.error, RuntimeError)
_DAMAGE = (*_UNREADABLE, LookupError, ValueError, TypeError, AttributeError)


class NewerFormat(Exception):
    pass


class ModelFiles(Folder):
    """Stores plain values, arrays, and dataclasses of the `known` types.

    The names of those types and of their fields are part of the format.
    """

    def __init__(self, data_dir: Path, known: Iterable[type]) -> None:
        super().__init__(data_dir / "models", ".npz")
        self._known = {kind.__name__: kind for kind in known}

    def write(self, uid: str, model: object) -> None:
        packer = _Packer(self._known)
        document = {"format": FORMAT_VERSION, "model": packer.pack(model), "objects": packer.objects}
        arrays: dict[str, Any] = {"document": np.frombuffer(json.dumps(document).encode(), np.uint8), **packer.arrays}
        with self.writing(uid) as file:
            np.savez(file, allow_pickle=False, **arrays)

    def read(self, uid: str, name: str) -> Any:
        try:
            with self.path(uid).open("rb") as file:
                return read_model(file, self._known.values())
        except NewerFormat as error:
            raise Conflict(
                f"Model {name!r} was written by a newer Kinwise ({error}). Upgrade Kinwise to open it.",
                code="newer_format",
                model=name,
            ) from error
        except _DAMAGE as error:
            raise _damaged(name, error) from error

    def open(self, uid: str, name: str) -> IO[bytes]:
        try:
            return self.path(uid).open("rb")
        except OSError as error:
            raise _damaged(name, error) from error


def _damaged(name: str, error: Exception) -> Conflict:
    log.warning("The file of model %r cannot be read: %r", name, error)
    return Conflict(
        f"The file of model {name!r} is missing or damaged. Train or import it again with ?replace=true.",
        code="damaged_model",
        model=name,
    )


def read_model(file: IO[bytes], known: Iterable[type]) -> Any:
    with NpzFile(file, allow_pickle=False) as arrays:
        document = json.loads(arrays["document"].tobytes())
        if document["format"] > FORMAT_VERSION:
            raise NewerFormat(f"format {document['format']}; this one reads up to {FORMAT_VERSION}")
        array = cache(arrays.__getitem__)
        return _unpack_all(upgraded(document, array), array, {kind.__name__: kind for kind in known})


class _Packer:
    """Tuples become JSON arrays; all other containers are tagged. What is shared is written once."""

    def __init__(self, known: dict[str, type]) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays: dict[str, np.ndarray] = {}
        self._known = known
        self._packed: dict[int, dict[str, Any]] = {}

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple):
            return [self.pack(item) for item in value]
        if isinstance(value, dict):
            return {"dict": {key: self.pack(item) for key, item in value.items()}}
        if id(value) not in self._packed:
            self._packed[id(value)] = self._pack_once(value)
        return self._packed[id(value)]

    def _pack_once(self, value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray):
            # One zip entry for each of thousands of tiny arrays would be slower than all the rest.
            if value.size <= 256:
                return {"values": value.ravel().tolist(), "type": value.dtype.name, "shape": value.shape}
            name = f"array{len(self.arrays)}"
            self.arrays[name] = np.ascontiguousarray(value)
            return {"array": name}
        kind = type(value)
        if self._known.get(kind.__name__) is not kind:
            raise TypeError(f"{kind} is not part of the model format.")
        packed = {field.name: self.pack(getattr(value, field.name)) for field in fields(kind)}
        self.objects.append({"type": kind.__name__, "fields": packed})
        return {"object": len(self.objects) - 1}


def _unpack_all(document: dict[str, Any], array: Callable[[str], np.ndarray], known: dict[str, type]) -> Any:
    objects: list[Any] = []

    def unpack(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(unpack, value))
        if not isinstance(value, dict):
            return value
        if "dict" in value:
            return {key: unpack(item) for key, item in value["dict"].items()}
        if "fields" in value:
            return known[value["type"]](**{name: unpack(item) for name, item in value["fields"].items()})
        if "values" in value:
            if np.dtype(value["type"]).kind not in "biuf":
                raise TypeError("An array holds something other than numbers.")
            return np.array(value["values"], value["type"]).reshape(value["shape"])
        return array(value["array"]) if "array" in value else objects[value["object"]]

    # Each object comes after all that it holds.
    for entry in document["objects"]:
        objects.append(unpack(entry))
    return unpack(document["model"])
