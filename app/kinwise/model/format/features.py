"""The stored features. Each says what it `gives` in a node, so that none is read from a column of another kind."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from kinwise.engine.data.levels import Ignoring
from kinwise.engine.data.shape import Node
from kinwise.engine.features import derived, scores, summaries, tokens
from kinwise.engine.features.windows import is_window
from kinwise.engine.kernels.summaries import MOMENTS
from kinwise.model.format.arrays import Count, Floats, array_of
from kinwise.model.format.parts import Builder, Part
from kinwise.model.format.rules import ANY, SOME, SORTED, shape, within
from kinwise_schemas.models import TextEncoder

# What a feature gives. One that cannot be read from a node gives None there.
Gives = Literal["numbers", "labels", "words", "keys"] | None

_GIVES: dict[str, Gives] = {"nominal": "labels", "boolean": "labels", "text": "words"}
# The kind of field that each reading of a bag needs.
_READS = {"level": "nominal", "date": "datetime"} | dict.fromkeys(("words", "phrases", "letters", "meaning"), "text")
_MOST_ROWS = 4096  # Far more rows of a set than any bag reads.
_MOST_READINGS = 8
_MOST_AXES = 256  # Far more than any taste has. Each is held for every row.

# Far beyond any that is learnt, and far below any whose sums overflow.
Moderate = Annotated[np.ndarray, array_of(np.float32, bounds=(-1e9, 1e9))]


def field_gives(node: Node, field: int) -> Gives:
    return _GIVES.get(node.fields[field].kind, "numbers")


def _numbers_if(fits: object) -> Gives:
    return "numbers" if fits else None


class Own(Part, tag="column_value", builds=summaries.Own):
    field: Count

    def gives(self, node: Node) -> Gives:
        return field_gives(node, self.field)


class Indicator(Part, tag="level_indicator", builds=derived.Indicator):
    field: Count
    level: str
    ignoring: Ignoring

    def gives(self, node: Node) -> Gives:
        return _numbers_if(field_gives(node, self.field) == "labels")


class MissingIndicator(Part, tag="missing_indicator", builds=derived.MissingIndicator):
    field: Count

    def gives(self, node: Node) -> Gives:
        return _numbers_if(field_gives(node, self.field) == "numbers")


class Calendar(Part, tag="calendar_part", builds=derived.Calendar):
    field: Count | None
    part: derived.CalendarPart

    def gives(self, node: Node) -> Gives:
        return _numbers_if(node.as_of if self.field is None else node.fields[self.field].kind == "datetime")


class Key(Part, tag="key_value", builds=derived.Key):
    identifier: Count

    def gives(self, node: Node) -> Gives:
        return "keys" if self.identifier < len(node.identifiers) else None


class Where(Part, tag="value_at_level", builds=derived.Where):
    field: Count
    by: Count
    level: str
    ignoring: Ignoring

    def gives(self, node: Node) -> Gives:
        return _numbers_if(node.fields[self.field].kind == "numeric" and field_gives(node, self.by) == "labels")


class Summary(Part, tag="summary", builds=summaries.Summary):
    set: Count
    op: str
    of: "Own | Summary | Calendar | Key | Where | None"
    level: str | None
    window: str | None
    ignoring: Ignoring

    def gives(self, node: Node) -> Gives:
        child = node.sets[self.set]
        if self.of is None:
            return _numbers_if(self.op == "count" and is_window(self.window))
        inner, is_own = self.of.gives(child), isinstance(self.of, Own)
        if self.level is not None:
            ops = {"labels": ("share", summaries.KNOWN_SHARE, summaries.SINCE), "words": ("share",)}.get(
                inner or "", ()
            )
            fits = self.op in ops
        elif self.op == summaries.TREND:
            fits = isinstance(self.of, Own) and child.fields[self.of.field].kind in ("numeric", "ordinal")
        elif self.op == summaries.DISTINCT:
            fits = inner in ("labels", "keys") or (isinstance(self.of, Calendar) and inner is not None)
        else:
            fits = inner == "numbers" and (
                self.op in (*MOMENTS, summaries.GAP) or (is_own and self.op in (summaries.BELOW_ZERO, summaries.SINCE))
            )
        return _numbers_if(fits and is_window(self.window))


class Comparison(Part, tag="comparison", builds=derived.Comparison):
    first: Summary
    op: Literal["difference", "ratio"]
    second: Summary

    def gives(self, node: Node) -> Gives:
        return _numbers_if(self.first.gives(node) and self.second.gives(node))


class Bag(Part, tag="bag", builds=tokens.Bag):
    trail: tuple[Count, ...]
    column: Count
    reads: tokens.Reading
    most: Annotated[int, Field(ge=1, le=_MOST_ROWS)]
    ignoring: Ignoring
    encoder: TextEncoder | None
    paired: "Bag | None"

    def is_consistent(self, built: tokens.Bag, builder: Builder) -> bool:
        node = built.node_in(builder.nodes[()])
        reads = (
            node.identifiers[self.column]
            if self.reads == "key"
            else node.fields[self.column].kind == _READS[self.reads]
        )
        pairs = built.paired is None or (built.is_single and built.paired.is_single and built.paired.paired is None)
        return bool(reads) and pairs and (self.reads == "meaning") == (self.encoder is not None)


class Vocabulary(Part, tag="vocabulary", builds=scores.Vocabulary):
    bag: Bag
    tokens: Annotated[Floats, shape(SOME), SORTED]
    rarity: Annotated[Moderate, shape("tokens")]


class TokenWeights(Part, tag="token_weights", builds=scores.TokenWeights):
    vocabularies: Annotated[tuple[Vocabulary, ...], Field(min_length=1, max_length=_MOST_READINGS)]
    weights: Annotated[Moderate, shape("tokens", SOME)]

    @property
    def tokens(self) -> int:
        return sum(len(each.tokens) for each in self.vocabularies)

    @property
    def outputs(self) -> int:
        return self.weights.shape[1]

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        return self.outputs <= (_MOST_AXES if builder.model.networks is None else builder.model.outputs)


class LinkedOutcomes(Part, tag="linked_outcomes", builds=scores.LinkedOutcomes):
    vocabulary: Vocabulary
    usual: Annotated[Moderate, shape(ANY)]
    outcomes: Annotated[Moderate, shape("vocabulary.tokens", "usual")]

    @property
    def outputs(self) -> int:
        return len(self.usual)

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        is_key = self.vocabulary.bag.reads == "key" and builder.nodes[()].identifiers[0].path == ()
        return is_key and self.outputs <= builder.model.outputs


class Taste(Part, tag="taste", builds=scores.Taste):
    axes: TokenWeights

    @property
    def outputs(self) -> int:
        return self.axes.outputs

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        """Only a model that just compares has one, since nothing could give it as a reason."""
        return bool(built.bag.trail) and builder.model.networks is None


class Score(Part, tag="score", builds=scores.Score):
    scorer: TokenWeights | LinkedOutcomes | Taste
    output: Annotated[int, within("scorer.outputs")]
    label: str | None

    def gives(self, node: Node) -> Gives:
        return _numbers_if(node.path == ())


Feature = Own | Summary | Indicator | MissingIndicator | Calendar | Comparison | Score
