"""What is kept of each column's cells."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Form = Literal["integer", "number", "time", "boolean"]


class Profile(BaseModel):
    """What is known of all a column's cells, so that kinds can be settled again without reading them."""

    model_config = ConfigDict(frozen=True)

    filled: bool
    forms: frozenset[Form]
