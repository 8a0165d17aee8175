"""The words, levels or keys that carry the effect of a text or of a score."""

import zlib
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from kinwise.engine.arrays import Floats, Indices, indices, offsets_of
from kinwise.engine.data.forest import WORD, Bags
from kinwise.engine.features.scores import TokenWeights
from kinwise.engine.measures.measure import Examples
from kinwise.learn.fitting import Predictor

MOST_NAMED = 3
_WORTH = 0.25  # A token is named if it does at least this part of what the strongest does.
_COMMON = 0.2  # The lack of a token can be a reason if this share of the training examples has it.
_MOST_TRIED = 60  # The words of one text that are tried in turn.


@dataclass(frozen=True)
class Token:
    """`name` is None for a key, which only has its `hash`. `share` is that of the training examples that hold it."""

    hash: float
    name: str | None
    share: float | None = None
    is_lacking: bool = False


def weighed_tokens(scorer: TokenWeights, examples: Examples, outputs: Indices, signs: Floats) -> list[list[Token]]:
    """For each example, the tokens that push one of a linear model's outputs furthest in the direction of its sign.

    A token counts with what it adds beyond what the mean example has of it. So a common one that is lacking counts too.
    """
    vocabulary = scorer.vocabularies[0]
    counts = vocabulary.bag.counts(examples.forest, examples.rows)
    matrix, shares = vocabulary.weigh(counts), np.exp(1 - vocabulary.rarity.astype(np.float64))
    names = dict(zip(counts.tokens.tolist(), counts.names, strict=False))
    owners, columns = np.repeat(np.arange(len(examples)), np.diff(matrix.indptr)), matrix.indices
    pushes = signs[owners] * scorer.weights[columns, outputs[owners]] * matrix.data * (1 - shares[columns])
    # What a token would weigh in each example, for each unit of its rarity.
    units = np.bincount(owners, matrix.data, len(examples)) / (
        np.bincount(owners, vocabulary.rarity[columns], len(examples)) + 1e-9
    )
    common = np.flatnonzero(shares >= _COMMON) if not vocabulary.bag.is_single else indices([])
    lacks = -(signs * np.where(units > 0, units, 1))[:, None] * scorer.weights[common][:, outputs].T
    lacks *= (shares * vocabulary.rarity)[common] * (matrix[:, common].toarray() == 0)
    order, found = np.lexsort((vocabulary.tokens[columns], -pushes, owners)), []

    def token(column: int, is_lacking: bool = False) -> Token:
        hashed = float(vocabulary.tokens[column])
        return Token(hashed, names.get(hashed), float(shares[column]), is_lacking)

    for n, (start, stop) in enumerate(pairwise(matrix.indptr.tolist())):
        best = order[start : min(start + 2 * MOST_NAMED, stop)]
        strongest = max(float(pushes[best[0]]), 0.0) if len(best) else 0.0
        if lacks[n].max(initial=0) > strongest:
            found.append([token(common[lacks[n].argmax()], True)])
        else:
            found.append([token(column) for column in columns[best[pushes[best] > _WORTH * strongest]].tolist()])
    return found


def tried_words(predictor: Predictor, example: Examples, own: int, field: int, output: int, sign: float) -> list[Token]:
    """The words of one example's text that do most of an effect with this sign: when left out, and when left alone."""
    labels = example.forest.labels(field, example.rows)
    text = labels.values[labels.codes[0]] if labels.codes[0] >= 0 else ""
    if not (words := list(dict.fromkeys(WORD.findall(text.lower())))[:_MOST_TRIED]):
        return []
    hashes, copies = [zlib.crc32(word.encode()) for word in words], example.take(np.zeros(2 * len(words), np.int64))
    mixed = {}
    for encoder in predictor.encoders:
        rows, texts = copies.encoded(encoder), list(copies.encoded(encoder).texts)
        if field in encoder.texts:
            whole = example.encoded(encoder).texts[encoder.texts.index(field)].words
            bags = [whole[(whole == hashed) == is_alone] for is_alone in (True, False) for hashed in hashes]
            texts[encoder.texts.index(field)] = Bags(np.concatenate(bags), offsets_of([*map(len, bags)]))
        mixed[encoder] = replace(rows, texts=tuple(texts))
    scores = predictor.predict(Examples.of(mixed), np.full(len(copies), own)).values[:, output]
    pushes = sign * (scores[: len(words)] - scores[len(words) :])
    # Words are judged against the middle one, or against the least if most tell alike. A lone word has all the effect.
    usual = np.median(pushes) if np.median(pushes) < pushes.max() else pushes.min()
    pushes = pushes - usual if len(words) > 1 else np.ones(1)
    best = np.argsort(-pushes, kind="stable")[:MOST_NAMED]
    return [Token(hashes[k], words[k]) for k in best.tolist() if pushes[k] > _WORTH * max(pushes.max(), 0)]
