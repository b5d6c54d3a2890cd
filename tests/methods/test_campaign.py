"""The default proves the optimum of enumeration, on seeded problems that mix weights, links and counts.

MKM_CAMPAIGN=3000 runs so many seeds in place of the few that CI runs.
"""

import math
import os

import enumeration
import numpy as np
import pytest
from support import near

import mkm_models as mkm
from mkm_models.api import make_problem

MODELS = ["mmc", "s3vm", "smkm", "l2s3vm", "mmc", "s3vm", "smkm", "rsvm", "lmkm"]
SEEDS = range(int(os.environ.get("MKM_CAMPAIGN", 54)))


def random_data(model, rng):
    """Some are on a grid, so with ties and repeated rows. The weights are absent, whole, or spread widely."""
    size = int(rng.integers(7, 10))
    labelled = int(rng.integers(2, 5))
    if model == "mmc":
        size = int(rng.integers(5, 8))
        labelled = int(rng.choice([0, 0, 1, 2]))
    if model in ("rsvm", "lmkm"):
        size = labelled = 7
    y = np.resize([1.0, -1.0], size)
    x = rng.normal(size=(size, rng.integers(1, 4))) + rng.choice([0, 0.5, 1.5]) * y[:, None]
    x = np.round(x, rng.choice([0, 1, 6])) * rng.choice([0.2, 1, 1, 10])
    y[labelled:] = np.nan
    choices = [rng.integers(1, 6, size), None, rng.uniform(0.2, 3, size), rng.lognormal(sigma=2, size=size)]
    weights = choices[0 if model == "lmkm" else rng.choice([0, 0, 1, 2, 3])]
    return mkm.from_arrays(x, y, sample_weight=weights)


def random_knowledge(model, data, rng):
    """Links and counts that mostly, but not always, leave some labelling."""
    size = len(data)
    unlabelled = int((data.y == 0).sum())
    total = enumeration.sizes_of(data) @ ((data.y == 0) | (model == "mmc"))
    options = {}
    if rng.random() < 0.7:
        pairs = [rng.choice(size, 2, replace=False).tolist() for _ in range(rng.integers(1, 4))]
        hidden = np.where(data.y == 0, rng.choice([-1, 1], size), data.y)
        options["links"] = [(i, j, "same" if hidden[i] == hidden[j] else "different") for i, j in pairs]
    if rng.random() < 0.5:
        fewest = int(rng.integers(unlabelled))
        options["positives"] = (fewest, min(unlabelled, fewest + int(rng.integers(4))))
    if model == "l2s3vm":
        options["no_balance"] = bool(rng.random() < 0.3)
    elif model == "mmc" or rng.random() < 0.5:
        options["balance"] = float(rng.choice([0.1, 0.2, 0.4, 0.8]) * total)
    elif rng.random() < 0.5:
        options["balance"] = "mean"
    return options


def random_case(seed):
    rng = np.random.default_rng(seed)
    model = MODELS[seed % len(MODELS)]
    data = random_data(model, rng)
    c, other_c = rng.choice([0.01, 0.1, 1, 10, 100], 2).tolist()
    if model == "lmkm":
        return model, data, {"skip": int(rng.integers(1, 3)), "k": int(rng.integers(3, 6))}
    options = {"kernel": "linear"}
    if rng.random() < 0.5:
        options = {"kernel": "rbf", "gamma": float(rng.choice([0.05, 0.5, 3]))}
    if model != "mmc" and rng.random() < 0.3:
        options["class_weight"] = {1: 2.5}
    if model == "rsvm":
        return model, data, options | {"c": c, "loss": str(rng.choice(["ramp", "step"]))}
    options |= random_knowledge(model, data, rng)
    if model == "smkm":
        unlabelled_weight = enumeration.sizes_of(data) @ (data.y == 0)
        k = 1 + int(rng.random() * int(unlabelled_weight))
        return model, data, options | {"k": k, "c": float(rng.choice([0.05, 0.3, 1, 2])) / k}
    if model == "s3vm" and options["kernel"] == "linear" and rng.random() < 0.2:
        options["norm"] = 1
    return model, data, options | ({"c": c} if model == "mmc" else {"c1": c, "c2": other_c})


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("seed", SEEDS)
def test_the_default_proves_the_optimum_of_enumeration(seed, record_property):
    model, data, options = random_case(seed)
    optimum = enumeration.optimum(model, data, options)
    record_property("has an optimum", math.isfinite(optimum))
    if not math.isfinite(optimum):
        with pytest.raises(mkm.InputError, match="unbounded|K must be" if optimum < 0 else "meets|balance"):
            make_problem(model, data, **options)
        return
    found = mkm.solve(make_problem(model, data, **options))
    assert (found.status, found.objective) == ("optimal", near(optimum)), (model, options, found.warnings)
    assert found.bound <= optimum + 1e-5 * max(1, abs(optimum))
