"""What a model would see, and what is wrong with that, without training it."""

from collections.abc import Iterator

import numpy as np

from kinwise.engine.arrays import Indices, indices
from kinwise.engine.data.forest import Forest
from kinwise.engine.features.encoder import PROFILE, Encoder, Recipe, learn_encoder
from kinwise.examples.study import Study
from kinwise.learn.likeness import own_measure, without_taste
from kinwise.learn.protocol import Training
from kinwise.learn.validation.target_leaks import telling_attributes
from kinwise.model.wording.question import word_question
from kinwise.services.attributes import inputs_of, node_inputs
from kinwise.services.models.sampling import glimpse
from kinwise_schemas.common import Notice
from kinwise_schemas.models import ModelPlan, PlanNode, SetSizes


def plan_model(study: Study) -> ModelPlan:
    training, warnings = glimpse(study)
    if len(training) < (count := study.sample.of if study.sample else len(study.keys)):
        detail = (
            f"The nodes and attributes are those of a sample of {len(training):,} of {count:,} examples. Training "
            "starts with it, and doubles it for as long as that helps."
        )
        warnings.append(Notice(code="plan_sampled", detail=detail))
    forest, classes = training.forest, study.outcome.classes
    if study.question.target is None:
        measure = own_measure(study.question.algorithm, training, study.params)
        compared = (without_taste(measure) if study.outcome.task == "clustering" else measure).encoder
    else:
        compared = learn_encoder(forest, training.rows, training.recipes(study.params, matching_budget=0)[0])
    by_node = learn_encoder(forest, training.rows, Recipe("chamfer", study.params.paper))
    nodes = [(forest, None), *_nodes_below(forest)]
    coming = [Notice(code=each.code, detail=f"Training will be refused. {each.detail}") for each in study.refusals]
    inputs = inputs_of(compared)
    return ModelPlan(
        wording=word_question(study.question.model_dump(mode="json"), classes, inputs=inputs),
        dataset_version=study.setup.dataset_version,
        task=study.outcome.task,
        examples=len(study.keys),
        population=study.population,
        classes=dict(zip(classes, np.bincount(indices(study.targets)).tolist(), strict=True)) if classes else None,
        cutoffs=study.setup.cutoffs,
        nodes=[_node(rows, held, encoder) for (rows, held), encoder in zip(nodes, by_node.walk(), strict=True)],
        attributes=inputs,
        warnings=[*coming, *warnings, *input_warnings(study, training, [compared])],
    )


def _nodes_below(forest: Forest) -> Iterator[tuple[Forest, Indices]]:
    """Each with the sizes of the sets that its parent's rows hold."""
    for position, sets in enumerate(forest.sets):
        yield sets.rows, sets.sizes[forest.set_of(position, forest.some_rows())]
        yield from _nodes_below(sets.rows)


def _node(rows: Forest, held: Indices | None, encoder: Encoder) -> PlanNode:
    sizes = None
    if held is not None and len(held):
        sizes = SetSizes(min=held.min(), mean=held.mean(), max=held.max(), empty=np.mean(held == 0))
    return PlanNode(
        path=list(rows.node.path),
        table=rows.node.table,
        rows=rows.size,
        set_sizes=sizes,
        attributes=node_inputs(encoder),
    )


def input_warnings(study: Study, training: Training, encoders: list[Encoder]) -> Iterator[Notice]:
    """Warnings about the attributes of a model that compares examples by these encoders."""
    if not any(encoder.width for encoder in encoders):
        yield Notice(
            code="no_attributes",
            detail="Nothing tells the examples apart: every column is a key, ignored or constant. Check the schema.",
        )
    limit = study.params.max_set_size
    large = [".".join(sets.rows.node.path) for sets in training.forest.walk() if sets.sizes.max(initial=0) > limit]
    if large and any(encoder.sets for encoder in encoders):
        yield Notice(
            code="sets_cut",
            detail=f"Matching reads {limit} rows of each set, the latest or else a sample, and some sets of "
            f"{', '.join(map(repr, large))} have more. `max_set_size` raises that; profiles read every row.",
        )
    if study.question.target is not None:
        profiles = (encoder for encoder in encoders if encoder.recipe.set_distance == PROFILE)
        encoder = next(profiles, None) or learn_encoder(training.forest, training.rows, Recipe())
        for attribute, share in telling_attributes(training, encoder)[:3]:
            yield Notice(
                code="possible_leak",
                detail=f"{attribute.name!r} alone all but gives {study.plan.target_name!r}: it explains {share:.0%} of "
                "its variance. If it was not known before the outcome, `ignore` it"
                + ("." if study.is_dated else " or give `as_of`."),
            )
