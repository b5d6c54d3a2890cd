"""From a path to a model."""

import re
from pathlib import Path

import pyomo.environ as pyo
from pyomo.common.gc_manager import PauseGC

from ..data.formats import source
from ..errors import InputError, UnsupportedError
from ..files import PathLike
from ..limits import within_memory
from . import devices, lp_text, mps_text
from .components import to_model

_FILE_NAME = re.compile(r"(?P<title>.*)\.(?P<format>lp|mps)(\.(gz|bz2|xz|zip))?", re.IGNORECASE | re.DOTALL)


def is_model_file(path: PathLike) -> bool:
    """Whether its name is that of a file that `read_model` takes."""
    return _FILE_NAME.fullmatch(Path(path).name) is not None


def read_model(path: PathLike) -> pyo.ConcreteModel:
    """Read a model file that any solver or modelling language wrote.

    The names are the file's. `x(3,a)` and `x[3,a]` become `model.x[3, "a"]`, and any other name is a component of its
    own, as in `model.component("flow#2")`. Whatever the model cannot hold, such as a semi-continuous variable, is
    refused by name.

    Args:
        path: An `.lp` or `.mps` file, which may be compressed, as in `.mps.gz`.

    Returns:
        The model, with its quadratic terms, ranges, indicators, SOS constraints, sense and objective constant.

    Example:
        ```python
        import mkm_models as mkm

        mkm.export(mkm.problem_of("s3vm-wine-10-6"), "s3vm.lp")
        model = mkm.read_model("s3vm.lp")
        print(mkm.solve(model, solver="scip").objective, model.b.value)
        ```
    """
    from .parsing import parse  # which loads SCIP

    named = _FILE_NAME.fullmatch(Path(path).name)
    if named is None:
        raise UnsupportedError(f"{path} is not read as a model: its name must end in .lp or .mps, or in .gz after that")
    try:
        with within_memory(), PauseGC():
            text = source.decode(source.load(Path(path), []), [])
            if not text.strip():
                raise InputError("the file is empty")
            prepared = lp_text.prepare(text) if named["format"].lower() == "lp" else mps_text.prepare(text)
            program = parse(prepared)
            devices.remove(program, prepared.is_negated)
            return to_model(program, named["title"])
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
