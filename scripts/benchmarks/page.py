"""Putting a study's report into a page of the manual.

A page has pairs of marks, `<!-- study NAME PART -->` and `<!-- end -->`. PART is `conditions`, a table of the
report, or one of the shorter TABLES below. A row of a table that ends in `<!-- study NAME -->` gets the study's times
and ratio in place of all its cells after the first two.
"""

import re
from pathlib import Path

import mkm_models as mkm
from mkm_models.study import Report
from mkm_models.study.reporting.printed import Table, per_cent, rounded


def _ratios(found: Report) -> list[str]:
    """For each contestant but the baseline: its time over the baseline's, with the interval."""
    tests = found.tests[found.tests["measure"] == "seconds"]
    return [f"{rounded(test.ratio)} ({rounded(test.low)} to {rounded(test.high)})" for test in tests.itertuples()]


def _table(header: list[str], rows: list[list[str]]) -> Table:
    """A column of names, and then columns of numbers."""
    return Table(header, [rows], [False] + [True] * (len(header) - 1))


def _kinds(found: Report) -> Table:
    """The ratios for each kind of instance, which is the first word of its name."""
    rows = []
    kinds = found.runs["instance"].str.partition(" ")[0]
    for kind, runs in [*found.runs.groupby(kinds, sort=False), ("all", found.runs)]:
        part = mkm.report(runs, baseline=found.baseline, shift=0)
        proven = ", ".join(map(str, part.summary["proven"]))
        rows.append([kind, rounded(part.summary["seconds"][0]), *_ratios(part), proven])
    names = [name.rpartition(" / ")[2] for name in found.summary["contestant"]]
    if len(names) == 1:
        return _table(["Model", "Time (s)", "Proven"], rows)
    return _table(["Model", f"{names[0]} (s)", *names[1:], "Proven, in that order"], rows)


def _contestants(found: Report) -> Table:
    """Each contestant's mean time, and its ratio to that of the first."""
    rows = [
        [each.contestant, f"{each.proven} of {each.instances}", rounded(each.seconds), ratio]
        for each, ratio in zip(found.summary.itertuples(), ["1", *_ratios(found)], strict=True)
    ]
    return _table(["Contestant", "Proven", "Time (s)", "Ratio"], rows)


def _runs(found: Report) -> Table:
    """Each run of a study that has one contestant for each instance."""
    rows = []
    for run in found.runs.itertuples():
        gap = "proven" if run.status == "optimal" else per_cent(run.gap)
        rows.append([run.instance, gap, rounded(run.seconds), rounded(run.peak_mb)])
    return _table(["Instance", "Gap", "Time (s)", "Peak (MB)"], rows)


TABLES = {"kinds": _kinds, "contestants": _contestants, "runs": _runs}


def _part(found: Report, name: str) -> str:
    if name == "conditions":
        return " ".join(found.conditions) + "\n"
    return (TABLES[name](found) if name in TABLES else found.tables[name]).markdown()


def _row(found: Report) -> str:
    """Of a study of ours against one peer."""
    ours, peer = found.summary.itertuples()
    proven = f"{ours.proven} and {peer.proven} of {ours.instances}"
    return " | ".join([rounded(ours.seconds), rounded(peer.seconds), *_ratios(found), proven])


def fill(page: Path, study: str, found: Report) -> None:
    text = page.read_text("utf-8")
    blocks = rf"(<!-- study {study} (\w+) -->\n).*?(<!-- end -->)"
    text = re.sub(blocks, lambda mark: f"{mark[1]}\n{_part(found, mark[2])}\n{mark[3]}", text, flags=re.DOTALL)
    rows = rf"^(\|[^|\n]*\|[^|\n]*\|).*(<!-- study {study} --> \|)$"
    text = re.sub(rows, lambda mark: f"{mark[1]} {_row(found)} {mark[2]}", text, flags=re.MULTILINE)
    page.write_text(text, "utf-8")
