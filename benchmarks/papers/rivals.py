"""The SNN paper's two rivals, tuned by grid search: an RBF network and an RBF SVM. The service has neither."""

import csv
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR

from benchmarks.papers.published import NETWORK, SVM
from benchmarks.papers.scores import Measures, Scores
from benchmarks.sets import DataSet
from kinwise.engine.arrays import Floats

INNER_FOLDS = 5
CENTRES = (8, 16, 32, 64)
PENALTIES = np.logspace(-6, 2, 9)
COSTS = (0.1, 1, 10, 100, 1000)
# A Gaussian's γ is one of these over the summed variance of the inputs.
SHARPNESSES = (1 / 64, 1 / 16, 1 / 4, 1, 4)


@dataclass(frozen=True)
class Sheet:
    """A single table. An ordinal is its rank, a missing number is NaN, and two classes are 0 and 1."""

    keys: list[str]
    cells: NDArray[np.object_]
    nominal: list[bool]
    targets: Floats
    classify: bool

    @classmethod
    def read(cls, data: DataSet) -> "Sheet":
        root, target, classify = data.model["root"], data.model["target"], data.model["task"] == "classification"
        declared = data.schema["tables"][root]
        header, *rows = csv.reader(data.files[root].read_text(encoding="utf-8").splitlines())
        columns = dict(zip(header, zip(*rows, strict=True), strict=True))
        keys, targets = list(columns.pop(declared["primary_key"][0])), columns.pop(target)
        kinds = [declared.get("columns", {}).get(name, {}) for name in columns]
        cells = [[_cell(text, kind) for text in texts] for texts, kind in zip(columns.values(), kinds, strict=True)]
        numbers = np.array(np.unique(targets, return_inverse=True)[1] if classify else targets, float)
        return cls(
            keys, np.array(cells, object).T, [kind.get("kind") == "nominal" for kind in kinds], numbers, classify
        )

    def encoder(self) -> Any:
        """Yet to be fitted. Of a nominal column, a missing value is a level of its own."""
        return make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), self.nominal),
            (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), [not flag for flag in self.nominal]),
        )


def evaluate_rival(name: str, sheet: Sheet, repeats: list[dict[str, int]]) -> Scores:
    by_fold, by_repeat = {}, []
    for repeat, assigned in enumerate(repeats):
        folds, outputs = np.array([assigned[key] for key in sheet.keys]), np.empty((2, len(sheet.keys)))
        for fold in np.unique(folds).tolist():
            test, encoder = folds == fold, sheet.encoder()
            inputs = encoder.fit_transform(sheet.cells[~test])
            unseen = encoder.transform(sheet.cells[test])
            outputs[:, test] = RIVALS[name](inputs, sheet.targets[~test], unseen, sheet.classify)
            by_fold[repeat, fold] = _measures(sheet.targets[test], outputs[:, test], sheet.classify)
        by_repeat.append(_measures(sheet.targets, outputs, sheet.classify))
    return Scores({measure: float(np.mean([each[measure] for each in by_repeat])) for measure in by_repeat[0]}, by_fold)


def _network(inputs: Floats, targets: Floats, unseen: Floats, classify: bool) -> tuple[Floats, Floats]:
    """Gaussians at k-means centres, under a ridge layer. Returns the predictions, and the outputs that MSE scores."""
    steps = [
        ("centres", KMeans(n_init=1, random_state=0)),
        ("gaussian", FunctionTransformer(lambda distances, gamma: np.exp(-gamma * distances**2))),
        ("ridge", RidgeCV(PENALTIES)),
    ]
    grid = {"centres__n_clusters": CENTRES, "gaussian__kw_args": [{"gamma": gamma} for gamma in _gammas(inputs)]}
    search = GridSearchCV(Pipeline(steps), grid, scoring="neg_mean_squared_error", cv=_inner_folds(classify))
    outputs = search.fit(inputs, targets).predict(unseen)
    return (1.0 * (outputs > 0.5), outputs.clip(0, 1)) if classify else (outputs, outputs)


def _svm(inputs: Floats, targets: Floats, unseen: Floats, classify: bool) -> tuple[Floats, Floats]:
    """The class is the side of the margin, and the probability is Platt's."""
    machine, scoring = (SVC(), "accuracy") if classify else (SVR(), "neg_mean_squared_error")
    search = GridSearchCV(machine, {"C": COSTS, "gamma": _gammas(inputs)}, scoring=scoring, cv=_inner_folds(classify))
    predictions = search.fit(inputs, targets).predict(unseen)
    if not classify:
        return predictions, predictions
    platt = CalibratedClassifierCV(search.best_estimator_, cv=_inner_folds(classify), ensemble=False)
    return predictions, platt.fit(inputs, targets).predict_proba(unseen)[:, 1]


RIVALS = {NETWORK: _network, SVM: _svm}


def _gammas(inputs: Floats) -> list[float]:
    return [sharpness / float(inputs.var(axis=0).sum()) for sharpness in SHARPNESSES]


def _inner_folds(classify: bool) -> Any:
    return (StratifiedKFold if classify else KFold)(INNER_FOLDS, shuffle=True, random_state=0)


def _cell(text: str, column: dict[str, Any]) -> str | float:
    if column.get("kind") == "nominal":
        return text
    if not text:
        return np.nan
    return float(column["levels"].index(text) if column.get("kind") == "ordinal" else text)


def _measures(targets: Floats, outputs: Floats, classify: bool) -> Measures:
    predictions, estimates = outputs
    error = {"error": 100 * float(np.mean(predictions != targets))} if classify else {}
    return error | {"MSE": float(np.mean((estimates - targets) ** 2))}
