"""Pages of a list, and the opaque cursors between them."""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

from kinwise.errors import InvalidInput
from kinwise_schemas.common import Page

T = TypeVar("T")


def page_of(items: Sequence[T], limit: int, cursor: str | None) -> Page[T]:
    """Return one page of a list that is held whole."""
    offset = offset_of(cursor)
    return Page(
        items=list(items[offset : offset + limit]), total=len(items), next=next_cursor(offset, limit, len(items))
    )


def offset_of(cursor: str | None) -> int:
    """Return how many items lie before the page that `cursor` names. With no cursor, none do."""
    if not cursor:
        return 0
    with suppress(ValueError):
        if found := re.fullmatch(rb"at:(\d{1,15})", urlsafe_b64decode(cursor + "==")):
            return int(found[1])
    raise InvalidInput(
        f"The cursor {cursor!r} is not one that this service gave. Send the `next` of the previous page unchanged.",
        code="bad_cursor",
        value=cursor,
    )


def next_cursor(offset: int, limit: int, total: int) -> str | None:
    """Return the cursor that follows the page of `limit` items at `offset`, or None if that page is the last."""
    if offset + limit >= total:
        return None
    return urlsafe_b64encode(b"at:%d" % (offset + limit)).decode().rstrip("=")
