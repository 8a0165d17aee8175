"""The kinds of model. The catalog, jobs, files and exports treat them alike: each has a `plan` with a `misfit`."""

from kinwise.model.recommender import Recommender
from kinwise.model.trained import Trained

Stored = Trained | Recommender
