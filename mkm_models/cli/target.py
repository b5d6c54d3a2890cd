"""What a command works on: `MODEL DATA` with their options, or a model file.

A command takes it by declaring one parameter, `target: Target`. It then has the arguments `MODEL [DATA]`, the options
of every model and of the data, and `--plugin`:

    def audit(target: Target, formulation: o.Formulation = None) -> Reply:
        model = target.built(formulation)

A command with other arguments declares `parameters: ModelOptions` and `reading: DataOptions`, and makes its own.
"""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from ..spelling import option
from .model_options import ModelOptions
from .options import DataOptions

if TYPE_CHECKING:
    from ..core.formulation import Model
    from ..core.problem import Problem

_MODEL = "nmkm, lmkm, svm, rsvm, smkm, s3vm, l2s3vm or mmc; or a model file, .lp or .mps, with no DATA."
_DATA = "A file, or a name from `mkm instances`."


@dataclass(frozen=True)
class Target:
    model: Annotated[str, typer.Argument(help=_MODEL, metavar="MODEL")]
    data: Annotated[str | None, typer.Argument(help=_DATA, metavar="DATA", show_default=False)] = None
    parameters: ModelOptions = field(default_factory=ModelOptions)
    reading: DataOptions = field(default_factory=DataOptions)

    @property
    def is_file(self) -> bool:
        from ..readers import is_model_file

        return is_model_file(self.model)

    @property
    def files(self) -> list[str | None]:
        """What it reads, which no output may overwrite."""
        return [self.model if self.is_file else None, self.data, self.reading.test, *self.parameters.files]

    def load(self) -> "Problem | Model":
        """The problem, or the model in the file."""
        return self._read_file() if self.is_file else self.problem()

    def built(self, formulation: str | None = None) -> "Model":
        """The problem in this formulation, or the model in the file."""
        from ..api import build

        if not self.is_file:
            return build(self.problem(), formulation)
        if formulation is not None:
            raise InputError(f"{option('formulation')} needs MODEL DATA; a model file is taken as it stands")
        return self._read_file()

    def _read_file(self) -> "Model":
        from ..readers import read_model

        if self.data is not None:
            raise InputError(f"the model file {self.model} holds its own data, so {self.data} cannot go with it")
        given = [*self.parameters.given(), *self.reading.given().keys() - {"seed"}]
        if given:
            raise InputError(f"{option(min(given))} needs MODEL DATA; a model file is taken as it stands")
        return read_model(self.model)

    def source(self) -> str:
        """DATA, once it is known that MODEL is a family's name and DATA was given."""
        from ..api import family_named

        if self.is_file:
            raise InputError(f"this needs MODEL DATA, and cannot take a model file such as {self.model}")
        try:
            family_named(self.model)
        except InputError as error:
            if not os.path.isfile(self.model):
                raise
            raise InputError(f"{error}. A model file must end in .lp or .mps.") from None
        if self.data is None:
            raise InputError(f"{self.model} needs DATA: a file, or a name from `mkm instances`")
        return self.data

    def problem(self, **more: object) -> "Problem":
        """`more` are parameters that override those given."""
        from ..api import make_problem

        source = self.source()
        rows = self.reading.load(source)
        chosen = self.parameters.over_defaults(self.model, source) | more
        try:
            return make_problem(self.model, rows, **chosen)
        except InputError as error:
            own = self.parameters.given() | more
            inherited = [option(name, value) for name, value in chosen.items() if name not in own]
            if not inherited:
                raise
            origin = f"The instance {source} brings {', '.join(inherited)}, unless you give your own."
            raise type(error)(f"{str(error).rstrip('.')}. {origin}") from None
