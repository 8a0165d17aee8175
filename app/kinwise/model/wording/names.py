"""What a model's tables, paths and columns are called in a sentence."""

import re
from collections.abc import Sequence

import inflection

from kinwise.engine.data.shape import Path
from kinwise.examples.places import Link, links_of
from kinwise.examples.plan import Plan, Step
from kinwise.tables.layout import Layout

_LONGEST = 60  # Characters of a quoted level.
_KEY_ENDING = re.compile(r"(?<=.)(?: (?i:id|key|code)|Id|ID)$")
# Where a word starts in camel case. One small letter before it is no word: `pH`, `kWh`.
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_PARTICIPLE = re.compile(r"(?:is )?((?:last |first )?[a-z]{2,}[a-df-z]ed|paid|sent|sold)(?: at| on)?", re.IGNORECASE)


def spoken(name: str) -> str:
    """A name as words. One that has separators keeps its capitals.

    >>> spoken("delivery_days"), spoken("UnitPrice"), spoken("customerID"), spoken("pressure_mmHg")
    ('delivery days', 'unit price', 'customer ID', 'pressure mmHg')
    """
    if name.isalnum() and len(words := _HUMP.split(name)) > 1:
        return " ".join(word.lower() if word.istitle() else word for word in words)
    return " ".join(name.replace("_", " ").split()) or name


def participle(name: str) -> str | None:
    """What was done, if a spoken name says only that.

    >>> participle("created at"), participle("is returned"), participle("speed"), participle("date")
    ('created', 'returned', None, None)
    """
    return found[1].lower() if (found := _PARTICIPLE.fullmatch(name)) else None


def quoted(text: str) -> str:
    text = " ".join(text.split())
    shown = text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"
    return f"“{shown}”" if '"' in shown else f'"{shown}"'


def level_words(level: str) -> str:
    return quoted(level) if level.strip() else "blank"


def capitalised(text: str) -> str:
    """A word such as `pH` stays as it is."""
    return text if text[1:2].isupper() else text[:1].upper() + text[1:]


def listed(items: Sequence[str]) -> str:
    """Some things in a row.

    >>> listed(["a"]), listed(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def compound(noun: str, name: str) -> str:
    """A column with the noun of its rows before it, unless it starts with that already.

    >>> compound("order", "total"), compound("order", "order date"), compound("", "total")
    ('order total', 'order date', 'total')
    """
    last = noun.rpartition(" ")[2].lower()
    repeats = name.lower().startswith(last) and not name[len(last) : len(last) + 1].islower()
    return f"{noun[: -len(last)] if repeats else noun} {name}".strip().replace("  ", " ") if noun else name


def are_plural(tables: Sequence[str]) -> bool:
    """Whether most of these names are in the plural."""
    return 2 * sum(inflection.singularize(name) != name for name in tables) > len(tables)


class Names:
    """Tables are made singular only where most are named in the plural: `trans` is no plural of `tran`.

    A name that cannot take an English plural gets "rows" after it. The rows of a table that only links
    two others go by the rows that they lead to.
    """

    def __init__(self, plan: Plan) -> None:
        self.steps: dict[Path, Step] = {step.path: step for step in plan.root.walk()}
        tables = [table.name for table in plan.layout.tables]
        self._plural = are_plural(tables)
        self._layout = plan.layout
        self._far = {path: far for path, step in self.steps.items() if (far := _far_side(plan.layout, step))}

    def one(self, path: Path) -> str:
        """A row that the path leads to. A look-up that shares its table with another is told by its key."""
        link = self._far.get(path, self.steps[path].link)
        return self._singular(spoken(self.steps[path].table)) if link is None else self._noun(link)

    def many(self, path: Path) -> str:
        link, one = self._far.get(path, self.steps[path].link), self.one(path)
        if self._plural:
            name = _parts(link)[0] if link else spoken(self.steps[path].table)
            plural = one.removesuffix(self._singular(name)) + name
        else:
            plural = inflection.pluralize(one) if one.isascii() and one[-1:].islower() else one
        return f"{plural} rows" if plural == one else plural

    def role(self, path: Path) -> str:
        """What tells a set from another of the same table, such as " as origin"; mostly nothing."""
        link, above = self.steps[path].link, self.steps[path[:-1]].link
        if link is None or path in self._far or (above and above.key == link.key):
            return ""
        return f" as {by}" if (by := _parts(link)[1]) else ""

    def way(self, start: Path, end: Path) -> list[str]:
        """The nouns of the rows on the way from one path down to another."""
        paths = (end[:depth] for depth in range(len(start) + 1, len(end) + 1))
        return [self.one(path) for path in paths if not self.is_far_side(path)]

    def is_far_side(self, path: Path) -> bool:
        """Whether the path ends at what a linking row leads to, which then has that row's noun."""
        return path[:-1] in self._far and self._far[path[:-1]].name == path[-1]

    def owner(self, start: Path, end: Path) -> str:
        """Such as "account's district's ", for what is looked up from `start`."""
        return "".join(f"{noun}'s " for noun in self.way(start, end))

    def key(self, path: Path) -> str:
        """What a key names. Its table is on the plan only if something is read from it."""
        if path in self.steps:
            return self.one(path)
        return self._noun(
            next(link for link in links_of(self._layout, self.steps[path[:-1]].table) if link.name == path[-1])
        )

    def _noun(self, link: Link) -> str:
        name, by = _parts(link)
        noun = self._singular(name)
        if by and not link.is_set:
            return by if by.lower().endswith(noun.lower()) else f"{by} {noun}"
        return noun

    def _singular(self, name: str) -> str:
        return inflection.singularize(name) if self._plural else name


def _far_side(layout: Layout, step: Step) -> Link | None:
    """The other key of a set's rows, if they hold nothing but two."""
    if step.link is None or not step.link.is_set or step.inputs:
        return None
    others = [link for link in links_of(layout, step.table) if not link.is_set and link.key != step.link.key]
    keys = {name for link in (step.link, *others) for name in link.key.columns}
    holds = (column for column in layout.table(step.table).columns if column.kind != "key" and column.name not in keys)
    return others[0] if len(others) == 1 and not any(holds) else None


def _parts(link: Link) -> tuple[str, str]:
    """A link's name, and the key that it is by, if that is part of its name."""
    if link.name.startswith(f"{link.table}_by_"):
        return spoken(link.table), _without_ending(link.key.columns)
    return spoken(link.name), ""


def _without_ending(columns: Sequence[str]) -> str:
    return listed([_KEY_ENDING.sub("", spoken(column)) for column in columns])
