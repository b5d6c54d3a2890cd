"""The printed tables of a report, each with the caption that says how its figures were made."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from ..runs.columns import ACCURACIES
from .printed import NOTHING, Bold, Table, per_cent, rounded
from .scores import NEAR_FACTOR, NODE_SHIFT, Scores
from .statistics import unshifted
from .summary import WIN_FACTOR
from .testing import FEWEST_INSTANCES

NEARLY = "≈"
RELAXATION = "†"
CONTRADICTED = "*"
NEARLY_MEANS = (
    f"{NEARLY} marks runs that ended by themselves within {NEAR_FACTOR} times the gap that was asked for: "
    "they have no proof, but are charged their own time."
)
RELAXATION_MEANS = f"{RELAXATION} marks a root bound that is only the continuous relaxation."
SMALLEST_P = 1e-3  # that is printed


def _count(value: float) -> str:
    return NOTHING if math.isnan(value) else f"{value:,.0f}"


def _p(value: float) -> str:
    if math.isnan(value):
        return NOTHING
    return f"< {SMALLEST_P}" if value < SMALLEST_P else f"{value:.3f}"


def _caption(*sentences: str | bool) -> str:
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str) and sentence)


def summary_table(summary: pd.DataFrame, scores: Scores) -> Table:
    shows_spent = bool(scores.runs["node_limit"].notna().any())
    rows = []
    for row in summary.itertuples():
        seconds = NEARLY * bool(row.runs_nearly) + rounded(row.seconds)
        rows.append(
            [
                row.contestant,
                f"{row.proven}/{row.instances}",
                f"{row.runs_proven}/{row.runs}",
                Bold(seconds) if row.seconds == summary["seconds"].min() else seconds,
                *([rounded(row.seconds_spent)] if shows_spent else []),
                _count(row.nodes),
                per_cent(row.root_gap) + RELAXATION * bool(row.root_is_relaxation),
                per_cent(row.final_gap),
                rounded(row.primal_dual_integral),
                str(row.wins),
            ]
        )
    header = ["Contestant", "Proven", "Runs proven", "Time (s)", *(["Spent (s)"] if shows_spent else [])]
    header += ["Nodes", "Root gap", "Final gap", "Integral (s)", "Wins"]
    caption = _caption(
        "An instance is proven if all its runs are.",
        f"Time and nodes are shifted geometric means, with shifts of {scores.shift:g} s and {NODE_SHIFT:g} nodes.",
        "A run without a proof is charged its time limit.",
        shows_spent and "The time spent is that until a run ended, at whichever limit.",
        "The gaps and the primal-dual integral are arithmetic means.",
        "The root gap is against the best solution of any run, and a final gap counts as at most 100%.",
        f"A win is an instance solved {WIN_FACTOR} times as fast as by each other contestant.",
        bool(summary["runs_nearly"].any()) and NEARLY_MEANS,
        bool(summary["root_is_relaxation"].any()) and RELAXATION_MEANS,
    )
    return Table(header, [rows], [False] + [True] * (len(header) - 1), "Summary", caption)


def tests_table(tests: pd.DataFrame, baseline: str, level: float) -> Table:
    def cells(row: tuple, is_first: bool) -> list[str]:
        test = pd.Series(row, index=tests.columns)
        interval = NOTHING if math.isnan(test["low"]) else f"{rounded(test['low'])} to {rounded(test['high'])}"
        return [
            test["contestant"] if is_first else "",
            test["measure"],
            str(test["instances"]),
            f"{test['better']}:{test['worse']}",
            rounded(test["ratio"]),
            interval,
            _p(test["p"]),
            _p(test["p_corrected"]),
            Bold(test["verdict"]) if test["winner"] else test["verdict"],
        ]

    sections = [
        [cells(row, at == 0) for at, row in enumerate(own.itertuples(index=False))]
        for _, own in tests.groupby("contestant", sort=False)
    ]
    confidence = f"{100 * (1 - level):g}%"
    header = ["Contestant", "Measure", "Instances", "Better:worse", "Ratio", f"{confidence} interval", "p", "Holm's p"]
    caption = _caption(
        f"The ratio is the contestant's shifted geometric mean over that of {baseline}, so below 1 is better.",
        "Its interval is the jackknife's over the instances, and holds for each ratio by itself.",
        "Seconds and nodes have Wilcoxon's signed-rank test, and the instances proven McNemar's exact test.",
        "Nodes are compared on the instances that both solve.",
        "The runs of one instance are averaged first.",
        f"A verdict needs {FEWEST_INSTANCES} instances, and a p of at most {level:g} after Holm's correction.",
    )
    numeric = [False, False, *[True] * 6, False]
    return Table([*header, "Verdict"], sections, numeric, f"Against {baseline}", caption)


def brackets_table(brackets: pd.DataFrame) -> Table:
    sections = []
    for bracket, own in brackets.groupby("bracket", sort=False):
        section = [
            ["", "", row.contestant, str(row.proven), rounded(row.seconds), _count(row.nodes)]
            for row in own.itertuples()
        ]
        section[0][:2] = [bracket, str(own["instances"].iloc[0])]
        sections.append(section)
    header = ["Bracket", "Instances", "Contestant", "Proven", "Time (s)", "Nodes"]
    caption = (
        "A bracket of ≥ t holds the instances that some contestant solves, and that take some contestant t or more."
    )
    return Table(header, sections, [False, True, False, True, True, True], "By difficulty", caption)


def spread_table(spread: pd.DataFrame) -> Table:
    rows = [
        [
            row.contestant,
            str(row.repeats),
            *map(rounded, (row.least_seconds, row.most_seconds, row.seconds_factor, row.nodes_factor)),
        ]
        for row in spread.itertuples()
    ]
    header = ["Contestant", "Repeats", "Best seed (s)", "Worst seed (s)", "Time factor", "Node factor"]
    caption = _caption(
        "The least and the greatest mean time that a single seed and permutation gives.",
        "A factor is the geometric standard deviation among the repeats of one problem, pooled over the problems.",
    )
    return Table(header, [rows], [False] + [True] * 5, "Spread over seeds", caption)


def _by_case(runs: pd.DataFrame, values: pd.Series, how: str = "mean") -> pd.DataFrame:
    table = values.astype(float).groupby([runs["case"], runs["contestant"]]).agg(how).unstack()
    return table.reindex(index=runs["case"].unique(), columns=runs["contestant"].unique())


def _case_rows(cases: pd.Index, cells: list[list[str]]) -> list[list[str]]:
    return [[case, *row] for case, row in zip(cases, cells)]


def times_table(every_run: pd.DataFrame, summary: pd.DataFrame, shift: float) -> Table:
    """A row for each case and a column for each contestant, as papers print it. `every_run` has been `charged`."""
    runs = every_run[every_run["contestant"].isin(summary["contestant"])]
    is_solved = runs["proven"] | runs["nearly"]
    mean_logs = _by_case(runs, np.log(runs["charged"] + shift))
    seconds = unshifted(mean_logs.to_numpy(), shift)
    solved = _by_case(runs, is_solved, "sum").to_numpy()
    repeats = _by_case(runs, is_solved, "count").to_numpy()
    gaps = _by_case(runs, runs["gap"]).to_numpy()
    nearly = _by_case(runs, runs["nearly"]).to_numpy() > 0
    flagged = _by_case(runs, runs["flag"] != "").to_numpy() > 0
    statuses = runs.groupby(["case", "contestant"])["status"].first().to_dict()

    def result(row: int, column: int) -> tuple[str, tuple[int, float]]:
        """What a cell says, and its rank: any proof comes before any gap."""
        at = row, column
        if solved[at] == repeats[at]:
            return NEARLY * bool(nearly[at]) + rounded(seconds[at]), (0, seconds[at])
        if solved[at] > 0:
            return f"{rounded(seconds[at])} ({solved[at]:.0f}/{repeats[at]:.0f})", (1, seconds[at])
        if not math.isnan(gaps[at]):
            return f"({per_cent(gaps[at])})", (2, gaps[at])
        return statuses.get((mean_logs.index[row], mean_logs.columns[column]), NOTHING), (3, math.inf)

    cells = []
    for row in range(len(mean_logs)):
        results = [result(row, column) for column in range(mean_logs.shape[1])]
        ranks = [rank for (_, rank), is_flagged in zip(results, flagged[row]) if not is_flagged and rank[1] < math.inf]
        cells.append(
            [
                shown + CONTRADICTED if is_flagged else Bold(shown) if ranks and rank == min(ranks) else shown
                for (shown, rank), is_flagged in zip(results, flagged[row])
            ]
        )
    means = summary.set_index("contestant").loc[mean_logs.columns]
    footer = [
        ["runs proven", *map(str, means["runs_proven"])],
        [
            "shifted geometric mean",
            *(Bold(rounded(mean)) if mean == means["seconds"].min() else rounded(mean) for mean in means["seconds"]),
        ],
    ]
    caption = _caption(
        "Seconds to a proof, or in brackets the final gap.",
        bool((repeats > 1).any()) and "Repeats are averaged, and (k/n) says that only k of n were solved.",
        bool(flagged.any()) and f"{CONTRADICTED} marks a contradicted run.",
        bool(nearly.any()) and NEARLY_MEANS,
    )
    numeric = [False] + [True] * mean_logs.shape[1]
    rows = _case_rows(mean_logs.index, cells)
    return Table(["instance", *mean_logs.columns], [rows], numeric, "Each instance", caption, footer)


def roots_table(runs: pd.DataFrame) -> Table:
    bounds = _by_case(runs, runs["root_bound"]).dropna(axis=1, how="all")
    gaps = _by_case(runs, runs["root_gap"])[bounds.columns].to_numpy()
    is_relaxation = _by_case(runs, runs["root_is_relaxation"])[bounds.columns].to_numpy() > 0
    best = runs.groupby("case")["best_known"].first()

    def cell(bound: float, gap: float, is_marked: bool) -> str:
        return rounded(bound, 4) + RELAXATION * bool(is_marked) + ("" if math.isnan(gap) else f" ({per_cent(gap)})")

    cells = [
        [rounded(best[case], 4), *map(cell, own, gaps[row], is_relaxation[row])]
        for row, (case, own) in enumerate(zip(bounds.index, bounds.to_numpy()))
    ]
    caption = _caption(
        "The bound before branching, and in brackets its gap to the best solution of any run.",
        bool(is_relaxation.any()) and RELAXATION_MEANS,
    )
    header = ["instance", "best known", *bounds.columns]
    return Table(
        header, [_case_rows(bounds.index, cells)], [False] + [True] * (len(header) - 1), "Root bounds", caption
    )


def _instance_table(values: pd.DataFrame, shown: Callable[[float], str], title: str, caption: str) -> Table:
    cells = [[*map(shown, row)] for row in values.to_numpy()]
    footer = [["mean", *map(shown, values.mean())]]
    numeric = [False] + [True] * values.shape[1]
    return Table(["instance", *values.columns], [_case_rows(values.index, cells)], numeric, title, caption, footer)


def measure_tables(scores: Scores) -> dict[str, Table]:
    """The accuracies and the memory, for the runs that have them."""
    described: dict[str, tuple[Callable[[float], str], str, str]] = {
        ACCURACIES[0]: (per_cent, "Accuracy on the hidden labels", "The mean of each instance's runs."),
        ACCURACIES[1]: (per_cent, "Accuracy on the test rows", "The mean of each instance's runs."),
        "peak_mb": (
            _count,
            "Peak memory",
            "In MB, of the process that made the run, with the libraries it had loaded.",
        ),
    }
    return {
        name: _instance_table(scores.by_instance(scores.runs[name]), *words)
        for name, words in described.items()
        if scores.runs[name].notna().any()
    }
