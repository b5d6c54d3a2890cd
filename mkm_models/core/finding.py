"""One line of a verifier's report."""

from dataclasses import dataclass

from ..text import number

AGREEMENT = 3e-4  # within which two solves count as equal: two gaps of 1e-4, and the solvers' feasibility tolerances


@dataclass(frozen=True)
class Check:
    """`ok` is None if the check was skipped; `detail` then says why."""

    name: str
    ok: bool | None
    value: object = None
    expected: object = None
    detail: str = ""

    def cells(self) -> list[str]:
        result = {None: "skipped", True: "ok", False: "FAILED"}[self.ok]
        return [self.name, result, number(self.value), number(self.expected), self.detail]
