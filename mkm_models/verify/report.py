"""A list of named checks."""

import html
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ..core.finding import Check
from ..core.problem import Point, Problem
from ..core.solution import Solution
from ..files import plain
from ..standard import Form, worst_violations
from ..standard.checks import TOLERANCE
from ..text import printable

COLUMNS = ("check", "result", "value", "expected", "detail")


@dataclass(repr=False)
class Report:
    """The result of a verification. It is true if it is `ok`.

    Attributes:
        checks: Each has a `name`, `ok` (None if it was skipped), `value`, `expected` and `detail`.
        value: The objective, or the sum of the K largest entries, where there is one.
        conclusion: What the checks prove together.
        solution: The answer that `check` was given, as a classifier.
    """

    checks: list[Check] = field(default_factory=list)
    value: float | None = None
    conclusion: str = ""
    solution: Solution | None = None

    @property
    def ok(self) -> bool:
        """Nothing failed, and something was checked."""
        return not self.failed and any(check.ok for check in self.checks)

    def __bool__(self) -> bool:
        return self.ok

    @property
    def failed(self) -> list[Check]:
        return [check for check in self.checks if check.ok is False]

    def add(self, name: str, ok: object, value: object = None, expected: object = None, detail: str = "") -> None:
        self.checks.append(Check(name, bool(ok), value, expected, detail))

    def skip(self, name: str, reason: str, value: object = None) -> None:
        self.checks.append(Check(name, None, value, detail=reason))

    def close(self, name: str, value: float, expected: float, tolerance: float = 1e-4, detail: str = "") -> None:
        self.add(name, abs(value - expected) <= tolerance * max(1, abs(expected)), value, expected, detail)

    def violations(self, form: Form, x: np.ndarray, tolerance: float = TOLERANCE) -> None:
        for kind, (amount, name) in worst_violations(form, x).items():
            self.add(kind, amount <= tolerance, amount, 0.0, f"worst at {name}" if name else "none is violated")

    def feasible(self, problem: Problem, point: Point) -> None:
        broken = problem.infeasibility(point)
        self.add("feasible for the problem", not broken, detail=broken or "checked on the data")

    def summary(self) -> dict[str, Any]:
        own = {"ok": self.ok, "value": self.value, "conclusion": self.conclusion, "checks": [*map(asdict, self.checks)]}
        return plain((self.solution.summary() if self.solution else {}) | own)

    def __repr__(self) -> str:
        lines = ["  ".join(cell for cell in check.cells() if cell not in ("", "-")) for check in self.checks]
        return "\n".join([f"Report(ok={self.ok})", *map(printable, lines)])

    def _repr_html_(self) -> str:
        rows = [("th", COLUMNS), *(("td", check.cells()) for check in self.checks)]
        body = "".join(
            "<tr>" + "".join(f"<{tag}>{html.escape(c)}</{tag}>" for c in cells) + "</tr>" for tag, cells in rows
        )
        return f"<table><caption>{'ok' if self.ok else 'not ok'}</caption>{body}</table>"
