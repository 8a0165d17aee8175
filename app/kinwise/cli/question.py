"""The options of `train` and `evaluate`, and the request that they make."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from kinwise.cli import syntax
from kinwise.cli.command import Misuse
from kinwise.cli.options import option
from kinwise.cli.syntax import given
from kinwise.errors import suggest

# The panels of `--help`.
_WHAT = "What to learn"
_HOW = "How to learn"
_FUTURE = "A question about the future, in place of --target"
Text = str | None
Texts = list[str] | None


@dataclass(frozen=True)
class QuestionOptions:
    dataset: Annotated[Text, option(_WHAT, "NAME", "By default the only one.")] = None
    root: Annotated[Text, option(_WHAT, "TABLE", "Its rows are the examples. By default the target's.")] = None
    target: Annotated[Text, option(_WHAT, "COLUMN", "What to predict, as status or loan.status.")] = None
    where: Annotated[
        Texts, option(_WHAT, "TEST", "Only rows that pass at the time, as 'count(invoice, last 90d)>0'. Repeatable.")
    ] = None
    as_of: Annotated[Text, option(_WHAT, "COLUMN", "A time column of the root. Only earlier rows count.")] = None
    no_as_of: Annotated[bool, option(_WHAT, None, "All rows count, later ones too.", "--no-as-of")] = False
    known_after: Annotated[
        Text, option(_WHAT, "WHEN", "A time column, or a span as 60d. Later rows then see a row's target.")
    ] = None
    window: Annotated[Text, option(_WHAT, "SPAN", "Only a set's rows this recent count, as 180d or 6mo.")] = None
    ignore: Annotated[Texts, option(_WHAT, "PLACE", "Leave out a table, table.column or a/path. Repeatable.")] = None
    task: Annotated[Text, option(_WHAT, "KIND", "classification, regression or clustering.")] = None
    segments: Annotated[int | None, option(_WHAT, "N", "Cluster the rows into this many segments.")] = None
    positive: Annotated[Text, option(_WHAT, "CLASS", "The class of interest. By default true, or the rarer.")] = None
    threshold: Annotated[Text, option(_WHAT, "P", "Predict that class from this probability on.")] = None

    algorithm: Annotated[Text, option(_HOW, "NAME", "auto (the default), lfw-rnpc, snn or knn.")] = None
    param: Annotated[Texts, option(_HOW, "NAME=X", "A parameter, as k=5. Repeatable.")] = None
    text_encoder: Annotated[Text, option(_HOW, "NAME", "For auto: also read texts with all-MiniLM-L6-v2.")] = None
    weight: Annotated[Texts, option(_HOW, "PLACE=X", "Multiply a place's weight. Repeatable.")] = None
    max_depth: Annotated[int | None, option(_HOW, "N", "The most keys that a path follows: 3 unless given.")] = None
    seed: Annotated[int | None, option(_HOW, "N", "0 unless given.")] = None
    request: Annotated[
        Path | None, option(_HOW, "FILE", "A request as JSON. Options outrank its fields.", exists=True, dir_okay=False)
    ] = None

    events: Annotated[Text, option(_FUTURE, "PATH", "From the root to the events, as account/trans.")] = None
    within: Annotated[Text, option(_FUTURE, "SPAN", "How far ahead to look, as 90d.")] = None
    aggregate: Annotated[
        Text, option(_FUTURE, "HOW", "count (the default), sum, mean, min, max, first, mode or list.")
    ] = None
    of: Annotated[Text, option(_FUTURE, "COLUMN", "The events' column to aggregate.")] = None
    event_where: Annotated[Texts, option(_FUTURE, "TEST", "Only events that pass. Repeatable.")] = None
    above: Annotated[Text, option(_FUTURE, "X", "Ask whether the aggregate is greater than this.")] = None
    below: Annotated[Text, option(_FUTURE, "X", "Ask whether it is less.")] = None
    every: Annotated[Text, option(_FUTURE, "SPAN", "The time between cut-offs. By default --within.")] = None
    first_cutoff: Annotated[Text, option(_FUTURE, "TIME", "Where regular cut-offs start.")] = None
    last_cutoff: Annotated[Text, option(_FUTURE, "TIME", "Where they end.")] = None
    cutoff: Annotated[Texts, option(_FUTURE, "TIME", "One cut-off, in place of regular ones. Repeatable.")] = None

    def body(self) -> dict[str, Any]:
        """The request that the options make. The dataset and the root may still be missing."""
        base = syntax.parse_json(self.request.read_bytes(), self.request) if self.request else {}
        if not isinstance(base, dict):
            raise Misuse(f"{self.request} must hold one JSON object.")
        if self.no_as_of and self.as_of is not None:
            raise Misuse("Give --as-of or --no-as-of, not both.")
        every = syntax.span(self.every, "--every")
        return base | given(
            dataset=self.dataset,
            root=self.root,
            target=self._event_target() or self.target,
            where=syntax.conditions(self.where),
            cutoffs=given(every=every, to=self.last_cutoff, at=self.cutoff, **{"from": self.first_cutoff}),
            task=self.task or (None if self.segments is None else "clustering"),
            as_of=False if self.no_as_of else self.as_of,
            known_after=self.known_after,
            window=syntax.span(self.window, "--window"),
            max_depth=self.max_depth,
            ignore=[syntax.place(text) if "/" in text else text for text in self.ignore or ()],
            weights=syntax.weights(self.weight),
            positive=self.positive,
            threshold=self.threshold,
            seed=self.seed,
            algorithm=self.algorithm,
            params=syntax.parameters(self.param) | given(segments=self.segments, text_encoder=self.text_encoder),
        )

    def _event_target(self) -> dict[str, Any]:
        target = given(
            path=self.events and re.split("[/.]", self.events),
            within=syntax.span(self.within, "--within"),
            aggregate=self.aggregate,
            column=self.of,
            where=syntax.conditions(self.event_where),
            above=self.above,
            below=self.below,
        )
        if target and (self.target or not (self.events and (self.within or self.aggregate == "list"))):
            raise Misuse("A question about the future needs --events and --within, and takes no --target.")
        return target


def only_dataset(names: list[str]) -> str:
    if not names:
        raise Misuse("There is no dataset yet. Make one with: kinwise load NAME FOLDER")
    if len(names) > 1:
        raise Misuse(f"Say which dataset, with --dataset. {suggest('', names)}")
    return names[0]


def with_root(body: dict[str, Any], tables: dict[str, Any]) -> dict[str, Any]:
    """The request with the root filled in where only one table can be meant, and `table.column` cut to the column."""
    root, target = body.get("root"), body.get("target")
    if not isinstance(target, str):
        if root is None and len(tables) != 1:
            ask = "Say whose future it is, with --root" if target else "Give a --target to predict, or a --root table"
            raise Misuse(f"{ask}. The tables are {', '.join(tables)}.")
        return body | {"root": root or next(iter(tables))}
    columns = [(name, column) for name, table in tables.items() if root in (None, name) for column in table["columns"]]
    found = [place for place in columns if target in (place[1], ".".join(place))]
    if len(found) == 1:
        return body | {"root": found[0][0], "target": found[0][1]}
    if root is not None:
        return body
    if found:
        raise Misuse(f"Several tables have {target!r}. Give --target as {' or '.join(map('.'.join, found))}.")
    known = dict.fromkeys(".".join(place) if "." in target else place[1] for place in columns)
    raise Misuse(f"No table of {body['dataset']!r} has the column {target!r}. {suggest(target, known)}")
