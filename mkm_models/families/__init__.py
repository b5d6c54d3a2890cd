"""A folder for each family of problems, with all that is particular to it. A new one is one more line below."""

from ..core.registry import register_family
from .clustering.family import CLUSTERING
from .kmin.family import LINEAR_K_MIN, NONLINEAR_K_MIN
from .robust.family import ROBUST
from .s3vm.family import SEMI_SVM
from .smkm.family import SEMI_K_MIN
from .squared_hinge.family import SQUARED_HINGE
from .svm.family import SUPPORT_VECTORS

register_family(NONLINEAR_K_MIN)
register_family(LINEAR_K_MIN)
register_family(SUPPORT_VECTORS)
register_family(ROBUST)
register_family(SEMI_K_MIN)
register_family(SEMI_SVM)
register_family(SQUARED_HINGE)
register_family(CLUSTERING)
