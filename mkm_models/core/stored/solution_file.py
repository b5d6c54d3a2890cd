"""The JSON file of a solution, and the checks that make damage to one show when it is opened.

This module knows a solution only as its fields by name, so that `Solution` can import it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..._version import __version__
from ...data import Transform
from ...data.similarity import Kernel
from ...files import Json, PathLike, Record, stored, to_json, write
from ..problem import Classifier
from .numbers import finite_numbers, stored_classifier, stored_point

FORMAT = "solution"
VERSION = 2  # version 1 is the same, but is never about links, counts or weights, and may lack the LATER_FIELDS
STATUSES = ("optimal", "feasible", "infeasible", "unbounded", "unknown")
FIRST_FIELDS = (
    *("status", "objective", "bound", "model_objective", "model_bound", "root_bound", "nodes"),
    *("solver", "formulation", "warnings", "seconds", "rows", "labels", "train_accuracy", "test_accuracy"),
    *("model_name", "parameters", "data", "record"),
)
LATER_FIELDS = ("method", "terms", "unlabelled_accuracy", "trace_rows", "outliers")
KEYS = {"model_name": "model", "trace_rows": "trace"}  # of the fields that have another name in the file
ACCURACIES = ("train_accuracy", "unlabelled_accuracy", "test_accuracy")
OF_AN_ALTERNATIVE = ("status", "objective", "bound", "terms", "labels", "record", "warnings", *ACCURACIES)

Fields = Mapping[str, Json]


def plain_fields(fields: Fields) -> Record:
    """Those that are plain values, under their keys in the file."""
    return {KEYS.get(name, name): fields[name] for name in (*FIRST_FIELDS, *LATER_FIELDS)}


def write_solution(path: PathLike, summary: Record, fields: Fields, alternatives: Sequence[Fields]) -> None:
    """The `summary`, and all that is needed to predict: the transform, the point and the classifier."""
    record = {"format": f"mkm-{FORMAT}", "version": VERSION, "written_by": __version__, **summary}
    record["transform"] = fields["transform"] and fields["transform"].to_dict()
    record["point"] = fields["point"] and vars(fields["point"])
    for entry, other in zip(record.get("alternatives", ()), alternatives):
        entry["point"] = vars(other["point"])
        entry["classifier"] = {**vars(other["classifier"]), "similarity": None}  # which is that of the best
    classifier = fields["classifier"]
    if classifier is not None:
        similarity = classifier.similarity and classifier.similarity.to_dict()
        record["classifier"] = {**vars(classifier), "similarity": similarity}
    write(path, to_json(record))


def read_solution(path: PathLike, kernel: Kernel | None) -> tuple[Fields, list[Fields]]:
    """The solution's fields, and for each alternative those in which it differs."""
    with stored(path, FORMAT, VERSION) as record:
        fields = {name: record[KEYS.get(name, name)] for name in FIRST_FIELDS}
        fields |= {name: record.get(KEYS.get(name, name)) for name in LATER_FIELDS}
        _check_types(fields)
        fields["transform"] = Transform(**record["transform"]) if record["transform"] else None
        if not record["point"]:
            return fields, []
        fields["point"] = stored_point(record["point"])
        fields["classifier"] = stored_classifier(record["classifier"], kernel)
        _check_shapes(fields["transform"], fields["classifier"])
        return fields, [_alternative(entry, fields["classifier"]) for entry in record.get("alternatives", ())]


def _alternative(entry: Record, best: Classifier) -> Fields:
    classifier = replace(stored_classifier(entry["classifier"], None), similarity=best.similarity)
    plain_ones = {name: entry[name] for name in OF_AN_ALTERNATIVE}
    return {**plain_ones, "point": stored_point(entry["point"]), "classifier": classifier}


def _check_types(fields: Fields) -> None:
    if fields["status"] not in STATUSES:
        raise ValueError(f"unknown status {fields['status']!r}")
    for name, kind in {"data": dict, "record": dict, "parameters": dict, "seconds": dict, "warnings": list}.items():
        if not isinstance(fields[name], kind):
            raise ValueError(f"`{name}` is not a {kind.__name__}")
    for number in (fields["objective"] or 0, fields["bound"] or 0, fields["record"].get("gap", 0)):
        finite_numbers(number, 0)
    names = [fields["formulation"] or "", fields["model_name"] or ""]
    if not all(isinstance(text, str) for text in [*fields["warnings"], *names]):
        raise ValueError("a name or a warning is not text")
    if fields["model_name"] is not None:
        negative, positive = fields["data"]["classes"]
        texts = [negative, positive, fields["data"]["sha256"]]
        if len(set(texts)) < len(texts) or not all(isinstance(text, str) for text in texts):
            raise ValueError("it needs the names of two classes, and the data's digest")


def _check_shapes(transform: Transform | None, classifier: Classifier) -> None:
    """A row of zeros must go through the transform and the classifier."""
    if transform is None:
        raise ValueError("it has a point but no transform")
    probe = transform.apply(np.zeros((1, len(transform.features))))
    finite_numbers(probe, 2)
    if classifier.similarity is None or not callable(classifier.similarity.kernel):
        finite_numbers(classifier(probe), 1)
