"""Kinwise: predictions, similar records and prototypes, learnt straight from related tables.

The public surface is the REST API, the `kinwise` command and the names in `__all__`. Every module is internal.
"""

from importlib import import_module
from importlib.metadata import version

__all__ = ["Client", "Explanations", "KinwiseError", "LFWRNPCClassifier", "SNNClassifier", "SNNRegressor"]
__version__ = version("kinwise")

# Each is imported on first use: the command must start at once, and a client needs no compiler.
_HOMES = {
    "Client": "client.client",
    "Explanations": "client.answers",
    "KinwiseError": "errors",
    "LFWRNPCClassifier": "estimators.lfw_rnpc",
    "SNNClassifier": "estimators.snn",
    "SNNRegressor": "estimators.snn",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'kinwise' has no attribute {name!r}")
    return getattr(import_module(f"kinwise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
