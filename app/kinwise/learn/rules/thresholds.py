"""Thresholds that are easy to read."""

import math

from kinwise.engine.data.shape import Field

# A date's threshold is at midnight if it can be, or else on the hour, the minute or the second.
_PARTS_OF_A_DAY = (1, 24, 24 * 60, 24 * 60 * 60)


def threshold_between(below: float, above: float, field: Field | None = None) -> float:
    """A round value that is over `below`, and at most `above`. `field` is the one in whose units they are.

    >>> threshold_between(512.3, 527.9), threshold_between(0, 1), threshold_between(-3.5, 80)
    (520.0, 1.0, 0.0)
    """
    middle = below / 2 + above / 2
    if below % 1 == above % 1 == 0:
        middle = math.ceil(middle)
    if field and field.kind == "ordinal":
        tried = [middle]
    elif field and field.kind == "datetime" and not field.is_age:
        tried = [round(value * parts) / parts for parts in _PARTS_OF_A_DAY for value in (middle, above)]
    else:
        tried = [0, *(float(f"{value:.{digits}e}") for digits in range(16) for value in (middle, above))]
    return float(next((value for value in tried if below < value <= above), above))
