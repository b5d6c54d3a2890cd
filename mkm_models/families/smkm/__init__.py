"""Semi-supervised Maximum K-Min: `smkm`."""

from .problem import SMKM

__all__ = ["SMKM"]
