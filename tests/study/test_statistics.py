"""The figures of a report, against values that are worked out here in another way."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import near

import mkm_models as mkm
from mkm_models.study import performance_profile, shifted_geometric_means
from mkm_models.study.reporting.scores import Scores
from mkm_models.study.reporting.statistics import ratio_with_interval
from mkm_models.study.reporting.testing import against_baseline

LIMIT = 100.0


def table(seconds, nodes=None, limit=LIMIT):
    """`seconds[contestant]` has a row for each instance and a column for each seed. A run at the limit has no proof."""
    rows = [
        {
            "instance": f"i{instance}",
            "formulation": name,
            "solver": "s",
            "seed": seed,
            "status": "optimal" if time < limit else "feasible",
            "seconds": min(time, limit),
            "nodes": None if nodes is None else nodes[name][instance, seed],
            "time_limit": limit,
        }
        for name, times in seconds.items()
        for (instance, seed), time in np.ndenumerate(times)
    ]
    return pd.DataFrame(rows)


def shifted_mean(values, shift):
    values = np.ravel(values)
    return math.prod(float(value) + shift for value in values) ** (1 / len(values)) - shift


def signed_rank_p(differences):
    """By trying every choice of signs."""
    ranks = stats.rankdata(np.abs(differences))
    sums = np.array(list(itertools.product([-1, 1], repeat=len(ranks)))) @ ranks
    return np.mean(np.abs(sums) >= abs(np.sign(differences) @ ranks))


@pytest.fixture(scope="module")
def three():
    rng = np.random.default_rng(5)
    hardness = rng.lognormal(2.3, 1.3, (13, 1))
    factors = {"base": 1, "quick": 0.25, "same": 0.9}
    seconds = {name: factor * hardness * rng.lognormal(0, 0.3, (13, 3)) for name, factor in factors.items()}
    nodes = {name: np.round(50 * times * rng.lognormal(0, 0.3, times.shape)) for name, times in seconds.items()}
    return {name: np.minimum(times, 40) for name, times in seconds.items()}, nodes


def test_means_wins_brackets_and_spread(three):
    seconds, nodes = three
    found = mkm.report(table(seconds, nodes, limit=40))
    summary = found.summary.set_index("contestant")
    means = {name: np.array([shifted_mean(row, 1) for row in times]) for name, times in seconds.items()}
    is_hard = (np.max([*means.values()], axis=0) >= 10) & np.any([(t < 40).all(1) for t in seconds.values()], axis=0)
    hard = found.brackets[found.brackets["bracket"] == "≥ 10 s"].set_index("contestant")
    assert 0 < is_hard.sum() < 13 and (seconds["base"] == 40).any()
    for name, times in seconds.items():
        row = summary.loc[f"{name} / s"]
        assert (row["seconds"], row["nodes"]) == near((shifted_mean(times, 1), shifted_mean(nodes[name], 100)))
        assert (row["proven"], row["runs_proven"]) == ((times < 40).all(axis=1).sum(), (times < 40).sum())
        others = np.min([mean for other, mean in means.items() if other != name], axis=0)
        assert row["wins"] == ((1.1 * means[name] <= others) & (times < 40).all(axis=1)).sum()
        assert hard.loc[f"{name} / s", "seconds"] == near(shifted_mean(times[is_hard], 1))
        spread = found.spread.set_index("contestant").loc[f"{name} / s"]
        assert spread["most_seconds"] == near(max(shifted_mean(column, 1) for column in times.T))
        assert spread["seconds_factor"] == near(np.exp(np.sqrt(np.log(times).var(axis=1, ddof=1).mean())))


def test_ratios_tests_and_their_correction(three):
    seconds, nodes = three
    tests = mkm.report(table(seconds, nodes, limit=40)).tests.set_index(["contestant", "measure"])
    expected = {}
    for name in ("quick", "same"):
        own, base = seconds[name], seconds["base"]
        differences = np.log((own + 1) / (base + 1)).mean(axis=1)
        expected[f"{name} / s", "seconds"] = signed_rank_p(differences[differences != 0])
        proves, base_proves = (own < 40).all(axis=1), (base < 40).all(axis=1)
        both = proves & base_proves
        assert both.sum() >= 10
        expected[f"{name} / s", "nodes"] = signed_rank_p(
            np.log((nodes[name] + 100) / (nodes["base"] + 100)).mean(axis=1)[both]
        )
        count, fewer = (proves != base_proves).sum(), min((proves & ~both).sum(), (base_proves & ~both).sum())
        if count:
            expected[f"{name} / s", "proven"] = min(
                1, 2 * sum(math.comb(count, k) for k in range(fewer + 1)) / 2**count
            )
        ratio = shifted_mean(own, 1) / shifted_mean(base, 1)
        left_out = [shifted_mean(np.delete(own, i, 0), 1) / shifted_mean(np.delete(base, i, 0), 1) for i in range(13)]
        pseudo_values = 13 * np.log(ratio) - 12 * np.log(left_out)
        interval = np.exp(stats.t.interval(0.95, 12, np.log(ratio), stats.sem(pseudo_values)))
        assert tests.loc[(f"{name} / s", "seconds"), ["ratio", "low", "high"]].tolist() == near([ratio, *interval])
    highest = 0
    for place, key in enumerate(sorted(expected, key=expected.get)):
        highest = max(highest, min(1, expected[key] * (len(expected) - place)))
        assert tests.loc[key, ["p", "p_corrected"]].tolist() == pytest.approx([expected[key], highest])
    assert tests.loc[tests["winner"] != "", "verdict"].to_dict() == {
        ("quick / s", "seconds"): "faster",
        ("quick / s", "nodes"): "fewer nodes",
    }


def test_mcnemar_names_the_contestant_that_proves_more():
    always = np.full((12, 1), 99.0)
    seldom = np.where(np.arange(12)[:, None] < 9, LIMIT, 99.0)
    test = mkm.report(table({"a": always, "b": seldom})).tests.set_index("measure").loc["proven"]
    assert (test["p"], test["winner"], test["verdict"]) == (near(2 / 2**9, 1e-9), "a / s", "proves fewer")


def test_many_seeds_of_few_instances_name_no_winner():
    rng = np.random.default_rng(0)
    found = mkm.report(table({"a": rng.uniform(8, 9, (3, 50)), "b": rng.uniform(1, 2, (3, 50))}))
    assert set(found.tests["verdict"]) == {"too few instances"} and not any(found.tests["winner"])
    assert found.tests["p"].isna().all() and "has 3 instances" in found.findings[0]


@pytest.mark.slow
def test_equal_contestants_win_about_as_rarely_as_the_level_says():
    """Each suits some instances better, so a test that took seeds for instances would name a winner far too often."""
    rng = np.random.default_rng(1)
    trials, level = 80, 0.2
    named = naive = 0
    runs = mkm.read_runs(table({name: np.ones((14, 5)) for name in "ab"}))
    for _ in range(trials):
        hardness = rng.lognormal(1, 1, (14, 1))
        seconds = {name: hardness * rng.lognormal(0, 0.5, (14, 1)) * rng.lognormal(0, 0.3, (14, 5)) for name in "ab"}
        scores = Scores.of(runs.assign(seconds=np.ravel([*seconds.values()])), shift=1)
        named += any(against_baseline(scores, "a / s", level)["winner"])
        naive += stats.wilcoxon(np.log(seconds["a"] / seconds["b"]).ravel()).pvalue <= level
    fewest, most = stats.binom.interval(0.99, trials, level)
    assert fewest <= named <= most < naive


def test_the_interval_covers_the_true_ratio():
    rng = np.random.default_rng(2)

    def logs(count):
        hardness = rng.lognormal(0, 1.5, count)
        return [np.log(factor * hardness * rng.lognormal(0, 0.4, count) + 1) for factor in (0.5, 1)]

    truth = ratio_with_interval(*logs(400_000), 1, 0.05)[0]
    intervals = [ratio_with_interval(*logs(20), 1, 0.05)[1:] for _ in range(1000)]
    assert 0.91 < np.mean([low <= truth <= high for low, high in intervals]) < 0.98


def test_means_and_profile_by_hand():
    frame = pd.DataFrame({"instance": list("aabb"), "formulation": list("pqpq"), "solver": "s", "seed": 0, "flag": ""})
    frame = frame.assign(seconds=[1.0, 3, 7, 2], status=["optimal"] * 3 + ["feasible"])
    frame.attrs["time_limit"] = 15
    assert shifted_geometric_means(frame)["seconds"].tolist() == near([np.sqrt(2 * 8) - 1, np.sqrt(4 * 16) - 1])
    assert performance_profile(frame).reset_index().to_numpy() == near(np.array([[1, 1, 0], [3, 1, 0.5]]))


def test_a_run_that_ends_by_itself_just_short_of_the_gap_is_charged_its_own_time():
    runs = table({name: np.full((1, 1), 2.0) for name in ("near", "far", "stopped")})
    runs = runs.assign(status="feasible", gap=[1.4e-4, 0.2, 1.4e-4], ending=["finished", "finished", "own limit"])
    found = mkm.report(runs)
    assert found.summary["seconds"].tolist() == near([2, LIMIT, LIMIT]) and not found.summary["proven"].any()
    assert found.tables["instances"].rows[0][1:] == ["≈2.00", "(20.0%)", "(0.014%)"]


def test_what_is_not_on_equal_terms_is_said():
    runs = table({name: np.full((3, 1), 2.0) for name in "abc"})
    runs.loc[runs["formulation"] == "c", ["status", "seconds"]] = "refused", np.nan
    runs.loc[0, ["status", "seconds"]] = "crashed", np.nan
    runs.loc[1, "time_limit"] = 5
    found = mkm.report(runs.drop(index=5))
    assert found.summary["seconds"].tolist() == near([shifted_mean([LIMIT, 2], 1), 2])
    for words in ("refused: c / s", "ran on them: i2", "status crashed", "different time limits"):
        assert words in " ".join(found.cautions)
