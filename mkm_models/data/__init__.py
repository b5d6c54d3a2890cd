"""From files, arrays and frames to a `Dataset`; similarities; named data."""

from .dataset import Dataset
from .read import from_arrays, read
from .similarity import Similarity, equivalent_kernel
from .transform import Transform

__all__ = ["Dataset", "Similarity", "Transform", "equivalent_kernel", "from_arrays", "read"]
