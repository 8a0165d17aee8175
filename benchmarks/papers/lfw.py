"""The LFW-RNPC paper's experiment: training and test accuracy against z, over repeated stratified folds.

As in the paper, an example gets its nearest prototype's label. The service would calibrate that on inner folds, so
this works on the algorithm itself.
"""

from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.papers.curves import Curve, corrected_interval
from benchmarks.papers.domains import DOMAINS
from benchmarks.papers.published import TITLES
from benchmarks.report import table
from benchmarks.sets import DataSet
from kinwise.engine.arrays import Floats
from kinwise.examples.study import prepare
from kinwise.learn.papers.classifier import Classifier
from kinwise.learn.papers.descent import ROUNDS, Descent, usual_most
from kinwise.learn.papers.evolution import Evolution
from kinwise.learn.papers.screened import read
from kinwise.learn.protocol import Params, Training
from kinwise.learn.validation.splits import Split, splits_of, stratified
from kinwise.services.datasets import Upload
from kinwise.services.service import Service
from kinwise.settings import Settings
from kinwise_schemas.datasets import DatasetSchema
from kinwise_schemas.models import Question

ZS, QUICK_ZS = (0.0, 0.1, 0.25, 0.5, 1.0), (0.0, 0.5)
REPEATS, FOLDS = 4, 10
FORMS = {"the paper's": Params(paper=True), "ours": Params(set_distance="profile")}

# By the set's title, then by the form.
Curves = dict[str, dict[str, Curve]]


def measure(folder: Path, processes: int, quick: bool) -> Curves:
    with TemporaryDirectory(prefix="kinwise-papers-") as directory:
        scratch = Path(directory)
        sets = [*(domain.write(scratch) for domain in DOMAINS), DataSet.read(folder / "musk1")]
        with Service(Settings(data_dir=scratch / "service", threads=1)) as service:
            examples = {TITLES[data.name]: load(service, data) for data in sets}
    zs, repeats = (QUICK_ZS, 1) if quick else (ZS, REPEATS)
    curves: Curves = {title: {} for title in examples}
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        for title, training in examples.items():
            rng = training.rng("paper's folds")
            splits = [split for _ in range(repeats) for split in splits_of(stratified(training, FOLDS, rng))]
            for form, params in FORMS.items():
                found = np.array(list(pool.map(partial(accuracies, training, params, zs), splits, range(len(splits)))))
                curves[title][form] = Curve(zs, found[:, :, 0], found[:, :, 1])
    return curves


def load(service: Service, data: DataSet) -> Training:
    with ExitStack() as stack:
        uploads = [Upload(path.name, stack.enter_context(path.open("rb"))) for path in data.files.values()]
        service.datasets.create(data.name, uploads, DatasetSchema.model_validate(data.schema))
    question = Question(dataset=data.name, algorithm="lfw-rnpc", **data.model)
    with service.datasets.read(data.name) as snapshot:
        return prepare(snapshot, question, service.settings.max_forest_cells).fetch()[0]


def accuracies(examples: Training, params: Params, zs: tuple[float, ...], split: Split, seed: int) -> Floats:
    """The training and the test accuracy for each z. Every z starts from the same seed."""
    training, test = replace(examples.take(split.train), seed=seed), examples.take(split.test)
    (recipe,) = training.recipes(params, matching_budget=0)
    with threadpool_limits(1):
        if params.paper:
            classifiers = list(map(Evolution(training, recipe, params).run, zs))
        else:
            found = read(training, recipe, params, sees_gaps=True)
            begin = partial(Descent, training, found.encoder, found.rows, found.weights, np.arange(len(training)))
            classifiers = [begin().run(usual_most(training), ROUNDS, z) for z in zs]
        return np.array([[_accuracy(classifier, part) for part in (training, test)] for classifier in classifiers])


def summary(curves: Curves, processes: int) -> str:
    headings = ["data", "form", "z = 0: training", "test", "best z > 0", "training", "test"]
    rows = [[title, form, *_figures(curve)] for title, forms in curves.items() for form, curve in forms.items()]
    return table([*headings, "test gain, in points", "95 % interval", "z > 0 is"], rows, threads=processes)


def _accuracy(classifier: Classifier, part: Training) -> float:
    regions = classifier.measure.anchor(part.examples().encoded(classifier.measure.encoder)).owner_rows()
    return 100 * float(np.mean(classifier.labels[regions] == part.labels))


def _figures(curve: Curve) -> list[str]:
    plain, weighted = ([f"{part[:, z].mean():.1f} %" for part in (curve.training, curve.test)] for z in (0, curve.best))
    gains = curve.test[:, curve.best] - curve.test[:, 0]
    low, high = corrected_interval(gains, FOLDS)
    verdict = "**better**" if low > 0 else "**worse**" if high < 0 else "not told apart"
    return [
        *plain,
        f"{curve.zs[curve.best]:g}",
        *weighted,
        f"{gains.mean():+.1f}",
        f"{low:+.1f} to {high:+.1f}",
        verdict,
    ]
