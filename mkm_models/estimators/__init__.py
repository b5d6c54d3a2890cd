"""The models as scikit-learn estimators. After `fit`, each has `problem_`, `solution_` and the Pyomo `model_`."""

from .clustering import MaxMarginClustering
from .semisupervised import L2S3VMClassifier, S3VMClassifier, SMKMClassifier
from .supervised import LinearMKMClassifier, NMKMClassifier

__all__ = [
    "L2S3VMClassifier",
    "LinearMKMClassifier",
    "MaxMarginClustering",
    "NMKMClassifier",
    "S3VMClassifier",
    "SMKMClassifier",
]
