"""`auto`: networks of real examples, boosted trees and linear layers, blended by validation."""

from functools import partial
from itertools import chain

import numpy as np

from kinwise.engine.features.encoder import Recipe
from kinwise.engine.features.scores import Score
from kinwise.engine.threads import parallel_map
from kinwise.learn.auto.attributes import learn_attributes
from kinwise.learn.auto.blending import Member, mix
from kinwise.learn.auto.distance import distance_of
from kinwise.learn.auto.members import fit_members
from kinwise.learn.auto.network import Blend
from kinwise.learn.auto.sequel import Sequel
from kinwise.learn.auto.sparse import learn_scores
from kinwise.learn.auto.token_weights import Lessons, relearn
from kinwise.learn.auto.validation import Task, validation_of
from kinwise.learn.auto.views import Views
from kinwise.learn.auto.witnesses import find_witnesses
from kinwise.learn.protocol import Candidate, Params, Training

_WITNESS_FREEDOM = 6  # A witness counts as this many fitted parameters, since its row and weights were searched for.


def candidates(training: Training, params: Params) -> list[Candidate]:
    """One blend, with its scores for the examples that validation held out."""
    task = Task(training, training.examples(), validation_of(training))
    recipe = Recipe(ranked=True, max_set_size=params.max_set_size, seed=training.seed)
    lessons = Lessons()
    encoder, views = learn_attributes(task, recipe, learn_scores(task, params, lessons)), Views(task, recipe, params)
    fitted = fit_members(task, encoder)
    if views.reads_rows and (witnesses := find_witnesses(task.scored, mix(fitted.members, task).errors, recipe)):
        encoder = encoder.with_features(training.forest, training.rows, witnesses)
        fitted = fit_members(task, encoder, _WITNESS_FREEDOM * len(witnesses))
    further = views.fit()
    members = [*fitted.members, *(each for each in further.values() if isinstance(each, Member))]
    mixed = mix(members, task)
    used = np.flatnonzero(mixed.shares)

    def build() -> Blend:
        built = parallel_map(lambda m: members[m].build(), used)
        in_leaves = mixed.shares[used] * [members[m].in_leaves for m in used]
        measure = distance_of(task, fitted.measure, built[in_leaves.argmax()][-1], float(in_leaves.sum()))
        factors = np.repeat(mixed.factors[used], list(map(len, built)))
        return Blend(measure, tuple(chain.from_iterable(built)), factors, mixed.centre)

    described = [{"name": m.name, "share": share} for m, share in zip(members, mixed.shares.tolist(), strict=True)]
    described += [
        {"name": name, "share": 0.0, "left_out": why} for name, why in further.items() if isinstance(why, str)
    ]
    scorers = list(dict.fromkeys(each.scorer for each in encoder.features if isinstance(each, Score)))
    shapes = [fitted.shapes[members[m].name] for m in used if members[m].name in fitted.shapes]
    sequel = Sequel(shapes, partial(relearn, scorers, lessons))
    return [Candidate({}, task.validation.scored, mixed.scores, build, tuple(described), 1.0, sequel)]
