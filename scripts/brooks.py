"""The default of `rsvm` on Brooks's benchmark with the step loss, against the published bounds.

    python scripts/brooks.py FOLDER --fold 3 --journal brooks.jsonl

FOLDER holds `published.csv`, `synthetic/` and `uci/`. Each instance gets one thread. With a journal, a run can resume.
"""

import argparse
import json
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import mkm_models as mkm
from mkm_models.api import family_of
from mkm_models.files import append_line

ROOM = 2e-4  # relative: the gap of our proofs, and that of the published ones


def solved(folder: Path, row: dict, seconds: float, method: str | None) -> dict:
    problem = mkm.RSVM(mkm.read(folder / row["file"]), row["C"], loss="step")
    for own in family_of(problem).methods.values():
        own.load()
    found = mkm.solve(problem, method=method, time_limit=seconds)
    figures = {"status": found.status, "method": found.method, "objective": found.objective, "bound": found.bound}
    return row | figures | {"seconds": found.seconds["total"], "nodes": found.nodes}


def report(results: pd.DataFrame) -> None:
    results["proven"] = results.status == "optimal"
    results["features"] = pd.cut(results.features, [0, 2, 5, 10, 100], labels=["2", "5", "6 to 10", "more"])
    table = results.groupby("features", observed=True).agg(
        instances=("proven", "size"), published=("any_proven", "sum"), proven=("proven", "sum")
    )
    print(table, f"\nproven: {results.proven.sum()} of {len(results)}; published: {results.any_proven.sum()}")
    print("better than the best published solution:", (results.objective < results.best_ub * (1 - ROOM)).sum())
    clash = (results.bound > results.best_ub * (1 + ROOM)) | (results.objective < results.best_lb * (1 - ROOM))
    print("contradictions:", results[clash].to_string() if clash.any() else "none")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fold", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--method")
    parser.add_argument("--where", default="rows > 0", help="a condition on the columns of published.csv")
    parser.add_argument("--journal", type=Path)
    options = parser.parse_args()
    rows = pd.read_csv(options.folder / "published.csv").query(f"fold == {options.fold} and ({options.where})")
    saved = options.journal.read_text().splitlines() if options.journal and options.journal.exists() else []
    done = {(row["file"], row["C"]): row for row in map(json.loads, saved)}
    for row in rows.to_dict("records"):
        if (row["file"], row["C"]) not in done:
            with threadpool_limits(1):
                done[row["file"], row["C"]] = found = solved(options.folder, row, options.seconds, options.method)
            shown = ("file", "C", "best_ub", "objective", "bound", "status", "method", "seconds", "nodes")
            print(*(f"{value:.5g}" if isinstance(value := found[name], float) else value for name in shown), flush=True)
            if options.journal:
                append_line(options.journal, json.dumps(found))
    report(pd.DataFrame([done[key] for key in zip(rows.file, rows.C)]))


if __name__ == "__main__":
    main()
