from kinwise.client.answers import Explanations
from kinwise.client.client import Client
from kinwise.errors import KinwiseError
from kinwise.estimators.lfw_rnpc import LFWRNPCClassifier
from kinwise.estimators.snn import SNNClassifier, SNNRegressor

__all__ = ["Client", "Explanations", "KinwiseError", "LFWRNPCClassifier", "SNNClassifier", "SNNRegressor"]
__version__: str
