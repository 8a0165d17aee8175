"""The names of a clustering's segments."""

from typing import Annotated

from pydantic import Field, StringConstraints

from kinwise_schemas.common import Reply, Request

LONGEST_NAME = 80
# One line, with no control character.
SegmentName = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=LONGEST_NAME, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$"
    ),
]


class Segment(Reply):
    label: str = Field(description="What `prediction` holds for its rows.")
    name: str
    renamed: bool = Field(description="Whether a user gave the name.")


class Renaming(Request):
    name: SegmentName | None = Field(description="Null gives the segment a generated name again.")
