"""A rule as a sentence, in the user's own names, levels and units."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from kinwise.engine.data.shape import Field
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.scales import LevelScale
from kinwise.examples.targets import Outcome
from kinwise.learn.rules.search import Rule
from kinwise.model.wording.labels import Labels
from kinwise.model.wording.names import quoted
from kinwise.services.attributes import shown_value, value_field
from kinwise_schemas.models import Unit

_MOST_LEVELS = 5  # That one branch names.
# Smaller numbers get no separator, so that a year looks like one.
_SEPARATED_FROM = 10_000

# A branch, and what the attribute is there.
_Case = tuple[int, str]


def rule_words(rule: Rule, encoder: Encoder, labels: Labels, outcome: Outcome, *, missing: bool) -> str:
    """Such as `If age is under 30, "leaves" (78% of 41); otherwise "stays" (93% of 641).`

    The first case that holds decides. `missing` is whether any example lacks the attribute.
    """
    scale, label = encoder.scales[rule.attribute], labels.of(encoder.features[rule.attribute])
    if isinstance(scale, LevelScale):
        cases, rest = _level_cases(rule, scale.levels, missing)
    else:
        cases, rest = _number_cases(rule, value_field(encoder, rule.attribute), label.unit, missing)
    verdicts = _verdicts(rule, outcome)
    subjects = [f"If {label} is", *["else if"] * (len(cases) - 1)]
    clauses = [f"{subject} {case}, {verdicts[branch]}" for subject, (branch, case) in zip(subjects, cases, strict=True)]
    return "; ".join([*clauses, f"otherwise {verdicts[rest]}."])


def caveat(rule: Rule, scored: Sequence[Rule | None], encoder: Encoder, labels: Labels) -> str:
    """A sentence to follow the rule, if the rules that were `scored` in its place are not all on its attribute."""
    others = [each for each in scored if each is None or each.attribute != rule.attribute]
    if not others:
        return ""
    names = Counter(
        "no attribute" if each is None else str(labels.of(encoder.features[each.attribute])) for each in others
    )
    instead = names.most_common(1)[0][0] + (" or another" if len(names) > 1 else "")
    folds = f"in {len(others)} of {len(scored)} folds it was" if len(scored) > 1 else "it was"
    return f" For the metrics, the rule was chosen without their rows, and {folds} on {instead}."


def _number_cases(rule: Rule, field: Field | None, unit: Unit | None, missing: bool) -> tuple[list[_Case], int]:
    assert rule.thresholds is not None
    cases = [(branch, _under(float(threshold), field, unit)) for branch, threshold in enumerate(rule.thresholds)]
    rest, if_missing = len(cases), int(rule.branches[-1])
    if if_missing > rest:
        cases.insert(0, (if_missing, "missing"))
    elif missing and if_missing < rest:
        cases[if_missing] = if_missing, f"{cases[if_missing][1]} or missing"
    return cases, rest


def _under(threshold: float, field: Field | None, unit: Unit | None) -> str:
    if field and field.kind == "ordinal":
        return f"below {quoted(field.levels[int(threshold)])}"
    if field and field.kind == "datetime" and not field.is_age:
        return f"before {shown_value(field, threshold)}"
    if unit == "share":
        return f"under {_number(float(f'{100 * threshold:.12g}'))}%"
    days = f" day{'s' * (threshold != 1)}{' ago' * (unit == 'days ago')}" if unit in ("days", "days ago") else ""
    return f"under {_number(threshold)}{days}"


def _level_cases(rule: Rule, levels: Sequence[str], missing: bool) -> tuple[list[_Case], int]:
    """The branch of the levels that have no bin of their own is the one for all that is not named."""
    *own, rest, if_missing = rule.branches.tolist()
    cases = []
    for branch in sorted(set(range(len(rule.counts))) - {rest}):
        names = [quoted(level) for level, leads in zip(levels, own, strict=False) if leads == branch]
        if len(names) > _MOST_LEVELS + 1:
            names[_MOST_LEVELS:] = [f"one of {len(names) - _MOST_LEVELS} more"]
        *first, last = names + ["missing"] * (missing and branch == if_missing)
        cases.append((branch, f"{', '.join(first)} or {last}" if first else last))
    return cases, rest


def _verdicts(rule: Rule, outcome: Outcome) -> list[str]:
    """What each branch says, and of how many examples."""
    if not outcome.classes:
        means = (_number(float(f"{mean:.{_digits(rule)}g}")) for mean in rule.outputs[:, 0])
        return [f"{mean} (the mean of {count:,})" for mean, count in zip(means, rule.counts, strict=True)]
    said, positive = outcome.decision.of(rule.outputs), outcome.decision.positive
    if positive is not None and not np.ptp(said):
        # Every branch predicts the same, so only the share of the class of interest tells them apart.
        name = quoted(outcome.classes[positive])
        return [
            f"{_share(hits, count)} are {name}" for hits, count in zip(rule.sums[:, positive], rule.counts, strict=True)
        ]
    return [
        f"{quoted(outcome.classes[label])} ({_share(sums[label], count)})"
        for label, sums, count in zip(said, rule.sums, rule.counts, strict=True)
    ]


def _digits(rule: Rule) -> int:
    """Three significant digits, or as many more as show two of the gap between the branches' means."""
    gap = np.ptp(rule.outputs)
    return int(np.clip(2 + np.ceil(np.log10(np.abs(rule.outputs).max() / gap)), 3, 15)) if gap else 3


def _share(hits: float, count: int) -> str:
    share = hits / count
    return f"{share:.{int(0 < share < 0.1 or 0.99 < share < 1)}%} of {count:,}"


def _number(value: float) -> str:
    return f"{value:{',' * (abs(value) >= _SEPARATED_FROM)}}".removesuffix(".0")
