"""A trained recommender, as it is stored."""

from dataclasses import dataclass

from kinwise.examples.choices.plan import ChoicePlan
from kinwise.learn.recommend.drift import Histogram
from kinwise.learn.recommend.ranker import Ranker


@dataclass(frozen=True)
class Recommender:
    """It holds no row and no key: every answer reads the history from the tables as they are then.

    Drift is measured from the `histograms`, which were counted at the time `counted_at`.
    """

    plan: ChoicePlan
    ranker: Ranker
    histograms: tuple[Histogram, ...]
    counted_at: int | None

    @property
    def classes(self) -> tuple[str, ...]:
        return ()
