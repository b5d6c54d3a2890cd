"""Weights, links and counts, alone and in pairs, against an enumeration that shares no code with the package."""

import functools
import itertools
import json
import os

import cvxpy as cp
import numpy as np
import pytest
from enumeration import labellings
from sklearn.metrics.pairwise import rbf_kernel
from support import FAMILIES, blobs, near, scip_reading

import mkm_models as mkm
from mkm_models.api import make_problem

OPTIONS = {
    "s3vm": {"c1": 2.0, "c2": 1.0},
    "smkm": {"c": 0.3, "k": 2},
    "l2s3vm": {"c1": 2.0, "c2": 0.5, "gamma": 0.5},
    "mmc": {"c": 2.0, "gamma": 0.5, "balance": 9},
}
KNOWLEDGE = {
    "weights": {},
    "classes": {"class_weight": {1: 2.5}},
    "links": {"links": [(4, 5, "same"), (5, 8, "different"), (0, 7, "same")]},
    "positives": {"positives": (3, 4)},
    "balance": {"balance": 3},
    "mean": {"balance": "mean"},
}
FOREIGN = {"l2s3vm": {"balance", "mean"}, "mmc": {"mean"}}
CASES = [
    (model, names)
    for model in OPTIONS
    for names in [*itertools.combinations(KNOWLEDGE, 1), *itertools.combinations(KNOWLEDGE, 2)]
    if not FOREIGN.get(model, set()) & set(names) and names != ("balance", "mean")
]
WEIGHTS = np.array([1, 2, 0.5, 1, 1.5, 1, 2, 1, 0.5])


@functools.cache
def case(model, names):
    seed = CASES.index((model, names))
    data = blobs(seed, 4, 5)
    data = mkm.from_arrays(
        data.x, np.where(data.y, data.y, np.nan), sample_weight=WEIGHTS if "weights" in names else None
    )
    options = OPTIONS[model] | {key: value for name in names for key, value in KNOWLEDGE[name].items()}
    return make_problem(model, data, **options), labellings(model, data, options), seed


@pytest.mark.slow
@pytest.mark.parametrize(("model", "names"), CASES)
def test_every_way_matches_enumeration(model, names, tmp_path):
    problem, ranked, seed = case(model, names)
    optimum, family = ranked[0][0], FAMILIES[model]
    for name, method in family.methods.items():
        if name == "boxes" and not problem.by_sign:
            continue
        found = mkm.solve(problem, method=name, certificate=tmp_path / "c.json" if method.is_tree else None)
        assert found.objective > optimum - 1e-5 and (found.bound or -np.inf) < optimum + 1e-5
        assert problem.predictions(found.point)[4:].tolist() in [labels[4:] for _, labels in ranked]
        if method.is_tree:
            assert (name, found.status, found.objective) == (name, "optimal", near(optimum))
            assert mkm.check(problem, certificate=tmp_path / "c.json").ok
    formulations = list(family.formulations.values())
    some = formulations if len(names) == 1 or "MKM_CAMPAIGN" in os.environ else [formulations[seed % len(formulations)]]
    for formulation in some:
        starts = seed % 2 == 0 and formulation.encode is not None
        found = mkm.solve(problem, formulation.name, techniques={"start": starts})
        assert (found.bound or -np.inf) < optimum + 1e-4, formulation.name
        if formulation.exact:
            assert (formulation.name, found.status, found.objective) == (formulation.name, "optimal", near(optimum))


@pytest.mark.slow
@pytest.mark.parametrize("model", OPTIONS)
@pytest.mark.parametrize("names", [("weights", "links"), ("classes", "positives")])
def test_an_exported_file_holds_the_knowledge(model, names, tmp_path):
    problem, ranked, _ = case(model, names)
    _, manifest, *_ = mkm.export(problem, tmp_path / "m.lp", "compact")
    (solved := scip_reading(tmp_path / "m.lp")).writeBestSol(str(tmp_path / "m.sol"))
    assert solved.getObjVal() == near(ranked[0][0], 3e-4) and json.loads(manifest.read_text())["version"] == 2
    assert mkm.check(problem, tmp_path / "m.sol", manifest=manifest).ok


@pytest.mark.parametrize("model", ["s3vm", "l2s3vm", "mmc"])
@pytest.mark.parametrize("names", [("weights",), ("links", "positives")])
def test_the_best_labellings_are_those_of_enumeration(model, names, tmp_path):
    problem, ranked, _ = case(model, names)
    ranked = [pair for pair in ranked if np.isfinite(pair[0])][:4]
    mkm.solve(problem, best=4).save(tmp_path / "s.json")
    found = mkm.Solution.load(tmp_path / "s.json")
    assert [other.objective for other in found.alternatives] == near([value for value, _ in ranked])
    assert all(other.record["rank_proven"] for other in found.alternatives)
    assert found.in_doubt == np.flatnonzero(np.ptp([labels for _, labels in ranked], axis=0)).tolist()


@pytest.mark.parametrize(
    ("model", "options"),
    [("lmkm", {"k": 5}), ("svm", {"gamma": "scale"}), ("rsvm", {}), ("s3vm", {}), ("smkm", {"c": 0.3, "k": 3})],
)
@pytest.mark.slow
def test_a_whole_weight_equals_repeating_the_row(model, options):
    data, counts = blobs(1, 8, 4 * model.startswith(("s3", "sm"))), np.array([2, 1, 3, 0, 1, 2, 1, 1, 3, 1, 0, 2])
    y, counts = np.where(data.y, data.y, np.nan), counts[: len(data)]
    weighted = make_problem(model, mkm.from_arrays(data.x, y, sample_weight=counts), **options)
    repeated = mkm.solve(make_problem(model, mkm.from_arrays(data.x.repeat(counts, 0), y.repeat(counts)), **options))
    for way in (None, *(name for name in FAMILIES[model].formulations if name != "enumerated")):
        found = mkm.solve(weighted, way)
        assert (way, found.status, found.objective) == (way, "optimal", near(repeated.objective))
    assert mkm.solve(weighted).decision_function(data.x) == near(repeated.decision_function(data.x), 2e-2)


def test_in_nmkm_a_weight_is_on_the_loss_alone():
    data = blobs(2, 9)
    problem = mkm.NMKM(mkm.from_arrays(data.x, data.y, sample_weight=WEIGHTS), 3, gamma=0.5)
    a, b, s = cp.Variable(9), cp.Variable(), cp.Variable()
    losses = -cp.multiply(data.y, ((rbf_kernel(data.x, gamma=0.5) - np.eye(9)) * data.y) @ a + b)
    optimum = cp.Problem(cp.Minimize(3 * s + WEIGHTS @ cp.pos(losses - s)), [cp.norm(a) <= 1]).solve(solver="CLARABEL")
    assert [mkm.solve(problem, way).objective for way in (None, "paper", "dual")] == near([optimum] * 3)


def test_links_follow_their_rows_even_through_one_that_is_gone():
    data = blobs(0, 4, 8)
    for kind in ("same", "different"):
        labels = mkm.solve(mkm.S3VM(data.take([0, 1, 2, 3, 11, 9, 7]), links=[(9, 5, "same"), (5, 7, kind)])).labels
        assert (labels[5] == labels[6]) == (kind == "same")


def test_a_path_of_c_matches_separate_solves():
    problem = mkm.S3VM(blobs(3, 6, 8))
    for found, c2 in zip(mkm.solve_path(problem, cs=[0.1, 1, 5]), [0.1, 1, 5], strict=True):
        assert found.objective == near(mkm.solve(mkm.S3VM(problem.data, c2=c2), "compact").objective)


TABLE = "u,v,w,label\n0,0,1,a\n1,0,{},a\n4,4,1,b\n5,4,1,b\n0,1,1,\n4,5,1,\n2,2,1,\n"


@pytest.mark.parametrize(
    ("weight", "links", "options", "message"),
    [
        ("-2", "", [], "row 3, column"),
        ("nan", "", [], "row 3, column"),
        ("1", "5,99,same", [], "99"),
        ("1", "5,6,alike", [], "same or different"),
        ("1", "5,6,same\n6,7,same\n5,7,different", [], "cycle"),
        ("1", "1,5,same\n5,3,same", [], "rows 1, 5"),
        ("1", "5,6,same\n6,7,same", ["--positives", 1], "--positives 1:1"),
        ("1", "", ["--positives", 4], "--positives is at most 3"),
    ],
)
def test_bad_knowledge_is_refused_by_name(cli, tmp_path, weight, links, options, message):
    (tmp_path / "d.csv").write_text(TABLE.format(weight))
    (tmp_path / "l.csv").write_text(f"first,second,kind\n{links or '5,7,same'}\n")
    code, _, error = cli("solve", "s3vm", "d.csv", "--sample-weight", "w", "--links", "l.csv", *options)
    assert code == 2 and message in " ".join(error.split())


def test_a_file_with_knowledge_cannot_pass_for_one_without(tmp_path):
    plain, linked = mkm.S3VM(blobs(0, 4, 5)), mkm.S3VM(blobs(0, 4, 5), links=[(4, 5, "same")])
    for problem, other, version in ((plain, linked, 1), (linked, plain, 2)):
        mkm.solve(problem, certificate=tmp_path / "c.json").save(tmp_path / "s.json")
        assert json.loads((tmp_path / "s.json").read_text())["version"] >= version
        assert mkm.check(problem, tmp_path / "s.json").ok and not mkm.check(other, tmp_path / "s.json").ok
        assert not mkm.check(other, certificate=tmp_path / "c.json").ok
