"""The members that read the screened attributes. What trees gain from each attribute guides the others."""

from dataclasses import dataclass, replace

import numpy as np

from kinwise.engine.arrays import Floats, Singles
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.scores import Score
from kinwise.engine.measures.measure import Weighted
from kinwise.engine.threads import parallel_map
from kinwise.learn.auto.attributes import emphasis_of
from kinwise.learn.auto.blending import Member
from kinwise.learn.auto.boosting import Binned, Booster, Size, everyone, try_boosting
from kinwise.learn.auto.linear import added_scores, ridge_member
from kinwise.learn.auto.losses import Goal, goals_of
from kinwise.learn.auto.network import Boosted, Linear, Network
from kinwise.learn.auto.neurons import NetworkFitter
from kinwise.learn.auto.validation import Task
from kinwise.learn.protocol import Training
from kinwise.learn.validation.splits import holds_out_little

_MORE_TREES = 1.1  # All examples bear this many times the trees that were best for a part of them.
_TRUSTED = 1000  # With this many examples, the trees' gains count as much for the network's weights as the prior does.


@dataclass(frozen=True)
class Shapes:
    """The splits of a member's trees, as `nodes` over bins of this `width`, and how their steps are found."""

    goal: Goal
    size: Size
    width: int
    nodes: list[Floats]

    @property
    def has_base(self) -> bool:
        return self.goal.base is not None

    def fitted(self, training: Training, encoder: Encoder, binned: Binned, base: Singles | None) -> Boosted:
        """The trees, with steps from these examples."""
        goal = self.goal.on(training, base)
        booster = Booster(binned, goal, everyone(len(training)), self.size, training.rng(goal.name))
        booster.add_shapes(self.nodes)
        return booster.network(encoder)


@dataclass(frozen=True)
class Members:
    """`measure` is the distance of the network among them. Those that are trees have `shapes`, by their names."""

    measure: Weighted
    members: list[Member]
    shapes: dict[str, Shapes]


def fit_members(task: Task, encoder: Encoder, spent: float = 0.0) -> Members:
    """`spent` counts the parameters that were fitted to the targets in making the attributes."""
    binned, flat = Binned.of(encoder, task.examples.encoded(encoder)), len(encoder.features)
    goals, added, members = goals_of(task.training) if flat else [], added_scores(task, encoder), []
    if added:
        # Trees would need thousands of splits to find out which score belongs to which class.
        base = added.scores(task.examples)
        goals = [replace(goals[0], base=base.astype(np.float32))]
        members.append(Member("scores", base[task.validation.scored], lambda: (added,)))
    boosted = parallel_map(lambda goal: _boost(task, encoder, binned, goal, added), goals)
    gains = sum((each for _, each, _ in boosted), np.zeros((len(task.validation.splits), flat)))
    relative = np.ones(encoder.width)
    relative[:flat] = flat * gains.sum(axis=0) / (gains.sum() or 1)
    if added:
        # What the scores said before the trees began is in no tree's gain.
        credit, is_score = boosted[0][0].in_leaves, np.array([isinstance(each, Score) for each in encoder.features])
        relative[:flat] = credit * relative[:flat] + (1 - credit) * is_score / is_score.mean()
    trust = 1 / (1 + _TRUSTED / len(task.training.served))
    emphasis = emphasis_of(encoder) ** (1 - trust) * np.sqrt(trust * relative + (1 - trust) ** 2)
    fitter = NetworkFitter(task, encoder, emphasis).learn_weights(1 - 0.7 * trust)
    members = [fitter.fit("learnt", spent), *(member for member, _, _ in boosted), *members]
    shapes = {member.name: each for member, _, each in boosted}
    return Members(fitter.measure, [*members, *filter(None, [ridge_member(task, encoder, gains)])], shapes)


def _boost(
    task: Task, encoder: Encoder, binned: Binned, goal: Goal, added: Linear | None
) -> tuple[Member, Floats, Shapes]:
    """A member, each attribute's share of the gain in each split, and the first split's trees."""
    training, splits, rng = task.training, task.validation.splits, task.training.rng(goal.name)
    size = Size.suiting(len(training.served), goal.targets.shape[1])
    boosters = [Booster(binned, goal, split, size, rng) for split in splits]
    usual, first = np.sum([(booster.constant_loss(), booster.held_loss()) for booster in boosters], axis=0)
    trees, scores, last = try_boosting(boosters, size, usual)
    shapes, is_kept = Shapes(goal, size, binned.width, boosters[0].shapes(trees)), holds_out_little(training.served)
    # The whole will fit the steps again, so a part that only judges it need not.
    validated = boosters[0].network(encoder, trees) if is_kept and training.whole else None

    def build() -> tuple[Network, ...]:
        if is_kept:
            return (*filter(None, [added]), validated or shapes.fitted(training, encoder, binned, goal.base))
        booster = Booster(binned, goal, everyone(len(training)), size, rng)
        booster.add_trees(round(_MORE_TREES * trees))
        return (*filter(None, [added]), booster.network(encoder))

    gains = np.array([booster.gains(trees) for booster in boosters])
    in_leaves = float(np.clip((first - last) / max(usual - last, 1e-9), 0, 1)) if added else 1.0
    return Member(goal.name, scores, build, goal.offset, goal.scale, in_leaves=in_leaves), gains, shapes
