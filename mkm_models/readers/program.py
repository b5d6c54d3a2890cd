"""A model file's content in plain numbers. A variable is known by its place in `Program.columns`."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Column:
    name: str
    lower: float
    upper: float
    is_integer: bool


@dataclass(slots=True)
class Terms:
    """Σ coefficient · x[column] + Σ coefficient · x[first] · x[second]."""

    columns: list[int] = field(default_factory=list)
    coefficients: list[float] = field(default_factory=list)
    products: list[tuple[int, int, float]] = field(default_factory=list)

    def take(self, column: int) -> float:
        """Remove the linear terms in this column, and return its coefficient."""
        total = 0.0
        while column in self.columns:
            place = self.columns.index(column)
            del self.columns[place]
            total += self.coefficients.pop(place)
        return total

    def has_product_of(self, column: int) -> bool:
        return any(column in (first, second) for first, second, _ in self.products)

    def negated(self) -> "Terms":
        coefficients = [-coefficient for coefficient in self.coefficients]
        products = [(first, second, -coefficient) for first, second, coefficient in self.products]
        return Terms(list(self.columns), coefficients, products)


@dataclass(slots=True)
class Row:
    """lower ≤ terms ≤ upper. With a `switch`, (column, value), it holds only when that binary has that value."""

    name: str
    terms: Terms
    lower: float
    upper: float
    switch: tuple[int, int] | None = None


@dataclass(slots=True)
class OrderedSet:
    """An SOS constraint."""

    name: str
    level: int
    columns: list[int]
    weights: list[float]


@dataclass
class Program:
    """`helpers` are the columns that only served the file's format or its parser, and are in no row any more."""

    columns: list[Column]
    objective_name: str
    objective: Terms
    constant: float
    maximises: bool
    rows: list[Row] = field(default_factory=list)
    sets: list[OrderedSet] = field(default_factory=list)
    helpers: set[int] = field(default_factory=set)
