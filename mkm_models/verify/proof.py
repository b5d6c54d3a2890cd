"""Checking the label search's certificate from the data alone: no solver runs, and no code of the search.

The file lists a binary tree in preorder. A branch gives an open point, and those linked to it, one label and then the
other, so the leaves cover all labellings. A leaf either has labels that break a count, or multipliers on the points
labelled so far. Those are a point of the SVM's dual for every labelling below the leaf, so their value bounds them all.
"""

import math
from typing import Any

import numpy as np

from ..algorithms.label_rules import LabelRules
from ..algorithms.labelling import Labelling
from ..core.check import conclude
from ..core.labelled import ChoosesLabels
from ..core.problem import Problem
from ..core.proof_file import FORMAT, VERSION
from ..core.run import Attempt, Run
from ..core.solution import Solution
from ..core.stored_numbers import finite_numbers, stored_point
from ..errors import InputError
from ..files import PathLike, plain, stored
from ..limits import EPSILON
from ..solvers import Settings
from ..spelling import option
from ..standard.checks import TOLERANCE
from .report import Report

ROUNDINGS = 3  # of each term of a leaf's value, beside those of its sum
NEGLIGIBLE = 1e-8  # relative; a leaf whose plain sum may be off by more is summed exactly
CLAIM = 1e-9  # relative; by how much more than rounding error a leaf's value may differ from the one it states


class _Broken(Exception):
    """The tree proves nothing, for the reason given."""


def _leaf_bound(task: Labelling, y: np.ndarray, leaf: dict[str, Any]) -> float:
    """The dual value of a leaf's multipliers, less all that rounding can have added to it."""
    points, multipliers = np.array(leaf["points"], int), finite_numbers(leaf["multipliers"], 1)
    if len(points) != len(multipliers) or len(set(points.tolist())) < len(points) or (points < 0).any():
        raise _Broken("its multipliers and points do not pair up")
    labels = y[points]
    if not labels.all():
        raise _Broken("it has a multiplier on a point without a label")
    if (multipliers < 0).any() or (multipliers > task.caps[points]).any():
        raise _Broken("a multiplier lies outside its box")
    if task.bias:  # make Σ λ y = 0, by shrinking the heavier class
        sums = {label: math.fsum(multipliers[labels == label]) for label in (-1, 1)}
        heavier = max(sums, key=sums.__getitem__)
        multipliers[labels == heavier] *= min(sums.values()) / (sums[heavier] or 1.0)
    a, gram = multipliers * labels, task.gram[np.ix_(points, points)]
    gains = a * (labels - task.offset[points])
    value = 2 * math.fsum(gains) - float(a @ gram @ a)
    size = float(multipliers @ np.abs(gram) @ multipliers + np.abs(gains).sum())
    error = (len(points) + ROUNDINGS) * EPSILON * size
    if error > NEGLIGIBLE * abs(value):
        value = math.fsum([*(2 * gains), *(-a[:, None] * gram * a).ravel()])
        error = ROUNDINGS * EPSILON * size
    if not abs(value - float(leaf["value"])) <= CLAIM * max(1, size):
        raise _Broken(f"its multipliers give {value:.10g}, not the {leaf['value']:.10g} that it states")
    return task.scale * (value - error) + task.constant


def _out_of_reach(rules: LabelRules, y: np.ndarray) -> bool:
    """Whether some count fails, even if each open group takes the label that suits that count best."""
    for _, sizes, low, high in rules.counts:
        by_label = [np.bincount(rules.leader, sizes * (y == 0) * (rules.parity == label)) for label in (-1, 1)]
        least, most = (sizes @ (y > 0) + extreme(*by_label).sum() for extreme in (np.minimum, np.maximum))
        if least > high or most < low:
            return True
    return not all(count.low <= count.high for count in rules.binding)


def tree_bound(task: Labelling, tree: list[dict[str, Any]]) -> tuple[float, int]:
    """The least bound of any leaf, and the number of leaves."""
    rules, y = task.rules, task.rules.given.copy()

    def give(point: int, label: int) -> None:
        members = (rules.leader == rules.leader[point]) & (rules.given == 0)
        y[members] = label * rules.parity[point] * rules.parity[members]

    path: list[tuple[int, bool]] = []  # each point branched on, and whether it has its second label
    least, leaves, complete = math.inf, 0, False
    for place, node in enumerate(tree):
        try:
            if complete:
                raise _Broken("it comes after the tree is complete")
            if "point" in node:
                if not 0 <= node["point"] < len(y) or y[node["point"]] or node["label"] not in (-1, 1):
                    raise _Broken("it does not branch on an open point; is a leaf missing before it?")
                give(node["point"], node["label"])
                path.append((node["point"], False))
                continue
            if "multipliers" in node:
                least = min(least, _leaf_bound(task, y, node))
            elif not _out_of_reach(rules, y):
                raise _Broken("it claims to break the balance, but does not")
        except _Broken as cause:
            raise _Broken(f"node {place}: {cause}") from None
        leaves += 1
        while path and path[-1][1]:
            give(path.pop()[0], 0)
        complete = not path
        if path:
            point = path.pop()[0]
            give(point, -y[point])
            path.append((point, True))
    if not complete:
        raise _Broken("a leaf is missing, so some labellings are not covered")
    return least, leaves


def recorded_parameters(path: PathLike, model: str) -> dict[str, Any]:
    with stored(path, FORMAT, VERSION) as record:
        return dict(record["parameters"]) if record["model"] == model else {}


def _same_problem(report: Report, problem: Problem, record: dict[str, Any]) -> None:
    same = record["data"]["sha256"] == problem.data.digest
    report.add("same data", same, detail="" if same else "the certificate was made for other rows, labels or scaling")
    differing = {
        name: value
        for name, value in problem.differences(record["parameters"]).items()
        if name not in problem.model_only
    }
    made_for = ", ".join(f"{name} = {value}, not {plain(getattr(problem, name))}" for name, value in differing.items())
    report.add("same parameters", not differing, detail=made_for and f"the certificate was made for {made_for}")


def _count_leaves(report: Report, tree: list[dict[str, Any]]) -> None:
    branches = sum("point" in node for node in tree)
    leaves = len(tree) - branches
    detail = (
        "one more than the branches" if leaves > branches else "a leaf is missing, so some labellings are not covered"
    )
    report.add("number of leaves", leaves == branches + 1, leaves, branches + 1, detail)


def check_proof(problem: Problem, path: PathLike, solution: PathLike | None, gap: float | None) -> Report:
    """Prove the certificate's own solution optimal, or else the saved `solution`. Only the caller sets the `gap`."""
    if not isinstance(problem, ChoosesLabels):
        raise InputError(f"{problem.name} has no certificate of a search")
    report = Report()
    run, attempt = Run(settings=Settings(gap)), Attempt(problem, "search", "search", "certificate")
    with stored(path, FORMAT, VERSION) as record:
        if record["model"] != problem.name:
            raise InputError(f"{path} is a certificate of {record['model']}, not of {problem.name}")
        _same_problem(report, problem, record)
        if not report.ok:
            return report
        point = stored_point(record["point"])
        if solution is None:
            report.close("claimed objective", record["objective"], problem.objective(point), TOLERANCE, "from the data")
        else:
            point = Solution.load(solution, problem.parameters().get("kernel")).point or point
        report.feasible(problem, point)
        report.value = objective = problem.objective(point)
        _count_leaves(report, record["tree"])
        try:
            bound, leaves = tree_bound(problem.labelling(), record["tree"])
        except _Broken as cause:
            report.add("the tree", False, detail=str(cause))
        else:
            needed = objective - run.settings.target * max(1, abs(objective))
            report.add("the tree", True, leaves, detail="its leaves cover all labellings")
            attempt.prove(bound)
            detail = "must reach the objective, less the gap"
            if (claimed := float(record["gap"])) > run.settings.target:
                detail += f"; it was made for a looser one, which {option('gap', f'{claimed:g}')} accepts"
            reached = attempt.bound is not None and attempt.bound >= needed
            report.add("least bound of a leaf", reached, attempt.bound, needed, detail)
    if report.ok:
        attempt.point = point
        report.solution = conclude(attempt, run)
        report.conclusion = f"No labelling is better by more than the gap of {run.settings.target:g}."
    return report
