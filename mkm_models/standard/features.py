"""The features by which a model, a solver and a file format are matched."""

import enum


class Feature(enum.Enum):
    """What a model can hold beyond a linear program. A solver or file format lists those that it takes."""

    INTEGER = "integer variables"
    QUADRATIC_OBJECTIVE = "a quadratic objective"
    QUADRATIC_ROWS = "quadratic constraints"
    INTEGER_QUADRATIC = "integer variables with quadratic terms"
    NONCONVEX = "non-convex quadratic terms"
    NONLINEAR = "general nonlinear terms"
    SOS = "SOS constraints"
    INDICATOR = "indicator constraints"
    PSD = "semidefinite (PSD) constraints"
