"""`verify` and `check`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.models import OptionInfo

from ..errors import InputError
from . import options as o
from . import terminal
from .command import Reply, saving
from .model_options import ModelOptions
from .solving import check_outputs, deliver, deliver_values
from .target import Target

if TYPE_CHECKING:
    from ..core.problem import Problem
    from ..verify.report import Report


def _lemmas(text: str, *names: str, metavar: str | None = None) -> OptionInfo:
    return o.option(text, *names, panel="Lemmas", metavar=metavar)


def _reply(report: "Report") -> Reply:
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
    parameters: ModelOptions,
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
        others = parameters.given().keys() - {"k"} or reading.given().keys() - {"seed"}
        if data or formulation or method or time_limit is not None or others:
            raise InputError("`verify lemmas` takes no data, model options or time limit; give --values and --k")
        k = parameters.given().get("k")
        assert k is None or isinstance(k, int)
        return _verify_lemmas(values, k, solver or [], reading.seed or 0, certificate, export)
    if values or certificate or export:
        raise InputError("give `verify MODEL DATA`, or `verify lemmas` for --values, --certificate and --export")
    from ..verify import verify_problem

    problem = Target(model, data, parameters, reading).problem()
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


def _recorded_problem(
    target: Target, solution: str | None, manifest: str | None, certificate: str | None
) -> tuple["Problem", dict[str, object]]:
    """The problem and its data options. What the user does not give is taken from the files that are to be checked."""
    from ..api import make_problem
    from ..api.exporting import recorded_options
    from ..core.solution import Solution
    from ..verify.checker import is_saved_solution
    from ..verify.proof import recorded_parameters

    source = target.source()
    parameters = target.parameters.over_defaults(target.model, source)
    data_options: dict = {}
    saved = Solution.load_unjudged(solution) if solution and not manifest and is_saved_solution(solution) else None
    if manifest:
        parameters, data_options = recorded_options(manifest, target.model)
    elif saved is not None and saved.model_name == target.model:
        parameters = saved.parameters
        data_options = saved.data.get("options", {})
    elif certificate:
        parameters |= recorded_parameters(certificate, target.model)
    known = {name: value for name, value in data_options.items() if hasattr(target.reading, name) and name != "test"}
    data_options = known | target.reading.given()
    rows = o.DataOptions(**data_options).load(source)
    return make_problem(target.model, rows, **parameters | target.parameters.given()), data_options


def check(
    target: Target,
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
    """Check a solution that was found elsewhere, or a proof."""
    from ..verify import checker
    from ..writers.answers import values_of

    if target.is_file and solution is None:  # a model file has no DATA, so the word after it is the solution
        solution = target.data
        target = replace(target, data=None)
    if solution is None and certificate is None:
        raise InputError("there is nothing to check: give a solution file, or --certificate")
    check_outputs([output], [*target.files, solution, manifest, certificate])
    with terminal.activity():
        if target.is_file:
            subject = target.load()
            data_options: dict[str, object] = {}
        else:
            subject, data_options = _recorded_problem(target, solution, manifest, certificate)
        report = checker.check(
            subject, solution, formulation=formulation, manifest=manifest, relax=relax, certificate=certificate, gap=gap
        )
    reply = _reply(report)
    if report.solution is not None:
        report.solution.data["options"] = data_options
        reply.warnings = report.solution.warnings
    checked = report.solution if report.ok else None
    if not target.is_file:
        return deliver(reply, checked, output)
    if checked is not None:
        checked.record["values"] = values_of(subject)
    return deliver_values(reply, checked, output)
