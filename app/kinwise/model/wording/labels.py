"""What each attribute is, as a phrase: `account.trans.min(balance)` is "the account's lowest trans balance"."""

from dataclasses import dataclass, replace

from kinwise.engine.data.shape import Field, Node, Path
from kinwise.engine.features.derived import Calendar, Comparison, Indicator, Key, MissingIndicator, Where
from kinwise.engine.features.scores import LinkedOutcomes, Score, Taste
from kinwise.engine.features.summaries import BELOW_ZERO, DISTINCT, GAP, SINCE, TREND, Feature, Own, Summary
from kinwise.engine.features.tokens import Bag
from kinwise.engine.features.windows import LATEST, period_of
from kinwise.engine.measures.landmarks import Nearest
from kinwise.examples.plan import Plan
from kinwise.model.wording.names import Names, compound, level_words, participle, spoken
from kinwise_schemas.models import Unit

_OF_NUMBERS = {"min": "lowest", "max": "highest", "mean": "average", "sum": "total", "spread": "spread of"}
_OF_TIMES = _OF_NUMBERS | {"min": "earliest", "max": "latest"}
_OF_AGES = _OF_NUMBERS | {"min": "latest", "max": "earliest"}
_ALL_TIME = {"count": "number", "sum": "total", "mean": "average"}
_PARTS: dict[str, tuple[str, Unit | None]] = {
    "hour": ("time of day", "hour"),
    "weekday": ("weekday", "weekday"),
    "day": ("day of the month", None),
    "month": ("month", "month"),
    "date": ("date", None),
}


@dataclass(frozen=True)
class Label:
    """A phrase in three parts, as in "the account's ", "lowest trans balance" and " in the last 90 days".

    `counts` names the rows that it counts, and `one` a single one, if it is their number. `past` says that it tells
    what happened. A summary that is missing where there are no such rows as it `lacks` is then told by those, and its
    typical value by its `word`. One that `needs` several rows names those. A share is one `among` some rows, of those
    that pass its `test`.
    """

    owner: str
    subject: str
    when: str = ""
    unit: Unit | None = None
    counts: str | None = None
    past: bool = False
    word: str = ""
    needs: str = ""
    lacks: str = ""
    among: str = ""
    test: str = ""
    one: str = ""

    def __str__(self) -> str:
        return f"{'the ' * bool(self.owner)}{self.owner}{self.subject}{self.when}"


class Labels:
    """The labels of one model's attributes."""

    def __init__(self, plan: Plan) -> None:
        self.names, self.root, self._plan = Names(plan), plan.root.node(), plan
        self._known: dict[Feature, Label] = {}

    def of(self, feature: Feature, node: Node | None = None) -> Label:
        """Of a feature of the root or, within a summary, of another `node`."""
        if node is not None:
            return self._of(feature, node)
        if feature not in self._known:
            self._known[feature] = self._of(feature, self.root)
        return self._known[feature]

    def _of(self, feature: Feature, node: Node) -> Label:
        match feature:
            case Own() | Indicator():
                return self._column(node, node.fields[feature.field])
            case MissingIndicator():
                column = self._column(node, node.fields[feature.field])
                return replace(column, subject=f"lack of {column.subject}", unit=None)
            case Where():
                number = self._column(node, node.fields[feature.field])
                return replace(number, when=f" where {self._test(node, feature.by, feature.level)}")
            case Calendar():
                return self._calendar(node, feature)
            case Key():
                key = node.identifiers[feature.identifier]
                return self._looked_up(node, key.path[:-1], self.names.key(key.path))
            case Summary():
                return self._summary(node, feature)
            case Comparison():
                return self._comparison(node, feature)
            case Score():
                return self._score(feature)
        assert isinstance(feature, Nearest)
        return self.of_set(feature.landmarks.encoder.node.path)

    def of_set(self, path: Path) -> Label:
        """Of all the rows that a path leads to."""
        first = next(depth for depth in range(len(path)) if not self.names.steps[path[: depth + 1]].is_lookup)
        subject = " ".join([*self.names.way(path[:first], path[:-1]), self.names.many(path)])
        return Label(self.names.owner((), path[:first]), subject, self.names.role(path[: first + 1]))

    def of_column(self, path: Path, column: str | None) -> Label:
        """Of all that is read from one column or, with None, from a set's or a key's rows as such."""
        steps = self.names.steps
        known = next(path[:depth] for depth in range(len(path), -1, -1) if path[:depth] in steps)
        sets = [depth for depth in range(len(known)) if not steps[known[: depth + 1]].is_lookup]
        if column is None and known == path and sets[-1:] == [len(path) - 1]:
            return self.of_set(path)
        if column is None and self.names.is_far_side(path):
            return replace(rows := self.of_set(path[:-1]), subject=f"choice of {rows.subject}")
        name = self.names.key(path) if column is None else spoken(column)
        end = known if column is not None else path[:-1]
        if not sets:
            return self._owned(end, name)
        nouns = " ".join(self.names.way(path[: sets[0]], end))
        return Label(self.names.owner((), path[: sets[0]]), compound(nouns, name), self.names.role(path[: sets[0] + 1]))

    def of_bag(self, bag: Bag) -> Label:
        """Of the column that a bag reads, within its own node."""
        node = bag.node_in(self.root)
        return self.of(Key(bag.column) if bag.reads == "key" else Own(bag.column), node)

    def of_links(self, bag: Bag) -> str:
        """The other root rows that a bag's keys name, with the way to them."""
        key = bag.node_in(self.root).identifiers[bag.column]
        one, many, by = self.names.one(()), self.names.many(()), self.names.key(key.path)
        if key.path in self.names.steps and not self.names.steps[key.path].is_lookup:
            way = " ".join(self.names.way((), key.path[:-1]))
            return f"{many}{f' of the same {way}' * bool(way)}{self.names.role(key.path)}"
        named = by.removesuffix(one) + many if by.endswith(one) else f"{by} {many}"
        return self.names.owner((), key.path[:-2]) + named

    def _looked_up(self, node: Node, path: Path, name: str, unit: Unit | None = None) -> Label:
        """In the root, a look-up owns its columns. In a set, its noun only goes before them."""
        if not node.path:
            return self._owned(path, name, unit)
        return Label("", compound(" ".join(self.names.way(node.path, path)), name), unit=unit)

    def _owned(self, path: Path, name: str, unit: Unit | None = None) -> Label:
        """A driver's `driver_ref` is the driver's ref."""
        rest = name.removeprefix(f"{self.names.one(path)} ") if path else name
        return Label(self.names.owner((), path), rest, unit=unit)

    def _column(self, node: Node, field: Field) -> Label:
        unit: Unit | None = "days ago" if field.is_age else "time" if field.kind == "datetime" else None
        return self._looked_up(node, field.path, spoken(field.column), unit)

    def _test(self, node: Node, position: int, level: str) -> str:
        return "{} {} {}".format(*self._test_parts(node, position, level))

    def _test_parts(self, node: Node, position: int, level: str | None) -> tuple[str, str, str]:
        """A column, a verb and a level. With no level, the test is for being below zero."""
        field = node.fields[position]
        value = "below zero" if level is None else level if field.kind == "boolean" else level_words(level)
        return str(self._column(node, field)), "has" if field.kind == "text" else "is", value

    def _calendar(self, node: Node, feature: Calendar) -> Label:
        part, unit = _PARTS[feature.part]
        if feature.field is None:
            return Label("", f"{part} of {'the cut-off' if self._plan.future else spoken(node.as_of or '')}", unit=unit)
        time = self._column(node, node.fields[feature.field])
        if not node.path:
            return Label("", f"{part} of {time}", unit=unit)
        subject = part if self._is_own_time(node, Own(feature.field)) else f"{time.subject} {part}"
        return replace(time, subject=subject, unit=unit)

    def _is_own_time(self, node: Node, feature: object) -> bool:
        """Whether it is the time that dates the rows of a set."""
        if not (node.path and isinstance(feature, Own)):
            return False
        field = node.fields[feature.field]
        return (field.path, field.column) == (node.path, self.names.steps[node.path].time_column)

    def _summary(self, node: Node, summary: Summary) -> Label:
        child = node.sets[summary.set]
        found = self._within(child, summary)
        scope = self.names.role(child.path) + self._window(child.path, summary)
        when, found = found.when + scope, replace(found, among=found.among and found.among + scope)
        above = self.names.owner(node.path, child.path[:-1])
        if node.path:
            return replace(found, subject=above + found.subject, when=when)
        return replace(found, owner=above, when=when)

    def _window(self, path: Path, summary: Summary) -> str:
        if period := period_of(summary.window):
            count, name = int(period[:-1]), "hour" if period.endswith("h") else "day"
            if name == "day" and count > 365 and count % 365 == 0:
                count, name = count // 365, "year"
            return f" in the last {name}" if count == 1 else f" in the last {count:,} {name}s"
        if summary.window is None or (_is_last(summary) and summary.op in ("mean", "min", "max")):
            return ""
        if _is_last(summary):
            return " at the latest time" if summary.window == LATEST else " in the last one"
        rows = f"the last {summary.window.split()[0]}"
        return f" among {rows}" if self._is_first(path, summary) else f" in {rows} {self.names.many(path)}"

    def _is_first(self, path: Path, summary: Summary) -> bool:
        """Whether it is the time of the first row, whose noun is said already."""
        child = next(node for node in self.root.walk() if node.path == path)
        return summary.op in ("min", "max") and self._is_own_time(child, summary.of)

    def _within(self, child: Node, summary: Summary) -> Label:
        """A summary, whoever owns its set and whatever its window."""
        one, many, op, inner = self.names.one(child.path), self.names.many(child.path), summary.op, summary.of
        if inner is None:
            return Label("", f"number of {many}", counts=many, one=one)
        value = self.of(inner, child)
        if summary.level is not None or op in (SINCE, BELOW_ZERO):
            assert isinstance(inner, Own)
            return self._tested(child, summary, inner.field)
        if op == DISTINCT:
            if isinstance(inner, Calendar):
                return Label("", f"number of days with {many}", counts=many)
            return Label("", f"number of different {value.subject} values in {many}")
        if isinstance(inner, Summary):
            return self._nested(child, summary, inner, value)
        if self._is_own_time(child, inner) and not _is_last(summary):
            if op == GAP:
                return Label("", f"average time between {many}", unit="days", needs=many)
            if op in ("min", "max"):
                word = "last" if (op == "min") == (value.unit == "days ago") else "first"
                return Label("", f"{word} {one}", unit=value.unit, past=True, word=f"the {word} one", lacks=many)
        if _is_last(summary):
            return replace(value, subject=f"last {one}'s {value.subject}", past=True)
        # A window of some rows names them, so their noun is not said twice.
        found = _moment(
            summary, value if _is_counted(summary) else replace(value, subject=compound(one, value.subject))
        )
        if op not in ("min", "max", "mean"):
            return found
        word = f"{found.subject.split()[0]} {value.subject}"
        return replace(found, word=word, lacks=f"{many} with known {value.subject}")

    def _tested(self, child: Node, summary: Summary, position: int) -> Label:
        """The share of the rows that have a level or are below zero, or the time since the last one."""
        one, many = self.names.one(child.path), self.names.many(child.path)
        column, verb, value = self._test_parts(child, position, summary.level)
        where, test = f" where {column} {verb} {value}", f"have {column} {'with ' * (verb == 'has')}{value}"
        if child.fields[position].kind == "boolean" and value in ("true", "false") and (done := participle(column)):
            done = f"{'not ' * (value == 'false')}{done}"
            where, test = f" {done}", f"were {done}"
        if summary.op == SINCE:
            return Label("", f"last {one}", where, "days ago", past=True, word="the last one", lacks=many)
        return Label("", f"share of {many}", where, "share", among=many, test=test)

    def _nested(self, child: Node, summary: Summary, inner: Summary, value: Label) -> Label:
        """The lowest of the lowest is the lowest, and the sum of counts is a count."""
        one, below = self.names.one(child.path), child.sets[inner.set]
        same = summary.op == "sum" if inner.op == "count" else summary.op == inner.op and inner.op != "mean"
        if _is_last(summary):
            return replace(value, when=f"{value.when} in the last {one}", counts=None, past=True, among="")
        if same and summary.op != "spread":
            is_alone = sum(node.table == below.table for node in self.root.walk()) == 1
            whose = "" if is_alone else f" of {self.names.many(child.path)}"
            return replace(value, when=whose + value.when)
        per_row = replace(value, when=f"{value.when} per {one}")
        if summary.op == inner.op == "mean" and not _is_last(inner):
            return Label("", per_row.subject, per_row.when, per_row.unit)
        return _moment(summary, per_row)

    def _comparison(self, node: Node, feature: Comparison) -> Label:
        first, second = self.sides(feature, node)
        joint = "minus" if feature.op == "difference" else "relative to"
        unit = "times" if feature.op == "ratio" else "days" if first.unit in ("days ago", "time") else first.unit
        return Label(first.owner, first.subject + first.when, f" {joint} {second}", unit)

    def sides(self, feature: Comparison, node: Node | None = None) -> tuple[Label, str]:
        """What is compared, and the words for what it is compared with."""
        first, second = (self.of(each, node) for each in (feature.first, feature.second))
        if feature.op == "ratio" and first.unit == "days ago":
            first = replace(first, subject=f"time since the {first.subject}", unit="days")
        path = (node or self.root).sets[feature.second.set].path
        window = self._window(path, feature.second)
        if replace(feature.first, window=feature.second.window) == feature.second:
            return first, f"that{window}" if window else f"the all-time {_ALL_TIME.get(feature.first.op, 'one')}"
        if replace(feature.first, op="spread") == feature.second:
            return first, "its spread"
        if window and feature.first.window == feature.second.window:
            return first, f"the {second.subject}{second.when.removesuffix(window)} in that time"
        return first, f"the {second.subject}{second.when}"

    def _score(self, score: Score) -> Label:
        bag = score.scorer.bag
        column = self.of_bag(bag)
        if isinstance(score.scorer, LinkedOutcomes):
            subject = f"{spoken(self._plan.target_name or '')} of its {self.of_links(bag)}"
            return Label("", subject, unit=None if score.label is None else "share")
        if bag.paired:
            return replace(column, when=f" with {self.of_bag(bag.paired)}", unit=None)
        if not bag.trail:
            return column
        rows = self.of_set(bag.node_in(self.root).path)
        taste = "taste by " * isinstance(score.scorer, Taste)
        return replace(rows, subject=f"{taste}{column.subject} of {rows.subject}")


def _is_last(summary: Summary) -> bool:
    return summary.window in (LATEST, "1 rows")


def _is_counted(summary: Summary) -> bool:
    """Whether its window is a number of rows."""
    return summary.window is not None and period_of(summary.window) is None


def _moment(summary: Summary, value: Label) -> Label:
    """Of the values of a set's rows."""
    is_time = value.unit in ("days ago", "time")
    if summary.op == TREND:
        return Label("", f"trend of {value.subject}", value.when, "per day")
    if summary.op == GAP:
        return Label("", f"average step of {value.subject}", value.when, "days" if is_time else value.unit)
    words = _OF_AGES if value.unit == "days ago" else _OF_TIMES if value.unit == "time" else _OF_NUMBERS
    unit = value.unit
    if summary.op in ("spread", "sum") and unit != "share":
        unit = "days" if is_time else None
    return Label("", f"{words[summary.op]} {value.subject}", value.when, unit, past=summary.op in ("min", "max"))
