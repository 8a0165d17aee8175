"""Reasons that have no value of their own, told through what lies behind them: words, keys, linked rows, a row."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from kinwise.engine.arrays import Floats, Indices, indices
from kinwise.engine.features.scales import LevelScale
from kinwise.engine.features.scores import LinkedOutcomes, Score, TokenWeights
from kinwise.engine.features.summaries import Own, values_of
from kinwise.engine.features.tokens import Bag
from kinwise.engine.measures.landmarks import Nearest
from kinwise.examples.fetch.key_names import KeyNames
from kinwise.examples.fetch.reach import Tables
from kinwise.learn.explain.child_rows import ChildRows, rows_nearest
from kinwise.learn.explain.tokens import MOST_NAMED, Token, tried_words, weighed_tokens
from kinwise.learn.explain.values import Raw, decoded, raw_values
from kinwise.model.trained import Trained
from kinwise.model.wording.names import capitalised, listed, quoted, spoken
from kinwise.model.wording.quantities import pair
from kinwise.services.attributes import shown_value
from kinwise.services.queries.serving.batch import Batch
from kinwise_schemas.explanations import ChildRow


@dataclass(frozen=True)
class Told:
    text: str
    value: Raw = None
    typical: Raw = None
    words: list[str] = field(default_factory=list)
    rows: list[ChildRow] = field(default_factory=list)


@dataclass(frozen=True)
class Cases:
    """The examples that have one reason, with the output that each is explained for and the sign of its effect.

    The `tables` give keys their names, if they can be read.
    """

    model: Trained
    tables: Tables | None
    batch: Batch
    outputs: Indices
    signs: Floats
    with_rows: bool

    def child_rows(self, found: ChildRows) -> list[list[ChildRow]]:
        """For each example, its row as the tables have it; or none."""
        if not self.with_rows:
            return [[] for _ in found.rows]
        path = found.forest.node.path
        table, rows = self.batch.reached.at(path).table, iter(self.batch.rows_at(path, found.rows[found.rows >= 0]))

        def identified(row: dict) -> ChildRow:
            key = [row[column.name] for column in table.key_columns]
            return ChildRow(table=table.name, key=None if None in key else key if len(key) > 1 else key[0], row=row)

        return [[identified(next(rows))] if has else [] for has in (found.rows >= 0).tolist()]

    def tokens(self, scorer: TokenWeights) -> list[list[Token]]:
        """With two classes, a scorer has one output: that for the second."""
        is_one = scorer.weights.shape[1] == 1
        signs = self.signs * (2 * self.outputs - 1) if is_one and self.model.outcome.classes else self.signs
        return weighed_tokens(scorer, self.batch.examples, self.outputs * (not is_one), signs)


def tell_words(cases: Cases, text: Own, score: Score | None) -> list[Told]:
    subject, batch = capitalised(str(cases.model.labels.of(text))), cases.batch
    if score is not None and isinstance(score.scorer, TokenWeights):
        found = cases.tokens(score.scorer)
    else:
        predictor = cases.model.predictor
        assert predictor is not None
        each = zip(batch.own.tolist(), cases.outputs.tolist(), cases.signs.tolist(), strict=True)
        found = [
            tried_words(predictor, batch.examples.take(indices([n])), own, text.field, output, sign)
            for n, (own, output, sign) in enumerate(each)
        ]
    otherwise = [
        f"{subject} is missing" if value is None else f"{subject} has no word that stands out, and counts as a whole"
        for value in raw_values(batch.examples.forest, text, batch.examples.rows)
    ]
    return [
        _held(tokens, _word, f"{subject} has", f"{subject} lacks", none)
        for tokens, none in zip(found, otherwise, strict=True)
    ]


def tell_tokens(cases: Cases, score: Score) -> list[Told]:
    assert isinstance(score.scorer, TokenWeights)
    labels, bag, found = cases.model.labels, score.scorer.bag, cases.tokens(score.scorer)
    if bag.is_single:
        return _tell_single(cases, bag, found)
    column, rows = labels.of_bag(bag), labels.of_set(bag.node_in(labels.root).path)
    has = capitalised(f"the {rows.owner[:-3]} has" if rows.owner else "has")
    what = f"{rows.subject}{rows.when} {f'whose {column} has' if bag.reads == 'words' else f'with {column}'}"
    name = _word if bag.reads != "key" else _key_writer(key_names(cases.model, cases.tables, cases.batch, bag))
    none = f"{has} no {rows.subject}{rows.when} whose {column} stands out"
    return [_held(tokens, name, f"{has} {what}", f"{has} no {what}", none) for tokens in found]


def _word(token: Token) -> tuple[str, str]:
    return token.name or "", quoted(token.name or "")


def key_names(model: Trained, tables: Tables | None, batch: Batch, bag: Bag) -> KeyNames:
    identifier = bag.node_in(model.labels.root).identifiers[bag.column]
    return batch.examples.forest.remember(
        ("key names", identifier), lambda: KeyNames(batch.reached, identifier, tables)
    )


def _key_writer(keys: KeyNames) -> Callable[[Token], tuple[str, str]]:
    def write(token: Token) -> tuple[str, str]:
        key, name = keys.of(token.hash)
        return key, f"{quoted(name)} ({key})" if name else key

    return write


def _held(tokens: list[Token], write: Callable[[Token], tuple[str, str]], has: str, lacks: str, none: str) -> Told:
    """A word that is part of a named phrase is not named again."""
    named: dict[str, str] = {}
    for plain, said in map(write, tokens):
        if plain and not any(set(plain.split()) & set(other.split()) for other in named if tokens[0].name):
            named[plain] = said
    if not (words := list(named)[:MOST_NAMED]):
        return Told(none)
    text = f"{lacks if tokens[0].is_lacking else has} {listed([named[word] for word in words])}"
    if (share := tokens[0].share) is not None:
        first = "it" if len(words) == 1 else "the first"
        text += f" (typical: {pair('share', share, None)[0]} of examples have {first})"
    return Told(text, None if tokens[0].is_lacking else ", ".join(words), None, words)


def _tell_single(cases: Cases, bag: Bag, found: list[list[Token]]) -> list[Told]:
    """Of a key of the root, or of a pair of its columns."""
    bags, labels = [each for each in (bag, bag.paired) if each], cases.model.labels
    subjects, told = [str(labels.of_bag(each)) for each in bags], []
    for tokens, *values in zip(found, *(_single_values(cases, each) for each in bags), strict=True):
        text = capitalised(
            " and ".join(f"{subject} is {said}" for subject, (_, said) in zip(subjects, values, strict=True))
        )
        if tokens and (share := tokens[0].share) is not None:
            text += f" (typical: {pair('share', share, None)[0]} of examples have {'both' if bag.paired else 'it'})"
        told.append(Told(text, ", ".join(plain for plain, _ in values) or None))
    return told


def _single_values(cases: Cases, bag: Bag) -> list[tuple[str, str]]:
    forest, rows = cases.batch.examples.forest, cases.batch.examples.rows
    if bag.reads == "key":
        write, hashes = (
            _key_writer(key_names(cases.model, cases.tables, cases.batch, bag)),
            forest.numbers_in(forest.identifiers[bag.column], rows).tolist(),
        )
        return [("", "missing") if np.isnan(each) else write(Token(each, None)) for each in hashes]
    column, length = forest.node.fields[bag.column], 10 if bag.reads == "date" else None
    values = (shown_value(column, each) for each in raw_values(forest, Own(bag.column), rows))
    texts = [None if each is None else str(each)[:length] for each in values]
    return [("", "missing") if text is None else (text, text if length else quoted(text)) for text in texts]


def tell_links(cases: Cases, score: Score, typical: float) -> list[Told]:
    """The targets of the training rows that an example is linked to. A score is their mean with one usual row more."""
    scorer = score.scorer
    assert isinstance(scorer, LinkedOutcomes)
    model, examples = cases.model, cases.batch.examples
    counts = scorer.links(examples.forest, examples.rows).sum(axis=1)
    sums = values_of(examples.forest, score, examples.rows) * (counts + 1) - scorer.usual[score.output]
    rows, target = model.labels.of_links(scorer.bag), spoken(model.plan.target_name or "")
    # A numeric target was standardised.
    centre, unit = (0.0, 1.0) if score.label is not None else (model.targets.mean(), model.targets.std())
    usual, told = float(centre + unit * typical), []
    for count, total in zip(counts.tolist(), sums.tolist(), strict=True):
        value = round(float(centre + unit * total / count), 6) if count else None
        ours, theirs = pair(None if score.label is None else "share", value, usual)
        if not count:
            text = f"It has no {rows} whose {target} is known"
        elif score.label is None:
            text = f"The average {target} of its {rows} is {ours}, over {count:,.0f} known (typical: {theirs})"
        else:
            said = f"{round(total):,} of {count:,.0f} known"
            text = f"The {target} of its {rows} is {quoted(score.label)} for {said} (typical: {theirs})"
        told.append(Told(text, value, usual))
    return told


def tell_witness(cases: Cases, witness: Nearest, typical: float | None) -> list[Told]:
    """The example's row that is most like the witness, by the columns that the witness goes by."""
    labels, examples, marks = cases.model.labels, cases.batch.examples, witness.landmarks
    encoder, weights, node = marks.encoder, marks.weights[witness.position], marks.encoder.node
    found, gaps = (
        rows_nearest(examples.forest, witness, examples.rows),
        values_of(examples.forest, witness, examples.rows),
    )
    main = [k for k in np.argsort(-weights, kind="stable")[:MOST_NAMED].tolist() if weights[k] >= weights.max() / 4]
    columns = [(k, each) for k in main if k < len(encoder.features) and isinstance(each := encoder.features[k], Own)]

    def shown(values: list[Raw]) -> list[Raw]:
        return [shown_value(node.fields[own.field], value) for (_, own), value in zip(columns, values, strict=True)]

    def said(values: list[Raw]) -> str:
        parts = [(labels.of(own, node), value) for (_, own), value in zip(columns, values, strict=True)]
        return listed(
            [
                f"{label} {pair(label.unit, value, None)[0]}{' ago' * (label.unit == 'days ago')}"
                for label, value in parts
            ]
        )

    scales = [encoder.scales[k] for k, _ in columns]
    usual = shown([scale.levels[0] if isinstance(scale, LevelScale) else scale.typical for scale in scales])
    like = said(shown([decoded(encoder.scales[k], marks.rows.values[witness.position, k]) for k, _ in columns]))
    rows, one = labels.of_set(node.path), labels.names.one(node.path)
    has, a = capitalised(f"the {rows.owner[:-3]} has" if rows.owner else "has"), "an" if one[0] in "aeio" else "a"
    cells = zip(*(raw_values(found.forest, own, found.rows[found.rows >= 0]) for _, own in columns), strict=True)
    told = []
    for row, gap, identified in zip(found.rows.tolist(), gaps.tolist(), cases.child_rows(found), strict=True):
        is_close = typical is None or gap < typical
        if row < 0:
            told.append(Told(f"{has} no {rows.subject}{rows.when}{f', so none with {like}' * bool(like)}"))
            continue
        if not columns:
            text = f"{has} {a if is_close else 'no'} {one} of a kind that bears on the outcome"
            told.append(Told(text, rows=identified))
            continue
        values = shown(list(next(cells)))
        if is_close:
            text = f"{has} {a} {one} with {said(values)} (typical: none so close to that)"
        else:
            text = f"{has} no {rows.subject} close to {like}; the closest has {said(values)} (typical: a closer one)"
        told.append(Told(text, values[0], None if values[0] == usual[0] else usual[0], rows=identified))
    return told
