"""Optima by enumeration, with one convex problem in CVXPY for each choice. It shares no code with the package.

Each function takes a Dataset, and the options as a user would give them.
"""

import itertools

import cvxpy as cp
import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

ROOM = 1e-9  # by which a sum of weights may pass its limit


def features(data, options):
    if "gamma" not in options:
        return data.x
    values, vectors = np.linalg.eigh(rbf_kernel(data.x, gamma=options["gamma"]))
    return vectors * np.sqrt(np.maximum(values, 0))


def sizes_of(data):
    return np.ones(len(data)) if data.sample_weight is None else data.sample_weight


def weights_of(data, options):
    positive_weight = options.get("class_weight", {1: 1})[1]
    return sizes_of(data) * np.where(data.y > 0, positive_weight, 1)


def mean_label(data):
    return np.average(data.y, weights=sizes_of(data) * (data.y != 0))


def is_allowed(model, data, options, labels):
    is_open = data.y == 0
    for i, j, kind in options.get("links", ()):
        if (labels[i] == labels[j]) != (kind == "same"):
            return False
    fewest, most = options.get("positives", (0, len(labels)))
    if not fewest <= (labels[is_open] > 0).sum() <= most:
        return False
    if model == "mmc":
        return np.ptp(labels) > 0 and abs(sizes_of(data) @ labels) <= options["balance"] + ROOM
    if model == "l2s3vm":
        return options.get("no_balance") or np.ptp(labels[is_open]) > 0
    if options.get("balance") in (None, "mean"):
        return True
    return abs((sizes_of(data) * is_open) @ (labels - mean_label(data))) <= options["balance"] + ROOM


def with_fixed_labels(model, data, options, signs):
    """The convex problem that is left, with the labels as the parameter `signs`."""
    x = features(data, options)
    is_open = data.y == 0
    weights = weights_of(data, options)
    open_sizes = sizes_of(data) * is_open
    w = cp.Variable(x.shape[1])
    f = x @ w + cp.Variable()
    margins = cp.multiply(signs, f)
    rows = []
    if model == "s3vm":
        costs = weights * np.where(is_open, options["c2"], options["c1"])
        norm = cp.norm1(w) if options.get("norm") == 1 else cp.sum_squares(w)
        value = norm + costs @ cp.pos(1 - margins)
    elif model == "smkm":
        level = cp.Variable()
        worst = options["k"] * level + (weights * is_open) @ cp.pos(-margins - level)
        value = (weights * ~is_open) @ cp.pos(1 - margins) + options["c"] * worst
        rows.append(cp.norm(w) <= 1)
    elif model == "l2s3vm":
        costs = weights * np.where(is_open, options["c2"], options["c1"])
        targets = cp.Variable(len(data))
        value = cp.sum_squares(w) / 2 + costs @ cp.square(targets - x @ w)
        rows.append(cp.multiply(signs, targets) >= 1)
        if not options.get("no_balance"):
            rows.append(open_sizes @ (targets - mean_label(data)) == 0)
    else:
        value = cp.sum_squares(w) + 2 * options["c"] * weights @ cp.pos(1 - margins)
        rows.append(sizes_of(data) @ f == 0)
    if options.get("balance") == "mean":
        rows.append(open_sizes @ (f - mean_label(data)) == 0)
    return cp.Problem(cp.Minimize(value), rows)


def labellings(model, data, options):
    """The value of each labelling that is allowed, with that labelling, the best first."""
    signs = cp.Parameter(len(data))
    convex = with_fixed_labels(model, data, options, signs)
    found = []
    for choice in itertools.product(*([label] if label else [-1, 1] for label in data.y)):
        labels = np.array(choice)
        if is_allowed(model, data, options, labels):
            signs.value = labels
            found.append((convex.solve(solver="CLARABEL"), labels.tolist()))
    return sorted(found)


def _least_or_infinite(convex):
    """Clarabel can fail where a hard margin is only just out of reach."""
    try:
        return convex.solve(solver="CLARABEL")
    except cp.SolverError:
        return convex.solve(solver="HIGHS")


def robust_optimum(data, options):
    """Each set of points to give up leaves an SVM on the others."""
    x = features(data, options)
    costs = options["c"] * weights_of(data, options)
    is_step = options["loss"] == "step"
    w = cp.Variable(x.shape[1])
    kept = cp.Parameter(len(data), nonneg=True)
    shortfalls = cp.multiply(kept, 1 - cp.multiply(data.y, x @ w + cp.Variable()))
    if is_step:
        convex = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [shortfalls <= 0])
    else:
        convex = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + costs @ cp.pos(shortfalls)))
    prices = costs if is_step else 2 * costs
    best = np.inf
    for choice in sorted(itertools.product([1.0, 0.0], repeat=len(data)), key=sum, reverse=True):
        kept.value = np.array(choice)
        price = prices @ (1 - kept.value)
        if price < best:
            best = min(best, price + _least_or_infinite(convex))
    return best


def skipping_optimum(data, options):
    """The least sum of the K - M largest losses, over all ways to leave out M units of whole weights."""
    weights = weights_of(data, options)
    w = cp.Variable(data.x.shape[1])
    level = cp.Variable()
    left = cp.Parameter(len(data), nonneg=True)
    losses = -cp.multiply(data.y, data.x @ w + cp.Variable())
    value = (options["k"] - options["skip"]) * level + left @ cp.pos(losses - level)
    convex = cp.Problem(cp.Minimize(value), [cp.norm(w) <= 1])
    values = []
    for skipped in itertools.combinations_with_replacement(range(len(data)), options["skip"]):
        rest = weights - np.bincount(skipped, minlength=len(data))
        if rest.min() >= 0:
            left.value = rest
            values.append(convex.solve(solver="CLARABEL"))
    return min(values)


def optimum(model, data, options):
    """It is infinite if no labelling is allowed, and minus infinity if the problem is unbounded."""
    if model == "rsvm":
        return robust_optimum(data, options)
    if model == "lmkm":
        return skipping_optimum(data, options)
    return min((value for value, _ in labellings(model, data, options)), default=np.inf)
