"""`verify` and `check`."""

from typing import Annotated, Any

import typer

from ..errors import InputError
from . import options as o
from . import terminal
from .command import Reply, saving
from .solving import check_outputs, deliver


def _lemmas(text: str, *names: str, metavar: str | None = None) -> Any:
    return o.option(text, *names, panel="Lemmas", metavar=metavar)


def _reply(report: Any) -> Reply:
    return Reply(report.summary(), lambda: terminal.report(report), report.ok)


def _verify_lemmas(
    values: str | None, k: int | None, solvers: list[str], seed: int, certificate: str | None, folder: str | None
) -> Reply:
    from ..verify import Certificate, verify_lemmas
    from ..verify.lemmas import export_lemmas

    if len(solvers) > 1:
        raise InputError("`verify lemmas` takes one --solver")
    if values is None and folder:
        raise InputError("--export needs --values and --k")
    if values is None and certificate:
        return _reply(Certificate.load(certificate).verify())
    check_outputs([certificate], [])
    vector: Any = None if values is None else values.replace(",", " ").split()
    reply = _reply(verify_lemmas(vector, k, solver=solvers[0] if solvers else None, seed=seed))
    return saving(
        reply,
        lambda: Certificate.of(vector, k or 0).save(certificate) if certificate else None,
        lambda: folder and export_lemmas(vector, k or 0, folder),
    )


def verify(
    model: Annotated[str, typer.Argument(help="`lemmas`, or a model.", metavar="MODEL")],
    parameters: o.ModelOptions,
    reading: o.DataOptions,
    data: Annotated[str | None, typer.Argument(help="For a model: a file or an instance.", metavar="DATA")] = None,
    values: Annotated[str | None, _lemmas("A vector, such as 3,1,4. Default: a seeded suite.", metavar="LIST")] = None,
    certificate: Annotated[
        str | None, _lemmas("With --values, save the exact certificate; without, check a saved one.", metavar="FILE")
    ] = None,
    export: Annotated[str | None, _lemmas("Write the LPs to this folder.", metavar="FOLDER")] = None,
    formulation: o.Formulations = None,
    method: o.Methods = None,
    solver: o.Solvers = None,
    time_limit: o.TimeLimit = None,
) -> Reply:
    """Verify Lemmas 1 and 2, or that all formulations of a problem agree."""
    if model == "lemmas":
        if data or formulation or parameters.given().keys() - {"k"} or reading.given().keys() - {"seed"}:
            raise InputError("`verify lemmas` takes no data or model options; give --values and --k")
        return _verify_lemmas(values, parameters.k, solver or [], reading.seed or 0, certificate, export)
    if data is None or values or certificate or export:
        raise InputError("give `verify MODEL DATA`, or `verify lemmas` for --values, --certificate and --export")
    from ..verify import verify_problem

    problem = o.problem_from(model, data, parameters, reading)
    limit: dict[str, Any] = {} if time_limit is None else {"time_limit": time_limit}
    with terminal.activity() as say:
        reply = _reply(
            verify_problem(
                problem,
                formulations=formulation or (),
                solvers=solver or (),
                methods=method or (),
                progress=say,
                **limit,
            )
        )
    reply.warnings = problem.warnings
    return reply


def check(
    model: o.Model,
    data: o.Data,
    parameters: o.ModelOptions,
    reading: o.DataOptions,
    solution: Annotated[
        str | None, typer.Argument(help="A solver's solution file, or our JSON.", metavar="SOLUTION")
    ] = None,
    certificate: Annotated[str | None, o.option("A proof that `solve` wrote.", metavar="FILE")] = None,
    manifest: Annotated[str | None, o.option("The export's manifest, in place of its options.", metavar="FILE")] = None,
    gap: Annotated[float | None, o.option("The gap that a certificate must close. Default: 1e-4.")] = None,
    formulation: o.Formulation = None,
    relax: o.Relax = False,
    output: o.Output = None,
) -> Reply:
    """Check a solution that was found elsewhere, and turn it into a classifier."""
    from ..api import make_problem, parameters_of
    from ..api.exporting import recorded_options
    from ..core.solution import Solution
    from ..verify import checker
    from ..verify.proof import recorded_parameters

    check_outputs([output], [data, solution, manifest, certificate])
    parameters_of(model)
    recorded, data_options = parameters.over_defaults(model, data), dict[str, Any]()
    if manifest:
        recorded, data_options = recorded_options(manifest, model)
    elif (
        solution
        and checker.is_saved_solution(solution)
        and (saved := Solution.load_unjudged(solution)).model_name == model
    ):
        recorded, data_options = saved.parameters, saved.data.get("options", {})
    elif certificate:
        recorded |= recorded_parameters(certificate, model)
    known = {name: value for name, value in data_options.items() if hasattr(reading, name) and name != "test"}
    rows = o.DataOptions(**known | reading.given()).load(data)
    problem = make_problem(model, rows, **recorded | parameters.given())
    with terminal.activity():
        report = checker.check(
            problem, solution, formulation=formulation, manifest=manifest, relax=relax, certificate=certificate, gap=gap
        )
    reply = _reply(report)
    if report.solution is not None:
        report.solution.data["options"], reply.warnings = known | reading.given(), report.solution.warnings
    return deliver(reply, report.solution if report.ok else None, output)
