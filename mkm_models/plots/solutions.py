"""A solution's decision boundary, and for clustering its matrix M."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..api import family_of
from ..core.solution import Solution
from ..errors import InputError
from ..files import PathLike
from ..limits import TINY
from .canvas import COLOURS, canvas, finish, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_IN_A_ROW = 4  # panels
PADDING = 0.08  # around the points, as a share of their range
GRID_LINES = 160  # on which f is computed, in each direction


def _plane(solution: Solution, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """An origin and two axes. A linear classifier is shown along w, so that its boundary is exact in the picture."""
    assert solution.problem is not None and solution.classifier is not None
    if x.shape[1] <= 2:
        names = [
            name if solution.problem.data.transform.named else f"feature {name}"
            for name in solution.problem.data.features
        ]
        return np.zeros(x.shape[1]), np.eye(2, x.shape[1]), [*map(label, names), ""]
    centre = x.mean(axis=0)
    w = solution.classifier.weights
    if solution.classifier.similarity is not None or not w.any():
        axes = np.linalg.svd(x - centre, full_matrices=False)[2][:2]
        return centre, axes, ["first principal component", "second principal component"]
    w = w / np.linalg.norm(w)
    other = np.linalg.svd((x - centre) - np.outer((x - centre) @ w, w), full_matrices=False)[2][0]
    return centre, np.array([w, other]), ["along w", "principal component across w"]


def _marked(solution: Solution) -> tuple[np.ndarray, str]:
    assert solution.point is not None and solution.problem is not None
    point = solution.point.mirrored() if solution.record.get("mirrored") else solution.point
    marks = family_of(solution.problem).extras.marks
    return (np.zeros(0, int), "") if marks is None else marks(solution.problem, point)


def _margin(solution: Solution) -> float | None:
    assert solution.point is not None and solution.problem is not None
    margin = family_of(solution.problem).extras.margin
    point = solution.point.mirrored() if solution.record.get("mirrored") else solution.point
    return None if margin is None else abs(margin(solution.problem, point))


def _draw_boundary(axes: "Axes", solution: Solution, origin: np.ndarray, plane: np.ndarray, points: np.ndarray) -> None:
    """The two classes' regions in the plane, the line between them, and the margin."""
    assert solution.classifier is not None
    ranges = np.ptp(points, axis=0)
    padding = np.where(ranges > 0, PADDING * ranges, 1.0)
    across, up = np.meshgrid(*np.linspace(points.min(axis=0) - padding, points.max(axis=0) + padding, GRID_LINES).T)
    f = solution.classifier(origin + np.column_stack([across.ravel(), up.ravel()]) @ plane).reshape(up.shape)
    axes.contourf(across, up, f, [-np.inf, -TINY, np.inf], colors=COLOURS[:2], alpha=0.1)
    if f.min() < 0 < f.max():
        axes.contour(across, up, f, [0], colors="black", linewidths=1.2)
    margin = _margin(solution)
    levels = [level for level in (-margin, margin) if f.min() < level < f.max()] if margin else []
    if levels:
        axes.contour(across, up, f, levels, colors="0.35", linewidths=0.7, linestyles="dashed")
        axes.plot([], [], color="0.35", linewidth=0.7, linestyle="dashed", label="margin")


def _draw_points(axes: "Axes", solution: Solution, points: np.ndarray) -> None:
    assert solution.problem is not None
    data = solution.problem.data
    predicted = np.where(np.array(solution.labels) == data.classes[1], 1, -1)
    is_clustering = not data.y.any()

    def scatter(chosen: np.ndarray, text: str, **style: Any) -> None:
        if len(points[chosen]):
            axes.scatter(points[chosen, 0], points[chosen, 1], label=text, **style)

    for side, colour, marker, name in zip((-1, 1), COLOURS, "os", map(label, data.classes)):
        scatter(data.y == side, f"labelled {name}", s=22, marker=marker, color=colour, linewidths=0)
        text = f"cluster {name}" if is_clustering else f"unlabelled, put in {name}"
        face = colour if is_clustering else "white"
        scatter((data.y == 0) & (predicted == side), text, s=22, marker=marker, facecolors=face, edgecolors=colour)
    marked, meaning = _marked(solution)
    scatter(marked, meaning, s=80, facecolors="none", edgecolors="black", linewidths=0.6)
    scatter(predicted * data.truth < 0, "wrong class", s=30, marker="x", color="black", linewidths=0.8)


def _draw(axes: "Axes", solution: Solution) -> None:
    assert solution.problem is not None and solution.classifier is not None
    x = solution.problem.data.x
    origin, plane, names = _plane(solution, x)
    points = (x - origin) @ plane.T
    similarity = solution.classifier.similarity
    if similarity is None or similarity.kernel != "precomputed":
        _draw_boundary(axes, solution, origin, plane, points)
    _draw_points(axes, solution, points)
    axes.set_xlabel(names[0], fontsize=9)
    axes.set_ylabel(names[1], fontsize=9)


def _matrix(figure: "Figure", axes: "Axes", solution: Solution, m: np.ndarray, title: str) -> None:
    assert solution.point is not None and solution.point.labels is not None
    order = np.lexsort((np.linalg.eigh(m)[1][:, -1], solution.point.labels))
    image = axes.imshow(m[np.ix_(order, order)], cmap="RdBu_r", vmin=-1, vmax=1)
    figure.colorbar(image, shrink=0.8).ax.tick_params(labelsize=8)
    axes.set_title(title, fontsize=10)
    axes.set_xlabel("points, sorted by cluster", fontsize=9)


def _legend(figure: "Figure", axes: list["Axes"]) -> None:
    entries = {text: handle for one in axes for handle, text in zip(*one.get_legend_handles_labels())}
    columns = len(entries) if len(entries) < 5 else 3
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns, fontsize=8, frameon=False)


def plot(solution: Solution, path: PathLike | None = None) -> "Figure":
    """Draw the training points and the boundary. More than two features are cut by a plane through the mean.

    Args:
        solution: One that `solve` returned.
        path: A `.png`, `.pdf` or `.svg` file to write.

    Returns:
        The matplotlib figure.
    """
    if solution.problem is None or solution.classifier is None:
        raise InputError("there is nothing to plot: this solution has no classifier, or was loaded without its data")
    pair_matrix = family_of(solution.problem).extras.pair_matrix
    matrix = None if pair_matrix is None else pair_matrix(solution)
    figure, axes = canvas(5.6, 4.4) if matrix is None else canvas(8.6, 4.4, columns=2)
    _draw(axes[0], solution)
    axes[0].set_title(f"{solution.model_name}: objective {solution.objective:.5g}, {solution.status}", fontsize=10)
    if matrix is not None:
        _matrix(figure, axes[1], solution, *matrix)
    _legend(figure, axes[:1])
    return finish(figure, path)


def panels(solutions: Mapping[str, Solution], path: PathLike | None = None) -> "Figure":
    """Several solutions side by side, under their titles."""
    rows = math.ceil(len(solutions) / MOST_IN_A_ROW)
    columns = min(len(solutions), MOST_IN_A_ROW)
    figure, axes = canvas(2.5 * columns, 0.6 + 2.4 * rows, rows, columns)
    for one, (title, solution) in zip(axes, solutions.items()):
        _draw(one, solution)
        one.set(xlabel="", ylabel="")
        one.set_title(label(title), fontsize=10)
    _legend(figure, axes)
    return finish(figure, path)
