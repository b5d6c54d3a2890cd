"""The semi-supervised SVM: `s3vm`."""

from .problem import S3VM

__all__ = ["S3VM"]
