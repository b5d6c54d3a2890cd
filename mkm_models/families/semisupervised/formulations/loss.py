"""What the shared formulations ask of a problem: its objective, as rows and a Pyomo objective."""

import abc
from typing import Generic, TypeVar

import numpy as np

from ....blocks.aliases import Component, Expression
from ....core.formulation import Model
from ..bounds import Bounds
from ..problem import SemiSupervised

S = TypeVar("S", bound=SemiSupervised)


class Loss(abc.ABC, Generic[S]):
    """The objective comes in two forms: in the signed margins g_j = (2 d_j - 1) f_j, and in t_j = min(g_j, s)."""

    @abc.abstractmethod
    def add_params(self, m: Model, problem: S) -> None:
        """The weights in the objective, such as C."""

    @abc.abstractmethod
    def useful_margin(self, bounds: Bounds) -> np.ndarray:
        """For each unlabelled point, a margin above which the objective gains nothing more."""

    @abc.abstractmethod
    def add_in_margins(self, m: Model, problem: S, g: Component) -> None: ...

    @abc.abstractmethod
    def encode_margins(self, m: Model, problem: S, g: np.ndarray) -> np.ndarray:
        """Set the variables of `add_in_margins`. Returns as much of each margin as is useful."""

    @abc.abstractmethod
    def add_level(self, m: Model, problem: S, bounds: Bounds, domain: Component) -> float:
        """Keep the variables t at most s. Returns the largest that s can be."""

    @abc.abstractmethod
    def add_in_capped(self, m: Model, problem: S, squares: Expression) -> None:
        """`squares` is wᵀw, or an upper bound on it that the objective will press down."""

    @abc.abstractmethod
    def encode_level(self, m: Model, problem: S, g: np.ndarray) -> float:
        """Set s for these margins, and return it."""

    @abc.abstractmethod
    def latex_in_margins(self, problem: S, g: str = "g_j") -> dict[str, str]: ...

    @abc.abstractmethod
    def latex_in_capped(self, problem: S, squares: str) -> dict[str, str]: ...
