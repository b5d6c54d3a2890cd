"""Instances by contestants by seeds by a sweep, as one table."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from ..errors import InputError
from ..files import PathLike
from ..spelling import option
from .archive import Archive
from .contest.arguments import cases_of, checked_sweep, contestants_by_name
from .contest.definition import Conditions, Function, Study
from .contest.planning import plan, tabulate
from .runner import Progress, Runner

Contestants = Sequence[str | Function] | Mapping[str, Function | None]


def compare(
    problems: object,
    formulations: Contestants = (),
    solvers: Sequence[object] = (),
    *,
    methods: Contestants = (),
    sweep: Mapping[str, Iterable[object]] | None = None,
    solver_seeds: int = 1,
    permutations: int = 1,
    time_limit: float = 60.0,
    node_limit: int | None = None,
    gap: float | None = None,
    threads: int = 1,
    relax: bool = False,
    options: Mapping[str, object] | None = None,
    techniques: Mapping[str, bool] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    journal: PathLike | None = None,
    archive: PathLike | None = None,
    baseline: str | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Run contestants on instances, each run in a process apart from this one, and tabulate the results.

    Args:
        problems: The instances: one, a list, or a dict by name. Each is a problem, a Pyomo model, a model file, a dict
            of models or files by contestant, or whatever your own functions take. Folders of model files are
            contestants, and their files of the same name are one instance.
        formulations: Names from the problem's family, and functions that build a Pyomo model from an instance; or a
            dict of such functions by name. By default all of the family, unless `methods` are named.
        solvers: By default the one that `solve` would choose.
        methods: Methods of our own, `default` for whatever `solve` would do, and functions that solve an instance and
            return a `Solution`; or a dict of such functions by name.
        sweep: Values for a model's options, for techniques, for keywords of your functions, for `seed`, `labelled` and
            `unlabelled`, or for a solver's options, as `scip:NAME` or, for every solver, `option:NAME`.
        solver_seeds: How often to repeat each run, with another seed for the solver.
        permutations: In how many orders of its rows and columns to solve each model. The first is its own.
        time_limit: Seconds for each run.
        node_limit: Nodes for each run.
        gap: As in `solve`.
        threads: As in `solve`.
        relax: Whether to solve the continuous relaxations.
        options: As in `solve`. One called `scip:NAME` goes to that solver alone.
        techniques: As in `solve`.
        jobs: Processes to run at once.
        scheduler: The address of a Dask scheduler to run on.
        journal: A file that keeps the rows as they finish, so that a repeated call computes only what is new.
        archive: A folder for all that a referee needs, and that `replicate` runs again.
        baseline: The contestant that the archive's report measures the others against.
        progress: Called with the number of runs done, and of all.

    Returns:
        A row for each run, with its answer, its times and the conditions that it ran under. A combination that does
        not fit has the status `refused`. `flag` says where a run contradicts another.
    """
    conditions = Conditions(time_limit, node_limit, gap, threads, relax, dict(options or {}), dict(techniques or {}))
    runner = Runner(jobs, scheduler, journal, progress)
    axes = checked_sweep(sweep)
    builders = contestants_by_name(formulations)
    own_methods = contestants_by_name(methods)
    has_functions = any([*builders.values(), *own_methods.values()])
    study = Study(
        cases=cases_of(problems, axes, has_functions),
        formulations=builders,
        solvers=[solvers] if isinstance(solvers, str) else list(solvers),
        methods=own_methods,
        sweep=axes,
        solver_seeds=solver_seeds,
        permutations=permutations,
        conditions=conditions,
    )
    planned = plan(study)
    if archive is not None:
        return Archive(archive, study, planned, baseline).run(runner)
    if baseline is not None:
        raise InputError(f"{option('baseline')} is for the report of an {option('archive')}; `report` takes it too")
    return tabulate(planned, runner([run.task for run in planned]))
