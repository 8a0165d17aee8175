"""A question and its outcomes, in words from the names of its tables and columns."""

from pydantic import Field

from kinwise_schemas.common import Reply


class ClassWords(Reply):
    name: str = Field(description='For a cell of a table, such as "no invoice".')
    text: str = Field(description='In full, such as "no invoice in the next 60 days".')
    chance: str = Field(description='Its probability, such as "chance of no invoice in the next 60 days".')


class Wording(Reply):
    """For people to read. Programs should go by the labels, since these words may change."""

    question: str = Field(description='Such as "chance of a purchase in the next 90 days, for each customer".')
    target: str | None = Field(default=None, description='Such as "total sale amount in the next 4 weeks".')
    period: str | None = Field(default=None, description='The target\'s `within`, such as "90 days".')
    classes: dict[str, ClassWords] = Field(default={}, description="By label.")
    decimals: int | None = Field(
        default=None, description="In regression: the decimals that tell predictions apart, from the target's spread."
    )
