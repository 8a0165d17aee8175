"""An exported model: a header, its description as JSON, its model file, and the SHA-256 of all those."""

import struct
from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from io import SEEK_END
from itertools import chain
from typing import IO

from kinwise.errors import InvalidInput

FORMAT_VERSION = 1
_MAGIC = b"KINWISE MODEL\r\n\x1a"
# The magic, the format version, and the length of the description.
_HEADER = struct.Struct(f"<{len(_MAGIC)}sIQ")
_DIGEST_BYTES = sha256().digest_size
_CHUNK = 1 << 20


def exported(description: bytes, model_file: IO[bytes]) -> Iterator[bytes]:
    """The file, piece by piece. It closes `model_file`."""
    digest = sha256()
    with model_file:
        head = _HEADER.pack(_MAGIC, FORMAT_VERSION, len(description)) + description
        for chunk in chain([head], iter(partial(model_file.read, _CHUNK), b"")):
            digest.update(chunk)
            yield chunk
    yield digest.digest()


def check_export(file: IO[bytes]) -> tuple[int, int]:
    """Check a whole file, and leave it at its description. Returns the sizes of that and of the model file."""
    size = file.seek(0, SEEK_END) - _HEADER.size - _DIGEST_BYTES
    file.seek(0)
    header = file.read(_HEADER.size)
    if not header.startswith(_MAGIC):
        raise InvalidInput(
            "The file is not an exported model. Send one that GET /v1/models/{name}/export gave, unchanged.",
            code="not_a_model",
        )
    if size < 0:
        raise damaged_export("it is cut short")
    _, version, described = _HEADER.unpack(header)
    if version > FORMAT_VERSION:
        raise newer_export(f"format {version}; this one reads up to {FORMAT_VERSION}")
    digest = sha256(header)
    for chunk in chunks(file, size):
        digest.update(chunk)
    if file.read() != digest.digest() or described > size:
        raise damaged_export("its checksum does not match, so it was changed or cut short")
    file.seek(_HEADER.size)
    return described, size - described


def chunks(file: IO[bytes], size: int) -> Iterator[bytes]:
    """The next `size` bytes."""
    return (file.read(min(_CHUNK, size - start)) for start in range(0, size, _CHUNK))


def damaged_export(reason: str) -> InvalidInput:
    return InvalidInput(f"The model's file is damaged: {reason}. Export it again.", code="damaged_model")


def newer_export(reason: str) -> InvalidInput:
    detail = f"The model was exported by a newer Kinwise ({reason}). Upgrade Kinwise to import it."
    return InvalidInput(detail, code="newer_format")
