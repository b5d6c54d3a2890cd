"""The options that only our own searches can honour: a certificate, a checkpoint, a cluster, the best labellings."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from .. import solvers
from ..core.attempt import Attempt, ModelAttempt, SolverAttempt
from ..core.family import Family
from ..core.problem import Problem
from ..core.run import Run
from ..core.solution import Solution
from ..core.solving import by_switch
from ..core.solving.check import conclude
from ..core.stored.subject import subject_of
from ..errors import InputError
from ..files import PathLike
from ..methods.driver.certificate import CertificateWriter
from ..methods.driver.subject import MODEL
from ..methods.driver.terms import open_terms
from ..spelling import option

# For each: the flag of a `Method` that can honour it, and the words for a refusal.
_ABILITIES = {
    "certificate": ("certifies", "a proof to keep", "writes one"),
    "best": ("ranks", "the best labellings", "finds them"),
    "checkpoint": ("is_tree", "a search that can go on later", "is one"),
    "scheduler": ("is_tree", "a search on a cluster", "is one"),
}


@dataclass(frozen=True)
class Wishes:
    certificate: PathLike | None
    checkpoint: PathLike | None
    scheduler: str | None
    best: int | None

    @property
    def given(self) -> list[str]:
        return [name for name in _ABILITIES if getattr(self, name) is not None]

    def need_switch(self, family: Family, method: str | None, run: Run) -> bool:
        """Whether `switch` is to honour them: it was named, or the family has no exact method and no solver was."""
        has_only_models = not any(own.proves for own in family.methods.values()) and method in (None, "model")
        is_wanted = by_switch.is_named(run) or (has_only_models and run.solver is None)
        return bool(self.given) and self.best is None and is_wanted

    def on_switch(self, run: Run) -> Run:
        """The run of a model that is to honour them. Of all solvers only `switch` can."""
        if not self.given:
            return run
        wish = self.given[0]
        if run.solver is not None and not by_switch.is_named(run):
            _, asked, does = _ABILITIES[wish]
            raise InputError(f"{option(wish)} asks for {asked}, and of the solvers only {by_switch.NAME} {does}")
        return replace(run, solver=solvers.solver_named(by_switch.NAME))

    def able_methods(self, family: Family, method: str | None, run: Run) -> list[str] | None:
        """The family's methods that can honour all of them, or None if none was given."""
        able = list(family.methods)
        for wish in self.given:
            ability, asked, does = _ABILITIES[wish]
            able = [name for name in able if getattr(family.methods[name], ability)]
            if not able or method not in (None, *able) or run.asks_for_model:
                who = f"only the method {' or '.join(able)}" if able else f"no method of {family.name}"
                also = "" if wish == "best" else f". For a model, give {option('solver', by_switch.NAME)}"
                raise InputError(f"{option(wish)} asks for {asked}, and {who} {does}{also}")
        return able if self.given else None

    def grant(self, problem: Problem | None, run: Run, solve: Callable[[Run], Attempt]) -> Solution:
        """Solve with the files and the cluster open, and check the answer. With no `problem` they are about a model."""
        with open_terms(
            MODEL if problem is None else subject_of(problem),
            run.settings.target,
            threads=run.settings.threads,
            scheduler=self.scheduler,
            checkpoint=self.checkpoint,
            certificate=self.certificate,
            clock=run.clock,
        ) as terms:
            run = replace(run, terms=terms)
            attempt = solve(run)
            attempt.warnings += terms.warnings
            solution = conclude(attempt, run)
            if terms.certificate is not None:
                _write_proof(attempt, solution, terms.certificate)
        return solution


def _write_proof(attempt: Attempt, solution: Solution, certificate: CertificateWriter) -> None:
    """A file that cannot be written must not cost the answer."""
    try:
        if not attempt.certified or solution.status not in ("optimal", "infeasible"):
            solution.warnings.append(f"there is no proof, so {certificate.path} was not written")
        elif not certificate.kind:
            solution.warnings.append(f"the model was decided without a search, so {certificate.path} was not written")
        elif isinstance(attempt, SolverAttempt):
            _write_models_proof(attempt, solution, certificate)
        elif solution.problem is not None and solution.point is not None:
            certificate.save(solution.problem.objective(solution.point), vars(solution.point))
        else:
            solution.warnings.append(f"there is no proof of an optimum, so {certificate.path} was not written")
    except InputError as error:
        solution.warnings.append(f"the proof is lost: {error}")


def _write_models_proof(attempt: SolverAttempt, solution: Solution, certificate: CertificateWriter) -> None:
    """For a problem the file also says how to build its model again."""
    origin = {}
    if not isinstance(attempt, ModelAttempt):
        origin = {"model": solution.model_name, "parameters": solution.parameters, "formulation": solution.formulation}
    if attempt.values is None:
        certificate.save(None, None, **origin)
    else:
        certificate.save(attempt.form.value(attempt.values), {"x": attempt.values}, **origin)
