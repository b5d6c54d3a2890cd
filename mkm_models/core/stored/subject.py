"""How a checkpoint or a certificate names a problem."""

from dataclasses import MISSING, fields

from ...methods.driver.subject import Subject
from ..parameters import stored_parameters
from ..problem import Problem


def subject_of(problem: Problem) -> Subject:
    is_ours = type(problem).__module__.partition(".")[0] == __name__.partition(".")[0]
    has_function = any(callable(value) for value in problem.parameters().values())
    return Subject(
        model=problem.name,
        parameters=stored_parameters(problem),
        data_name=problem.data.name,
        data_digest=problem.data.digest,
        defaults={item.name: item.default for item in fields(problem) if item.default is not MISSING},
        is_complete=is_ours and not has_function,
    )
