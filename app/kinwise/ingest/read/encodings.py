"""The encoding of a text that a user sent."""

import codecs

from charset_normalizer import from_bytes


def encoding_of(data: bytes) -> str:
    """The codec's name: UTF-8, UTF-16 or Windows-1252. Bytes that are none of these get UTF-8, and fail to decode.

    >>> encoding_of("£5".encode()), encoding_of("£5".encode("cp1252"))
    ('utf-8', 'cp1252')
    """
    # The library judges text as prose. With its defaults it refused columns of `£12` or `±3` in Windows-1252, and took
    # some UTF-8 tables for that. Given one character to judge, it picks by what decodes.
    match = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=1e9,
        preemptive_behaviour=False,
    ).best()
    return codecs.lookup(match.encoding).name if match else "utf-8"
