"""The models as scikit-learn estimators. After `fit`, each has `problem_`, `solution_` and the Pyomo `model_`."""

from .auto.classifier import AutoS3VMClassifier
from .clustering import MaxMarginClustering
from .semisupervised import L2S3VMClassifier, S3VMClassifier, SMKMClassifier
from .supervised import LinearMKMClassifier, NMKMClassifier, RobustSVMClassifier

__all__ = [
    "AutoS3VMClassifier",
    "L2S3VMClassifier",
    "LinearMKMClassifier",
    "MaxMarginClustering",
    "NMKMClassifier",
    "RobustSVMClassifier",
    "S3VMClassifier",
    "SMKMClassifier",
]
