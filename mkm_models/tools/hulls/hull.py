"""The convex hull of a model's integer points. Each of its answers is computed when it is first asked for."""

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property

import numpy as np
import pandas as pd

from ...errors import InputError, LimitError, UnsupportedError
from ...limits import limit, require
from ...standard import Form
from ...text import listing
from ..exact import Span, generators
from ..inequality import Inequality, inequalities_of, read_inequality, sides_of
from ..report import Report
from ..snapshot import group_of, groups_of, names_of, select
from ..work import Progress, UndecidedError, Work, check_time_limit, working
from .faces import Faces
from .listing import WAY_OUT, list_points
from .space import Space
from .symmetry import orbits


class Classification(str):
    """`invalid`, `valid`, `facet` or `unknown`, as a string that also holds the evidence."""

    witness: dict[str, Fraction | int] | None = None  # a feasible point that violates the inequality
    dimension: int | None = None  # of the face on which it holds with equality; -1 if no point does
    reason: str = ""

    @classmethod
    def of(
        cls, word: str, reason: str, witness: dict[str, Fraction | int] | None = None, dimension: int | None = None
    ) -> "Classification":
        made = cls(word)
        made.reason = reason
        made.witness = witness
        made.dimension = dimension
        return made

    def summary(self) -> dict[str, object]:
        witness = None if self.witness is None else {name: _plain(value) for name, value in self.witness.items()}
        return {"class": str(self), "dimension": self.dimension, "witness": witness, "reason": self.reason}


class Hull(Report):
    """The hull in the `variables`: its `dimension`, `points`, `equations`, `facets` and their `groups`."""

    def __init__(self, form: Form, on: object, time_limit: float, progress: Progress | None) -> None:
        check_time_limit(time_limit)
        is_free = form.lower < form.upper
        by_default = form.integer if form.integer.any() else is_free
        columns = np.flatnonzero(by_default).tolist() if on is None else select(form, on)
        if not columns:
            raise InputError("the model has no free variable, so it has no hull")
        require("MKM_MAX_HULL_VARIABLES", len(columns), "the hull would be on {} variables", "Name fewer with `on`")
        self.title = f"hull of {form.model.name}"
        self._space = Space(form, columns)
        self._faces = Faces(self._space)
        self._may_widen = on is None
        self._time_limit = time_limit
        self._progress = progress
        self.variables = self._space.names

    @contextlib.contextmanager
    def _finding(self, what: str) -> Iterator[Work]:
        """For an answer that has no way to say "unknown"."""
        try:
            with working(self._time_limit, self._progress) as work:
                yield work
        except UndecidedError as error:
            raise LimitError(f"the hull's {what} could not be found: {error}") from None

    @cached_property
    def _listed(self) -> np.ndarray:
        with self._finding("points") as work:
            listed = list_points(self._space, work)
        if all(listed[:, 0]):
            self._faces.points = list(listed)
            self._faces.complete = True
        return listed

    @cached_property
    def _span(self) -> Span:
        with self._finding("dimension") as work:
            return self._faces.span(work)

    @property
    def dimension(self) -> int:
        """That of the smallest affine space that holds the points; -1 if there are none."""
        return self._span.rank - 1

    @property
    def equations(self) -> list[Inequality]:
        """A basis of the equations that all points satisfy."""
        return [self._space.inequality(-vector, equation=True) for vector in self._span.equations if self._span.rank]

    @property
    def points(self) -> pd.DataFrame:
        """A line for each integer point. With continuous variables, for each vertex above one, in fractions."""
        return self._table([point for point in self._listed if point[0]])

    @property
    def rays(self) -> pd.DataFrame:
        """The directions in which the hull is unbounded."""
        return self._table([ray for ray in self._listed if not ray[0]])

    def _table(self, points: list[np.ndarray]) -> pd.DataFrame:
        return pd.DataFrame([self._space.values(point) for point in points], columns=self.variables)

    @property
    def facets(self) -> list[Inequality]:
        """One inequality for each facet, in whole numbers. It is the model's own `row`, where one defines the facet."""
        return [facet for group in self.groups for facet in group]

    @cached_property
    def groups(self) -> list[list[Inequality]]:
        """The facets, with those together that differ only by a renumbering of the variables. The simplest lead."""
        self._refuse_high_dimension()
        listed = self._listed
        if not len(listed):
            return []
        with self._finding("facets") as work:
            cone = generators(listed, work, "facets")
            is_facet = cone.tight[:, listed[:, 0] > 0].any(axis=1)  # the other ray says only that 1 ≥ 0
            tight = cone.tight[is_facet]
            numbers = orbits(listed, tight, [group_of(name) for name in self.variables], work)
        written = self._own_rows(listed)
        groups: dict[int, list[Inequality]] = {}
        for number, vector, on_facet in zip(numbers.tolist(), cone.rays[is_facet], tight):
            groups.setdefault(number, []).append(written.get(on_facet.tobytes()) or self._space.inequality(vector))
        in_order = [sorted(group, key=_simplicity) for group in groups.values()]
        return sorted(in_order, key=lambda group: _simplicity(group[0]))

    def _refuse_high_dimension(self) -> None:
        most = limit("MKM_MAX_HULL_DIMENSION")
        if len(self.variables) > most:
            with self._finding("dimension") as work:
                dimension = self._faces.span(work, enough=most + 1).rank - 1
            require("MKM_MAX_HULL_DIMENSION", dimension, "the hull's dimension is {} or more", WAY_OUT)

    def _own_rows(self, listed: np.ndarray) -> dict[bytes, Inequality]:
        """The model's rows and bounds in these variables, by the points on which each holds with equality."""
        written: dict[bytes, Inequality] = {}
        for inequality in filter(self._space.has, inequalities_of(self._space.form)):
            vector = self._space.vector(inequality)
            used = np.flatnonzero(vector)
            on_face = listed[:, used] @ vector[used] == 0
            written.setdefault(on_face.tobytes(), self._space.inequality(vector, row=inequality.row))
        return written

    def classify(self, inequality: object) -> Classification:
        """Whether an inequality is `invalid`, `valid` or a `facet`; or `unknown`, if the time runs out.

        It is a Pyomo expression, a row, or text. One with a continuous variable is judged in all the model's variables,
        unless `on` was given.
        """
        form = self._space.form
        read = read_inequality(inequality, names_of(form.variables))
        if self._space.has(read):
            with working(self._time_limit, self._progress) as work:
                return self._classified(read, work)
        if not self._may_widen:
            outside = min(read.coefficients.keys() - set(self.variables))
            raise InputError(f"the inequality has {outside}, which is not among the variables that `on` names")
        return self._in_all_variables.classify(read)

    @cached_property
    def _in_all_variables(self) -> "Hull":
        form = self._space.form
        return Hull(form, names_of(form.variables), self._time_limit, self._progress)

    def _classified(self, inequality: Inequality, work: Work) -> Classification:
        vector = self._space.vector(inequality)
        known = ""
        try:
            work.say("looking for a point that violates the inequality")
            for side in (vector, -vector) if inequality.equation else (vector,):
                point = self._faces.violator(side, work)
                if point is not None:
                    witness = self._space.values(point)
                    others = listing(f"{name} = {value}" for name, value in witness.items() if value)
                    where = f"{others}, with the rest 0" if others else "0"
                    return Classification.of("invalid", f"it cuts off the point {where}", witness=witness)
            known = "it is valid, but its face is not known: "
            if "_span" not in vars(self):
                self._span = self._faces.span(work)
            whole = self.dimension
            if all(vector @ point == 0 for point in self._faces.points):
                return Classification.of("valid", "it holds with equality at every point", dimension=whole)
            face = self._faces.span(work, vector, enough=whole - 1).rank - 1
        except UndecidedError as error:
            return Classification.of("unknown", f"{known}{error}")
        word = "facet" if 0 <= face == whole - 1 else "valid"
        reason = f"its face has dimension {face}, and the hull {whole}" if face >= 0 else "no point has equality in it"
        return Classification.of(word, reason, dimension=face)

    def classify_rows(self) -> pd.DataFrame:
        """A line for each side of each of the model's linear rows that is in these variables alone."""
        with contextlib.suppress(LimitError, UnsupportedError):
            _ = self._listed  # with the points at hand, no row needs a solve
        form = self._space.form
        sides = [side for row in range(len(form.rows)) if row not in form.indicators for side in sides_of(form, row)]
        lines = []
        with working(self._time_limit, self._progress) as work:
            for side in filter(self._space.has, sides):
                found = self._classified(side, work)
                lines.append((side.row, group_of(str(side.row)), repr(side), str(found), found.dimension))
        return pd.DataFrame(lines, columns=["row", "group", "inequality", "class", "dimension"])

    @cached_property
    def _refusal(self) -> str | None:
        """Why the facets cannot be shown."""
        try:
            _ = self.groups
        except (LimitError, UnsupportedError) as error:
            return str(error)
        return None

    def facts(self) -> dict[str, object]:
        variables = f"{len(self.variables)}: {listing(dict.fromkeys(map(group_of, self.variables)))}"
        if self._refusal:
            return {"variables": variables, "facets": f"not listed: {self._refusal}"}
        missing = sum(facet.row is None for facet in self.facets)
        return {
            "variables": variables,
            "dimension": self.dimension,
            "points": len(self.points),
            "rays": len(self.rays) or None,
            "facets": f"{len(self.facets)} in {len(self.groups)} groups; {missing} are not rows or bounds of the model",
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        if self._refusal:
            return {}
        lines = [(len(group), repr(group[0]), _written_as(group)) for group in self.groups]
        return {
            "Equations": pd.DataFrame({"equation": list(map(repr, self.equations))}),
            "Facets, one of each group": pd.DataFrame(lines, columns=["count", "facet", "in the model"]),
        }

    def summary(self) -> dict[str, object]:
        facets = [
            {"facet": repr(facet), "coefficients": facet.coefficients, "rhs": facet.rhs, "row": facet.row, "group": at}
            for at, group in enumerate(self.groups)
            for facet in group
        ]
        return {
            "variables": self.variables,
            "dimension": self.dimension,
            "points": self.points.map(_plain).to_numpy(object).tolist(),
            "rays": self.rays.to_numpy(object).tolist(),
            "equations": list(map(repr, self.equations)),
            "facets": facets,
        }


def _simplicity(facet: Inequality) -> tuple[object, ...]:
    sizes = [abs(value) for value in facet.coefficients.values()]
    return facet.row is None, len(sizes), sum(sizes), repr(facet)


def _written_as(group: list[Inequality]) -> str:
    rows = groups_of(facet.row for facet in group if facet.row is not None)
    if not rows:
        return "no"
    return ", ".join(dict.fromkeys(rows)) + ("" if len(rows) == len(group) else f" ({len(rows)} of them)")


def _plain(value: Fraction | int) -> str | int:
    return int(value) if value == int(value) else str(value)
