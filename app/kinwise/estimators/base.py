"""What the estimators share: from scikit-learn's conventions to a learner's, and back."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d

from kinwise.engine.arrays import Floats
from kinwise.engine.measures.measure import Examples
from kinwise.errors import InvalidInput
from kinwise.estimators.features import read_forest
from kinwise.learn.fitting import fit
from kinwise.learn.protocol import Params, Training
from kinwise_schemas import models


class _Bounds(models.Params):
    """The service's bounds, but with any small `alpha`: scikit-learn expects that, and the formula allows it."""

    alpha: float | None = Field(default=None, gt=0, le=100)


class Estimator(BaseEstimator):
    _algorithm: ClassVar[str]
    # The fitted attribute of each parameter that the learner may choose.
    _chosen: ClassVar[dict[str, str]]
    random_state: int | np.random.RandomState | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_predictor")

    def _learn(self, X: Any, targets: Floats, classes: int) -> Floats:
        """Fit the learner, and return each prototype's class position, or its members' mean target."""
        params, forest = self._params(), read_forest(self, X)
        check_consistent_length(range(forest.size), targets)
        training = Training(forest, np.arange(forest.size), targets, classes, seed=self._seed())
        try:
            fitted = fit(self._algorithm, training, params)
        except InvalidInput as error:
            raise ValueError(error.detail) from error
        self._node, self._predictor = forest.node, fitted.predictor
        scorer = fitted.predictor.scorer
        prototypes = scorer.prototypes(training)
        places = {field.column: at for at, field in enumerate(forest.node.fields)}
        self.prototype_indices_ = prototypes.positions.copy()
        self.prototype_weights_ = np.zeros((len(prototypes.positions), len(places)))
        for attribute, weights in zip(scorer.measure.encoder.attributes, prototypes.weights.T, strict=True):
            self.prototype_weights_[:, places[str(attribute.column)]] += weights
        for name, fitted_name in self._chosen.items():
            setattr(self, fitted_name, fitted.params[name])
        return prototypes.labels

    def _estimates(self, X: Any) -> Floats:
        check_is_fitted(self)
        forest = read_forest(self, X, self._node)
        return self._predictor.predict(Examples(forest, np.arange(forest.size))).values

    def _params(self) -> Params:
        """The checked parameters. A bad one raises pydantic's error, which is a ValueError as scikit-learn expects."""
        given = {name: value for name, value in self.get_params().items() if name != "random_state"}
        checked = _Bounds.model_validate(given, by_name=True)
        return Params(**checked.model_dump(exclude_none=True, by_alias=False))

    def _seed(self) -> int:
        """The learner's seed: `random_state` itself if it is an integer, and else one drawn from it."""
        state = check_random_state(self.random_state)
        return int(self.random_state) if isinstance(self.random_state, Integral) else int(state.randint(2**31 - 1))

    def _target(self, y: Any, dtype: type | None) -> Any:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        return column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y", estimator=self), warn=True)


class Classifier(ClassifierMixin, Estimator):
    def fit(self, X: Any, y: Any) -> Self:
        """Learn from an array of numbers, or a pandas, Polars or Arrow table. X may have missing values."""
        y = self._target(y, None)
        check_classification_targets(y)
        classes, positions = np.unique(y, return_inverse=True)
        self._check_classes(len(classes))
        labels = self._learn(X, positions.astype(np.float64), len(classes))
        self.classes_, self.prototype_labels_ = classes, classes[labels.astype(np.int64)]
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Calibrated probabilities, with a column for each of `classes_`."""
        return self._estimates(X)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _check_classes(self, count: int) -> None:
        if count < 2:
            raise ValueError("y has only one class. Give rows of at least two.")


class Regressor(RegressorMixin, Estimator):
    def fit(self, X: Any, y: Any) -> Self:
        """Learn from an array of numbers, or a pandas, Polars or Arrow table. X may have missing values."""
        y = self._target(y, np.float64)
        if len(y) < 2:
            raise ValueError("There is only 1 sample. Give at least two.")
        self.prototype_labels_ = self._learn(X, y, 0)
        return self

    def predict(self, X: Any) -> Floats:
        """The estimate for each row."""
        return self._estimates(X)[:, 0]
