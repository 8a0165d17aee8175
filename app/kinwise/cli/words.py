"""A model's question, classes and figures, in the service's words."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from kinwise.cli.text import shown

_DIGITS = 4  # The significant ones that `shown` gives.


@dataclass(frozen=True)
class Words:
    """Without a `wording`, labels stay as they are."""

    wording: Mapping[str, Any] = field(default_factory=dict)
    segments: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, described: Mapping[str, Any]) -> "Words":
        """Those of a model, a plan or an evaluation."""
        names = {each["label"]: each["name"] for each in described.get("segments") or ()}
        return cls(described.get("wording") or {}, names)

    @property
    def question(self) -> str:
        return str(self.wording.get("question", ""))

    def outcome(self, value: object, form: str = "name") -> str:
        """A class by its `name`, `text` or `chance`; or a number, with the digits that the target's spread calls for.

        >>> Words({"decimals": 2}).outcome(2021.374), Words({"decimals": 0}).outcome(3.14159)
        ('2021.37', '3.142')
        """
        if isinstance(value, str):
            return shown(self.wording.get("classes", {}).get(value, {}).get(form, value))
        decimals = self.wording.get("decimals")
        if decimals and isinstance(value, float) and value and math.log10(abs(value)) >= _DIGITS - decimals:
            return f"{value:.{decimals}f}".rstrip("0").rstrip(".")
        return shown(value)

    def predicted(self, value: object, form: str = "name") -> str:
        """An outcome, with its name if it is a segment."""
        name = self.segments.get(value) if isinstance(value, str) else None
        return self.outcome(value, form) + (f" ({shown(name)})" if name else "")

    def chance(self, label: str | None) -> str:
        """The heading of the probabilities of a class, or else of the predicted ones."""
        if label is None:
            return "probability"
        return self.outcome(label, "chance") if self.wording.get("period") else f"P({label})"

    def tally(self, counts: Iterable[tuple[str, int]]) -> str:
        """Classes with their counts. Words may end in a number, so a colon follows them."""
        named = ((self.predicted(label), shown(label), count) for label, count in counts)
        return ", ".join(f"{name}{':' * (name != label)} {count:,}" for name, label, count in named)

    def between(self, ends: Iterable[float]) -> str:
        return " to ".join(map(self.outcome, ends))


PLAIN = Words()
