"""A model's `baselines`: the best rule on one attribute, in words, with its metrics on the model's held-out rows."""

from collections.abc import Sequence

import numpy as np

from kinwise.examples.targets import Outcome
from kinwise.learn.held_out import held_out_figures
from kinwise.learn.protocol import Training
from kinwise.learn.rules.search import RuleSearch
from kinwise.learn.validation.splits import Split
from kinwise.model.wording.labels import Labels
from kinwise.services.attributes import located
from kinwise.services.models.rule_words import caveat, rule_words
from kinwise_schemas.models import Baseline


def baselines(training: Training, splits: Sequence[Split], outcome: Outcome, labels: Labels) -> list[Baseline]:
    """The words are of the rule for all examples. Each split is scored by a rule of its own training part."""
    search, everyone = RuleSearch(training), np.arange(len(training))
    if (rule := search.best(everyone)) is None:
        return []
    rules = [search.best(split.train) for split in splits]
    parts = [search.hold_out(each, split) for each, split in zip(rules, splits, strict=True)]
    missing = bool(np.isnan(search.values(rule.attribute, everyone)).any())
    words = rule_words(rule, search.encoder, labels, outcome, missing=missing)
    words += caveat(rule, rules, search.encoder, labels)
    metrics = held_out_figures(training, parts, outcome.decision, alike=training.times is None)
    return [Baseline(**located(search.encoder.attributes[rule.attribute]), rule=words, metrics=metrics)]
