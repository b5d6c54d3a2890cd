"""The benchmarks, each as a study.

    python scripts/benchmark.py NAME... [--toy] [--page]

NAME is a study or a group; without one they are listed. Each study keeps its journal, its runs and its report under
--results, and a stopped one resumes. --page puts the tables into docs/performance.md, between the marks that name them.
Most need the `test` extra, and the reference cases and data in MKM_SHARED_DIR.
"""

import argparse
import os
import sys
from pathlib import Path

from benchmarks import against_peers, page, robust, scale, squared_hinge, switching, techniques, trees
from benchmarks.common import Bench

import mkm_models as mkm

ROOT = Path(__file__).resolve().parents[1]
GROUPS = {
    module.__name__.rpartition(".")[2].removeprefix("against_").replace("_", "-"): module.STUDIES
    for module in (switching, against_peers, techniques, scale, trees, robust, squared_hinge)
}
STUDIES = {name: study for group in GROUPS.values() for name, study in group.items()}


def arguments() -> argparse.Namespace:
    shared = Path(os.environ.get("MKM_SHARED_DIR", ROOT.parent / "shared"))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--results", type=Path, default=Path("results"), help="the folder to write to")
    parser.add_argument("--models", type=Path, default=shared / "models", help="the folder of switching.py")
    parser.add_argument("--seeds", type=int, help="how many fresh samples of each kind, in place of the study's own")
    parser.add_argument("--toy", action="store_true", help="one or two instances and a short limit, as a trial")
    parser.add_argument("--page", action="store_true", help="write the tables into docs/performance.md")
    parser.add_argument("--no-run", action="store_true", help="take the runs that are in the results")
    parser.set_defaults(shared=shared)
    given = parser.parse_args()
    unknown = [name for name in given.names if name not in GROUPS and name not in STUDIES]
    if unknown:
        parser.error(f"there is no study or group {unknown[0]}")
    if given.toy and given.page:
        parser.error("the figures of --toy are not for the page")
    return given


def main() -> None:
    given = arguments()
    if not given.names:
        for group, studies in GROUPS.items():
            print(group, *(f"    {name}: {study.__doc__}".splitlines()[0] for name, study in studies.items()), sep="\n")
    contradicted = []
    for name in [name for word in given.names for name in GROUPS.get(word, [word])]:
        folder = given.results / (f"{name}-toy" if given.toy else name)
        if not given.no_run:
            runs = STUDIES[name](Bench(folder, given.shared, given.models, given.toy, given.seeds))
            mkm.write_table(runs, folder / "runs.csv")
        found = mkm.report(folder / "runs.csv", folder, shift=0)
        print(f"\n{name}, in {folder}\n\n{found}", flush=True)
        if found.runs["flag"].any():
            contradicted.append(name)
        elif given.page:
            page.fill(ROOT / "docs" / "performance.md", name, found)
    if contradicted:
        sys.exit(f"answers contradict each other in {', '.join(contradicted)}; see the column `flag` of runs.csv")


if __name__ == "__main__":
    main()
