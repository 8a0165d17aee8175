"""Conditions on a predicted or an actual class."""

from kinwise.examples.targets import Outcome, known_label
from kinwise_schemas.common import Condition, Value


def spelt_as_classes(outcome: Outcome, target: str | None, condition: Condition) -> Condition:
    """Spell the class in a condition as replies do. A typing slip must not pass as "no rows"."""
    if not outcome.classes or condition.column not in ("_prediction", "_actual") or condition.op == "is_null":
        return condition

    def label(value: Value) -> Value:
        if value is None:
            return None
        if condition.column == "_actual":
            # The table may have gained a class since training.
            return outcome.label_of(value) or value
        return known_label(outcome, value, "The value for '_prediction'", target)

    given = condition.value
    return condition.model_copy(update={"value": list(map(label, given)) if isinstance(given, list) else label(given)})
