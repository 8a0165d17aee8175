"""Model files: a zip of NumPy arrays and one JSON document. Never a pickle, so opening one runs no code.

The document has its `format`, the parts that are referred to as `objects`, and the `model`'s manifest. In it:

    {"tag": "rows", ...}                            a part, with its fields
    {"object": 7}                                   the part at that position, which comes earlier
    {"array": "array0"}                             an array of the zip
    {"values": [...], "type": ..., "shape": [...]}  a small array
    {"dict": {...}} and [...]                       a mapping and a tuple
"""

import json
import logging
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from kinwise.errors import Conflict
from kinwise.model.format.manifest import Manifest
from kinwise.model.format.parts import BY_CLASS, BY_TAG, Builder, InvalidManifest, is_flat
from kinwise.model.format.recommender import RecommenderManifest
from kinwise.model.format.upgrades import Plain, upgrade
from kinwise.model.stored import Stored
from kinwise.storage.folder import Folder

log = logging.getLogger(__name__)

FORMAT_VERSION = 3
# One zip entry for each of thousands of tiny arrays would be slower than all the rest.
_LARGEST_INLINE = 256
_DTYPES = ("bool", "int64", "float32", "float64")
# A flipped bit in a zip's directory can claim encryption or an unknown compression, which are RuntimeErrors.
_UNREADABLE = (OSError, EOFError, BadZipFile, zlib.error, RuntimeError)
_DAMAGE = (*_UNREADABLE, LookupError, ValueError, TypeError, AttributeError, ArithmeticError)


class NewerFormat(Exception):
    pass


class ModelFiles(Folder):
    def __init__(self, data_dir: Path) -> None:
        super().__init__(data_dir / "models", ".npz")

    def write(self, uid: str, model: Stored) -> None:
        with self.writing(uid) as file:
            write_model(file, model)

    def read(self, uid: str, name: str) -> Stored:
        try:
            with self.path(uid).open("rb") as file:
                return read_model(file)[0]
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


def write_model(file: IO[bytes], model: Stored) -> None:
    """Raises InvalidManifest, and writes nothing, if the file would not open again."""
    packer = _Packer()
    text = json.dumps({"format": FORMAT_VERSION, "model": packer.pack(model), "objects": packer.objects})
    _unpack(json.loads(text), packer.arrays.__getitem__)
    arrays: dict[str, Any] = {"document": np.frombuffer(text.encode(), np.uint8), **packer.arrays}
    np.savez(file, allow_pickle=False, **arrays)


def read_model(file: IO[bytes]) -> tuple[Stored, int]:
    """The model, checked whole, and the format that the file has."""
    with NpzFile(file, allow_pickle=False) as arrays:
        document = json.loads(arrays["document"].tobytes())
        if document["format"] > FORMAT_VERSION:
            raise NewerFormat(f"format {document['format']}; this one reads up to {FORMAT_VERSION}")
        # Kernels take only arrays that lie row by row.
        return _unpack(document, cache(lambda name: np.asarray(arrays[name], order="C"))), document["format"]


class _Packer:
    """Turns objects into the document's plain data. What is shared is written once."""

    def __init__(self) -> None:
        self.objects: list[Plain] = []
        self.arrays: dict[str, np.ndarray] = {}
        self._packed: dict[int, Plain] = {}

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple):
            return value if is_flat(value) else [self.pack(item) for item in value]
        if isinstance(value, dict):
            return {"dict": {key: self.pack(item) for key, item in value.items()}}
        if id(value) not in self._packed:
            self._packed[id(value)] = self._array(value) if isinstance(value, np.ndarray) else self._part(value)
        return self._packed[id(value)]

    def _array(self, array: np.ndarray) -> Plain:
        if array.size <= _LARGEST_INLINE:
            return {"values": array.ravel().tolist(), "type": array.dtype.name, "shape": array.shape}
        self.arrays[name := f"array{len(self.arrays)}"] = np.ascontiguousarray(array)
        return {"array": name}

    def _part(self, value: object) -> Plain:
        kind = BY_CLASS[type(value)]
        self.objects.append({"tag": kind.tag} | {name: self.pack(each) for name, each in kind.fields_of(value).items()})
        return {"object": len(self.objects) - 1}


def _unpack(document: Plain, named: Callable[[str], np.ndarray]) -> Stored:
    objects: list[Any] = []

    def array(value: Plain) -> np.ndarray:
        if "array" in value:
            return named(value["array"])
        if value["type"] not in _DTYPES:
            raise InvalidManifest("an array has an unknown type")
        return np.array(value["values"], value["type"]).reshape(value["shape"])

    def part(value: Plain) -> Any:
        if value["tag"] not in BY_TAG:
            raise InvalidManifest("a part has an unknown type")
        return BY_TAG[value["tag"]].parse({name: unpack(item) for name, item in value.items() if name != "tag"})

    def unpack(value: Any) -> Any:
        if type(value) is list:
            return tuple(value if is_flat(value) else map(unpack, value))
        if type(value) is not dict:
            return value
        if "tag" in value:
            return part(value)
        if "dict" in value:
            return {key: unpack(item) for key, item in value["dict"].items()}
        return objects[value["object"]] if "object" in value else array(value)

    document = upgrade(document, array)
    for entry in document["objects"]:
        objects.append(entry and part(entry))
    if not isinstance(manifest := unpack(document["model"]), Manifest | RecommenderManifest):
        raise InvalidManifest("it holds no model")
    return Builder(manifest).build(manifest)
