"""Exported models with their contents changed, and a checksum to match."""

import io
import json
import struct
from copy import deepcopy
from hashlib import sha256

import numpy as np

HEADER = struct.Struct("<16sIQ")
_DIGEST = 32


class Export:
    def __init__(self, content):
        start = HEADER.size + HEADER.unpack_from(content)[2]
        self.head, self.arrays = content[:start], dict(np.load(io.BytesIO(content[start:-_DIGEST])))
        self.document = json.loads(self.arrays.pop("document").tobytes())

    def parts(self, document=None):
        """Each part's tag and fields. A section of the manifest goes by its name there."""
        objects = (document or self.document)["objects"]
        sections = [(name, each["dict"]) for name, each in objects[-1].items() if is_reference(each, "dict")]
        return [*((each["tag"], each) for each in objects), *sections]

    def array(self, value):
        if is_reference(value, "values"):
            return np.array(value["values"], value["type"]).reshape(value["shape"])
        return self.arrays[value["array"]] if is_reference(value, "array") else None

    def with_field(self, position, name, value):
        """The file with one field of the part at this position in `parts` changed."""
        document, is_array = deepcopy(self.document), isinstance(value, np.ndarray)
        self.parts(document)[position][1][name] = {"array": "forged"} if is_array else value
        return self.packed(document, {"forged": value} if is_array else {})

    def with_fields(self, tag, change):
        """The file with some fields of every part that has this tag changed."""
        document = deepcopy(self.document)
        for fields in [fields for found, fields in self.parts(document) if found == tag]:
            fields |= change
        return self.packed(document)

    def packed(self, document, arrays=(), save=np.savez):
        text = np.frombuffer(json.dumps(document).encode(), np.uint8)
        save(file := io.BytesIO(), document=text, **self.arrays, **dict(arrays))
        body = self.head + file.getvalue()
        return body + sha256(body).digest()


def is_reference(value, kind):
    return isinstance(value, dict) and kind in value
