"""Which of two formulations has the tighter relaxation, and the order among several."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from ...errors import InputError
from ...standard import Form
from ...standard.form import OBJECTIVE
from ...text import listing
from ..report import Report
from ..snapshot import groups_of, names_of, select
from ..work import Work
from .containment import Containment, Witness, containment
from .region import ABSOLUTE, Region

SHARE_OF_BOUND = 0.1  # of the time left, for a relaxation's optimum
PASSES = 2
GENEROSITY = 1.5  # times an equal share of the time, since most pairs need far less
VERDICTS = {(True, True): "equal", (True, False): "first", (False, True): "second", (False, False): "neither"}
_IN_WORDS = {
    "first": "{0} is strictly tighter than {1}",
    "second": "{1} is strictly tighter than {0}",
    "equal": "{0} and {1} have the same relaxation",
    "neither": "neither of {0} and {1} lies inside the other",
    "unknown": "the order of {0} and {1} is not settled",
}
_ANSWERS = {True: "yes", False: "no", None: "unknown"}


@dataclass(repr=False)
class Strength(Report):
    """`verdict` says whose relaxation lies strictly inside the other's, in the `variables`."""

    names: tuple[str, str]
    variables: list[str]  # with `objective` last, if its epigraph is compared
    bounds: tuple[float | None, float | None]  # the relaxations' optima
    findings: list[Containment]  # of the first in the second, and of the second in the first
    title: str = "strength of two relaxations"

    @property
    def first_inside(self) -> bool | None:
        return self.findings[0].inside

    @property
    def second_inside(self) -> bool | None:
        return self.findings[1].inside

    @property
    def verdict(self) -> str:
        """`first`, `second`, `equal`, `neither` or `unknown`."""
        if self.first_inside is None or self.second_inside is None:
            return "unknown"
        return VERDICTS[self.first_inside, self.second_inside]

    @property
    def witnesses(self) -> list[Witness]:
        """For each relaxation that is not inside the other, a point that shows it."""
        return [finding.witness for finding in self.findings if finding.witness is not None]

    def facts(self) -> dict[str, object]:
        first, second = self.names
        return {
            "verdict": f"{self.verdict}: {_IN_WORDS[self.verdict].format(first, second)}",
            "compared in": listing(dict.fromkeys(groups_of(self.variables))),
            f"bound of {first}": self.bounds[0],
            f"bound of {second}": self.bounds[1],
            f"{first} inside {second}": f"{_ANSWERS[self.first_inside]}: {self.findings[0].reason}",
            f"{second} inside {first}": f"{_ANSWERS[self.second_inside]}: {self.findings[1].reason}",
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        rows = [(point.inside, repr(point.inequality), point.violation) for point in self.witnesses]
        values = {f"point of {point.inside}": [point[name] for name in self.variables] for point in self.witnesses}
        points = pd.DataFrame(values, index=pd.Index(self.variables, name="variable"))
        return {
            "Witnesses": pd.DataFrame(rows, columns=["a point of", "violates", "by"]),
            "Their values, where not 0": points[points.abs().gt(ABSOLUTE).any(axis=1)].reset_index(),
        }

    def summary(self) -> dict[str, object]:
        witnesses = [
            {
                "inside": point.inside,
                "outside": point.outside,
                "point": dict(point),
                "row": point.row,
                "inequality": repr(point.inequality),
                "violation": point.violation,
            }
            for point in self.witnesses
        ]
        return {
            "first": self.names[0],
            "second": self.names[1],
            "verdict": self.verdict,
            "first_inside": self.first_inside,
            "second_inside": self.second_inside,
            "reasons": [finding.reason for finding in self.findings],
            "variables": self.variables,
            "bounds": list(self.bounds),
            "witnesses": witnesses,
        }


def compare_two(
    forms: Mapping[str, Form], on: object, objective: bool | None, work: Work, earlier: Strength | None = None
) -> Strength:
    """What an `earlier` comparison of the two has settled is kept."""
    (first_name, first), (second_name, second) = forms.items()
    shared = _compared_variables(first, second, on)
    epigraph = None
    if _compares_objective(first, second, shared, objective if on is None else bool(objective)):
        taken = {*names_of(first.variables), *names_of(second.variables)}
        epigraph = next(
            name for name in ("objective" + "_" * extra for extra in itertools.count()) if name not in taken
        )
        shared.append(epigraph)
    regions = {name: Region(form, work, epigraph) for name, form in forms.items()}
    if earlier is None:
        bounds = [
            None if form.objective is None else regions[name].bound(work.share(SHARE_OF_BOUND))
            for name, form in forms.items()
        ]
        earlier = Strength((first_name, second_name), shared, (bounds[0], bounds[1]), [Containment(None, "")] * 2)
    findings = list(earlier.findings)
    for at, (inner, outer) in enumerate(itertools.permutations(forms)):
        if findings[at].inside is None:
            is_last = at == 1 or findings[1].inside is not None
            stage = work.share(1.0 if is_last else 0.5).titled(f"{inner} inside {outer}?")
            findings[at] = containment(regions[inner], regions[outer], shared, stage)
        witness = findings[at].witness
        if witness is not None:
            witness.inside = inner
            witness.outside = outer
    return replace(earlier, findings=findings)


def _compared_variables(first: Form, second: Form, on: object) -> list[str]:
    if on is None:
        meaning_in_second = {variable.name: variable.meaning for variable in second.variables}
        alike = [variable for variable in first.variables if variable.name in meaning_in_second]
        shared = [item.name for item in alike if len({item.meaning, meaning_in_second[item.name]} - {""}) < 2]
        if not shared:
            raise InputError("the two models have no variable of the same name; name alike those that mean the same")
        return shared
    shared = names_of(first.variables[column] for column in select(first, on))
    one_sided = set(shared) ^ set(names_of(second.variables[column] for column in select(second, on)))
    if one_sided:
        raise InputError(f"only one of the two models has the variable {min(one_sided)}")
    return shared


def _compares_objective(first: Form, second: Form, shared: list[str], wanted: bool | None) -> bool:
    """By default, if an objective has a variable that is not compared, since its strength may then lie there."""
    comparable = first.objective is not None and second.objective is not None and first.sense == second.sense
    if wanted and not comparable:
        raise InputError("to compare the objectives, both models need one, and both must minimise or both maximise")
    if wanted is not None:
        return wanted
    in_objectives = {form.variables[at].name for form in (first, second) for at in form.columns_in(OBJECTIVE)}
    return comparable and not in_objectives <= set(shared)


@dataclass(repr=False)
class Order(Report):
    """The `pairs` of several formulations, by their two names."""

    pairs: dict[tuple[str, str], Strength]
    title: str = "order of the relaxations"

    def _names_with(self, name: str, verdict: str) -> list[str]:
        """The others against which `name`, taken as the first, has this verdict."""
        mirrored = {"first": "second", "second": "first"}.get(verdict, verdict)
        as_first = [second for (first, second), pair in self.pairs.items() if first == name and pair.verdict == verdict]
        return as_first + [
            first for (first, second), pair in self.pairs.items() if second == name and pair.verdict == mirrored
        ]

    @property
    def table(self) -> pd.DataFrame:
        """A line for each formulation, from the one that is tighter than the most others."""
        bounds = {name: bound for pair in self.pairs.values() for name, bound in zip(pair.names, pair.bounds)}
        columns = {"tighter than": "first", "equal to": "equal", "incomparable with": "neither", "unknown": "unknown"}
        lines = [
            {"formulation": name, "bound": bounds[name]}
            | {title: ", ".join(self._names_with(name, verdict)) for title, verdict in columns.items()}
            for name in sorted(bounds, key=lambda name: -len(self._names_with(name, "first")))
        ]
        return pd.DataFrame(lines)

    def facts(self) -> dict[str, object]:
        unknown = sum(pair.verdict == "unknown" for pair in self.pairs.values())
        return {"pairs": f"{len(self.pairs)}, of which {unknown} are not settled"}

    def tables(self) -> dict[str, pd.DataFrame]:
        lines = [
            (
                *names,
                pair.verdict,
                _ANSWERS[pair.first_inside],
                _ANSWERS[pair.second_inside],
                pair.facts()["compared in"],
            )
            for names, pair in self.pairs.items()
        ]
        columns = ["first", "second", "verdict", "first inside", "second inside", "compared in"]
        return {"Formulations": self.table, "Pairs": pd.DataFrame(lines, columns=columns)}

    def summary(self) -> dict[str, object]:
        return {"order": self.table.to_dict("records"), "pairs": [pair.summary() for pair in self.pairs.values()]}


def compare_all(forms: Mapping[str, Form], on: object, objective: bool | None, work: Work) -> Order:
    """Each pair gets a part of the time, and those that it leaves open get the rest."""
    pairs: dict[tuple[str, str], Strength] = {}
    waiting = list(itertools.combinations(forms, 2))
    for _ in range(PASSES):
        for done, names in enumerate(waiting):
            stage = work.share(min(1.0, GENEROSITY / (len(waiting) - done)))
            pairs[names] = compare_two({name: forms[name] for name in names}, on, objective, stage, pairs.get(names))
        _close_chains(pairs)
        waiting = [names for names, pair in pairs.items() if pair.verdict == "unknown"]
    return Order(pairs)


def _close_chains(pairs: dict[tuple[str, str], Strength]) -> None:
    """What lies inside a relaxation that lies inside a third, in the same variables, lies inside the third."""
    sides = {
        (*pair.names[::step], frozenset(pair.variables)): (pair, at)
        for pair in pairs.values()
        for at, step in ((0, 1), (1, -1))
    }
    inside = {key for key, (pair, at) in sides.items() if pair.findings[at].inside}
    for middle in dict.fromkeys(name for names in pairs for name in names):
        for (inner, outer, variables), (pair, at) in sides.items():
            if pair.findings[at].inside is None and {(inner, middle, variables), (middle, outer, variables)} <= inside:
                pair.findings[at] = Containment(True, f"it lies inside {middle}, which does")
                inside.add((inner, outer, variables))
