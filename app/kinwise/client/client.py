"""The Python client."""

from kinwise.client.dataset_calls import DatasetCalls
from kinwise.client.model_calls import ModelCalls
from kinwise.client.prediction_calls import PredictionCalls
from kinwise.client.prototype_calls import PrototypeCalls
from kinwise.client.recommend_calls import RecommendCalls
from kinwise.client.report_calls import ReportCalls
from kinwise.client.run_calls import RunCalls
from kinwise.client.similar_calls import SimilarCalls
from kinwise.client.version_calls import VersionCalls


class Client(
    DatasetCalls,
    ModelCalls,
    VersionCalls,
    RunCalls,
    PredictionCalls,
    RecommendCalls,
    SimilarCalls,
    PrototypeCalls,
    ReportCalls,
):
    """Kinwise from Python: on the server at `url`, or with `data_dir`, in this process.

    `url` and `api_key` default to KINWISE_URL and KINWISE_API_KEY. Tables come back as `frames`: by default pandas if
    it is installed, else Polars, else Arrow. Every refusal is a `KinwiseError`.
    """
