"""SCIP's parser, and the way from its variables and constraints to a `Program`."""

import contextlib
import math
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyscipopt

from ..errors import InputError, UnsupportedError
from ..limits import require_coefficients
from .lp_text import undisguised
from .program import Column, OrderedSet, Program, Row, Terms
from .text import Prepared

INFINITE = 1e20  # from which a bound or a side is none, as for every solver
SMALLEST_COEFFICIENT = 1e-20  # the least that SCIP can be told to keep; by default it drops those below 1e-9
STANDARD_ERROR = 2
_SOS_LEVELS = {"SOS1": 1, "SOS2": 2}
_ERROR = re.compile(r"ERROR: (?!Error <)(.*)")
_IGNORED = re.compile(r'Warning line (?P<line>\d+): (?P<what>\w+ "(?P<first>.*?)" for [\w ]+ "(?P<second>.*)") ignored')


@contextlib.contextmanager
def _errors_to(path: Path) -> Iterator[None]:
    """SCIP prints a syntax error from C, and tells Python only that there was one."""
    if sys.stderr is not None:
        sys.stderr.flush()
    kept = os.dup(STANDARD_ERROR)
    try:
        with open(path, "wb") as file:
            os.dup2(file.fileno(), STANDARD_ERROR)
        yield
    finally:
        os.dup2(kept, STANDARD_ERROR)
        os.close(kept)


def _read(scip: pyscipopt.Model, prepared: Prepared) -> None:
    scip.hideOutput()
    scip.setParam("numerics/epsilon", SMALLEST_COEFFICIENT)
    scip.setParam("display/verblevel", 5)  # only then does it say which entries it passes over
    with tempfile.TemporaryDirectory(prefix="mkm-") as name:
        file = Path(name) / f"model.{prepared.format}"
        errors = Path(name) / "errors"
        log = Path(name) / "log"
        file.write_bytes(prepared.text.encode())
        scip.setLogfile(str(log))
        try:
            with _errors_to(errors):
                scip.readProblem(str(file))
        except Exception as error:
            said = _ERROR.search(errors.read_text("utf-8", errors="replace"))
            raise InputError(_explained(said[1] if said else str(error), prepared.text)) from None
        finally:
            scip.setLogfile(None)
        _refuse_ignored_entries(log.read_text("utf-8", errors="replace"))


def _explained(complaint: str, text: str) -> str:
    """The parser's complaint, with the line that it is about."""
    complaint = complaint.strip().rstrip(".")
    numbered = re.search(r"in line (\d+)", complaint)
    lines = text.split("\n")
    if numbered is not None and 1 <= int(numbered[1]) <= len(lines):
        complaint += f". The line is {lines[int(numbered[1]) - 1].strip()[:80]!r}"
    return undisguised(complaint)


def _refuse_ignored_entries(log: str) -> None:
    """An entry of an .mps may be passed over only if it is in a free row, which constrains nothing."""
    free_rows = set()
    for ignored in _IGNORED.finditer(log):
        if ignored["what"].startswith("row "):
            free_rows.add(ignored["first"])
        elif ignored["second"] not in free_rows:
            raise InputError(f"line {ignored['line']} has an entry that cannot be placed: {ignored['what']}")


def _side(value: float) -> float:
    if math.isnan(value):
        raise InputError("it has a bound or a right-hand side that is not a number")
    return math.copysign(math.inf, value) if abs(value) >= INFINITE else value


class _Copier:
    """Copies the problem that SCIP has read."""

    def __init__(self, scip: pyscipopt.Model, objective_name: str) -> None:
        self.scip = scip
        self.variables = sorted(scip.getVars(), key=pyscipopt.Variable.getIndex)  # in the order of the file
        self.column = {variable.getIndex(): column for column, variable in enumerate(self.variables)}
        self.named = {variable.name: column for column, variable in enumerate(self.variables)}
        self.coefficient_count = 0
        priced = [column for column, variable in enumerate(self.variables) if variable.getObj()]
        self.program = Program(
            columns=[self._column(variable) for variable in self.variables],
            objective_name=objective_name,
            objective=Terms(priced, [self.variables[column].getObj() for column in priced]),
            constant=scip.getObjoffset(),
            maximises=scip.getObjectiveSense() == "maximize",
        )

    def _column(self, variable: pyscipopt.Variable) -> Column:
        lower = _side(variable.getLbOriginal())
        upper = _side(variable.getUbOriginal())
        return Column(undisguised(variable.name), lower, upper, variable.vtype() in ("BINARY", "INTEGER"))

    def _columns_of(self, constraint: pyscipopt.Constraint) -> list[int]:
        return [self.column[variable.getIndex()] for variable in self.scip.getConsVars(constraint)]

    def _linear_terms(self, constraint: pyscipopt.Constraint) -> Terms:
        return Terms(self._columns_of(constraint), self.scip.getConsVals(constraint))

    def _quadratic_terms(self, constraint: pyscipopt.Constraint) -> Terms:
        products, squares, linear = self.scip.getTermsQuadratic(constraint)
        products += [(variable, variable, coefficient) for variable, coefficient, _ in squares if coefficient]
        linear += [(variable, coefficient) for variable, _, coefficient in squares if coefficient]
        return Terms(
            [self.column[variable.getIndex()] for variable, _ in linear],
            [coefficient for _, coefficient in linear],
            [(self.column[x.getIndex()], self.column[y.getIndex()], coefficient) for x, y, coefficient in products],
        )

    def _row(self, constraint: pyscipopt.Constraint, terms: Terms) -> Row:
        self.coefficient_count += len(terms.columns) + len(terms.products)
        lower = _side(self.scip.getLhs(constraint))
        upper = _side(self.scip.getRhs(constraint))
        return Row(undisguised(constraint.name), terms, lower, upper)

    def _switched_row(self, indicator: pyscipopt.Constraint) -> Row:
        """SCIP holds `z = 1 -> a x <= b` as the row `a x - s <= b`, and the rule that z = 1 makes the slack s zero."""
        linear = self.scip.getLinearConsIndicator(indicator)
        row = self._row(linear, self._linear_terms(linear))
        row.name = undisguised(indicator.name)
        slack = self.column[self.scip.getSlackVarIndicator(indicator).getIndex()]
        row.terms.take(slack)
        self.program.helpers.add(slack)
        binary = self.scip.getConsVars(indicator)[0]
        if binary.getStatus() == "NEGATED":
            row.switch = (self.named[binary.name.removesuffix("_neg")], 0)
        else:
            row.switch = (self.column[binary.getIndex()], 1)
        return row

    def copy(self) -> Program:
        constraints = [(constraint.getConshdlrName(), constraint) for constraint in self.scip.getConss()]
        indicators = [constraint for kind, constraint in constraints if kind == "indicator"]
        inside_indicators = {self.scip.getLinearConsIndicator(indicator) for indicator in indicators}
        rows = self.program.rows
        for kind, constraint in constraints:
            if kind == "linear":
                if constraint not in inside_indicators:
                    rows.append(self._row(constraint, self._linear_terms(constraint)))
            elif kind == "nonlinear":
                rows.append(self._row(constraint, self._quadratic_terms(constraint)))
            elif kind == "indicator":
                rows.append(self._switched_row(constraint))
            elif kind in _SOS_LEVELS:
                self.program.sets.append(self._ordered_set(constraint, _SOS_LEVELS[kind]))
            else:
                raise _unsupported(kind, undisguised(constraint.name))
        require_coefficients(self.coefficient_count)
        return self.program

    def _ordered_set(self, constraint: pyscipopt.Constraint, level: int) -> OrderedSet:
        """SCIP has sorted the members by their weights, and that order is all that the weights say."""
        columns = self._columns_of(constraint)
        ranks = [float(rank) for rank in range(1, len(columns) + 1)]
        return OrderedSet(undisguised(constraint.name), level, columns, ranks)


def _unsupported(kind: str, name: str) -> UnsupportedError:
    if kind == "bounddisjunction":
        variable = name.removeprefix("semicont_")
        return UnsupportedError(f"the variable {variable} is semi-continuous, which is not read; give it a binary")
    return UnsupportedError(f"its constraint {name} is of the kind `{kind}`, which is not read")


def _refuse_doubtful_bounds(program: Program, text: str) -> None:
    """In an .mps, CPLEX takes a negative upper bound to remove the lower bound of 0, and SCIP does not."""
    for column in program.columns:
        if column.upper < 0 and column.lower == 0:
            stated = re.search(rf"\n\s+L[OI]\s+(\S+\s+)?{re.escape(column.name)}\s", text)
            if stated is None:
                raise InputError(
                    f"{column.name} has a negative upper bound and no lower one, which solvers read differently; "
                    "give it a bound LO or MI"
                )


def parse(prepared: Prepared) -> Program:
    scip = pyscipopt.Model()
    _read(scip, prepared)
    program = _Copier(scip, prepared.objective_name).copy()
    if prepared.format == "mps":
        _refuse_doubtful_bounds(program, prepared.text)
    for terms in [program.objective, *(row.terms for row in program.rows)]:
        if not math.isfinite(sum(terms.coefficients) + sum(coefficient for _, _, coefficient in terms.products)):
            raise InputError("it has a coefficient that is infinite or not a number")
    return program
