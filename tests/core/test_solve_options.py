"""Each option of `solve` is honoured or refused: techniques, starts, cuts, and the files of `switch`."""

import itertools
import threading
from dataclasses import replace

import pyomo.environ as pyo
import pytest
from support import blobs, near, semi_optimum

import mkm_models as mkm
from mkm_models.core.solving import by_switch
from mkm_models.solvers import switch
from mkm_models.solvers.base import Outcome, Stop

TARGETS = [-2.0, 0.3, 0.5, 0.8, 7.0]
OPTIMUM = min(sum((t - sum(kept) / 3) ** 2 for t in kept) for kept in itertools.combinations(TARGETS, 3))


def trimmed_mean(big_m=20):
    """The least squares of three of the five targets."""
    m = pyo.ConcreteModel()
    m.mean = pyo.Var()
    m.miss = pyo.Var(range(5))
    m.out = pyo.Var(range(5), domain=pyo.Binary)
    m.fit = pyo.Constraint(
        range(5), [-1, 1], rule=lambda m, n, side: side * (TARGETS[n] - m.mean - m.miss[n]) <= big_m * m.out[n]
    )
    m.few = pyo.Constraint(expr=sum(m.out.values()) <= 2)
    m.loss = pyo.Objective(expr=sum(miss**2 for miss in m.miss.values()))
    return m


@pytest.mark.parametrize(
    ("problem", "formulation"),
    [
        (mkm.S3VM(blobs(0, 6, 3)), "paper"),
        (mkm.MMC(blobs(0, 0, 5)), None),
        (mkm.L2S3VM(blobs(0, 4, 3)), None),
        (mkm.LMKM(blobs(0, 6), k=3, skip=1), None),
    ],
)
def test_every_family_with_an_m_can_be_tightened(problem, formulation):
    solution = mkm.solve(problem, formulation, techniques={"tighten": True})
    assert (solution.status, solution.objective) == ("optimal", near(mkm.solve(problem).objective))
    assert solution.model.tightening is not None


def test_any_model_can_be_tightened_on_the_way():
    model = trimmed_mean()
    solution = mkm.solve(model, solver="scip", techniques={"tighten": True})
    assert solution.status == "optimal" and [solution.objective, pyo.value(model.loss)] == near([OPTIMUM, OPTIMUM])
    assert solution.model.tightening is not None and not hasattr(model, "tightening")


@pytest.mark.parametrize(
    ("problem", "how", "technique", "message"),
    [
        (mkm.SVM(blobs(0, 6)), {}, "tighten", "has no binaries"),
        (mkm.SVM(blobs(0, 6)), {}, "start", "has none"),
        (mkm.SVM(blobs(0, 6)), {}, "centre", "svm has no technique centre"),
        (mkm.S3VM(blobs(0, 6, 3)), {"formulation": "paper"}, "centre", "it is for `strong`"),
        (mkm.S3VM(blobs(0, 6, 3)), {"method": "search"}, "tighten", "not for the method search"),
        (mkm.MMC(blobs(0, 0, 5)), {"formulation": "sdp"}, "tighten", "has no binaries"),
    ],
)
def test_a_technique_that_would_do_nothing_is_refused(problem, how, technique, message):
    with pytest.raises(mkm.InputError, match=message):
        mkm.solve(problem, techniques={technique: True}, **how)


@pytest.mark.parametrize("solver", ["scip", "switch"])
def test_a_start_for_a_model_of_ones_own(solver):
    solved = trimmed_mean()
    best = mkm.solve(solved, solver="scip")
    by_name = {variable.name: variable.value for variable in solved.component_data_objects(pyo.Var)}
    for model, start in ((trimmed_mean(), best), (trimmed_mean(), by_name), (solved, True)):
        again = mkm.solve(model, solver=solver, start=start, node_limit=1)
        assert again.trace["objective"].dropna().iloc[0] == near(OPTIMUM)
    with pytest.raises(mkm.InputError, match="no value for any variable"):
        mkm.solve(trimmed_mean(), start={"other": 1})


def test_cuts_are_separated_in_the_tree_and_stay_out_of_the_model():
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(5), domain=pyo.Binary)
    m.edge = pyo.Constraint(range(5), rule=lambda m, n: m.x[n] + m.x[(n + 1) % 5] <= 1)
    m.size = pyo.Objective(expr=sum(m.x.values()), sense=pyo.maximize)
    plain = {"presolving/emphasis": "off", "heuristics/emphasis": "off"}
    solution = mkm.solve(m, cuts={"hole": lambda m: sum(m.x.values()) <= 2}, options=plain)
    assert (solution.status, solution.objective, solution.solver) == ("optimal", near(2), "scip")
    assert solution.record["cuts"]["hole"] >= 1 and m.component("lazy_rows") is None
    with pytest.raises(mkm.InputError, match="highs"):
        mkm.solve(m, solver="highs", cuts={"hole": lambda m: []})
    with pytest.raises(mkm.InputError, match="dict of functions"):
        mkm.solve(m, cuts=[len])


def test_a_model_has_a_certificate_and_a_checkpoint(tmp_path):
    files = {"certificate": tmp_path / "proof", "checkpoint": tmp_path / "saved"}
    solution = mkm.solve(trimmed_mean(), **files)
    assert (solution.status, solution.objective, solution.solver) == ("optimal", near(OPTIMUM), "switch")
    assert mkm.check(trimmed_mean(), certificate=files["certificate"]).ok
    assert mkm.solve(trimmed_mean(), **files).status == "optimal"
    other = trimmed_mean()
    other.few.set_value(sum(other.out.values()) <= 3)
    assert not mkm.check(other, certificate=files["certificate"]).ok
    with pytest.raises(mkm.InputError, match="checkpoint"):
        mkm.solve(other, checkpoint=files["checkpoint"])
    other.none = pyo.Constraint(expr=sum(other.out.values()) >= 4)
    assert mkm.solve(other, certificate=files["certificate"]).status == "infeasible"
    assert mkm.check(other, certificate=files["certificate"]).solution.status == "infeasible"
    with pytest.raises(mkm.InputError, match="only switch writes one"):
        mkm.solve(trimmed_mean(), solver="scip", certificate=files["certificate"])


def test_the_certificate_of_an_edited_model_and_of_a_formulation(tmp_path):
    problem, proof = mkm.S3VM(blobs(1, 6, 3)), tmp_path / "proof"
    model = mkm.build(problem, "paper")
    model.far = pyo.Constraint(expr=model.b >= 60)
    mkm.solve(model, certificate=proof)
    report = mkm.check(model.clone(), certificate=proof)
    assert report.ok and report.value == near(semi_optimum(problem, lambda w, b: [b >= 60]))
    assert not mkm.check(problem, formulation="paper", certificate=proof).ok
    mkm.solve(problem, solver="switch", certificate=proof)
    assert mkm.check(problem, certificate=proof).solution.labels == mkm.solve(problem).labels
    assert not mkm.check(problem.with_parameters(c2=2), certificate=proof).ok


def test_scip_goes_on_from_the_incumbent_if_switch_stalls(monkeypatch):
    switch.load()
    real = switch.solve

    def stalling(form, settings, clock):
        return Outcome(Stop.LIMIT, "limit", real(form, settings, type(clock.share(1))()).x, bound=0.0)

    monkeypatch.setattr(switch, "solve", stalling)
    solution = mkm.solve(trimmed_mean(), gap=0)
    assert (solution.status, solution.solver) == ("optimal", "scip")
    assert solution.trace["objective"].dropna().iloc[0] == near(OPTIMUM)


def test_switch_ends_the_other_solver_if_it_finishes_beside_it(monkeypatch):
    switch.load()

    def endless(form, settings, clock):
        while not clock.expired:
            threading.Event().wait(0.01)
        return Outcome(Stop.LIMIT, "interrupted")

    monkeypatch.setattr(by_switch, "OF_ANY_MODEL", by_switch.Share(0.0, 0.25))
    monkeypatch.setattr("mkm_models.solvers.backends.scip.solve", endless)
    model = trimmed_mean()
    solution = mkm.solve(model)
    assert (solution.status, solution.solver, solution.warnings) == ("optimal", "switch", [])
    assert pyo.value(model.loss) == near(OPTIMUM)


def test_on_one_thread_switch_works_only_while_the_other_solver_waits(monkeypatch):
    switch.load()
    is_working, overlaps, solve_on_switch = threading.Event(), [], switch.solve

    def endless(form, settings, clock):
        while not clock.expired:
            is_working.set()
            threading.Event().wait(0.02)
            is_working.clear()
            settings.watch(None, None, 1)
        return Outcome(Stop.LIMIT, "interrupted")

    def watched(form, settings, clock):
        def watch(*state):
            settings.watch(*state)
            overlaps.append(is_working.is_set())

        return solve_on_switch(form, replace(settings, watch=watch), clock)

    monkeypatch.setattr(by_switch, "OF_ANY_MODEL", by_switch.Share(0.0, 0.25))
    monkeypatch.setattr("mkm_models.solvers.backends.scip.solve", endless)
    monkeypatch.setattr(switch, "solve", watched)
    solution = mkm.solve(trimmed_mean(), threads=1)
    assert (solution.status, solution.solver, solution.objective) == ("optimal", "switch", near(OPTIMUM))
    assert overlaps and not any(overlaps)


@pytest.mark.parametrize("sense", [pyo.minimize, pyo.maximize])
@pytest.mark.parametrize(("lead_of_other", "turns"), [(0, 8), (1, 2)])
def test_switch_has_an_equal_share_while_its_bound_keeps_up(sense, lead_of_other, turns, monkeypatch):
    """Each solver reports once a second, by a clock that only they move."""
    switch.load()
    seconds = {"switch": 0, "scip": 0}
    monkeypatch.setattr(by_switch._Race, "elapsed", property(lambda race: sum(seconds.values())))

    def stalling(form, settings, clock):
        while isinstance(clock, by_switch._Race) and not clock.expired:
            seconds["switch"] += 1
            settings.watch(sense * 9.0, sense * 1.0, 1)
        return Outcome(Stop.LIMIT, "interrupted")

    def for_eight_seconds(form, settings, clock):
        while not seconds["switch"]:
            settings.watch(None, None, 0)
        for _ in range(8):
            seconds["scip"] += 1
            settings.watch(None, sense * (1.0 + lead_of_other), 1)
        return Outcome(Stop.LIMIT, "limit")

    monkeypatch.setattr("mkm_models.solvers.backends.scip.solve", for_eight_seconds)
    monkeypatch.setattr(switch, "solve", stalling)
    model = trimmed_mean()
    model.loss.set_value(sense * model.loss.expr)
    model.loss.sense = sense
    mkm.solve(model, threads=1)
    assert seconds == {"switch": 1 + turns, "scip": 8}


def test_a_model_that_is_decided_without_a_search_gets_no_certificate(tmp_path):
    model = trimmed_mean()
    model.crossed = pyo.Var(bounds=(1, 0))
    model.uses_it = pyo.Constraint(expr=model.crossed <= 5)
    solution = mkm.solve(model, solver="switch", certificate=tmp_path / "proof.json")
    assert solution.status == "infeasible" and "without a search" in solution.warnings[-1]
    assert not list(tmp_path.iterdir())


def test_switch_goes_on_alone_if_the_other_solver_fails(monkeypatch):
    monkeypatch.setattr(switch, "is_compiled", lambda: False)
    monkeypatch.setattr("mkm_models.solvers.backends.scip.solve", lambda *arguments: 1 / 0)
    solution = mkm.solve(trimmed_mean())
    assert (solution.status, solution.objective, solution.solver) == ("optimal", near(OPTIMUM), "switch")


def test_a_first_use_does_not_wait_for_the_compiler(monkeypatch):
    compiling = threading.Event()
    monkeypatch.setattr(switch, "is_compiled", lambda: False)
    monkeypatch.setattr(switch, "load", lambda: compiling.wait())
    try:
        solution = mkm.solve(trimmed_mean())
    finally:
        compiling.set()
    assert (solution.status, solution.objective, solution.solver) == ("optimal", near(OPTIMUM), "scip")
