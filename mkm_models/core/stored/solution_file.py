"""The JSON file of a `Solution`, and the checks that make damage to one show when it is opened."""

from dataclasses import Field, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._version import __version__
from ...data import Transform
from ...data.similarity import Kernel
from ...files import PathLike, plain, stored, to_json, write
from .numbers import finite_numbers, stored_classifier, stored_point

if TYPE_CHECKING:
    from ..solution import Solution

VERSION = 2  # written only if the problem holds knowledge, so that an earlier release cannot misread it
STATUSES = ("optimal", "feasible", "infeasible", "unbounded", "unknown")
ACCURACIES = ("train_accuracy", "unlabelled_accuracy", "test_accuracy")
OF_AN_ALTERNATIVE = ("status", "objective", "bound", "terms", "labels", "record", "warnings", *ACCURACIES)


def _stored_fields(kind: "type[Solution]") -> dict[str, Field[Any]]:
    """The fields that are saved, by their names in the JSON."""
    renamed, deferred = {"model_name": "model", "trace_rows": "trace"}, ("model", "conflict")
    kept = [item for item in fields(kind) if item.metadata.get("saved", True) and item.name not in deferred]
    return {renamed.get(item.name, item.name): item for item in kept}


def summary_of(solution: "Solution") -> dict[str, Any]:
    found = {key: getattr(solution, item.name) for key, item in _stored_fields(type(solution)).items()}
    found["gap"] = solution.gap
    if solution.alternatives:
        others = [{name: getattr(other, name) for name in OF_AN_ALTERNATIVE} for other in solution.alternatives]
        found |= {"alternatives": others, "in_doubt": solution.in_doubt}
    return plain(found)


def save_solution(solution: "Solution", path: PathLike) -> None:
    record: dict[str, Any] = {"format": "mkm-solution", "version": VERSION if "knowledge" in solution.data else 1}
    record |= {"written_by": __version__, **solution.summary()}
    record["transform"] = solution.transform and solution.transform.to_dict()
    record["point"] = solution.point and vars(solution.point)
    for entry, other in zip(record.get("alternatives", ()), solution.alternatives):
        assert other.point is not None and other.classifier is not None
        entry |= {"point": vars(other.point), "classifier": {**vars(other.classifier), "similarity": None}}
    if solution.classifier is not None:
        similarity = solution.classifier.similarity
        record["classifier"] = {**vars(solution.classifier), "similarity": similarity and similarity.to_dict()}
    write(path, to_json(record))


def load_solution(kind: "type[Solution]", path: PathLike, kernel: Kernel | None) -> "Solution":
    with stored(path, "solution", VERSION) as record:
        present = {key: item for key, item in _stored_fields(kind).items() if key in record or not item.metadata}
        solution = kind(**{item.name: record[key] for key, item in present.items()})
        _check_types(solution)
        if record["transform"]:
            solution.transform = Transform(**record["transform"])
        if point := record["point"]:
            solution.point, solution.classifier = stored_point(point), stored_classifier(record["classifier"], kernel)
            _check_shapes(solution)
            solution.alternatives = [_alternative(solution, entry) for entry in record.get("alternatives", ())]
        return solution


def _alternative(best: "Solution", entry: dict[str, Any]) -> "Solution":
    assert best.classifier is not None
    classifier = replace(stored_classifier(entry["classifier"], None), similarity=best.classifier.similarity)
    own: dict[str, Any] = {name: entry[name] for name in OF_AN_ALTERNATIVE}
    return replace(best, **own, point=stored_point(entry["point"]), classifier=classifier, alternatives=[])


def _check_types(solution: "Solution") -> None:
    if solution.status not in STATUSES:
        raise ValueError(f"unknown status {solution.status!r}")
    kinds = {"data": dict, "record": dict, "parameters": dict, "seconds": dict, "warnings": list}
    if wrong := [name for name, kind in kinds.items() if not isinstance(getattr(solution, name), kind)]:
        raise ValueError(f"`{wrong[0]}` is not a {kinds[wrong[0]].__name__}")
    for number in (solution.objective or 0, solution.bound or 0, solution.record.get("gap", 0)):
        finite_numbers(number, 0)
    names = [solution.formulation or "", solution.model_name or ""]
    if not all(isinstance(text, str) for text in [*solution.warnings, *names]):
        raise ValueError("a name or a warning is not text")
    if solution.model_name is not None:
        texts = [*solution.classes, solution.data["sha256"]]
        if len(set(texts)) < len(texts) or not all(isinstance(text, str) for text in texts):
            raise ValueError("it needs the names of two classes, and the data's digest")


def _check_shapes(solution: "Solution") -> None:
    if solution.transform is None or solution.classifier is None:
        raise ValueError("it has a point but no transform")
    probe = solution.transform.apply(np.zeros((1, len(solution.transform.features))))
    finite_numbers(probe, 2)
    similarity = solution.classifier.similarity
    if similarity is None or not callable(similarity.kernel):
        finite_numbers(solution.classifier(probe), 1)
