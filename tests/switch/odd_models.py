"""Small random models in the class of `switch`, and their optima by enumeration with another solver."""

import itertools
import math
from dataclasses import dataclass, field

import clarabel
import numpy as np
import pyomo.environ as pyo
from scipy import sparse
from scipy.optimize import linprog

from mkm_models.blocks import indicator

FAR = 1e6  # a reference optimum beyond this is taken for a sign of an unbounded program
BOUNDS = [(-math.inf, math.inf), (-math.inf, math.inf), (0, math.inf), (-math.inf, 2), (-3, 3), (-2, 5), (1, 1)]


@dataclass
class Row:
    """lower ≤ on_x · x + on_z · z ≤ upper, always or `when` a binary has a value."""

    on_x: np.ndarray
    on_z: np.ndarray
    lower: float
    upper: float = math.inf
    when: tuple[int, int] | None = None


@dataclass
class Odd:
    """Minimise ‖factor x‖² + cost · x + price · z, perhaps within ‖ball x‖² + ball_cost · x ≤ ball_limit."""

    factor: np.ndarray
    cost: np.ndarray
    price: np.ndarray
    bounds: np.ndarray
    rows: list[Row] = field(default_factory=list)
    ball: np.ndarray | None = None
    ball_cost: np.ndarray | None = None
    ball_limit: float = 0.0


def _logic(rng: np.random.Generator, size: int, binaries: int) -> Row:
    members = (rng.random(binaries) < 0.7).astype(float)
    kind = rng.integers(4)
    if kind == 0:
        return Row(np.zeros(size), members, 1, 1)
    if kind == 1:
        return Row(np.zeros(size), members, 1)
    if kind == 2:
        return Row(np.zeros(size), members, -math.inf, rng.integers(1, 3))
    return Row(np.zeros(size), rng.integers(-3, 4, binaries) / 2, rng.integers(-3, 2) / 2)


def odd_model(seed: int, most_variables: int = 4, most_binaries: int = 4) -> Odd:
    """Small whole numbers make ties and degenerate vertices common."""
    rng = np.random.default_rng(seed)
    core = rng.integers(1, most_variables + 1)
    slacks = rng.integers(0, 4)
    binaries = rng.integers(1, most_binaries + 1)
    size = core + slacks
    grain = rng.choice([1, 1, 8])

    def numbers(*shape: int) -> np.ndarray:
        return rng.integers(-3 * grain, 3 * grain + 1, shape) / grain

    def in_core(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values, np.zeros((*values.shape[:-1], slacks))], axis=-1)

    factor = [np.zeros((0, core)), np.eye(core), np.eye(core)[1:], numbers(core - 1, core), numbers(core + 1, core)]
    slack_bounds = [(0, math.inf), (0, math.inf), (0, 2), (-1, math.inf)]
    odd = Odd(
        factor=in_core(factor[rng.integers(len(factor))]),
        cost=np.concatenate([numbers(core) * (rng.random(core) < 0.6), np.abs(numbers(slacks))]),
        price=numbers(binaries) * (rng.random() < 0.6),
        bounds=np.vstack([rng.choice(BOUNDS, core), rng.choice(slack_bounds, slacks)]),
    )
    for _ in range(rng.integers(2, 3 * most_variables)):
        row = Row(in_core(numbers(core)), np.zeros(binaries), float(numbers()))
        for _ in range(rng.choice([0, 1, 1, 2]) if slacks else 0):
            row.on_x[core + rng.integers(slacks)] = rng.choice([0.5, 1, 1, 3])
        if rng.random() < 0.15:
            row.upper = row.lower + rng.choice([0, 2])
        for binary in rng.permutation(binaries)[: rng.choice([0, 1, 1, 1, 1, 2])]:
            big_m = rng.choice([1, 3, 100])
            if rng.random() < 0.25:
                row.when = (int(binary), int(rng.integers(2)))
            elif rng.random() < 0.5:
                row.on_z[binary] = big_m
            else:
                row.on_z[binary] = -big_m
                row.lower -= big_m
        odd.rows.append(row)
    odd.rows += [_logic(rng, size, binaries) for _ in range(rng.choice([0, 0, 1, 2]))]
    if rng.random() < 0.3:
        odd.ball = in_core(factor[rng.choice([1, 1, 3, 4])] if core > 1 else np.eye(1))
        odd.ball_cost = in_core(numbers(core) * (rng.random() < 0.4))
        odd.ball_limit = rng.choice([0.7, 3.1, 20.3])
    return odd


def as_pyomo(odd: Odd, seed: int, spread: float = 0.0, sense: int = 1) -> pyo.ConcreteModel:
    """Rows and variables get random signs, and units of up to 10 to the power `spread`. The optimum stays."""
    rng = np.random.default_rng(seed)

    def unit() -> float:
        return float(rng.choice([-1, 1]) * 2.0 ** np.round(rng.uniform(-spread, spread) * math.log2(10)))

    def limited(lower: float, body: object, upper: float) -> object:
        scale = unit()
        sides = sorted([scale * lower, scale * upper])
        low, high = (None if math.isinf(side) else float(side) for side in sides)
        return (low, scale * body, high)

    units = [unit() for _ in odd.cost]
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(len(units)), bounds=lambda m, k: tuple(sorted((odd.bounds[k] / units[k]).tolist())))
    m.z = pyo.Var(range(len(odd.price)), domain=pyo.Binary)

    def of_x(values: np.ndarray) -> object:
        return sum(float(value * units[k]) * m.x[k] for k, value in enumerate(values))

    def of_z(values: np.ndarray) -> object:
        return sum(float(value) * m.z[k] for k, value in enumerate(values))

    m.rows = pyo.ConstraintList()
    switched = {}
    for number, row in enumerate(odd.rows):
        inequality = limited(row.lower, of_x(row.on_x) + of_z(row.on_z), row.upper)
        if row.when is None:
            m.rows.add(inequality)
        else:
            switched[number] = (m.z[row.when[0]], row.when[1], inequality)
    if switched:
        m.switched = indicator(switched)
    if odd.ball is not None:
        body = sum(of_x(line) ** 2 for line in odd.ball) + of_x(odd.ball_cost)
        m.ball = pyo.Constraint(expr=limited(-math.inf, body, float(odd.ball_limit)))
    total = sum(of_x(line) ** 2 for line in odd.factor) + of_x(odd.cost) + of_z(odd.price)
    if odd.ball is None and seed % 5 == 0:  # the same objective through an epigraph, with or without a bound
        m.epigraph = pyo.Var(bounds=(None if seed % 10 else 0, None))
        m.above = pyo.Constraint(expr=limited(-math.inf, sum(of_x(line) ** 2 for line in odd.factor) - m.epigraph, 0))
        total = m.epigraph + of_x(odd.cost) + of_z(odd.price)
    m.objective = pyo.Objective(expr=sense * total, sense=pyo.minimize if sense > 0 else pyo.maximize)
    return m


def _falls_without_end(odd: Odd, normals: np.ndarray) -> bool:
    """Whether some direction lowers the objective, and keeps all rows holding."""
    flat = odd.factor if odd.ball is None else np.vstack([odd.factor, odd.ball])
    upper = normals if odd.ball is None else np.vstack([normals, odd.ball_cost])
    return linprog(odd.cost, upper, np.zeros(len(upper)), flat, np.zeros(len(flat)), bounds=(-1, 1)).fun < -1e-7


def _optimum_with(odd: Odd, z: np.ndarray) -> float:
    """By Clarabel. NaN if it does not decide."""
    size = len(odd.cost)
    rows = [row for row in odd.rows if row.when is None or z[row.when[0]] == row.when[1]]
    normals = np.vstack([np.eye(size), *(row.on_x for row in rows)])
    lower = np.concatenate([odd.bounds[:, 0], [row.lower - row.on_z @ z for row in rows]])
    upper = np.concatenate([odd.bounds[:, 1], [row.upper - row.on_z @ z for row in rows]])
    limits = np.concatenate([upper, -lower])
    normals = np.vstack([normals, -normals])[np.isfinite(limits)]
    limits = limits[np.isfinite(limits)]
    matrix = normals
    cones = [clarabel.NonnegativeConeT(len(limits))]
    if odd.ball is not None:  # ‖Bx‖² ≤ t is ‖(2Bx, t - 1)‖ ≤ t + 1
        matrix = np.vstack([normals, odd.ball_cost, odd.ball_cost, 2 * odd.ball])
        limits = np.concatenate([limits, [odd.ball_limit + 1, odd.ball_limit - 1], np.zeros(len(odd.ball))])
        cones.append(clarabel.SecondOrderConeT(2 + len(odd.ball)))
    settings = clarabel.DefaultSettings()
    settings.verbose = False

    def solved(weight: float) -> object:
        hessian = sparse.csc_matrix(np.triu(2 * weight * odd.factor.T @ odd.factor))
        return clarabel.DefaultSolver(
            hessian, weight * odd.cost, sparse.csc_matrix(matrix), limits, cones, settings
        ).solve()

    found = solved(1.0)
    if str(found.status) == "PrimalInfeasible":
        return math.inf
    if str(found.status) == "Solved" and np.abs(found.x).max() < FAR:
        return found.obj_val + odd.price @ z
    feasibility = str(solved(0.0).status)
    if feasibility == "PrimalInfeasible":
        return math.inf
    return -math.inf if feasibility == "Solved" and _falls_without_end(odd, normals) else math.nan


def optimum(odd: Odd) -> float:
    """Infinite if the model is infeasible, minus infinity if it is unbounded, and NaN if the reference is unsure."""
    assignments = itertools.product([0, 1], repeat=len(odd.price))
    return float(np.min([_optimum_with(odd, np.array(z)) for z in assignments]))
