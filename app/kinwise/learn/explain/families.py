"""Families: terms that tell the same thing, such as the lowest balance of the last year and that of all time.

A model spreads one cause over all of them. A reason has a family's whole effect, under the name of one of its terms.
"""

from collections import defaultdict

import numpy as np

from kinwise.engine.arrays import Floats, Indices, indices, ranks
from kinwise.engine.data.shape import Node
from kinwise.engine.deferred import Deferred
from kinwise.engine.features.derived import Comparison, Where
from kinwise.engine.features.scores import Score
from kinwise.engine.features.summaries import Summary, describe
from kinwise.engine.measures.landmarks import Nearest
from kinwise.learn.explain.terms import Term, Terms, WholeSet

hierarchy = Deferred("scipy.cluster.hierarchy")

_SAME_COLUMN = 0.6  # The mean rank correlation at which summaries of one column and level are a family.
_OTHER_COLUMN = 0.85  # That for other summaries of one set.


def set_of(term: Term) -> int | None:
    """The position of the root's set that a term reads."""
    match term:
        case Summary():
            return term.set
        case Comparison():
            return term.first.set
        case Nearest():
            return term.landmarks.trail[0]
        case Score() if term.scorer.bag.trail:
            return term.scorer.bag.trail[0]
    return None


def standardised(values: np.ndarray) -> Floats:
    """Columns of length 1 around 0, so that their products are correlations. A constant one is all 0."""
    centred = values - values.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(lengths > 1e-12, lengths, np.inf)


def correlations(terms: Terms) -> Floats:
    """The (terms, terms) rank correlations in the background. A missing value counts as the typical one."""
    offsets = np.nan_to_num(terms.offsets(terms.background))
    ranked = standardised(np.reshape([ranks(column) for column in offsets.T], offsets.T.shape).T)
    return ranked.T @ ranked


def families_of(terms: Terms, correlated: Floats) -> Indices:
    """Each term's family. Only summaries of one set share one, and a scorer's outputs: a root column stands alone."""
    scorers = {term.scorer: t for t, term in enumerate(terms.terms) if isinstance(term, Score)}
    found = indices([scorers[term.scorer] if isinstance(term, Score) else t for t, term in enumerate(terms.terms)])
    sets = [None if isinstance(term, Score) else set_of(term) for term in terms.terms]
    for position in set(sets) - {None}:
        if len(members := indices([t for t, each in enumerate(sets) if each == position])) > 1:
            clusters = _clusters(terms.node, [terms.terms[t] for t in members], correlated[np.ix_(members, members)])
            _, first, inverse = np.unique(clusters, return_index=True, return_inverse=True)
            found[members] = members[first][inverse]
    return np.unique(found, return_inverse=True)[1]


def _clusters(node: Node, terms: list[Term], correlated: Floats) -> Indices:
    attributes = [describe(node, term) for term in terms if not isinstance(term, WholeSet)]
    subjects: dict[object, int] = {}
    subject = indices([subjects.setdefault((a.path, a.column, a.level), len(subjects)) for a in attributes])
    gaps = (1 - np.abs(correlated)) / (1 - np.where(subject[:, None] == subject, _SAME_COLUMN, _OTHER_COLUMN))
    tree = hierarchy.linkage(np.maximum(gaps, 0)[np.triu_indices(len(gaps), 1)], "average")
    return hierarchy.fcluster(tree, 1, "distance")


def twins_of(terms: Terms) -> list[tuple[list[int], bool]]:
    """Groups of summaries that may state one fact in a single example, whatever their correlation in all.

    Either they are one extreme in several windows, and are equal; or they read the rows of one level, and there is
    none. With each group comes whether it is of the second kind.
    """
    groups: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for t, term in enumerate(terms.terms):
        summary = term.first if isinstance(term, Comparison) else term
        if isinstance(summary, Summary) and isinstance(summary.of, Where):
            groups[True, summary.set, summary.of.by, summary.of.level].append(t)
        if isinstance(term, Summary) and term.op in ("min", "max"):
            groups[False, term.set, term.op, term.of].append(t)
    return [(members, bool(key[0])) for key, members in groups.items() if len(members) > 1]


def plainness(term: Term) -> float:
    """How readily a term is understood, from 0 to 1. Of two with like effects, the plainer names their family."""
    match term:
        case Comparison():
            return 0.2
        case Nearest():
            return 0.3
        case Summary():
            usual = 1.0 if term.op == "count" else 0.8 if term.op in ("min", "max", "sum", "mean", "share") else 0.4
            # A nested summary reads as one where both steps are alike.
            nested = isinstance(term.of, Summary) and term.of.op not in (term.op, "count")
            return usual * (0.5 if nested else 1) * (0.7 if term.window and term.window.endswith("rows") else 1)
    return 1.0
