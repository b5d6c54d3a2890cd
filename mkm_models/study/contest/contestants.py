"""Who competes on a case, and what each point of a sweep means for each of them."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field

from ...core.formulation import Formulation, is_model
from ...core.problem import Problem
from ...core.registry import family_of, known_techniques, parameters_of
from ...errors import InputError
from ...solvers import Solver, solver_named
from ...spelling import option
from ...text import listing
from .arguments import points_of
from .definition import DATA_AXES, Alternatives, Case, Function, ModelFile, Study

MODEL = "model"  # as a method: a model on a solver
DEFAULT = "default"  # as a method: whatever `solve` would do
FUNCTION = "function"  # as a method: a function of the user's that solves the instance
AS_GIVEN = "as given"  # the formulation of a model that is an instance
ANY_SOLVER = "option"  # `option:NAME` is an option for each solver, and `scip:NAME` for that one
_SWITCH: dict[object, bool] = {"on": True, "off": False, True: True, False: False}


@dataclass(frozen=True)
class Contestant:
    """A model on a solver, or a method. The model comes from a `formulation` or a `function`, or is the `target`."""

    name: str
    method: str
    target: object
    solver: Solver | None = None
    formulation: Formulation | None = None
    function: Function | None = None

    @property
    def keywords(self) -> list[str]:
        """Those that its function takes after the instance."""
        if self.function is None:
            return []
        parameters = list(inspect.signature(self.function).parameters.values())[1:]
        return [item.name for item in parameters if item.kind in (item.POSITIONAL_OR_KEYWORD, item.KEYWORD_ONLY)]

    @property
    def is_of_family(self) -> bool:
        return isinstance(self.target, Problem) and self.function is None

    def own_option(self, name: str) -> str | None:
        """The solver's name for an option that may have a solver in front; None if it is not for this contestant."""
        solver, _, bare = name.rpartition(":")
        is_for_it = solver in ("", ANY_SOLVER) or (self.solver is not None and solver == self.solver.name)
        return bare if is_for_it and self.method == MODEL else None


@dataclass(frozen=True)
class SweepPoint:
    """The swept values that concern one contestant, sorted by what they change."""

    values: dict[str, object] = field(default_factory=dict)
    parameters: dict[str, object] = field(default_factory=dict)  # of the problem
    keywords: dict[str, object] = field(default_factory=dict)  # of the user's function
    techniques: dict[str, bool] = field(default_factory=dict)
    options: dict[str, object] = field(default_factory=dict)  # of the solver


def _formulations(study: Study, case: Case) -> list[tuple[str, object, Formulation | None, Function | None]]:
    """For each: its name, its target, and the family's formulation or the user's function."""
    target = case.target
    wants_models = not study.methods or MODEL in study.methods or study.formulations or study.solvers
    named = [name for name, function in study.formulations.items() if function is None]
    own = [(name, target, None, function) for name, function in study.formulations.items() if function is not None]
    if not wants_models:
        return []
    if isinstance(target, Problem):
        family = family_of(target)
        wanted = study.formulations or dict.fromkeys(family.formulations)
        return [
            (name, target, family.formulation(name) if function is None else None, function)
            for name, function in wanted.items()
        ]
    if isinstance(target, Alternatives):
        unknown = [name for name in named if all(name not in _alternatives(other) for other in study.cases)]
        if unknown:
            raise InputError(f"no instance has a model called {unknown[0]!r}; they have {listing(target.models)}")
        return [(name, model, None, None) for name, model in target.models.items() if name in named or not named]
    if named:
        raise InputError(f"a model is compared as it stands; the formulation {named[0]!r} needs a problem")
    if not own and not (isinstance(target, ModelFile) or is_model(target)):
        raise InputError(f"{option('solvers')} need a model, or a function that builds one of {case.instance}")
    return own or [(AS_GIVEN, target, None, None)]  # type: ignore[return-value]


def _alternatives(case: Case) -> Mapping[str, object]:
    return case.target.models if isinstance(case.target, Alternatives) else {}


def _method(name: str, function: Function | None, target: object) -> Contestant:
    if function is not None:
        return Contestant(name, FUNCTION, target, function=function)
    if not isinstance(target, Problem):
        raise InputError(f"a model is compared as it stands, on several solvers; the method {name} needs a problem")
    name = name if name == DEFAULT else family_of(target).method(name).name
    return Contestant(name, name, target)


def contestants_on(study: Study, case: Case) -> list[Contestant]:
    solvers: list[Solver | None] = [solver_named(name) for name in study.solvers] or [None]
    models = [
        Contestant(name, MODEL, target, solver, formulation, function)
        for name, target, formulation, function in _formulations(study, case)
        for solver in solvers
    ]
    methods = [(name, function) for name, function in study.methods.items() if name != MODEL or function]
    return models + [_method(name, function, case.target) for name, function in methods]


def _role(name: str, who: Contestant) -> str | None:
    """The field of SweepPoint that an axis goes to, or None if it does not concern this contestant."""
    if ":" in name:
        return "options" if who.own_option(name) else None
    if isinstance(who.target, Problem) and name in parameters_of(who.target.name):
        return "parameters" if who.is_of_family or name not in who.target.model_only else None
    if name in who.keywords:
        return "keywords"
    return "techniques" if who.is_of_family and name in known_techniques() else None


def _switch(name: str, value: object) -> bool:
    if value not in _SWITCH:
        raise InputError(f"the technique {name} can be on or off; got {value!r}")
    return _SWITCH[value]


def sweep_points(study: Study, who: Contestant) -> list[SweepPoint]:
    """An axis that does not concern the contestant, such as another solver's option, does not repeat its runs."""
    roles = {name: _role(name, who) for name in study.sweep if name not in DATA_AXES}
    points = []
    for values in points_of({name: study.sweep[name] for name, role in roles.items() if role}):
        point = SweepPoint(values)
        for name, value in values.items():
            if roles[name] == "options":
                point.options[name.rpartition(":")[2]] = value
            elif roles[name] == "techniques":
                point.techniques[name] = _switch(name, value)
            else:
                getattr(point, str(roles[name]))[name] = value
        points.append(point)
    return points


def require_all_used(study: Study, contestants: list[Contestant]) -> None:
    """Whatever was asked for must reach some contestant of the study."""
    for name in study.sweep:
        if name not in DATA_AXES and not any(_role(name, who) for who in contestants):
            raise InputError(_why_not_swept(name, contestants))
    for name in study.conditions.options:
        if not any(who.own_option(name) for who in contestants):
            raise InputError(f"the option {name} is for a solver that does not take part")
    if study.conditions.techniques and not any(who.is_of_family for who in contestants):
        raise InputError("a model is compared as it stands; a technique needs a problem")
    if study.permutations > 1 and not any(who.method == MODEL for who in contestants):
        raise InputError(f"{option('permutations')} shuffles a model's rows and columns, and no contestant has a model")


def _why_not_swept(name: str, contestants: list[Contestant]) -> str:
    if ":" in name:
        return f"cannot sweep {name}: it is for a solver that does not take part"
    problems = [who.target for who in contestants if isinstance(who.target, Problem)]
    choices = [keyword for who in contestants for keyword in who.keywords]
    if problems:
        choices += [*parameters_of(problems[0].name), *DATA_AXES, *known_techniques()]
    choices += [f"{ANY_SOLVER}:NAME or SOLVER:NAME for a solver's option"]
    owner = problems[0].name if problems else "the study"
    return f"{owner} has no option {name} to sweep; give one of {', '.join(dict.fromkeys(choices))}"
