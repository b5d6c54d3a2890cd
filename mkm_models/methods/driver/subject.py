"""What a checkpoint or a certificate is about, and the digest that identifies a task by its content."""

import dataclasses
import hashlib
import numbers
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from ..._version import __version__
from ...files import Record, plain


@dataclass(frozen=True)
class Subject:
    """A problem, as a file names it.

    Attributes:
        model: The kind of problem.
        parameters: Its parameters, where a function is only the word `callable`.
        data_name: What the data is called.
        data_digest: A hash of the data.
        defaults: The value of each parameter that a file may leave out.
        is_complete: Whether these determine the task. They do not if any of the user's code has a part in it.
    """

    model: str
    parameters: Mapping[str, object] = field(default_factory=dict)
    data_name: str | None = None
    data_digest: str | None = None
    defaults: Mapping[str, object] = field(default_factory=dict)
    is_complete: bool = False

    def as_record(self) -> Record:
        return {
            "written_by": __version__,
            "model": self.model,
            "parameters": self.parameters,
            "data": {"name": self.data_name, "sha256": self.data_digest},
        }

    def difference(self, record: Record) -> str | None:
        """What a file has that makes it a file about another problem, if anything."""
        if record["model"] != self.model:
            return f"the model {record['model']}"
        if record["data"]["sha256"] != self.data_digest:
            return "other rows, labels or scaling"
        ours = plain({**self.defaults, **self.parameters})
        theirs = plain({**self.defaults, **record["parameters"]})
        differing = [f"{name} = {theirs.get(name)}" for name in ours if theirs.get(name) != ours[name]]
        return ", ".join(differing) or None


MODEL = Subject("Pyomo model")  # only the digest of its task tells one from another


def _contents(value: object) -> Iterator[bytes]:
    if dataclasses.is_dataclass(value):
        yield from _contents([getattr(value, item.name) for item in dataclasses.fields(value)])
    elif isinstance(value, Mapping):
        yield from _contents(list(value.items()))
    elif isinstance(value, list | tuple):
        yield b"[%d]" % len(value)
        for item in value:
            yield from _contents(item)
    elif sparse.issparse(value):
        matrix = sparse.csr_matrix(value).sorted_indices()
        yield from _contents([matrix.shape, matrix.indptr, matrix.indices, matrix.data])
    elif isinstance(value, np.ndarray | np.generic | numbers.Real):
        array = np.asarray(value, "<f8")
        yield str(array.shape).encode()
        for part in array if array.ndim > 1 else [array]:  # row by row, so that a kernel matrix is not copied
            yield (part + 0.0).tobytes()  # the sum turns -0 into 0
    elif value is None or isinstance(value, str):
        yield repr(value).encode()
    elif not callable(value):
        yield from _contents(vars(value))


def digest_of(task: object) -> str:
    """A hash of all the numbers in a task. Functions among its fields do not count."""
    digest = hashlib.sha256()
    for content in _contents(task):
        digest.update(content)
    return digest.hexdigest()
